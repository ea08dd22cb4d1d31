// The panel that describes the selected entity or agent.

import { button, byId, element, plural } from "./dom.js";
import { findingItem } from "./findings.js";
import { unitName } from "./model.js";
import { valueTable } from "./values.js";

const MOST_FINDINGS = 200;

const titleBar = (title, ...buttons) =>
  element("div", { className: "bar" }, [element("h3", {}, [title]), ...buttons]);

// `findings` are the unit's on every client. `clientOf` names the one to switch to, if any.
export function showPanel(
  unit,
  findings,
  { task, isPartial, clientOf, onClient, onBack, onClose },
) {
  function item(one) {
    const client = clientOf(one);
    return findingItem(one, client && button(`Switch to ${client}`, () => onClient(client)));
  }

  const name = task ? `Task ${task}, at ${unitName(unit)}` : unitName(unit);
  const side = !unit.client ? 1 : !unit.server ? 0 : null;
  const lone = side !== null && `, on the ${unit.layer.scene.sides[side].name} side only`;
  byId("agent").replaceChildren(
    titleBar(
      `${name}: ${plural(findings.length, "finding")}${isPartial ? " kept" : ""}${lone || ""}`,
      onBack && button("To the list (Esc)", onBack),
      button("Close", onClose),
    ),
    element("ol", { className: "findings" }, findings.slice(0, MOST_FINDINGS).map(item)),
    ...valueTable(unit),
  );
}

// For a unit that is followed into a frame whose map lacks it.
export function showAbsence(name, why, sighting, onClose) {
  byId("agent").replaceChildren(
    titleBar(name, button("Close", onClose)),
    element("p", { className: "notice" }, [why, " ", sighting]),
  );
}
