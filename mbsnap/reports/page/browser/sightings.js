// Where else in a timeline a unit is, when the chosen frame does not show it.

import { button } from "./dom.js";
import { presenceIn } from "./presence.js";

// Returns what a run of frames knows of a unit, as `presenceIn` does. One without a map knows nothing.
function presenceInRun(content, { id, kind }) {
  const [scene] = content?.scenes ?? [];
  if (!scene?.sides.length) return "unknown";
  const layers = { ...scene.layers, ...(kind === "tasks" && { tasks: scene.tasks }) };
  return presenceIn(kind ? [layers[kind]].filter(Boolean) : Object.values(layers), id);
}

// Returns children for the panel: a button to another frame of this lane that has the `wanted` id
// and kind, and a remark if that may not be its last or first. `current` is the chosen run.
export function sightings(wanted, { runs, current, contents, axis, goTo }) {
  const presence = (run) => presenceInRun(contents[run.content], wanted);
  const link = (text, run) => button(`${text} ${axis.frameAt(run.start)}`, () => goTo(run.start));
  if (presence(current) !== "absent") {
    const distance = (run) => Math.abs(run.start - current.start);
    const nearestFirst = runs.toSorted((one, other) => distance(one) - distance(other));
    const drawn = nearestFirst.find((run) => presence(run) === "drawn");
    return drawn ? [link("Show it in frame", drawn)] : [];
  }

  // Walks away from the chosen frame until the unit is there, and returns the children for that.
  function search(text, outwards) {
    let lacking = current; // the run furthest out that surely lacks it
    for (const run of outwards) {
      const seen = presence(run);
      if (seen === "absent") lacking = run;
      if (seen === "absent" || seen === "unknown") continue;
      const [from, to] = [run.start, lacking.start].sort((one, other) => one - other);
      const [first, last] = [from + 1, to - 1].map(axis.frameAt);
      const between = first === last ? `frame ${first}` : `frames ${first} to ${last}`;
      return [link(text, run), to - from > 1 && ` The page cannot tell for ${between}.`];
    }
  }

  const index = runs.indexOf(current);
  return (
    search("Last seen in frame", runs.slice(0, index).reverse()) ??
    search("First seen in frame", runs.slice(index + 1)) ??
    []
  );
}
