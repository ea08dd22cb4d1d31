// The tables of what an entity or agent holds on each side.

import { breakable, element, groupBy, swatch, withWholeNumbers } from "./dom.js";

// Returns a row that names the group of rows below it.
const heading = (text) =>
  element("tr", { className: "group" }, [element("th", { colSpan: 3 }, [text])]);

// Returns a row with a cell for each text, of which a single one spans both sides. `signOf` may
// give an element to put before a side's text.
function row(name, texts, className, signOf) {
  const cells = texts.map((text, side) =>
    element("td", { colSpan: texts.length > 1 ? 1 : 2 }, [
      signOf?.(side),
      element("code", {}, withWholeNumbers(text ?? "absent")),
    ]),
  );
  return element("tr", { className }, [element("th", { scope: "row" }, breakable(name)), ...cells]);
}

// Returns a cell's text on each side, and its kind: "differs" if a finding tells of a difference,
// "unlike" if none does, and "" for equal values.
function readCell(cell, sideCount) {
  if (!Array.isArray(cell)) return { texts: Array(sideCount).fill(cell), kind: "" };
  const [client, server, isTold] = cell;
  return { texts: [client, server], kind: isTold ? "differs" : "unlike" };
}

// Returns the rows of a unit's values, under a heading for each fragment. Those that differ lead.
function valueRows(names, cells, sideCount) {
  const all = names.map((name, index) => {
    const [, group, rest] = /^([^.[]+)\.(.+)$/s.exec(name) ?? [name, "", name];
    const { texts, kind } = readCell(cells[index], sideCount);
    return { group, kind, node: row(rest, texts, kind) };
  });
  const rank = ([, rows]) => (rows.some(({ kind }) => kind === "differs") ? 0 : 1);
  const groups = [...groupBy(all, ({ group }) => group)];
  groups.sort((one, other) => rank(one) - rank(other));
  return groups.flatMap(([name, rows], index) => [
    (name || index > 0) && heading(name || "Own members"),
    ...rows.map(({ node }) => node),
  ]);
}

// Returns the rows for what the map has of a unit: its task, and its position or goal.
function mapRows(unit) {
  const { kind, vector, vectors, scene } = unit.layer;
  // Of an entity that has no findings, the map holds only the server's state.
  const count = kind === "entities" && !unit.findings.length ? 1 : scene.sides.length;
  const spots = [unit.client, unit.server].slice(0, count);
  const missing = (key) => (key === "task" ? "none" : kind === "agents" ? "invalid" : "unknown");

  // Returns the row for one property of the spots, such as "x".
  function spotRow(name, key) {
    const text = (value) => (Object.is(value, -0) ? "-0" : String(value ?? missing(key)));
    const texts = spots.map((spot) => spot && text(spot[key]));
    const signOf = (side) => key === "task" && spots[side]?.task && swatch(texts[side]);
    return row(name, texts, new Set(texts).size > 1 ? "differs" : "", signOf);
  }

  const axes = vectors?.length === 0 ? [] : ["x", "y", "z"];
  return [
    heading(count < scene.sides.length ? `On the map (${scene.sides[1].name} side)` : "On the map"),
    spotRow("Task", "task"),
    ...axes.map((axis) => spotRow(`${vector} ${axis.toUpperCase()}`, axis)),
  ];
}

// Returns the table of a unit's values, and a remark if some are left out or differ unlisted.
export function valueTable(unit) {
  const { kind, isCompared, scene } = unit.layer;
  const { names, records } = scene.values[kind];
  const [nameList, cells] = records[unit.row] ?? [];
  const sides = scene.sides.map(({ name }) => element("th", { scope: "col" }, [name]));
  const table = element("table", {}, [
    isCompared && element("thead", {}, [element("tr", {}, [element("td"), ...sides])]),
    element(
      "tbody",
      { id: "values" },
      cells ? valueRows(names[nameList], cells, sides.length) : [],
    ),
    element("tbody", { id: "spots" }, mapRows(unit)),
  ]);
  let note =
    table.querySelector(".unlike") &&
    "Values in italics differ with no finding listed, as hidden ones do.";
  if (!cells) note = "Its values are left out to keep the page small. mbsnap inspect shows them.";
  const remark = note ? element("p", { className: "muted" }, [note]) : "";
  return cells ? [table, remark] : [remark, table];
}
