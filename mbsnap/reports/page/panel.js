// The panel that describes the selected entity or agent.

import { byId, element, plural, swatch } from "./dom.js";
import { findingItem } from "./findings.js";
import { unitName } from "./model.js";

function stateTable(unit) {
  const { kind, vector, scene } = unit.layer;
  // Of an entity that has no findings, the page holds only the server's state.
  const from = kind === "entities" && !unit.findings.length ? -1 : 0;
  const sides = scene.sides.slice(from);
  const spots = [unit.client, unit.server].slice(0, sides.length);
  const missing = (key) => (key === "task" ? "none" : kind === "agents" ? "invalid" : "unknown");

  function row(heading, key) {
    const text = (value) => (Object.is(value, -0) ? "-0" : String(value ?? missing(key)));
    const values = spots.map((spot) => (spot ? text(spot[key]) : "absent"));
    const className = new Set(values).size > 1 ? "differs" : "";
    const cells = values.map((value, side) =>
      element("td", { className }, [
        key === "task" && spots[side]?.task && swatch(value),
        element("code", {}, [value]),
      ]),
    );
    return element("tr", {}, [element("th", { scope: "row" }, [heading]), ...cells]);
  }

  const names = sides.map(({ name }) => element("th", { scope: "col" }, [name]));
  const axes = unit.layer.vectors?.length === 0 ? [] : ["x", "y", "z"];
  return element("table", {}, [
    unit.layer.isCompared && element("tr", {}, [element("td"), ...names]),
    row("Task", "task"),
    ...axes.map((axis) => row(`${vector} ${axis.toUpperCase()}`, axis)),
  ]);
}

// `findings` are the unit's on every client. `clientOf` names the one to switch to, if any.
export function showPanel(unit, findings, { clientOf, onClient, onBack, onClose }) {
  function item(one) {
    const client = clientOf(one);
    const onclick = () => onClient(client);
    return findingItem(one, client && element("button", { onclick }, [`Switch to ${client}`]));
  }

  byId("agent").replaceChildren(
    element("div", { className: "bar" }, [
      element("h3", {}, [`${unitName(unit)}: ${plural(findings.length, "finding")}`]),
      onBack && element("button", { onclick: onBack }, ["To the list (Esc)"]),
      element("button", { onclick: onClose }, ["Close"]),
    ]),
    stateTable(unit),
    element("ol", { className: "findings" }, findings.map(item)),
  );
}

export function noSuchUnit({ kind, stride, points, units }, id) {
  if (stride > 1 || !points.length) return `${id} has no findings here, and is not drawn.`;
  const withoutId = units.find((unit) => unit.isPath);
  if (withoutId) return `No entity goes by ${id}. Try a path, such as ${withoutId.id}.`;
  return kind === "agents" ? `No agent has UniqueID ${id}.` : `No entity has the id ${id}.`;
}
