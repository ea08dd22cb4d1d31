// The tables of what an entity, agent or task holds on each side.

import { breakable, element, groupBy, swatch, withWholeNumbers } from "./dom.js";
import { twinsOf, unitName } from "./model.js";
import { shorten } from "./names.js";

// Returns a row that names the group of rows below it.
const heading = (text) =>
  element("tr", { className: "group" }, [element("th", { colSpan: 3 }, [text])]);

// Returns a row with a cell for each text, of which a single one spans both sides. `signOf` may
// give an element to put before a side's text. `was` is the value that both sides last agreed on.
function row(name, texts, className, { signOf, was } = {}) {
  const cells = texts.map((text, side) =>
    element("td", { colSpan: texts.length > 1 ? 1 : 2 }, [
      signOf?.(side),
      element("code", {}, withWholeNumbers(text ?? "absent")),
    ]),
  );
  const before = was && element("code", { className: "was" }, withWholeNumbers(`was ${was}`));
  const label = element("th", { scope: "row" }, [...breakable(name), before]);
  return element("tr", { className }, [label, ...cells]);
}

// Returns a cell's text on each side, and its mark: "differs" if a finding is about it, "unlike" if
// the sides differ with no finding listed, and otherwise "". `was` is its value before, if known.
function readCell(cell, sideCount) {
  if (!Array.isArray(cell)) return { texts: Array(sideCount).fill(cell), mark: "" };
  const [was] = cell.slice(sideCount, -1);
  return { texts: cell.slice(0, sideCount), mark: cell.at(-1), was };
}

// Returns a unit's values as groups of rows, one for each fragment; or undefined if the page has no
// room for them. `owner` begins each title, for a unit that is not the selected one.
function groupsOf({ layer: { kind, scene }, row: position }, owner) {
  const { names, records } = scene.values[kind];
  if (!records[position]) return undefined;
  const [nameList, cells] = records[position];
  const all = names[nameList].map((name, index) => {
    const [, group, rest] = /^([^.[]+)\.(.+)$/s.exec(name) ?? [name, "", name];
    const { texts, mark, was } = readCell(cells[index], scene.sides.length);
    return { group, mark, node: row(rest, texts, mark, { was }) };
  });
  return [...groupBy(all, ({ group }) => group)].map(([name, rows]) => ({
    title: [owner, name].filter(Boolean).join(": "),
    rows,
  }));
}

// Returns the rows of some groups, each under its heading. The groups and rows with a finding lead.
function valueRows(groups) {
  const isMarked = ({ mark }) => mark === "differs";
  const rank = ({ rows }) => (rows.some(isMarked) ? 0 : 1);
  return groups
    .toSorted((one, other) => rank(one) - rank(other))
    .flatMap(({ title, rows }, index) => [
      (title || index > 0) && heading(title || "Own members"),
      ...rows.toSorted((one, other) => isMarked(other) - isMarked(one)).map(({ node }) => node),
    ]);
}

// Returns the rows for what the map has of a unit: its task, and its position or goal. These are
// not the comparer's values, so only a finding that the agent has moved marks one.
function mapRows(unit) {
  const { kind, vector, vectors, scene } = unit.layer;
  // Of an entity that has no findings, the map holds only the server's state.
  const count = kind === "entities" && !unit.findings.length ? 1 : scene.sides.length;
  const spots = [unit.client, unit.server].slice(0, count);
  const missing = (key) => (key === "task" ? "none" : kind === "agents" ? "invalid" : "unknown");
  const hasMoved = unit.findings.some(({ rule }) => rule === "moved");

  // Returns the row for one property of the spots, such as "x".
  function spotRow(name, key) {
    const text = (value) => (Object.is(value, -0) ? "-0" : String(value ?? missing(key)));
    const texts = spots.map((spot) => spot && text(spot[key]));
    const signOf = (side) => key === "task" && spots[side]?.task && swatch(texts[side]);
    return row(name, texts, key === "task" && hasMoved ? "differs" : "", { signOf });
  }

  const title =
    count < scene.sides.length ? `On the map (${scene.sides[1].name} side)` : "On the map";
  const axes = vectors?.length === 0 ? [] : ["x", "y", "z"];
  const rest =
    kind === "tasks"
      ? [spotRow("Agents", "agentCount")]
      : axes.map((axis) => spotRow(`${vector} ${axis.toUpperCase()}`, axis));
  return [heading(title), spotRow("Task", "task"), ...rest];
}

// Returns the table of a unit's values, and a remark if some are left out or differ unlisted. An
// entity and its agent share their findings, so the table has the values of both. `clientName`
// heads the client's column, if there are several clients.
export function valueTable(unit, clientName) {
  const { isCompared, scene } = unit.layer;
  const own = groupsOf(unit);
  const ofTwins = twinsOf(unit).flatMap((twin) => groupsOf(twin, unitName(twin)) ?? []);
  const sides = scene.sides.map(({ name }, side) => {
    const title = side === 0 && clientName ? clientName : name;
    return element("th", { scope: "col", title }, [shorten(title)]);
  });
  const table = element("table", {}, [
    isCompared && element("thead", {}, [element("tr", {}, [element("td"), ...sides])]),
    element("tbody", { id: "values" }, valueRows([...(own ?? []), ...ofTwins])),
    element("tbody", { id: "spots" }, mapRows(unit)),
  ]);
  let note =
    table.querySelector(".unlike") &&
    "Values in italics differ with no finding listed, as hidden ones do.";
  if (!own) note = "Its values are left out to keep the page small. mbsnap inspect shows them.";
  const remark = note ? element("p", { className: "muted" }, [note]) : "";
  return own ? [table, remark] : [remark, table];
}
