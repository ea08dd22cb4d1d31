const MARGIN = 36;
const REACH = 12; // how many pixels a click may miss by

// Seen from above in Unreal's left-handed axes: X to the right, Y down.
class View {
  x = 0;
  y = 0;
  scale = 1;
  width = 0;
  height = 0;

  pixels({ x, y }) {
    return [
      (x - this.x) * this.scale + this.width / 2,
      (y - this.y) * this.scale + this.height / 2,
    ];
  }

  goalAt(left, top) {
    const [x, y] = [left - this.width / 2, top - this.height / 2];
    return { x: this.x + x / this.scale, y: this.y + y / this.scale };
  }

  shows(goal) {
    return (
      goal?.drawable &&
      Math.abs(goal.x - this.x) * this.scale <= this.width / 2 &&
      Math.abs(goal.y - this.y) * this.scale <= this.height / 2
    );
  }

  pan(right, down) {
    this.x += right / this.scale;
    this.y += down / this.scale;
  }

  zoom(factor, fixed) {
    const scale = clamp(this.scale * factor, 1e-30, 1e4);
    this.x = fixed.x + ((this.x - fixed.x) * this.scale) / scale;
    this.y = fixed.y + ((this.y - fixed.y) * this.scale) / scale;
    this.scale = scale;
  }

  fit(points) {
    const [[left, right], [top, bottom]] = ["x", "y"].map((axis) => extent(points, axis));
    this.x = (left + right) / 2;
    this.y = (top + bottom) / 2;
    this.scale = Math.min(
      (this.width - 2 * MARGIN) / Math.max(right - left, 100),
      (this.height - 2 * MARGIN) / Math.max(bottom - top, 100),
    );
  }
}

// Without wild values, one of which would shrink the battle to a dot.
function extent(points, axis) {
  const values = Float64Array.from(points.map((goal) => goal[axis])).sort();
  if (!values.length) return [0, 0];
  const [low, high] = [0.25, 0.75].map((share) => values[Math.floor((values.length - 1) * share)]);
  const reach = 1000 * Math.max(high - low, 1000);
  const sane = values.filter((value) => value >= low - reach && value <= high + reach);
  return [sane[0], sane.at(-1)];
}

function describeMap(agents, marked, sides) {
  const key = (className, sign, text) =>
    element("span", {}, [element("b", { className }, [sign]), ` ${text}`]);
  const [client, server] = sides.map(({ name, file }) => `${name}: ${file}`);
  byId("legend").append(key("muted", "\u25cf", "a goal, coloured by task"));
  if (server) byId("legend").append(key("cross", "\u2715", client), key("", "\u25ef", server));
  else byId("legend").append(key("cross", "\u2715", "has findings"));
  const lost = agents.filter((agent) => agent.goals.some((goal) => !goal.drawable)).length;
  byId("census").textContent =
    `${plural(agents.length, "agent")}, ${grouped(marked.length)} ` +
    (server ? "diverged." : "with findings.") +
    (lost ? ` ${grouped(lost)} with a goal that cannot be drawn.` : "") +
    " Drag to pan, scroll to zoom, click to select.";
}

// Returns the function that selects an agent.
function showMap(agents, sides) {
  const [canvas, finder] = ["canvas", "find-agent"].map(byId);
  const view = new View();
  const points = agents.flatMap((agent) => agent.goals).filter((goal) => goal.drawable);
  const tasks = new Map();
  for (const goal of points) {
    if (!tasks.has(goal.task)) tasks.set(goal.task, []);
    tasks.get(goal.task).push(goal);
  }
  const marked = agents
    .filter((agent) => agent.findings.length)
    .map(({ client, server }) => ({ client, server: sides.length > 1 ? server : null }));
  let selected, frame, drag;

  function redraw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(() => drawMap(canvas, view, { points, tasks, marked }, selected));
  }

  function select(agent) {
    selected = agent;
    const goal = agent?.goals.find((one) => one.drawable);
    if (goal && !agent.goals.some((one) => view.shows(one))) [view.x, view.y] = [goal.x, goal.y];
    showAgent(agent, sides, () => (select(), canvas.focus()));
    redraw();
  }

  // Among agents that overlap, one with findings is the likelier aim.
  function agentAt({ offsetX, offsetY }) {
    let [nearest, least] = [undefined, Infinity];
    for (const goal of points) {
      const [x, y] = view.pixels(goal);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      const rank = distance - (goal.agent.findings.length ? 3 : 0);
      if (distance < REACH && rank < least) [nearest, least] = [goal.agent, rank];
    }
    return nearest;
  }

  const zoom = (factor) =>
    view.zoom(factor, selected?.goals.find((one) => view.shows(one)) ?? view);
  const keys = {
    ArrowLeft: () => view.pan(-50, 0),
    ArrowRight: () => view.pan(50, 0),
    ArrowUp: () => view.pan(0, -50),
    ArrowDown: () => view.pan(0, 50),
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    0: () => view.fit(points),
    Escape: () => select(),
  };
  for (const [id, key] of [
    ["zoom-in", "+"],
    ["zoom-out", "-"],
    ["fit", "0"],
  ]) {
    byId(id).onclick = () => (keys[key](), redraw());
  }
  canvas.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    redraw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    view.zoom(
      2 ** (-clamp(event.deltaY, -100, 100) / 200),
      view.goalAt(event.offsetX, event.offsetY),
    );
    redraw();
  };
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, travel: 0 };
  };
  canvas.onpointermove = ({ clientX: x, clientY: y }) => {
    if (!drag) return;
    view.pan(drag.x - x, drag.y - y);
    drag = { x, y, travel: drag.travel + Math.hypot(drag.x - x, drag.y - y) };
    redraw();
  };
  canvas.onpointerup = (event) => drag?.travel < 4 && select(agentAt(event));
  canvas.onlostpointercapture = () => (drag = undefined);
  finder.onkeydown = ({ key }) => {
    if (key !== "Enter") return;
    const id = finder.value.trim();
    // An id that is repeated gives its next agent each time.
    const named = agents.filter((agent) => agent.id === id);
    select(named[(named.indexOf(selected) + 1) % named.length]);
    if (id && !selected) byId("agent").append(`No agent has UniqueID ${id}.`);
  };

  describeMap(agents, marked, sides);
  byId("map").hidden = false;
  new ResizeObserver(() => {
    const first = !view.width;
    [view.width, view.height] = [canvas.clientWidth, canvas.clientHeight];
    if (first) view.fit(points);
    redraw();
  }).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").onchange = redraw;
  return select;
}
