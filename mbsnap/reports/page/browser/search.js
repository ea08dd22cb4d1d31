// What a search means, and how to tell the user so.

import { withCommas } from "./dom.js";
import { memberName } from "./findings.js";
import { subjectName, unitName, whyNoUnit } from "./model.js";

// Matches "Entity 20", "Task 7" or "UniqueID=20", but not inside a path's brackets.
const NAMED_ID = /(?<![\w[])(?:(agent|entity|task)\s+|(uniqueid|mytaskid)\s*=\s*)(-?\d+)(?!\S)/gi;

// Returns whether a finding is about the task with this id, or about one of its agents.
const isOfTask = ({ task, units }, id) =>
  task === id || units.some(({ spots }) => spots.some((spot) => spot.task === id));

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

// Returns a test for whether a finding shows all these words. A number counts only as a whole: 20
// is not in 1203, nor is Index=2 in Index=21.
function hasWords(text) {
  const tests = (text.toLowerCase().match(/\S+/g) ?? []).map((word) => {
    const start = /^[\d.]+$/.test(word) ? "(?<![\\d.])" : "";
    const end = /(^|=)-?\d+$/.test(word) ? "(?!\\d)" : "";
    return new RegExp(start + word.replace(/[^\w]/g, "\\$&") + end);
  });
  return (finding) => tests.every((test) => test.test(textOf(finding)));
}

// Returns what a typed search means: a `test` for a finding, and perhaps a `note` on how it was
// read, a `unit` to select, or `another` search to offer.
export function searchFor(query, content, scene) {
  const text = query.trim();
  const [, value] = /^value\s+(\S+)$/i.exec(text) ?? [];
  if (value) return { test: hasWords(value) };
  const named = [...text.matchAll(NAMED_ID)].map(([, noun, member, id]) => ({
    id,
    isTask: /task/i.test(noun ?? member),
  }));
  if (!named.length) return searchForBare(text, content, scene);
  const isAbout = (finding, { id, isTask }) =>
    isTask ? isOfTask(finding, id) : finding.ids.includes(id);
  const hasOtherWords = hasWords(text.replace(NAMED_ID, " "));
  const test = (finding) => named.every((name) => isAbout(finding, name)) && hasOtherWords(finding);
  const idle = named.find((name) => !content.findings.some((finding) => isAbout(finding, name)));
  if (!idle) return { test };
  return { test, ...(idle.isTask ? idleTask(idle.id, scene) : idleUnit(idle.id, content, scene)) };
}

// Returns the meaning of a search that does not say "Entity 87" or the like. A bare 87 is an id if
// some finding is about that id, and otherwise a value.
function searchForBare(text, content, scene) {
  const [, id] = /^(?:(?:agent|entity)\s+)?(.*)$/is.exec(text);
  const isAbout = (finding) => finding.ids.includes(id);
  const [asText, isNumber] = [hasWords(text), /^-?\d+$/.test(text)];
  if (id && content.findings.some(isAbout)) {
    if (!isNumber) return { test: isAbout };
    const others = content.findings.filter((finding) => asText(finding) && !isAbout(finding));
    const label = `Search for the value (${withCommas(others.length)} more)`;
    return {
      test: isAbout,
      note: `${id} was read as an id.`,
      another: others.length && { label, search: `value ${id}` },
    };
  }
  const { note, unit } = idleUnit(id, content, scene);
  if (isNumber) return { test: asText, note: `${note} So ${id} was read as a value.`, unit };
  return unit ? { test: asText, note, unit } : { test: asText };
}

// Returns a `note` for an id that no finding is about, and its `unit` if the scene has one.
function idleUnit(id, { leftOut }, scene) {
  const unit = scene.layers.flatMap(({ units }) => units).find((each) => each.id === id);
  if (!unit) return { note: whyNoUnit(scene, id, leftOut) };
  const kept = leftOut ? " among those that the page kept" : "";
  return { note: `${unitName(unit)} exists, and has no findings${kept}.`, unit };
}

// Returns a `note` for a task that no finding is about, which says whether the map has it.
function idleTask(id, { layers }) {
  const exists = layers.some(({ tasks }) => tasks.has(id));
  return {
    note: exists ? `Task ${id} exists, and has no findings.` : `No task ${id} is on the map.`,
  };
}
