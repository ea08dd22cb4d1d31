// The tree of merged tasks.

import { byId, element, plural, swatch } from "./dom.js";

// Returns a nested list of tasks, each over the shells that were merged into it.
function mergeList(tasks, areExecutors) {
  const items = tasks.map(({ id, agents, shells }) =>
    element("li", {}, [
      areExecutors && swatch(id),
      areExecutors
        ? `executor ${id}: ${plural(agents, "agent")} of its own`
        : `shell ${id}: ${plural(agents, "agent")}`,
      shells.length && mergeList(shells, false),
    ]),
  );
  return element("ul", {}, items);
}

// Shows a scene's merged tasks: one tree if the sides agree, or else one for each.
export function showMerges({ merges: trees, sides }) {
  byId("trees").replaceChildren();
  const agree = JSON.stringify(trees[0]) === JSON.stringify(trees.at(-1));
  const shown = agree ? trees.slice(0, 1) : trees;
  for (const [side, tree] of shown.entries()) {
    const caption = agree ? "The same on both sides" : sides[side].name;
    byId("trees").append(
      element("div", {}, [
        sides.length > 1 && element("p", { className: "muted" }, [caption]),
        tree.length ? mergeList(tree, true) : "No merged tasks",
      ]),
    );
  }
  byId("merges").hidden = !trees.some((tree) => tree.length);
}
