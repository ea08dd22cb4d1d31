// Holds the page's state, and connects its parts.

import { readAddress, writeAddress } from "./address.js";
import { makeBugs } from "./bugs.js";
import { byId, showText } from "./dom.js";
import { makeFilters } from "./filters.js";
import { makeList, showOthers } from "./findings.js";
import { describeMap } from "./legend.js";
import { makeMap } from "./map.js";
import { showMerges } from "./merges.js";
import { readContent, readFindings } from "./model.js";
import { setNames, shorten } from "./names.js";
import { showAbsence, showPanel } from "./panel.js";
import { whyNoUnit } from "./presence.js";
import {
  absenceOf,
  findingsOfUnit,
  layerIn,
  NO_SELECTION,
  selectedIn,
  selecting,
  selectingSubjectOf,
  wantedBy,
} from "./selection.js";
import { showCards } from "./tables.js";
import { makeTimeline } from "./timeline.js";

const data = JSON.parse(byId("data").textContent);
const NO_CHOICE = { bug: "", client: "", frame: "", kind: "", page: "1" };
const NO_FILTER = {
  search: "",
  rule: "",
  file: "",
  member: "",
  error: true,
  warning: true,
  note: true,
};
const DEFAULTS = { ...NO_CHOICE, ...NO_SELECTION, ...data.picked, ...NO_FILTER };
const state = readAddress(DEFAULTS);

// What the state comes to.
let content, scene, layer;
let selected; // the unit in the panel
let isListed; // whether any finding of the selection passes the filters

const clients =
  data.timeline?.lanes.map(({ client }) => client) ?? data.files?.map(({ file }) => file) ?? [];
setNames(data.bugs?.flatMap(({ matches }) => matches) ?? clients);
for (const remark of byId("remarks").children) remark.textContent = shorten(remark.textContent);

// A source gives the content that the state names: a client's frame, a bug, or the whole report.
let source = { show: () => data, contents: [data] };
if (data.timeline) source = makeTimeline(data.timeline, { go, goToSuspect });
if (data.bugs) source = makeBugs(data.bugs, { go, goToSuspect });

// Returns the unit that a finding is about: its task, or else by preference one in the shown layer.
const unitOf = ({ taskUnit, units }) =>
  taskUnit ?? units.find((unit) => unit.layer.kind === layer?.kind) ?? units[0];
const map = makeMap(select);
const filter = makeFilters(state, data.files ?? [], onFilterChange, goTo);
const list = makeList({
  unitOf,
  hasFrames: Boolean(data.timeline),
  onMember: (member) => {
    update({ member, page: "1" });
    byId("list").scrollTop = 0;
  },
  onPage: (page) => writeAddress(Object.assign(state, { page }), DEFAULTS),
  onSelect: (finding) => {
    if (unitOf(finding)) goTo(unitOf(finding), finding);
    else choose(selectingSubjectOf(finding), finding);
    focusMap();
  },
});

// Shows the list from its top after a filter has changed. Choosing a client's file shows its map.
function onFilterChange({ file }) {
  const hasMap = file && content.scenes.some(({ client }) => client === file);
  update(hasMap ? { client: file } : {});
  byId("list").scrollTop = 0;
}

// Changes the state to another frame, client or bug. With `reveal`, the list turns to the findings
// of the selection.
function go(change, reveal) {
  const lost = state.isPath && !("id" in change) ? state.id : ""; // a path may be another's there
  const isAnotherMatch = "bug" in change && change.bug !== state.bug;
  Object.assign(state, { finding: "" }, change, lost && NO_SELECTION);
  content = readContent(source.show(state));
  update({}, reveal);
  map.refit(isAnotherMatch);
  map.goToSelected();
  if (lost) byId("agent").append(`${lost} has no id, so it cannot be followed to another frame.`);
}

// Changes the state within the same content, and brings every part of the page up to date. With
// `reveal`, the list turns to the findings of the selection.
function update(change, reveal) {
  Object.assign(state, change);
  scene = content.scenes.find(({ client }) => client === state.client) ?? content.scenes[0];
  layer = layerIn(state, scene);
  const chosen = content.findings[Number.parseInt(state.finding)];
  selected = selectedIn(state, { scene, layer, previous: selected, finding: chosen });
  const absence = !selected && wantedBy(state).id && absenceOf(state, content, scene, chosen);
  const findings = selected ? findingsOfUnit(selected, content) : (absence.findings ?? []);

  const matches = filter(content, scene);
  const passing = new Set(matches);
  const passes = (finding) => passing.has(finding);
  const marked = layer?.units.filter((unit) => unit.findings.some(passes));
  isListed = findings.some(passes);
  map.show(layer, marked, selected);
  describeMap(content, scene, layer, marked, matches);
  showMerges(scene);
  showSelection(findings, absence);
  // The list comes last, since the other cards decide how much room it has.
  list.show(matches, content.findings.length, Number(state.page), {
    selected: findings,
    chosen: findings.includes(chosen) ? chosen : undefined,
    reveal,
  });
  writeAddress(state, DEFAULTS);
}

// Fills the panel with the selected unit and these findings, or tells of its `absence`.
function showSelection(findings, absence) {
  const context = {
    isPartial: content.leftOut,
    clientName: clients.length > 1 && scene.client,
    clientOf: (finding) => {
      const home = unitOf(finding)?.layer.scene;
      return home && home !== scene && home.client;
    },
    onClient: (client) => {
      update({ client });
      map.goToSelected();
      focusMap();
    },
    onBack: isListed && leaveMap,
    onClose: () => {
      select();
      focusMap();
    },
  };
  if (selected) return showPanel(selected, findings, context);
  if (!absence) return byId("agent").replaceChildren();
  const elsewhere = state.isPath ? [] : (source.sightings?.(wantedBy(state)) ?? []);
  showAbsence(absence.name, findings, [absence.why, " ", ...elsewhere], context);
}

// Takes a selection into the state. `finding` is the one that led to it, if any.
function choose(selection, finding) {
  update({ ...selection, finding: finding ? String(content.findings.indexOf(finding)) : "" }, true);
  byId("panel").scrollTop = 0;
}

// Selects a unit, or nothing if none is given. `finding` is the one that led to it, if any.
function select(unit, finding) {
  selected = unit;
  if (!unit) return update(NO_SELECTION);
  const client = content.scenes.length > 1 ? unit.layer.scene.client : state.client;
  choose({ ...selecting(unit), client }, finding);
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
  if (id && !selected) byId("agent").append(whyNoUnit(scene, { id }, content.leftOut));
}

// Goes to a suspect, which has an id and the path of its most telling finding. It may be in a frame
// without a map, or be some record that is no entity.
function goToSuspect({ id, path }) {
  const finding =
    content.findings.find((each) => each.path === path) ??
    content.findings.find((each) => each.ids.includes(id));
  if (!finding) goToUnit(id);
  else if (unitOf(finding)) goTo(unitOf(finding), finding);
  else if (finding.entity) choose(selectingSubjectOf(finding), finding);
  else choose({ ...NO_SELECTION, id, isPath: true }, finding);
}

// Gives the keyboard to the map, or to the panel if there is no map.
function focusMap() {
  byId(byId("canvas").hidden ? "agent" : "canvas").focus({ preventScroll: true });
}

// Turns the list to the selection's finding and gives that the keyboard, or drops the selection if
// the list has none.
function leaveMap() {
  if (!isListed) return select();
  update({}, true);
  list.focus();
}

// Not onkeydown, which swallows the key when it returns false.
for (const id of ["map", "panel"]) {
  byId(id).addEventListener("keydown", ({ key }) => key === "Escape" && leaveMap());
}
byId("client").onchange = ({ target }) => {
  update({ client: target.value });
  map.refit();
};
byId("layer").onchange = ({ target }) => update({ kind: target.value });
byId("find-agent").addEventListener("keydown", ({ key, target }) => {
  if (key === "Enter") goToUnit(target.value.trim());
});
addEventListener("hashchange", () => go(readAddress(DEFAULTS), true));

const scenes = source.contents.flatMap(({ scenes }) => scenes);
const hasUnits = scenes.some(({ layers }) => Object.keys(layers).length);
document.querySelector("main").classList.toggle("mapless", !hasUnits);
document.body.classList.toggle("faultless", hasUnits && data.findings?.length === 0);
document.body.classList.toggle("fitted", data.bugs?.length !== 0);
for (const node of document.querySelectorAll("#blocked, .told")) node.hidden = true;
if (data.picked) showText("frame-note", "Only the findings in what was asked for are listed.");
if (data.cards) showCards(data.cards);
byId("map").hidden = byId("panel").hidden = false;
showOthers(readFindings(data.others ?? []), data.bugs?.length === 0);
go({ ...state }, true);
map.goToSelected(true);
