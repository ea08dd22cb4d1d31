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
import { shorten } from "./names.js";

const PAGE_SIZE = 100; // findings
const PREVIEW = 5; // findings that are listed of a member with many, while there are other members

// Returns the end of a member's path, from its last fragment or list on, as the text report does.
export function memberName(member) {
  const inside = member.replace(/.*\[_structType=([^\]]*)]/, "[*].$1");
  return inside.split("[*].").at(-1);
}

// Returns a finding as a list item. `action` is a button or label to put before it, if any.
export function findingItem({ severity, rule, file, path, message }, action) {
  return element("li", { className: severity }, [
    action,
    element("b", {}, [`${severity} ${rule}`]),
    file && element("span", { className: "muted", title: file }, [` ${shorten(file)}`]),
    path && element("code", {}, breakable(path)),
    element("p", {}, withWholeNumbers(message)),
  ]);
}

// Shows the findings that belong to no frame or bug, in a box that is folded unless `isOpen`.
export function showOthers(findings, isOpen) {
  const [summary, list] = byId("others").children;
  const rules = [...groupBy(findings, (finding) => `${finding.severity} ${finding.rule}`)];
  const counts = rules.map(([rule, { length }]) => `${rule} (${withCommas(length)})`);
  summary.textContent = `Other findings: ${counts.join(", ")}`;
  for (const finding of findings) list.append(findingItem(finding));
  Object.assign(byId("others"), { hidden: !findings.length, open: isOpen });
}

// Sets up the list, which is one tab stop: arrow keys move between its buttons. `unitOf` gives a
// finding's unit, if any. Without one, its subject has a button only if the page `hasFrames` to
// follow it through. The callbacks take a chosen finding, a member's key and a page number.
export function makeList({ unitOf, hasFrames, onSelect, onMember, onPage }) {
  const [list, page] = ["list", "page"].map(byId);
  let groups = new Map(); // the findings that pass the filters, by member
  let rows = []; // those of them that are listed, on any page
  let marked = new Set(); // those of the selected unit
  let items = new Map(); // by finding, on this page
  let matchCount, totalCount;

  const rowButton = (text, onclick) => button(text, onclick, { tabIndex: -1 });
  const isCut = (group) => groups.size > 1 && groups.get(group).length > 2 * PREVIEW;

  // Returns the heading for a finding's member, with a button to list all if only a few are.
  function heading({ severity, rule, group }) {
    const { length } = groups.get(group);
    const name = memberName(group.member) || rule;
    const showAll = () => {
      onMember(group.key);
      list.querySelector("[tabindex='0']")?.focus();
    };
    return element("li", { className: `member ${severity}` }, [
      isCut(group) && rowButton(`Show all ${withCommas(length)}`, showAll),
      element("h3", {}, [length > 1 ? `${name}, ${withCommas(length)} times` : name]),
    ]);
  }

  // Returns a finding's item, which names its subject: on a button, if that can be selected.
  function item(finding) {
    const unit = unitOf(finding);
    const name = subjectName(finding, unit);
    const subject =
      unit || (name && hasFrames)
        ? rowButton(name, () => onSelect(finding))
        : name && element("span", { className: "subject muted" }, [name]);
    const node = findingItem(finding, subject);
    items.set(finding, node);
    if (marked.has(finding)) node.ariaCurrent = "true";
    return node;
  }

  // Makes this button the only one in the list that the Tab key reaches.
  function makeTabStop(chosen) {
    for (const node of list.querySelectorAll("button")) node.tabIndex = node === chosen ? 0 : -1;
  }

  // Shows the page with this number, or the nearest that exists, and says how much of all that is.
  function turnTo(number) {
    const pages = Math.max(Math.ceil(rows.length / PAGE_SIZE), 1);
    const current = clamp(Math.trunc(number) || 1, 1, pages);
    const start = (current - 1) * PAGE_SIZE;
    const shown = rows.slice(start, start + PAGE_SIZE);
    const hasHeadings = matchCount > groups.size;
    items = new Map();
    list.replaceChildren(
      ...shown.flatMap((finding, index) => {
        const isFirst = hasHeadings && finding.group !== shown[index - 1]?.group;
        return isFirst ? [heading(finding), item(finding)] : [item(finding)];
      }),
    );
    makeTabStop(list.querySelector("[aria-current] button") ?? list.querySelector("button"));
    list.tabIndex = list.querySelector("button") ? -1 : 0; // so that the keyboard can scroll it
    Object.assign(page, { value: current, max: pages });
    byId("previous").disabled = current === 1;
    byId("next").disabled = current === pages;
    byId("pager").hidden = pages === 1;
    let part =
      pages > 1 ? `${withCommas(start + 1)} to ${withCommas(start + shown.length)} of ` : "";
    if (rows.length < matchCount) part = `${withCommas(shown.length)} shown of `;
    const rest = totalCount - matchCount;
    byId("shown").textContent =
      part + plural(matchCount, "finding") + (rest ? ` (${withCommas(rest)} filtered out)` : "");
  }

  // Returns the findings to list: only a preview of a member with many, but always the `extra` one.
  function rowsWith(extra) {
    return [...groups].flatMap(([group, all]) =>
      isCut(group) ? all.filter((finding, index) => index < PREVIEW || finding === extra) : all,
    );
  }

  // Lists the `matches`, out of `count` findings, at the page with this `number`. The `selected`
  // ones are marked. With `reveal`, the list turns to `chosen`, or else to the first of those.
  function show(matches, count, number, { selected, chosen, reveal }) {
    [matchCount, totalCount, marked] = [matches.length, count, new Set(selected)];
    groups = groupBy(matches, (finding) => finding.group);
    rows = rowsWith(chosen);
    const isMarked = (finding) => marked.has(finding);
    const target = rows.includes(chosen) ? chosen : (rows.find(isMarked) ?? matches.find(isMarked));
    rows = rowsWith(target);
    const { scrollTop } = list;
    list.hidden = !rows.length;
    const turns = reveal && target;
    turnTo(turns ? Math.floor(rows.indexOf(target) / PAGE_SIZE) + 1 : number);
    if (turns) onPage(page.value);
    list.scrollTop = scrollTop;
    const node = items.get(target);
    if (node?.querySelector("button")) makeTabStop(node.querySelector("button"));
    if (!node || !reveal) return;
    // Not scrollIntoView, which would also scroll the window away from the map.
    const [row, box] = [node, list].map((each) => each.getBoundingClientRect());
    const below = Math.max(Math.ceil(row.bottom - box.bottom), 0);
    list.scrollTop += Math.min(below, Math.floor(row.top - box.top));
  }

  // Turns so many pages on from the one in the box, and scrolls to its top.
  function turnBy(step) {
    turnTo(page.valueAsNumber + step);
    list.scrollTop = 0;
    onPage(page.value);
  }

  list.addEventListener("focusin", ({ target }) => target !== list && makeTabStop(target));
  list.onkeydown = (event) => {
    const all = [...list.querySelectorAll("button")];
    const index = all.indexOf(event.target);
    const next = { ArrowUp: index - 1, ArrowDown: index + 1, Home: 0, End: all.length - 1 }[
      event.key
    ];
    if (!all[next]) return;
    event.preventDefault();
    all[next].focus();
  };
  page.onchange = () => turnBy(0);
  byId("previous").onclick = () => turnBy(-1);
  byId("next").onclick = () => turnBy(1);
  byId("findings").hidden = false;
  return {
    show,
    focus: () => (list.querySelector("[aria-current] [tabindex='0']") ?? list).focus(),
  };
}
