// Turns the page's data into objects that refer to each other:
//   content  the findings and scenes of the whole report, or of one frame
//   scene    one client and the server, with a layer of entities and a layer of agents
//   unit     an entity or an agent, in a layer
//   spot     where one side has a unit, and in which task

import { groupBy } from "./dom.js";

const FARTHEST = 1e30; // a canvas works in 32-bit floats
const KINDS = {
  entities: { noun: "Entity", title: "Entities' positions", vector: "Position" },
  agents: { noun: "Agent", title: "Agents' goals", vector: "Goal" },
};

// A finding's `units` are on its own client's maps. Its `ids` also serve where there is no map.
function readFindings(rows) {
  let group;
  return rows.map(([severity, rule, file, path, message, entity, task, member]) => {
    if (member !== undefined) group = { member, key: [file, severity, rule, member].join() };
    const ids = entity ? [entity] : [];
    return { severity, rule, file, path, message, task, group, ids, units: [] };
  });
}

// `client` and `server` are the same spot when one state stands for both, and null where absent.
// A unit without an id goes by its path, which may be another's in the next frame.
function readUnit([id, states, numbers, isPath], layer, findings) {
  const unit = { id, isPath, layer, findings: numbers.map((number) => findings[number]) };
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

export const unitName = ({ id, isPath, layer }) => (isPath ? id : `${layer.noun} ${id}`);

function readScene(data, findings) {
  const scene = { ...data };
  scene.layers = Object.entries(data.layers).map(([kind, { rows, ...facts }]) => {
    const layer = { kind, scene, isCompared: data.sides.length > 1, ...KINDS[kind], ...facts };
    layer.units = rows.map((row) => readUnit(row, layer, findings));
    layer.points = layer.units.flatMap((unit) => unit.spots).filter((spot) => spot.drawable);
    layer.tasks = groupBy(layer.points, (spot) => spot.task);
    return layer;
  });
  scene.layers.sort((a, b) => !a.points.length - !b.points.length);
  return scene;
}

export function readContent(data) {
  const findings = readFindings(data.findings);
  return { ...data, findings, scenes: data.scenes.map((scene) => readScene(scene, findings)) };
}
