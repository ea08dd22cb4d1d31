// The search box and the filters by severity, rule and file.

import { button, byId, element, groupBy, plural, withCommas } from "./dom.js";
import { unitName } from "./model.js";
import { searchFor } from "./search.js";

const SEVERITIES = ["error", "warning", "note"];

// The controls are always set from `state`, so they cannot disagree with the list.
export function makeFilters(state, files, onChange, onUnit) {
  const [search, rule, file] = ["search", "rule", "file"].map(byId);
  const change = (values) => (Object.assign(state, values, { page: "1" }), onChange(values));
  const boxes = SEVERITIES.map((severity) => {
    const box = element("input", { type: "checkbox", autocomplete: "off" });
    box.onchange = () => change({ [severity]: box.checked });
    const label = element("label", { className: severity }, [box, element("span")]);
    byId("severities").append(label);
    return { severity, box, label };
  });
  search.oninput = () => change({ search: search.value, member: "" });
  rule.onchange = () => change({ rule: rule.value, member: "" });
  file.onchange = () => change({ file: file.value, member: "" });
  byId("all-members").onclick = () => (change({ member: "" }), search.focus());
  file.append(new Option(`All ${withCommas(files.length)} files`, ""));
  for (const { file: value, verdict, totals } of files) {
    const text = `${verdict}: ${value}${totals && ` (${totals})`}`;
    file.append(element("option", { value, className: verdict }, [text]));
  }
  file.size = Math.min(files.length + 1, 7);
  byId("files").hidden = !files.length;

  // Gives the findings that pass. A control's counts follow all the other controls.
  return function filter(content, scene) {
    const { test: isFound, note, unit, another } = searchFor(state.search, content, scene);
    byId("search-note").hidden = !note;
    byId("search-note").replaceChildren(
      `${note} `,
      unit ? button(`Show ${unitName(unit)}`, () => onUnit(unit)) : "",
      another ? button(another.label, () => change({ search: another.search })) : "",
    );
    const found = content.findings.filter(
      (one) =>
        (!state.file || one.file === state.file) &&
        (!state.member || one.group.key === state.member) &&
        isFound(one),
    );
    const hasRule = (one) => !state.rule || one.rule === state.rule;
    const hasSeverity = (one) => state[one.severity];
    const bySeverity = groupBy(found.filter(hasRule), (one) => one.severity);
    for (const { severity, box, label } of boxes) {
      box.checked = state[severity];
      label.lastChild.textContent = ` ${plural(bySeverity.get(severity)?.length ?? 0, severity)}`;
      label.hidden = !content.findings.some((one) => one.severity === severity);
    }
    const byRule = groupBy(found.filter(hasSeverity), (one) => one.rule);
    const rules = new Set([...content.findings.map((one) => one.rule), state.rule].filter(Boolean));
    const option = (name) =>
      new Option(`${name} (${withCommas(byRule.get(name)?.length ?? 0)})`, name);
    rule.replaceChildren(new Option("All rules", ""), ...[...rules].map(option));
    [rule.value, file.value] = [state.rule, state.file];
    if (search.value !== state.search) search.value = state.search;
    byId("all-members").hidden = !state.member;
    byId("filters").hidden = !(
      content.findings.length ||
      scene.layers.length ||
      state.search ||
      state.member
    );
    return found.filter((one) => hasRule(one) && hasSeverity(one));
  };
}
