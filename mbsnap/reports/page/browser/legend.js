// The text and menus around the map.

import { byId, element, plural, showText, withCommas } from "./dom.js";
import { memberName } from "./findings.js";
import { shorten } from "./names.js";

// Fills a menu with choices, each a value and its text. A menu with no real choice is hidden.
function setMenu(id, choices, chosen) {
  const select = byId(id);
  select.replaceChildren(...choices.map(([value, text]) => new Option(text, value)));
  Object.assign(select, { value: chosen, hidden: choices.length < 2 });
}

// Writes all around the canvas: what it shows, what else it can show, and what it cannot. `matches`
// are the findings that pass the filters, and `marked` are the units that have one of those.
export function describeMap({ scenes, leftOut }, scene, layer, marked, matches) {
  const drawn = scene.layers.filter((other) => other.points.length || other === layer);
  const clients = scenes.map(({ client }) => [client, shorten(client)]);
  const layers = drawn.map(({ kind, title }) => [kind, title]);
  setMenu("client", clients, scene.client);
  byId("client").ariaLabel = scene.caption ? "Moment" : "Client";
  setMenu("layer", layers, layer?.kind);
  const isDrawn = layer?.points.length;
  byId("map-title").textContent = isDrawn && drawn.length === 1 ? layer.title : "Map";
  byId("map-bar").hidden = !layer && scenes.length < 2;
  byId("find-agent").hidden = !layer;
  const why = scene.why || (isDrawn ? "" : "no position can be drawn");
  showText("no-map", why && `${isDrawn ? "No map of entities" : "No map"}: ${why}.`);
  byId("legend").replaceChildren(...(isDrawn ? legend(layer) : []));
  byId("legend").hidden = !isDrawn;
  showText("map-summary", layer ? summary(layer, marked, matches, leftOut) : "");
}

// Returns the elements that say what a layer's crosses, rings and dots stand for.
function legend({ scene, vectors = [], pointsByTask }) {
  const key = (className, sign, text, title) =>
    element("span", { title }, [element("b", { className }, [sign]), ` ${text}`]);
  const [client, server] = scene.sides;
  const dot = vectors.map(memberName).join(" or ") || "a goal";
  const colours = [...pointsByTask.keys()].some(Boolean) ? ", coloured by task" : "";
  return [
    key("cross", "\u2715", server ? client.name : "has findings", client.file),
    server ? key("", "\u25ef", server.name, server.file) : "",
    key("muted", "\u25cf", dot + colours, vectors.join("\n")),
  ];
}

// Returns sentences that count a layer's units, and own up to what its map does not show.
// `isPartial` says that the page has left out some of this frame's findings.
function summary(layer, marked, matches, isPartial) {
  const { kind, noun, vector, units, points, count, stride, isCompared, scene } = layer;
  const filtered = units.filter((unit) => unit.findings.length).length - marked.length;
  const undrawable = units.filter((unit) => unit.spots.some((spot) => !spot.drawable)).length;
  const sentences = [
    (scene.caption ? `${scene.caption}: ` : "") +
      `${plural(count, noun.toLowerCase(), kind)}, ` +
      `${isPartial ? "at least " : ""}${withCommas(marked.length)} ` +
      (isCompared ? "diverged" : "with findings") +
      (filtered ? ` (${withCommas(filtered)} more filtered out).` : "."),
  ];
  const warned = marked.filter((unit) =>
    unit.findings.every(({ severity }) => severity !== "error"),
  );
  if (isCompared && warned.length) {
    sentences.push(`No error on ${withCommas(warned.length)} of them.`);
  }
  // The findings of a recording may be of other moments than the one that its caption names.
  const isOfThisScene = ({ file, entity }) =>
    scene.caption ? !entity : !file || file === scene.sides[0].file;
  const unmarked = matches.filter(
    (finding) => finding.severity === "error" && !finding.units.length && isOfThisScene(finding),
  ).length;
  if (unmarked) {
    sentences.push(
      `Not marked: ${plural(unmarked, "error")} about no single ${noun.toLowerCase()}.`,
    );
  }
  if (!points.length) return sentences.join(" ");
  if (undrawable) {
    sentences.push(
      `${withCommas(undrawable)} with a ${vector.toLowerCase()} that cannot be drawn.`,
    );
  }
  if (stride > 1) sentences.push(`To keep the page small, 1 in ${stride} of the others is drawn.`);
  return [...sentences, "Drag to pan, scroll to zoom."].join(" ");
}
