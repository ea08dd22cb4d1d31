// One client's lane: its differences in each frame, its episodes and healing, and the notes.

import { breakable, button, byId, clamp, element, svgElement } from "./dom.js";

// A run is of frames that compare alike. `state` is their differences, or why they are a gap.
export function readRuns(runs) {
  let end = 0;
  return runs.map(([length, state, content, hasValues, remark]) => {
    const isGap = typeof state === "string";
    return { start: end, end: (end += length), length, state, isGap, content, hasValues, remark };
  });
}

// In a chart 100 units high. Heights are logarithmic, so that one difference shows beside 10,000.
function bars(runs, peak) {
  const outlines = { gaps: "", matching: "", differing: "" };
  for (const { start, length, state, isGap } of runs) {
    const height = isGap ? 100 : state ? 30 + (70 * Math.log(state)) / Math.log(peak + 1) : 12;
    const kind = isGap ? "gaps" : state ? "differing" : "matching";
    outlines[kind] += `M${start} 100v${-height}h${length}V100z`;
  }
  return Object.entries(outlines).map(([kind, d]) => svgElement("path", { class: kind, d }));
}

// Not scrollIntoView, which would also scroll the window.
function reveal(strip) {
  const [own, all, scale] = [strip, byId("lanes"), byId("scale")].map((one) =>
    one.getBoundingClientRect(),
  );
  const below = Math.max(own.bottom - scale.top, 0);
  byId("lanes").scrollTop += Math.min(below, own.top - all.top);
}

export function makeLane(lane, axis, peak, { onChoose, onPlace, onHover }) {
  const percent = (at) => `${(100 * at) / axis.length}%`;
  const cursor = element("div", { className: "cursor" });
  cursor.style.width = percent(1);
  const viewBox = `0 0 ${axis.length} 100`;
  const svg = svgElement("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true });
  svg.append(...bars(lane.runs, peak));
  svg.onpointerdown = svg.onpointermove = ({ clientX, buttons, pointerId }) => {
    const { left, width } = svg.getBoundingClientRect();
    const at = clamp(Math.floor(((clientX - left) / width) * axis.length), 0, axis.length - 1);
    if (buttons !== 1) return onHover(at);
    svg.setPointerCapture(pointerId);
    onPlace(at);
  };
  svg.onpointerleave = () => onHover();

  // Marks keep their size, so that one frame among thousands can be seen and clicked.
  function mark(kind, at, text) {
    const title = `Frame ${axis.frameAt(at)}: ${text}`;
    const more = { className: `mark ${kind}`, title, ariaLabel: title, tabIndex: -1 };
    const node = button("", () => onPlace(at), more);
    node.style.left = percent(at + 0.5);
    return node;
  }

  const name = button("", onChoose, { className: "name", title: lane.summary });
  name.append(...lane.client.split(/(?<=[\\/])/).flatMap(breakable));
  const strip = element("div", { className: "strip" }, [
    svg,
    cursor,
    ...lane.notes.map(([at, text]) => mark("noted", at, text)),
    ...lane.episodes.map(
      ({ healed }) => healed !== null && mark("heals", healed, `${lane.client} heals`),
    ),
    ...lane.episodes.map(({ at }) => mark("begins", at, `${lane.client} diverges`)),
  ]);

  function show(at, isChosen) {
    if (isChosen && name.ariaPressed !== "true") reveal(strip);
    name.ariaPressed = isChosen;
    cursor.style.left = percent(at);
  }

  return { node: element("div", { className: "lane" }, [name, strip]), show };
}
