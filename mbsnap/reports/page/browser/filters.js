// The search box and the filters by severity, rule and file.

import { button, byId, element, groupBy, plural, withCommas } from "./dom.js";
import { unitName } from "./model.js";
import { shorten } from "./names.js";
import { searchFor } from "./search.js";

const SEVERITIES = ["error", "warning", "note"];
const MOST_FILE_ROWS = 7; // that show without scrolling

// Fills the menu of a batch's files, each with its verdict. It stays hidden without files.
function listFiles(menu, files) {
  menu.append(new Option(`All ${withCommas(files.length)} files`, ""));
  for (const { file, verdict, totals } of files) {
    const text = `${verdict}: ${shorten(file)}${totals ? ` (${totals})` : ""}`;
    menu.append(element("option", { value: file, title: file, className: verdict }, [text]));
  }
  menu.size = Math.min(files.length + 1, MOST_FILE_ROWS);
  byId("files").hidden = !files.length;
}

// Sets up the controls, and returns the function that applies them to some content. `onChange`
// takes what the user has changed in `state`, and `onUnit` a unit that a search has offered.
// The controls are always set from `state`, so they cannot disagree with the list.
export function makeFilters(state, files, onChange, onUnit) {
  const [searchBox, ruleMenu, fileMenu] = ["search", "rule", "file"].map(byId);

  // Takes new values into the state, and goes back to the list's first page.
  function change(values) {
    Object.assign(state, values, { page: "1" });
    onChange(values);
  }

  const boxes = SEVERITIES.map((severity) => {
    const box = element("input", { type: "checkbox", autocomplete: "off" });
    box.onchange = () => change({ [severity]: box.checked });
    const label = element("label", { className: severity }, [box, element("span")]);
    byId("severities").append(label);
    return { severity, box, label };
  });
  searchBox.oninput = () => change({ search: searchBox.value, member: "" });
  ruleMenu.onchange = () => change({ rule: ruleMenu.value, member: "" });
  fileMenu.onchange = () => change({ file: fileMenu.value, member: "" });
  byId("all-members").onclick = () => {
    change({ member: "" });
    searchBox.focus();
  };
  listFiles(fileMenu, files);

  // Says how the search was read, with a button for what it offers.
  function showSearchNote({ note, unit, another }) {
    byId("search-note").hidden = !note;
    byId("search-note").replaceChildren(
      `${note} `,
      unit ? button(`Show ${unitName(unit)}`, () => onUnit(unit)) : "",
      another ? button(another.label, () => change({ search: another.search })) : "",
    );
  }

  // Shows a box for each severity among `all` findings, with its number of `counted` ones.
  function showSeverities(all, counted) {
    const bySeverity = groupBy(counted, (finding) => finding.severity);
    for (const { severity, box, label } of boxes) {
      box.checked = state[severity];
      label.lastChild.textContent = ` ${plural(bySeverity.get(severity)?.length ?? 0, severity)}`;
      label.hidden = !all.some((finding) => finding.severity === severity);
    }
  }

  // Offers each rule among `all` findings, and the chosen one, with its number of `counted` ones.
  function showRules(all, counted) {
    const byRule = groupBy(counted, (finding) => finding.rule);
    const rules = new Set([...all.map((finding) => finding.rule), state.rule].filter(Boolean));
    const option = (rule) =>
      new Option(`${rule} (${withCommas(byRule.get(rule)?.length ?? 0)})`, rule);
    ruleMenu.replaceChildren(new Option("All rules", ""), ...[...rules].map(option));
    ruleMenu.value = state.rule;
  }

  // Returns the findings that pass, and updates the controls. Each one's counts follow the others.
  return function filter(content, scene) {
    const search = searchFor(state.search, content, scene);
    const hasFile = (finding) => !state.file || finding.file === state.file;
    const hasMember = (finding) => !state.member || finding.group.key === state.member;
    const hasRule = (finding) => !state.rule || finding.rule === state.rule;
    const hasSeverity = (finding) => state[finding.severity];
    const found = content.findings.filter(
      (finding) => hasFile(finding) && hasMember(finding) && search.test(finding),
    );

    showSearchNote(search);
    showSeverities(content.findings, found.filter(hasRule));
    showRules(content.findings, found.filter(hasSeverity));
    fileMenu.value = state.file;
    if (searchBox.value !== state.search) searchBox.value = state.search;
    byId("all-members").hidden = !state.member;
    const isSearchable = content.findings.length || scene.layers.length || scene.tasks.units.length;
    byId("filters").hidden = !(isSearchable || state.search || state.member);
    return found.filter((finding) => hasRule(finding) && hasSeverity(finding));
  };
}
