// The panel that describes the selected entity, agent or task.

import { button, byId, element, plural } from "./dom.js";
import { findingItem } from "./findings.js";
import { unitName } from "./model.js";
import { shorten } from "./names.js";
import { valueTable } from "./values.js";

const MOST_FINDINGS = 200; // that the panel lists

// Fills the panel with a title and its buttons, some findings, and the elements in `rest`.
// `clientOf` gives the client to switch to for a finding, if that is another.
function fill(title, findings, rest, { clientOf, onClient, onBack, onClose }) {
  // Returns a finding as a list item, with a button to its client if that is another.
  function item(finding) {
    const client = clientOf(finding);
    const action = client && button(`Switch to ${shorten(client)}`, () => onClient(client));
    return findingItem(finding, action);
  }

  byId("agent").replaceChildren(
    element("div", { className: "bar" }, [
      element("h3", {}, [title]),
      onBack && button("To the list (Esc)", onBack),
      button("Close", onClose),
    ]),
    element("ol", { className: "findings" }, findings.slice(0, MOST_FINDINGS).map(item)),
    ...rest,
  );
}

// Returns a count of findings for a title. `isPartial` says that the page has left some out.
const counted = (findings, { isPartial }) =>
  plural(findings.length, "finding") + (isPartial ? " kept" : "");

// Shows a unit's findings, on every client, and its values.
export function showPanel(unit, findings, context) {
  const [client, server] = unit.layer.scene.sides;
  const onlySide = (!unit.client && server) || (!unit.server && client);
  const lone = onlySide ? `, on the ${onlySide.name} side only` : "";
  const title = `${unitName(unit)}: ${counted(findings, context)}${lone}`;
  fill(title, findings, valueTable(unit, context.clientName), context);
}

// Shows the findings of something that this frame's map lacks. `why` has the text and buttons that
// say why it does, and where else to look.
export function showAbsence(name, findings, why, context) {
  const title = findings.length ? `${name}: ${counted(findings, context)}` : name;
  fill(title, findings, [element("p", { className: "notice" }, why)], context);
}
