// The card that tells one episode: its diagnosis, suspects, what came before it, and its spread.

import { breakable, button, byId, element, plural, withWholeNumbers } from "./dom.js";
import { findingItem, memberName } from "./findings.js";
import { readFindings } from "./model.js";
import { shorten } from "./names.js";
import { tableOf } from "./tables.js";

// Returns a paragraph that begins with a label in bold.
const line = (label, children, id = "") =>
  element("p", id ? { id } : {}, [element("b", {}, [`${label}: `]), ...children]);

// Returns the list of members in the order in which they began to differ. With `onFrame`, each has
// a button to its first frame.
function spreadList({ spread, spreadLeftOut }, onFrame) {
  const items = spread.map(([member, frame, count]) =>
    element("li", { title: member }, [
      onFrame ? button(`From ${frame}`, () => onFrame(frame)) : `From ${frame}: `,
      element("code", {}, breakable(memberName(member))),
      element("span", { className: "muted" }, [` ${plural(count, "time")}`]),
    ]),
  );
  return element("div", { id: "spread" }, [
    element("b", {}, ["Order of spread"]),
    element("ol", {}, items),
    spreadLeftOut && `${plural(spreadLeftOut, "later member")} left out.`,
  ]);
}

// Returns what `validate` finds in a peer's own recording as the episode begins.
function ownFaultList(rows) {
  const items = readFindings(rows).map((finding) => findingItem(finding));
  return element("div", { id: "own-faults" }, [
    element("b", {}, ["One recording alone shows this; validate it for more"]),
    element("ol", { className: "findings" }, items),
  ]);
}

// Fills the card with an episode's story. The elements in `lead` go directly below its title.
export function showStory(story, { onSuspect, onFrame }, lead = []) {
  const {
    title,
    inputs,
    ownFaults = [],
    diagnosis = [],
    notes = [],
    suspects = [],
    spread = [],
  } = story;
  const buttons = suspects.map(([id, path]) => button(id, () => onSuspect({ id, path })));
  const parts = [
    element("h2", {}, [shorten(title)]),
    ...lead,
    ...diagnosis.map((text) => line("Diagnosis", withWholeNumbers(shorten(text)))),
    suspects.length && line("Suspects", buttons, "suspects"),
    ownFaults.length && ownFaultList(ownFaults),
    ...notes.map((text) => element("p", {}, [shorten(text)])),
    inputs && tableOf(inputs),
    spread.length > 1 && spreadList(story, onFrame),
  ];
  byId("story").replaceChildren(...parts.filter(Boolean));
  byId("story").scrollTop = 0;
}
