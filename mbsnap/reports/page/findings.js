const PAGE_SIZE = 100;

// Lets a long path wrap between its steps.
const breakable = (path) => path.split(/(?=\.)/).flatMap((step) => [element("wbr"), step]);

function findingItem({ severity, rule, file, path, message }, button) {
  return element("li", { className: severity }, [
    button,
    element("b", {}, [`${severity} ${rule}`]),
    file && element("span", { className: "muted" }, [` ${file}`]),
    path && element("code", {}, breakable(path)),
    element("p", {}, [message]),
  ]);
}

function tally(findings, key) {
  const counts = new Map();
  for (const one of findings) counts.set(one[key], (counts.get(one[key]) ?? 0) + 1);
  return counts;
}

function showFindings(findings, onSelect) {
  const [list, search, rule, page] = ["list", "search", "rule", "page"].map(byId);
  const boxes = new Map();
  let matches = findings;

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    matches = findings.filter((one) => {
      if (!boxes.get(one.severity).checked || (rule.value && one.rule !== rule.value)) return false;
      one.text ??= `${one.rule} ${one.file} ${one.path} ${one.message}`.toLowerCase();
      return words.every((word) => one.text.includes(word));
    });
    turnTo(1);
  }

  function agentButton({ agent }) {
    return agent && element("button", { onclick: () => onSelect(agent) }, [`Agent ${agent.id}`]);
  }

  function turnTo(number) {
    const pages = Math.max(Math.ceil(matches.length / PAGE_SIZE), 1);
    const current = clamp(Math.trunc(number) || 1, 1, pages);
    const start = (current - 1) * PAGE_SIZE;
    const shown = matches.slice(start, start + PAGE_SIZE);
    list.replaceChildren(...shown.map((one) => findingItem(one, agentButton(one))));
    list.scrollTop = 0;
    Object.assign(page, { value: current, max: pages });
    byId("previous").disabled = current === 1;
    byId("next").disabled = current === pages;
    byId("pager").hidden = pages === 1;
    const range = pages > 1 ? `${grouped(start + 1)} to ${grouped(start + shown.length)} of ` : "";
    const rest = findings.length - matches.length;
    byId("shown").textContent =
      range + plural(matches.length, "finding") + (rest ? ` (${grouped(rest)} filtered out)` : "");
  }

  for (const [severity, count] of tally(findings, "severity")) {
    boxes.set(severity, element("input", { type: "checkbox", checked: true, onchange: filter }));
    const label = [boxes.get(severity), ` ${plural(count, severity)}`];
    byId("severities").append(element("label", { className: severity }, label));
  }
  for (const [name, count] of tally(findings, "rule")) {
    rule.append(new Option(`${name} (${grouped(count)})`, name));
  }
  search.oninput = rule.onchange = filter;
  page.onchange = () => turnTo(page.valueAsNumber);
  byId("previous").onclick = () => turnTo(page.valueAsNumber - 1);
  byId("next").onclick = () => turnTo(page.valueAsNumber + 1);
  search.parentNode.hidden = list.hidden = !findings.length;
  byId("findings").hidden = false;
  turnTo(1);
}
