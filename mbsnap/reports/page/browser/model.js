// Turns the page's data into objects that refer to each other:
//   content  the findings and scenes of the whole report, of one client's frame, or of a bug
//   scene    one client and the server, with a layer of entities and a layer of agents
//   unit     an entity or an agent, in a layer
//   spot     where one side has a unit, and in which task

import { groupBy } from "./dom.js";

const FARTHEST = 1e30; // a canvas works in 32-bit floats
const KINDS = {
  entities: { noun: "Entity", title: "Entities' positions", vector: "Position" },
  agents: { noun: "Agent", title: "Agents' goals", vector: "Goal" },
};

// Returns findings as objects. The first row of each member names that member, and starts a group.
// A finding's `units` are on its own client's maps. Its `ids` also serve where there is no map.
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
    const [task, x, y, z] = state;
    const drawable = [x, y].every((value) => Number.isFinite(value) && Math.abs(value) < FARTHEST);
    return { unit, task, x, y, z, drawable };
  });
  for (const finding of unit.findings) {
    finding.units.push(unit);
    finding.ids.push(id);
  }
  return Object.assign(unit, {
    client: spots[0],
    server: spots.at(-1),
    spots: spots.filter(Boolean),
  });
}

// Returns a name such as "Entity 7", or the path of a unit that has no id.
export const unitName = ({ id, isPath, layer }) => (isPath ? id : `${layer.noun} ${id}`);

// Returns the name of what a finding is about: its task, or else this unit of it, if one is given.
export function subjectName({ entity, task }, unit) {
  return task && !entity ? `Task ${task}` : unit && unitName(unit);
}

// Returns a sentence on why no unit on a scene's maps has this id. `isPartial` says that the page
// has left out some of the frame's findings.
export function whyNoUnit({ layers, why, hides }, id, isPartial) {
  const [layer] = layers;
  if (!layer) return `The page has no values for ${id} here: ${why}.`;
  const thinned = "left off this map to keep the page small";
  const number = /^-?\d+$/.test(id) ? Number(id) : NaN;
  const holds = ({ ids }) => ids?.some(([low, high]) => low <= number && number <= high);
  const holder = layers.find(holds);
  if (holder) return `${holder.noun} ${id} exists, with no finding listed. It is ${thinned}.`;
  if (layers.some(({ ids }) => !ids)) return `${id} does not exist, or is ${thinned}.`;
  if (layer.units.every((unit) => unit.isPath)) {
    return `No entity goes by ${id}. Try a path, such as ${layer.units[0].id}.`;
  }
  const where = isPartial || hides ? " on the server" : "";
  return `No ${layer.kind === "agents" ? "agent has UniqueID" : "entity has the id"} ${id}${where}.`;
}

// Returns a scene without a map, for which the page prints "No map:" and then `why`.
export const noScene = (why) => ({ client: "", sides: [], layers: {}, merges: [], why });

// Returns a scene with its layers as objects, those that can be drawn first.
function readScene(data, findings) {
  const scene = { ...data };
  scene.layers = Object.entries(data.layers).map(([kind, { rows, ...facts }]) => {
    const layer = { kind, scene, isCompared: data.sides.length > 1, ...KINDS[kind], ...facts };
    layer.units = rows.map((row, index) => readUnit(row, index, layer, findings));
    layer.points = layer.units.flatMap((unit) => unit.spots).filter((spot) => spot.drawable);
    layer.tasks = groupBy(layer.points, (spot) => spot.task);
    return layer;
  });
  const rank = (layer) => (layer.points.length ? 0 : 1);
  scene.layers.sort((one, other) => rank(one) - rank(other));
  return scene;
}

// Returns content with its findings and scenes as objects that refer to each other.
export function readContent(data) {
  const findings = readFindings(data.findings);
  return { ...data, findings, scenes: data.scenes.map((scene) => readScene(scene, findings)) };
}
