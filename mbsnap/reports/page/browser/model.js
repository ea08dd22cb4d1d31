// Turns the page's data into objects that refer to each other:
//   content  the findings and scenes of the whole report, of one client's frame, or of a bug
//   scene    one client and the server, with a layer of entities, one of agents, and their tasks
//   unit     an entity, an agent or a task, in a layer. A task has no place on the map
//   spot     where one side has a unit, and in which task

import { groupBy } from "./dom.js";

const FARTHEST = 1e30; // a canvas works in 32-bit floats
const KINDS = {
  entities: { noun: "Entity", title: "Entities' positions", vector: "Position" },
  agents: { noun: "Agent", title: "Agents' goals", vector: "Goal" },
  tasks: { noun: "Task" },
};

// Returns findings as objects. The first row of each member names that member, and starts a group.
// A finding's `units` are on its own client's maps. Its `ids` also serve where there is no map.
// One about a task's own members gets that task as its `taskUnit`.
export function readFindings(rows) {
  // With one file, its name is left out, so that a key lasts from frame to frame.
  const hasFiles = new Set(rows.map(([, , file]) => file)).size > 1;
  let group;
  return rows.map(([severity, rule, file, path, message, entity, task, member]) => {
    if (member !== undefined) {
      group = { member, key: [hasFiles ? file : "", severity, rule, member].join() };
    }
    const ids = entity ? [entity] : [];
    return { severity, rule, file, path, message, entity, task, group, ids, units: [] };
  });
}

// Returns the unit in a row of a layer, and adds it to each of its findings.
// `client` and `server` are the same spot when one state stands for both, and null where absent.
// A unit without an id goes by its path, which may be another's in the next frame.
function readUnit([id, states, numbers, isPath], row, layer, findings) {
  const unit = { id, isPath, row, layer, findings: numbers.map((number) => findings[number]) };
  const spots = states.map((state) => {
    if (!state) return null;
    const [task, x, y, z, agentCount] = state;
    const drawable = [x, y].every((value) => Number.isFinite(value) && Math.abs(value) < FARTHEST);
    return { unit, task, x, y, z, agentCount, drawable };
  });
  for (const finding of unit.findings) {
    if (layer.kind === "tasks") {
      finding.taskUnit = unit;
    } else {
      finding.units.push(unit);
      finding.ids.push(id);
    }
  }
  return Object.assign(unit, {
    client: spots[0],
    server: spots.at(-1),
    spots: spots.filter(Boolean),
  });
}

// Returns a name such as "Entity 7", or the path of a unit that has no id.
export const unitName = ({ id, isPath, layer }) => (isPath ? id : `${layer.noun} ${id}`);

// Returns the name of what a finding is about: this unit, if one is given, or else what its path names.
export function subjectName({ entity, task }, unit) {
  if (unit) return unitName(unit);
  if (entity) return `${task ? "Agent" : "Entity"} ${entity}`;
  return task && `Task ${task}`;
}

// Returns a scene without a map, for which the page prints "No map:" and then `why`.
export const noScene = (why) => ({ client: "", sides: [], layers: {}, merges: [], why });

// Returns a scene's entities, agents or tasks as a layer of units.
function readLayer(kind, data, scene, findings) {
  const layer = { kind, scene, isCompared: scene.sides.length > 1, ...KINDS[kind], ...data };
  layer.units = data.rows.map((row, index) => readUnit(row, index, layer, findings));
  layer.points = layer.units.flatMap((unit) => unit.spots).filter((spot) => spot.drawable);
  layer.pointsByTask = groupBy(layer.points, (spot) => spot.task);
  return layer;
}

// Returns a scene with its tasks and layers as objects. The layers that can be drawn come first.
function readScene(data, findings) {
  const scene = { ...data };
  const read = ([kind, layer]) => readLayer(kind, layer, scene, findings);
  scene.tasks = read(["tasks", data.tasks ?? { rows: [] }]);
  scene.layers = Object.entries(data.layers).map(read);
  const rank = (layer) => (layer.points.length ? 0 : 1);
  scene.layers.sort((one, other) => rank(one) - rank(other));
  return scene;
}

// Returns the other records of the same soldier: an entity's agents, or an agent's entities.
export function twinsOf(unit) {
  const { kind, scene } = unit.layer;
  const uniqueId = ({ id, row, layer }) => layer.agentIds?.[row] ?? id;
  const other = kind !== "tasks" && scene.layers.find((layer) => layer.kind !== kind);
  return other ? other.units.filter((twin) => uniqueId(twin) === uniqueId(unit)) : [];
}

// Returns content with its findings and scenes as objects that refer to each other.
export function readContent(data) {
  const findings = readFindings(data.findings);
  return { ...data, findings, scenes: data.scenes.map((scene) => readScene(scene, findings)) };
}
