// Holds the page's state, and connects its parts.

import { readAddress, writeAddress } from "./address.js";
import { makeBugs } from "./bugs.js";
import { byId } from "./dom.js";
import { makeFilters } from "./filters.js";
import { makeList, showOthers } from "./findings.js";
import { describeMap } from "./legend.js";
import { makeMap } from "./map.js";
import { showMerges } from "./merges.js";
import { readContent, readFindings, whyNoUnit } from "./model.js";
import { showAbsence, showPanel } from "./panel.js";
import { makeTimeline } from "./timeline.js";

const data = JSON.parse(byId("data").textContent);
const DEFAULTS = {
  ...{ bug: "", client: "", frame: "", kind: "", id: "", isPath: false, page: "1" },
  ...{ search: "", rule: "", file: "", member: "", error: true, warning: true, note: true },
};
const state = readAddress(DEFAULTS);
let content, matches, scene, layer, selected, chosenFinding;

// A source gives the content that the state names: a client's frame, a bug, or the whole report.
let source = { show: () => data, contents: [data] };
if (data.timeline) source = makeTimeline(data.timeline, { go, goToUnit });
if (data.bugs) source = makeBugs(data.bugs, { go, goToUnit });

const unitOf = ({ units }) => units.find((unit) => unit.layer.kind === layer?.kind) ?? units[0];
const map = makeMap(select);
const filter = makeFilters(
  state,
  data.files ?? [],
  ({ file }) => {
    const hasMap = file && content.scenes.some(({ client }) => client === file);
    update(hasMap ? { client: file } : {});
    byId("list").scrollTop = 0;
  },
  goTo,
);
const list = makeList({
  unitOf,
  onMember: (member) => (update({ member, page: "1" }), (byId("list").scrollTop = 0)),
  onPage: (page) => writeAddress(Object.assign(state, { page }), DEFAULTS),
  onSelect: (finding) => (goTo(unitOf(finding), finding), focusMap()),
});

function load() {
  content = readContent(source.show(state));
  update();
}

// The selection goes by id, so that it lasts from frame to frame and from client to client.
function go(change) {
  const lost = state.isPath && state.id && !("id" in change) && state.id;
  Object.assign(state, change, lost && { id: "", isPath: false });
  load();
  map.goToSelected();
  if (lost) byId("agent").append(`${lost} has no id, so it cannot be followed to another frame.`);
}

function update(change, reveal) {
  Object.assign(state, change);
  scene = content.scenes.find(({ client }) => client === state.client) ?? content.scenes[0];
  layer = scene.layers.find(({ kind }) => kind === state.kind) ?? scene.layers[0];
  if (selected?.layer !== layer || selected?.id !== state.id) {
    selected = layer?.units.find(({ id }) => id === state.id);
  }
  matches = filter(content, scene);
  const passing = new Set(matches);
  const marked = layer?.units.filter((unit) => unit.findings.some((one) => passing.has(one)));
  const findings = selected ? findingsOf(selected) : [];
  list.show(matches, content.findings.length, Number(state.page), {
    selected: findings,
    chosen: chosenFinding,
    reveal,
  });
  map.show(layer, marked, selected);
  describeMap(content, scene, layer, marked, matches);
  showMerges(scene);
  showSelected(findings);
  writeAddress(state, DEFAULTS);
}

function showSelected(findings) {
  const onClose = () => (select(), focusMap());
  if (!state.id) return byId("agent").replaceChildren();
  if (!selected) {
    const name = `${state.kind === "agents" ? "Agent" : "Entity"} ${state.id}`;
    const why = whyNoUnit({ ...scene, layers: layer ? [layer] : [] }, state.id, content.leftOut);
    return showAbsence(name, why, source.sighting?.(state.id), onClose);
  }
  showPanel(selected, findings, {
    task: findings.includes(chosenFinding) && !chosenFinding.entity && chosenFinding.task,
    isPartial: content.leftOut,
    clientOf: ({ units: [unit] }) => unit && unit.layer.scene !== scene && unit.layer.scene.client,
    onClient: (client) => (update({ client }), map.goToSelected(), focusMap()),
    onBack: list.markedButton() && leaveMap,
    onClose,
  });
}

// Its own, and those about the same id on the other clients.
function findingsOf({ id, findings }) {
  const elsewhere = (one) => one.file && one.file !== scene.sides[0].file && one.ids.includes(id);
  return [...findings, ...(content.scenes.length > 1 ? content.findings.filter(elsewhere) : [])];
}

function select(unit, finding) {
  [selected, chosenFinding] = [unit, finding];
  if (!unit) return update({ id: "", isPath: false });
  const { id, isPath = false, layer: own } = unit;
  const client = content.scenes.length > 1 ? own.scene.client : state.client;
  update({ id, isPath, kind: own.kind, client }, true);
  byId("panel").scrollTop = 0;
}

function goTo(unit, finding) {
  select(unit, finding);
  map.goToSelected(true);
}

// An id that is repeated gives its next unit each time.
function goToUnit(id) {
  const layers = [layer, ...scene.layers, ...content.scenes.flatMap((one) => one.layers)];
  const byLayer = layers.map((one) => one?.units.filter((unit) => unit.id === id) ?? []);
  const named = byLayer.find((units) => units.length) ?? [];
  goTo(named[(named.indexOf(selected) + 1) % named.length]);
  if (id && !selected) byId("agent").append(whyNoUnit(scene, id, content.leftOut));
}

function focusMap() {
  byId(byId("canvas").hidden ? "agent" : "canvas").focus({ preventScroll: true });
}

function leaveMap() {
  if (list.markedButton()) list.markedButton().focus();
  else select();
}

// Not onkeydown, which swallows the key when it returns false.
for (const id of ["map", "panel"]) {
  byId(id).addEventListener("keydown", ({ key }) => key === "Escape" && leaveMap());
}
byId("client").onchange = ({ target }) => update({ client: target.value });
byId("layer").onchange = ({ target }) => update({ kind: target.value });
byId("find-agent").addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter") goToUnit(target.value.trim());
});
addEventListener("hashchange", () => go(readAddress(DEFAULTS)));

const scenes = source.contents.flatMap((one) => one.scenes);
const hasUnits = scenes.some(({ layers }) => Object.keys(layers).length);
document.querySelector("main").classList.toggle("mapless", !hasUnits);
document.body.classList.toggle("faultless", hasUnits && data.findings?.length === 0);
document.body.classList.toggle("fitted", data.bugs?.length !== 0);
byId("blocked").hidden = true;
byId("map").hidden = false;
byId("panel").hidden = !hasUnits;
showOthers(readFindings(data.others ?? []), data.bugs?.length === 0);
load();
map.goToSelected(true);
