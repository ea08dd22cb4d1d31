// A triage: the list of bugs, and the one that is chosen.

import { button, byId, element, plural, showText } from "./dom.js";
import { noScene } from "./model.js";
import { shorten } from "./names.js";
import { showStory } from "./story.js";

const MOST_OPEN_MATCHES = 10; // a longer list of matches begins folded

// Shows the list of bugs, and returns the source of content for main.js.
export function makeBugs(bugs, { go, goToSuspect }) {
  const buttons = bugs.map(({ id, root, matches, marks }) => {
    const node = button("", () => go({ bug: id, id: "", task: "", member: "", page: "1" }));
    node.append(
      element("b", {}, [plural(matches.length, "match", "matches")]),
      element("code", {}, [root]),
      ...marks.map((mark) => element("span", { className: `label ${mark}` }, [mark])),
      element("span", { className: "muted" }, [id]),
    );
    return node;
  });
  byId("bug-list").append(...buttons.map((node) => element("li", {}, [node])));
  byId("top").hidden = byId("bugs").hidden = !bugs.length;
  document.querySelector("main").hidden = !bugs.length;

  // Tells the bug that the state names, or else the first, and returns its content.
  function show(state) {
    const bug = bugs.find(({ id }) => id === state.bug) ?? bugs[0];
    if (!bug) return { findings: [], scenes: [noScene("no bug was found")] };
    buttons.forEach((node, index) => (node.ariaPressed = bugs[index] === bug));
    showStory({ ...bug.story, title: bug.id }, { onSuspect: goToSuspect }, [
      element("p", {}, [element("b", {}, ["Best match: "]), shorten(bug.story.title)]),
      ...bug.facts.map((text) => element("p", { className: "fact" }, [text])),
      element("code", { id: "command" }, [bug.command]),
      element("details", { id: "matches", open: bug.matches.length <= MOST_OPEN_MATCHES }, [
        element("summary", {}, [plural(bug.matches.length, "match", "matches")]),
        bug.matches.map(shorten).join(", "),
      ]),
    ]);
    byId("findings-title").textContent = `First divergence: frame ${bug.frame}`;
    const { leftOut } = bug.content;
    const note = `Left out: ${plural(leftOut, "more finding")}. The command above shows all.`;
    showText("frame-note", leftOut ? note : "");
    return bug.content;
  }

  return { show, contents: bugs.map(({ content }) => content) };
}
