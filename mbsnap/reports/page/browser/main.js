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
const NO_CHOICE = { bug: "", client: "", frame: "", kind: "", id: "", isPath: false, page: "1" };
const NO_FILTER = {
  search: "",
  rule: "",
  file: "",
  member: "",
  error: true,
  warning: true,
  note: true,
};
const DEFAULTS = { ...NO_CHOICE, ...NO_FILTER };
const state = readAddress(DEFAULTS);

// What the state comes to.
let content, scene, layer;
let matches; // the findings that pass the filters
let selected; // the unit in the panel
let chosenFinding; // the finding through which that unit was selected, if any

// A source gives the content that the state names: a client's frame, a bug, or the whole report.
let source = { show: () => data, contents: [data] };
if (data.timeline) source = makeTimeline(data.timeline, { go, goToUnit });
if (data.bugs) source = makeBugs(data.bugs, { go, goToUnit });

// Returns the unit that a finding is about, by preference in the layer that is shown.
const unitOf = ({ units }) => units.find((unit) => unit.layer.kind === layer?.kind) ?? units[0];
const map = makeMap(select);
const filter = makeFilters(state, data.files ?? [], onFilterChange, goTo);
const list = makeList({
  unitOf,
  onMember: (member) => {
    update({ member, page: "1" });
    byId("list").scrollTop = 0;
  },
  onPage: (page) => writeAddress(Object.assign(state, { page }), DEFAULTS),
  onSelect: (finding) => {
    goTo(unitOf(finding), finding);
    focusMap();
  },
});

// Shows the list from its top after a filter has changed. Choosing a client's file shows its map.
function onFilterChange({ file }) {
  const hasMap = file && content.scenes.some(({ client }) => client === file);
  update(hasMap ? { client: file } : {});
  byId("list").scrollTop = 0;
}

// Reads the content that the state names, and shows it.
function load() {
  content = readContent(source.show(state));
  update();
}

// Changes the state to another frame, client or bug. The selection goes by id, so that it lasts.
function go(change) {
  const lost = state.isPath && !("id" in change) ? state.id : ""; // a path may be another's there
  Object.assign(state, change);
  if (lost) Object.assign(state, { id: "", isPath: false });
  load();
  map.goToSelected();
  if (lost) byId("agent").append(`${lost} has no id, so it cannot be followed to another frame.`);
}

// Changes the state within the same content, and brings every part of the page up to date. With
// `reveal`, the list turns to the findings of the selected unit.
function update(change, reveal) {
  Object.assign(state, change);
  scene = content.scenes.find(({ client }) => client === state.client) ?? content.scenes[0];
  layer = scene.layers.find(({ kind }) => kind === state.kind) ?? scene.layers[0];
  if (selected?.layer !== layer || selected?.id !== state.id) {
    selected = layer?.units.find(({ id }) => id === state.id);
  }
  matches = filter(content, scene);
  const passing = new Set(matches);
  const marked = layer?.units.filter((unit) =>
    unit.findings.some((finding) => passing.has(finding)),
  );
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

// Fills the panel with the selected unit and these findings, or says why this frame lacks it.
function showSelected(findings) {
  const onClose = () => {
    select();
    focusMap();
  };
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
    onClient: (client) => {
      update({ client });
      map.goToSelected();
      focusMap();
    },
    onBack: list.markedButton() && leaveMap,
    onClose,
  });
}

// Returns a unit's own findings, and those about the same id on the other clients.
function findingsOf({ id, findings }) {
  if (content.scenes.length < 2) return findings;
  const isElsewhere = ({ file, ids }) => file && file !== scene.sides[0].file && ids.includes(id);
  return [...findings, ...content.findings.filter(isElsewhere)];
}

// Selects a unit, or nothing if none is given. `finding` is the one that led to it, if any.
function select(unit, finding) {
  [selected, chosenFinding] = [unit, finding];
  if (!unit) return update({ id: "", isPath: false });
  const { id, isPath = false, layer: own } = unit;
  const client = content.scenes.length > 1 ? own.scene.client : state.client;
  update({ id, isPath, kind: own.kind, client }, true);
  byId("panel").scrollTop = 0;
}

// Selects a unit, and brings it to the middle of the map.
function goTo(unit, finding) {
  select(unit, finding);
  map.goToSelected(true);
}

// Goes to the unit with this id, or says why there is none. Of several, it is the next each time.
function goToUnit(id) {
  const layers = [layer, ...scene.layers, ...content.scenes.flatMap(({ layers }) => layers)];
  const byLayer = layers.map((each) => each?.units.filter((unit) => unit.id === id) ?? []);
  const named = byLayer.find((units) => units.length) ?? [];
  goTo(named[(named.indexOf(selected) + 1) % named.length]);
  if (id && !selected) byId("agent").append(whyNoUnit(scene, id, content.leftOut));
}

// Gives the keyboard to the map, or to the panel if there is no map.
function focusMap() {
  byId(byId("canvas").hidden ? "agent" : "canvas").focus({ preventScroll: true });
}

// Gives the keyboard back to the selected unit's finding, or drops the selection if none is listed.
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

const scenes = source.contents.flatMap(({ scenes }) => scenes);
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
