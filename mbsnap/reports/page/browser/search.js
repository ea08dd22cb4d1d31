// What a search means, and how to tell the user so.

import { withCommas } from "./dom.js";
import { memberName } from "./findings.js";
import { subjectName, unitName } from "./model.js";
import { ELLIPSIS } from "./names.js";
import { whyNoUnit } from "./presence.js";

// Matches "Entity 20", "Task 7" or "UniqueID=20", but not inside a path's brackets.
const NAMED_ID = /(?<![\w[])(?:(agent|entity|task)\s+|(uniqueid|mytaskid)\s*=\s*)(-?\d+)(?!\S)/gi;
// Matches the page's "Health, 30 times", or the text report's "error changed: Health, 30 times".
const HEADING = /^(?:(?:error|warning|note) ([\w-]+)(?:: )?)?(.*), [\d,]+ times$/;

// Returns whether a finding is about the task with this id, or about one of its agents.
const isOfTask = ({ task, taskUnit, units }, id) =>
  [task, taskUnit?.id].includes(id) ||
  units.some(({ spots }) => spots.some((spot) => spot.task === id));

// Returns all the text that the list shows of a finding, in lower case. The finding keeps it.
function textOf(finding) {
  if (finding.text) return finding.text;
  const { severity, rule, file, path, message, group, units } = finding;
  const names = [
    memberName(group.member),
    subjectName(finding),
    ...units.slice(0, 2).map(unitName),
  ];
  finding.text = [severity, rule, file, path, message, ...names].join(" ").toLowerCase();
  return finding.text;
}

// Returns a test for whether a finding shows this text. A number counts only as a whole: 20 is not
// in 1203, nor is Index=2 in Index=21.
function hasPhrase(text) {
  const phrase = text.toLowerCase();
  const start = /^[\d.]+$/.test(phrase) ? "(?<![\\d.])" : "";
  const end = /(^|[=\s])-?\d+$/.test(phrase) ? "(?!\\d)" : "";
  const pattern = new RegExp(start + phrase.replace(/[^\w]/g, "\\$&") + end);
  return (finding) => pattern.test(textOf(finding));
}

// Returns a test for whether a finding shows all these words, in any order.
function hasWords(text) {
  const tests = (text.match(/\S+/g) ?? []).map(hasPhrase);
  return (finding) => tests.every((test) => test(finding));
}

// Returns a test for the findings that have this very message, or this heading over their group.
// Either may come from the page or from the text report.
function isQuotedBy(text) {
  const [, ownRule, name] = HEADING.exec(text) ?? [];
  if (name === undefined) {
    const messages = [text, text.replace(/^frame -?\d+: /, "")];
    return ({ message }) => messages.includes(message);
  }
  return ({ rule, group }) =>
    ownRule
      ? rule === ownRule && memberName(group.member) === name
      : (memberName(group.member) || rule) === name;
}

// Returns an offer to search for a text as it stands, if that finds any that `isFound` does not.
function offerOf(label, text, { findings }, isFound) {
  const hasText = hasPhrase(text);
  const { length } = findings.filter((finding) => hasText(finding) && !isFound(finding));
  return length && { label: `${label} (${withCommas(length)} more)`, search: `value ${text}` };
}

// Returns what a typed search means: a `test` for a finding, and perhaps a `note` on how it was
// read, a `unit` to select, or `another` search to offer.
export function searchFor(query, content, scene) {
  if (!query.trim()) return { test: () => true };
  const isQuoted = isQuotedBy(query.trim());
  if (query.trim().includes(" ") && content.findings.some(isQuoted)) return { test: isQuoted };
  const text = query.replaceAll(ELLIPSIS, " ").trim();
  const [, value] = /^value\s+(.+)$/i.exec(text) ?? [];
  if (value) return { test: hasPhrase(value) };
  const names = [...text.matchAll(NAMED_ID)].map(([words, noun, member, id]) => ({
    id,
    isTask: /task/i.test(noun ?? member),
    isMentioned: hasPhrase(words),
  }));
  if (!names.length) return searchForBare(text, content, scene);
  const isAbout = (finding, { id, isTask }) =>
    isTask ? isOfTask(finding, id) : finding.ids.includes(id);
  // Among other words, "task 3" may be part of a message about something else.
  const otherWords = text.replace(NAMED_ID, " ").trim();
  const fits = (finding, name) =>
    isAbout(finding, name) || (otherWords && name.isMentioned(finding));
  const hasOtherWords = hasWords(otherWords);
  const test = (finding) => names.every((name) => fits(finding, name)) && hasOtherWords(finding);
  const idle = names.find((name) => !content.findings.some((finding) => fits(finding, name)));
  if (!idle) return { test };
  const another = offerOf("Search for the words", text, content, test);
  return { test, another, ...idleUnit(idle.id, idle.isTask ? "tasks" : "", content, scene) };
}

// Returns the meaning of a search that does not say "Entity 87" or the like. A bare 87 is an id if
// some finding is about that id, and otherwise a value.
function searchForBare(text, content, scene) {
  const [, id] = /^(?:(?:agent|entity)\s+)?(.*)$/is.exec(text);
  const isAbout = (finding) => finding.ids.includes(id);
  const [asText, isNumber] = [hasWords(text), /^-?\d+$/.test(text)];
  if (id && content.findings.some(isAbout)) {
    if (!isNumber) return { test: isAbout };
    const another = offerOf("Search for the value", id, content, isAbout);
    return { test: isAbout, note: `${id} was read as an id.`, another };
  }
  const { note, unit } = idleUnit(id, "", content, scene);
  if (isNumber) return { test: asText, note: `${note} So ${id} was read as a value.`, unit };
  return unit ? { test: asText, note, unit } : { test: asText };
}

// Returns a `note` for an id that no finding is about, and its `unit` if the scene has one. `kind`
// is "tasks", or else "" for an entity or agent.
function idleUnit(id, kind, { leftOut }, scene) {
  const layers = kind ? [scene.tasks] : scene.layers;
  const unit = layers.flatMap(({ units }) => units).find((each) => each.id === id);
  if (!unit) return { note: whyNoUnit(scene, { id, kind }, leftOut) };
  const kept = leftOut ? " among those that the page kept" : "";
  return { note: `${unitName(unit)} exists, and has no findings${kept}.`, unit };
}
