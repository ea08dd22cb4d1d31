// Whether a scene has an entity, agent or task that its map may not draw, and how to say so.

const THINNED = "left off this map to keep the page small";

// Returns whether a layer's runs of ids hold this one. They count ids to skip and ids that follow.
function isInRuns(counts, id) {
  if (!/^-?\d+$/.test(id)) return false;
  let end = 0;
  for (let index = 0; index < counts.length; index += 2) {
    const first = end + counts[index];
    end = first + counts[index + 1];
    if (Number(id) < end) return Number(id) >= first;
  }
  return false;
}

// Returns what some layers know of an id: "drawn", "thinned" if it exists but was left out,
// "absent", or "unknown" if the ids of those that were left out did not fit the page either.
export function presenceIn(layers, id) {
  if (layers.some(({ rows }) => rows.some(([rowId]) => rowId === id))) return "drawn";
  if (layers.some(({ ids }) => ids && isInRuns(ids, id))) return "thinned";
  return layers.every(({ ids }) => ids) ? "absent" : "unknown";
}

// Returns a sentence on why a scene has no unit with this id. `kind` is the layer that is meant, or
// "" for any. `isPartial` says that the page has left out some of the frame's findings.
export function whyNoUnit(scene, { id, kind = "" }, isPartial) {
  if (!scene.sides.length) return `The page cannot show ${id} here: ${scene.why}.`;
  const layers =
    kind === "tasks" ? [scene.tasks] : scene.layers.filter((layer) => !kind || layer.kind === kind);
  const holder = layers.find((layer) => presenceIn([layer], id) === "thinned");
  if (holder) return `${holder.noun} ${id} exists, with no finding listed. It is ${THINNED}.`;
  if (presenceIn(layers, id) === "unknown") return `${id} does not exist, or is ${THINNED}.`;
  const [layer] = layers;
  if (layer?.units.length && layer.units.every((unit) => unit.isPath)) {
    return `No entity goes by ${id}. Try a path, such as ${layer.units[0].id}.`;
  }
  const lacks = { agents: "agent has UniqueID", tasks: "task has the id" }[kind || layer?.kind];
  const where = isPartial || scene.hides ? " on the server" : "";
  return `No ${lacks ?? "entity has the id"} ${id}${where}.`;
}
