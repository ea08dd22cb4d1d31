// Holds the page's state, and connects its parts.

import { byId } from "./dom.js";
import { makeFilters } from "./filters.js";
import { makeList } from "./findings.js";
import { describeMap } from "./legend.js";
import { makeMap } from "./map.js";
import { showMerges } from "./merges.js";
import { readContent } from "./model.js";
import { noSuchUnit, showPanel } from "./panel.js";
import { frameData, makeTimeline } from "./timeline.js";

const data = JSON.parse(byId("data").textContent);
const timeline = data.timeline;
const cameBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
const state = {
  ...{ search: "", rule: "", file: "", member: "", error: true, warning: true, note: true },
  ...{ frame: timeline?.opensAt, client: "", kind: "", id: null, isPath: false },
  ...(cameBack && history.state),
};
let content, matches, scene, layer, selected, chosenFinding;

const unitOf = ({ units }) => units.find((unit) => unit.layer.kind === layer?.kind) ?? units[0];
const map = makeMap((unit) => select(unit));
const showFrame = timeline && makeTimeline(timeline, scrub);
const filter = makeFilters(state, data.files ?? [], ({ file }) => {
  const hasMap = file && content.scenes.some(({ client }) => client === file);
  refilter(hasMap ? { client: file } : {});
});
const list = makeList({
  unitOf,
  onMember: (member) => refilter({ member }),
  onSelect(finding) {
    select(unitOf(finding), finding);
    focusMap();
    byId("map").scrollIntoView({ block: "nearest" });
  },
});

function scrub(frame) {
  load({ frame, member: "", id: state.isPath ? null : state.id });
}

function load(change) {
  Object.assign(state, change);
  content = readContent(timeline ? frameData(data, state.frame) : data);
  showFrame?.(state.frame);
  refilter();
}

function refilter(change) {
  Object.assign(state, change);
  matches = filter(content);
  show();
}

// The selection goes by id, so that it lasts from frame to frame and from client to client.
function show(change) {
  Object.assign(state, change);
  scene = content.scenes.find(({ client }) => client === state.client) ?? content.scenes[0];
  layer = scene.layers.find(({ kind }) => kind === state.kind) ?? scene.layers[0];
  if (selected?.layer !== layer) selected = layer?.units.find(({ id }) => id === state.id);
  const passing = new Set(matches);
  const marked = layer?.units.filter((unit) => unit.findings.some((one) => passing.has(one)));
  const findings = selected ? findingsOf(selected) : [];
  list.show(matches, content.findings.length, findings, chosenFinding);
  map.show(layer, marked, selected);
  describeMap(content, scene, layer, marked, matches);
  showMerges(scene);
  if (!selected) return byId("agent").replaceChildren();
  showPanel(selected, findings, {
    clientOf: ({ units: [unit] }) => unit && unit.layer.scene !== scene && unit.layer.scene.client,
    onClient: (client) => (show({ client }), map.reveal(), focusMap()),
    onBack: list.markedButton() && leaveMap,
    onClose: () => (select(), focusMap()),
  });
}

// Its own, and those about the same id on the other clients.
function findingsOf({ id, findings }) {
  const elsewhere = (one) => one.file && one.file !== scene.sides[0].file && one.ids.includes(id);
  return [...findings, ...(content.scenes.length > 1 ? content.findings.filter(elsewhere) : [])];
}

function select(unit, finding) {
  [selected, chosenFinding] = [unit, finding];
  show(
    unit
      ? { id: unit.id, isPath: unit.isPath, kind: unit.layer.kind, client: unit.layer.scene.client }
      : { id: null },
  );
  map.reveal();
}

function focusMap() {
  byId(byId("canvas").hidden ? "agent" : "canvas").focus({ preventScroll: true });
}

function leaveMap() {
  if (list.markedButton()) list.markedButton().focus();
  else select();
}

// Not onkeydown, which swallows the key when it returns false.
byId("map").addEventListener("keydown", ({ key }) => key === "Escape" && leaveMap());
byId("client").onchange = ({ target }) => show({ client: target.value });
byId("layer").onchange = ({ target }) => show({ kind: target.value });
byId("find-agent").onkeydown = ({ key, target }) => {
  if (key !== "Enter") return;
  const id = target.value.trim();
  const layers = [layer, ...scene.layers, ...content.scenes.flatMap((one) => one.layers)];
  const byLayer = layers.map(({ units }) => units.filter((unit) => unit.id === id));
  const named = byLayer.find((units) => units.length) ?? [];
  // An id that is repeated gives its next unit each time.
  select(named[(named.indexOf(selected) + 1) % named.length]);
  if (id && !selected) byId("agent").append(noSuchUnit(layer, id));
};
addEventListener("beforeunload", () => history.replaceState(state, ""));

const scenes = timeline?.frames.flatMap((frame) => frame.scenes ?? []) ?? data.scenes;
const hasUnits = scenes.some(({ layers }) => Object.keys(layers).length);
const { classList } = document.querySelector("main");
classList.toggle("mapless", !hasUnits);
classList.toggle("stacked", !hasUnits || !(timeline || data.findings.length));
byId("map").hidden = false;
load();
byId("blocked").hidden = true;
