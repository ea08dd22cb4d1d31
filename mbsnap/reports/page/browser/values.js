// The tables of what an entity or agent holds on each side.

import { breakable, element, groupBy, swatch, withWholeNumbers } from "./dom.js";

const heading = (text) =>
  element("tr", { className: "group" }, [element("th", { colSpan: 3 }, [text])]);

// One text stands for all sides.
function row(name, texts, className, sign) {
  const cells = texts.map((text, side) =>
    element("td", { colSpan: texts.length > 1 ? 1 : 2 }, [
      sign?.(side),
      element("code", {}, withWholeNumbers(text ?? "absent")),
    ]),
  );
  return element("tr", { className }, [element("th", { scope: "row" }, breakable(name)), ...cells]);
}

// By fragment, with those that differ first.
function valueRows(names, cells, sides) {
  const all = names.map((name, at) => {
    const [, group, rest] = /^([^.[]+)\.(.+)$/s.exec(name) ?? [name, "", name];
    const cell = cells[at];
    const [texts, kind] = Array.isArray(cell)
      ? [cell.slice(0, 2), cell[2] ? "differs" : "unlike"]
      : [Array(sides).fill(cell), ""];
    return { group, kind, node: row(rest, texts, kind) };
  });
  const differs = ([, rows]) => rows.some(({ kind }) => kind === "differs");
  const groups = [...groupBy(all, ({ group }) => group)];
  groups.sort((a, b) => differs(b) - differs(a));
  return groups.flatMap(([name, rows], at) => [
    (name || at > 0) && heading(name || "Own members"),
    ...rows.map(({ node }) => node),
  ]);
}

function mapRows(unit) {
  const { kind, vector, vectors, scene } = unit.layer;
  // Of an entity that has no findings, the map holds only the server's state.
  const count = kind === "entities" && !unit.findings.length ? 1 : scene.sides.length;
  const spots = [unit.client, unit.server].slice(0, count);
  const missing = (key) => (key === "task" ? "none" : kind === "agents" ? "invalid" : "unknown");

  function spotRow(name, key) {
    const text = (value) => (Object.is(value, -0) ? "-0" : String(value ?? missing(key)));
    const texts = spots.map((spot) => spot && text(spot[key]));
    const sign = (side) => key === "task" && spots[side]?.task && swatch(texts[side]);
    return row(name, texts, new Set(texts).size > 1 ? "differs" : "", sign);
  }

  const axes = vectors?.length === 0 ? [] : ["x", "y", "z"];
  return [
    heading(count < scene.sides.length ? `On the map (${scene.sides[1].name} side)` : "On the map"),
    spotRow("Task", "task"),
    ...axes.map((axis) => spotRow(`${vector} ${axis.toUpperCase()}`, axis)),
  ];
}

export function valueTable(unit) {
  const { kind, isCompared, scene } = unit.layer;
  const { names, records } = scene.values[kind];
  const [shape, cells] = records[unit.row] ?? [];
  const sides = scene.sides.map(({ name }) => element("th", { scope: "col" }, [name]));
  const table = element("table", {}, [
    isCompared && element("thead", {}, [element("tr", {}, [element("td"), ...sides])]),
    element("tbody", { id: "values" }, cells ? valueRows(names[shape], cells, sides.length) : []),
    element("tbody", { id: "spots" }, mapRows(unit)),
  ]);
  let note =
    table.querySelector(".unlike") &&
    "Values in italics differ with no finding listed, as hidden ones do.";
  if (!cells) note = "Its values are left out to keep the page small. mbsnap inspect shows them.";
  const remark = note ? element("p", { className: "muted" }, [note]) : "";
  return cells ? [table, remark] : [remark, table];
}
