const FARTHEST = 1e30; // a canvas works in 32-bit floats

// `client` and `server` are the same goal when the sides agree, and null where it is absent.
function readAgent([id, states, numbers], findings) {
  const agent = { id, findings: numbers.map((number) => findings[number]) };
  const goals = states.map((state) => {
    if (!state) return null;
    const [task, x, y, z] = state;
    const drawable = [x, y].every((value) => Number.isFinite(value) && Math.abs(value) < FARTHEST);
    return { agent, task, x, y, z, drawable };
  });
  for (const finding of agent.findings) finding.agent ??= agent;
  return Object.assign(agent, {
    client: goals[0],
    server: goals.at(-1),
    goals: goals.filter(Boolean),
  });
}

function showAgent(agent, sides, onClose) {
  const panel = byId("agent");
  if (!agent) return panel.replaceChildren();
  const goals = [agent.client, agent.server].slice(0, sides.length);
  const text = (value) => (Object.is(value, -0) ? "-0" : String(value ?? "invalid"));

  function row(heading, key) {
    const values = goals.map((goal) => (goal ? text(goal[key]) : "absent"));
    const className = new Set(values).size > 1 ? "differs" : "";
    const cells = values.map((value, side) =>
      element("td", { className }, [
        key === "task" && goals[side] && swatch(value),
        element("code", {}, [value]),
      ]),
    );
    return element("tr", {}, [element("th", { scope: "row" }, [heading]), ...cells]);
  }

  const names = sides.map(({ name }) => element("th", { scope: "col" }, [name]));
  panel.replaceChildren(
    element("div", { className: "bar" }, [
      element("h3", {}, [`Agent ${agent.id}: ${plural(agent.findings.length, "finding")}`]),
      element("button", { onclick: onClose }, ["Close"]),
    ]),
    element("table", {}, [
      sides.length > 1 && element("tr", {}, [element("td"), ...names]),
      row("Task", "task"),
      ...["x", "y", "z"].map((axis) => row(`Goal ${axis.toUpperCase()}`, axis)),
    ]),
    element(
      "ol",
      { className: "findings" },
      agent.findings.map((one) => findingItem(one)),
    ),
  );
}
