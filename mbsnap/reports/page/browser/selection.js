// What the page's state says is selected. It goes by id, so that it lasts from frame to frame.
//
// `id` is an entity's or agent's, and `kind` the layer that the map shows. `task` alone selects a
// task. Beside an id, it says in which task to look for that agent. `finding` is the position of
// the finding through which the selection was made.

import { whyNoUnit } from "./presence.js";

export const NO_SELECTION = { id: "", isPath: false, task: "", finding: "" };

// Returns the id and the kind of what is selected. The id is "" if nothing is.
export const wantedBy = ({ id, kind, task }) =>
  task && !id ? { id: task, kind: "tasks" } : { id, kind };

// Returns the part of the state that selects a unit.
export function selecting({ id, isPath = false, layer: { kind } }) {
  return kind === "tasks" ? { ...NO_SELECTION, task: id } : { ...NO_SELECTION, id, isPath, kind };
}

// Returns the part of the state that selects what a finding is about, where no map has that.
export function selectingSubjectOf({ entity, task }) {
  if (!entity) return { ...NO_SELECTION, task };
  return { ...NO_SELECTION, id: entity, kind: task ? "agents" : "" };
}

// Returns the layer to show: the one that the state names, or else one that has the selected id.
export function layerIn({ kind, id }, { layers }) {
  const fits = (layer) => (kind ? layer.kind === kind : layer.units.some((unit) => unit.id === id));
  return layers.find(fits) ?? layers[0];
}

// Returns the unit that the state selects, if the scene has it. `layer` is the one that is shown.
// Of several with one id, the `previous` one stays, or else it is the one with the `finding`.
export function selectedIn(state, { scene, layer, previous, finding }) {
  const { id, kind } = wantedBy(state);
  const home = kind === "tasks" ? scene.tasks : layer;
  // A frame without entities shows its agents, but an agent is not the entity that was followed.
  if (!id || !home || (kind && home.kind !== kind)) return undefined;
  const named = home.units.filter((unit) => unit.id === id);
  return (
    named.find((unit) => unit === previous) ??
    named.find((unit) => unit.findings.includes(finding)) ??
    named.find((unit) => unit.spots.some((spot) => spot.task === state.task)) ??
    named[0]
  );
}

// Returns the findings about a selected unit: its own, and those about its id on other clients.
export function findingsOfUnit(unit, content) {
  const { scene, kind } = unit.layer;
  if (content.scenes.length < 2) return unit.findings;
  const isElsewhere = (finding) =>
    finding.file && finding.file !== scene.sides[0].file && isAbout(finding, { id: unit.id, kind });
  return [...unit.findings, ...content.findings.filter(isElsewhere)];
}

// Returns whether a finding is about the entity, agent or task with this id.
function isAbout({ ids, entity, task }, { id, kind }) {
  return kind === "tasks" ? task === id && !entity : ids.includes(id);
}

// Returns the `name` and the `findings` of a selection that the scene lacks, and `why` it does.
// `chosen` is the finding through which it was selected, if any.
export function absenceOf(state, content, scene, chosen) {
  const wanted = wantedBy(state);
  const noun = { agents: "Agent", tasks: "Task" }[wanted.kind] ?? "Entity";
  return {
    name: state.isPath ? wanted.id : `${noun} ${wanted.id}`,
    findings: content.findings.filter((finding) => finding === chosen || isAbout(finding, wanted)),
    why: whyNoUnit(scene, wanted, content.leftOut),
  };
}
