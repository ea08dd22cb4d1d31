// The list of findings, a page at a time.

import { breakable, byId, clamp, element, groupBy, plural, withCommas } from "./dom.js";
import { unitName } from "./model.js";

const PAGE_SIZE = 100;
const PREVIEW = 5; // of a member that has many findings, while there are other members

// As the text report has it: from the last fragment or list on.
export function memberName(member) {
  const inside = member.replace(/.*\[_structType=([^\]]*)]/, "[*].$1");
  return inside.split("[*].").at(-1);
}

export function findingItem({ severity, rule, file, path, message }, button) {
  return element("li", { className: severity }, [
    button,
    element("b", {}, [`${severity} ${rule}`]),
    file && element("span", { className: "muted" }, [` ${file}`]),
    path && element("code", {}, breakable(path)),
    element("p", {}, [message]),
  ]);
}

// The list is one tab stop, and arrow keys move between its buttons.
export function makeList({ unitOf, onSelect, onMember }) {
  const [list, page] = ["list", "page"].map(byId);
  let [rows, groups, marked, buttons] = [[], new Map(), new Set(), new Map()];
  let matching, total;

  const button = (text, onclick) => element("button", { onclick, tabIndex: -1 }, [text]);
  const isCut = (group) => groups.size > 1 && groups.get(group).length > 2 * PREVIEW;

  function heading({ severity, rule, group }) {
    const { length } = groups.get(group);
    const name = memberName(group.member) || rule;
    const showAll = () => (onMember(group.key), list.querySelector("[tabindex='0']")?.focus());
    return element("li", { className: `member ${severity}` }, [
      isCut(group) && button(`Show all ${withCommas(length)}`, showAll),
      element("h3", {}, [length > 1 ? `${name}, ${withCommas(length)} times` : name]),
    ]);
  }

  function item(one) {
    const unit = unitOf(one);
    if (unit)
      buttons.set(
        one,
        button(unitName(unit), () => onSelect(one)),
      );
    const node = findingItem(one, buttons.get(one));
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
    makeTabStop(list.querySelector("button"));
    list.scrollTop = 0;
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

  // `selected` are marked, and the list turns to `chosen` or else to the first of them.
  function show(matches, count, selected, chosen) {
    [matching, total, marked] = [matches.length, count, new Set(selected)];
    groups = groupBy(matches, (one) => one.group);
    rows = [...groups].flatMap(([group, all]) =>
      isCut(group) ? all.filter((one, at) => at < PREVIEW || marked.has(one)) : all,
    );
    const target = rows.includes(chosen) ? chosen : rows.find((one) => marked.has(one));
    const { scrollTop } = list;
    list.hidden = !rows.length;
    turnTo(Math.floor(rows.indexOf(target) / PAGE_SIZE) + 1);
    if (!buttons.has(target)) return;
    makeTabStop(buttons.get(target));
    // Not scrollIntoView, which would also scroll the window away from the map.
    list.scrollTop = scrollTop;
    const [row, box] = [buttons.get(target).parentNode, list].map((it) =>
      it.getBoundingClientRect(),
    );
    if (row.top < box.top || row.bottom > box.bottom) list.scrollTop += row.top - box.top - 40;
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
  page.onchange = () => turnTo(page.valueAsNumber);
  byId("previous").onclick = () => turnTo(page.valueAsNumber - 1);
  byId("next").onclick = () => turnTo(page.valueAsNumber + 1);
  byId("findings").hidden = false;
  return { show, markedButton: () => list.querySelector("[aria-current] [tabindex='0']") };
}
