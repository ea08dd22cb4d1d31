// The list of findings, a page at a time.

import {
  breakable,
  button,
  byId,
  clamp,
  element,
  groupBy,
  plural,
  withCommas,
  withWholeNumbers,
} from "./dom.js";
import { subjectName } from "./model.js";

const PAGE_SIZE = 100;
const PREVIEW = 5; // of a member that has many findings, while there are other members

// As the text report has it: from the last fragment or list on.
export function memberName(member) {
  const inside = member.replace(/.*\[_structType=([^\]]*)]/, "[*].$1");
  return inside.split("[*].").at(-1);
}

export function findingItem({ severity, rule, file, path, message }, action) {
  return element("li", { className: severity }, [
    action,
    element("b", {}, [`${severity} ${rule}`]),
    file && element("span", { className: "muted" }, [` ${file}`]),
    path && element("code", {}, breakable(path)),
    element("p", {}, withWholeNumbers(message)),
  ]);
}

// Those that belong to no frame or bug.
export function showOthers(findings, isOpen) {
  const [summary, list] = byId("others").children;
  const rules = [...groupBy(findings, (one) => `${one.severity} ${one.rule}`)];
  const counts = rules.map(([rule, { length }]) => `${rule} (${withCommas(length)})`);
  summary.textContent = `Other findings: ${counts.join(", ")}`;
  for (const one of findings) list.append(findingItem(one));
  Object.assign(byId("others"), { hidden: !findings.length, open: isOpen });
}

// The list is one tab stop, and arrow keys move between its buttons.
export function makeList({ unitOf, onSelect, onMember, onPage }) {
  const [list, page] = ["list", "page"].map(byId);
  let [rows, groups, marked, buttons] = [[], new Map(), new Set(), new Map()];
  let matching, total;

  const rowButton = (text, onclick) => button(text, onclick, { tabIndex: -1 });
  const isCut = (group) => groups.size > 1 && groups.get(group).length > 2 * PREVIEW;

  function heading({ severity, rule, group }) {
    const { length } = groups.get(group);
    const name = memberName(group.member) || rule;
    const showAll = () => (onMember(group.key), list.querySelector("[tabindex='0']")?.focus());
    return element("li", { className: `member ${severity}` }, [
      isCut(group) && rowButton(`Show all ${withCommas(length)}`, showAll),
      element("h3", {}, [length > 1 ? `${name}, ${withCommas(length)} times` : name]),
    ]);
  }

  function item(one) {
    const unit = unitOf(one);
    if (unit)
      buttons.set(
        one,
        rowButton(subjectName(one, unit), () => onSelect(one)),
      );
    const name = !unit && subjectName(one);
    const label = name && element("span", { className: "subject muted" }, [name]);
    const node = findingItem(one, buttons.get(one) ?? label);
    if (marked.has(one)) node.ariaCurrent = "true";
    return node;
  }

  function makeTabStop(chosen) {
    for (const one of list.querySelectorAll("button")) one.tabIndex = one === chosen ? 0 : -1;
  }

  function turnTo(number) {
    const pages = Math.max(Math.ceil(rows.length / PAGE_SIZE), 1);
    const current = clamp(Math.trunc(number) || 1, 1, pages);
    const start = (current - 1) * PAGE_SIZE;
    const shown = rows.slice(start, start + PAGE_SIZE);
    const hasHeadings = matching > groups.size;
    buttons = new Map();
    list.replaceChildren(
      ...shown.flatMap((one, at) => {
        const isFirst = hasHeadings && one.group !== shown[at - 1]?.group;
        return isFirst ? [heading(one), item(one)] : [item(one)];
      }),
    );
    makeTabStop(list.querySelector("[aria-current] button") ?? list.querySelector("button"));
    Object.assign(page, { value: current, max: pages });
    byId("previous").disabled = current === 1;
    byId("next").disabled = current === pages;
    byId("pager").hidden = pages === 1;
    let part =
      pages > 1 ? `${withCommas(start + 1)} to ${withCommas(start + shown.length)} of ` : "";
    if (rows.length < matching) part = `${withCommas(shown.length)} shown of `;
    const rest = total - matching;
    byId("shown").textContent =
      part + plural(matching, "finding") + (rest ? ` (${withCommas(rest)} filtered out)` : "");
  }

  // `selected` are marked. With `reveal`, the list turns to `chosen` or else to the first of them.
  function show(matches, count, number, { selected, chosen, reveal }) {
    [matching, total, marked] = [matches.length, count, new Set(selected)];
    groups = groupBy(matches, (one) => one.group);
    const withAlso = (extra) =>
      [...groups].flatMap(([group, all]) =>
        isCut(group) ? all.filter((one, at) => at < PREVIEW || one === extra) : all,
      );
    rows = withAlso(chosen);
    const isMarked = (one) => marked.has(one);
    const target = rows.includes(chosen) ? chosen : (rows.find(isMarked) ?? matches.find(isMarked));
    rows = withAlso(target);
    const { scrollTop } = list;
    list.hidden = !rows.length;
    const turns = reveal && target;
    turnTo(turns ? Math.floor(rows.indexOf(target) / PAGE_SIZE) + 1 : number);
    if (turns) onPage(page.value);
    list.scrollTop = scrollTop;
    if (!buttons.has(target)) return;
    makeTabStop(buttons.get(target));
    // Not scrollIntoView, which would also scroll the window away from the map.
    const [row, box] = [buttons.get(target), list].map((it) => it.getBoundingClientRect());
    if (reveal && (row.bottom < box.top || row.top > box.bottom)) {
      list.scrollTop += row.top - box.top - 40;
    }
  }

  function turnBy(step) {
    turnTo(page.valueAsNumber + step);
    list.scrollTop = 0;
    onPage(page.value);
  }

  list.addEventListener("focusin", ({ target }) => target !== list && makeTabStop(target));
  list.onkeydown = (event) => {
    const all = [...list.querySelectorAll("button")];
    const at = all.indexOf(event.target);
    const next = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: all.length - 1 }[event.key];
    if (!all[next]) return;
    event.preventDefault();
    all[next].focus();
  };
  page.onchange = () => turnBy(0);
  byId("previous").onclick = () => turnBy(-1);
  byId("next").onclick = () => turnBy(1);
  byId("findings").hidden = false;
  return { show, markedButton: () => list.querySelector("[aria-current] [tabindex='0']") };
}
