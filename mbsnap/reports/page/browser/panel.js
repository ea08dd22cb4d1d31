// The panel that describes the selected entity or agent.

import { button, byId, element, plural } from "./dom.js";
import { findingItem } from "./findings.js";
import { unitName } from "./model.js";
import { valueTable } from "./values.js";

const MOST_FINDINGS = 200; // that the panel lists

const titleBar = (title, ...buttons) =>
  element("div", { className: "bar" }, [element("h3", {}, [title]), ...buttons]);

// Shows a unit's findings, on every client, and its values. `task` is set if a finding of its whole
// task led here. `clientOf` gives the client to switch to for a finding, if that is another.
export function showPanel(
  unit,
  findings,
  { task, isPartial, clientOf, onClient, onBack, onClose },
) {
  // Returns a finding as a list item, with a button to its client if that is another.
  function item(finding) {
    const client = clientOf(finding);
    return findingItem(finding, client && button(`Switch to ${client}`, () => onClient(client)));
  }

  const name = task ? `Task ${task}, at ${unitName(unit)}` : unitName(unit);
  const [client, server] = unit.layer.scene.sides;
  const onlySide = (!unit.client && server) || (!unit.server && client);
  const lone = onlySide ? `, on the ${onlySide.name} side only` : "";
  byId("agent").replaceChildren(
    titleBar(
      `${name}: ${plural(findings.length, "finding")}${isPartial ? " kept" : ""}${lone}`,
      onBack && button("To the list (Esc)", onBack),
      button("Close", onClose),
    ),
    element("ol", { className: "findings" }, findings.slice(0, MOST_FINDINGS).map(item)),
    ...valueTable(unit),
  );
}

// Says why a unit is missing from the frame that it was followed into. `sighting` is a button to a
// frame that has it, if there is one.
export function showAbsence(name, why, sighting, onClose) {
  byId("agent").replaceChildren(
    titleBar(name, button("Close", onClose)),
    element("p", { className: "notice" }, [why, " ", sighting]),
  );
}
