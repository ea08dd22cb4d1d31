// What a search means, and how to tell the user so.

import { withCommas } from "./dom.js";
import { memberName } from "./findings.js";
import { subjectName, unitName, whyNoUnit } from "./model.js";

const NAMED_ID = /(?<![\w[])(?:(agent|entity|task)\s+|(uniqueid|mytaskid)\s*=\s*)(-?\d+)(?!\S)/gi;

const isOfTask = ({ task, units }, id) =>
  task === id || units.some(({ spots }) => spots.some((spot) => spot.task === id));

// All that the list shows of it.
function textOf(one) {
  if (one.text) return one.text;
  const { severity, rule, file, path, message, group, units } = one;
  const names = [memberName(group.member), subjectName(one), ...units.slice(0, 2).map(unitName)];
  return (one.text = [severity, rule, file, path, message, ...names].join(" ").toLowerCase());
}

// A number is whole: 20 is not in 1203, nor is Index=2 in Index=21.
function hasWords(text) {
  const tests = (text.toLowerCase().match(/\S+/g) ?? []).map((word) => {
    const start = /^[\d.]+$/.test(word) ? "(?<![\\d.])" : "";
    const end = /(^|=)-?\d+$/.test(word) ? "(?!\\d)" : "";
    return new RegExp(start + word.replace(/[^\w]/g, "\\$&") + end);
  });
  return (one) => tests.every((test) => test.test(textOf(one)));
}

// Gives `test` for a finding, a `note` on how the search was read, and perhaps a `unit` to
// select or `another` search to offer.
export function searchFor(query, content, scene) {
  const text = query.trim();
  const [, value] = /^value\s+(\S+)$/i.exec(text) ?? [];
  if (value) return { test: hasWords(value) };
  const named = [...text.matchAll(NAMED_ID)].map(([, noun, member, id]) => ({
    id,
    isTask: /task/i.test(noun ?? member),
  }));
  if (!named.length) return searchForBare(text, content, scene);
  const isAbout = (one, { id, isTask }) => (isTask ? isOfTask(one, id) : one.ids.includes(id));
  const words = hasWords(text.replace(NAMED_ID, " "));
  const idle = named.find((name) => !content.findings.some((one) => isAbout(one, name)));
  return {
    test: (one) => named.every((name) => isAbout(one, name)) && words(one),
    ...(idle && (idle.isTask ? idleTask(idle.id, scene) : idleUnit(idle.id, content, scene))),
  };
}

// A number is an id if some finding is about that id, and else a value.
function searchForBare(text, content, scene) {
  const [, id] = /^(?:(?:agent|entity)\s+)?(.*)$/is.exec(text);
  const isAbout = (one) => one.ids.includes(id);
  const [asText, isNumber] = [hasWords(text), /^-?\d+$/.test(text)];
  if (id && content.findings.some(isAbout)) {
    const others = isNumber && content.findings.filter((one) => asText(one) && !isAbout(one));
    const label = `Search for the value (${withCommas(others.length ?? 0)} more)`;
    return {
      test: isAbout,
      note: isNumber && `${id} was read as an id.`,
      another: others.length && { label, search: `value ${id}` },
    };
  }
  const { note, unit } = idleUnit(id, content, scene);
  if (isNumber) return { test: asText, note: `${note} So ${id} was read as a value.`, unit };
  return { test: asText, ...(unit && { note, unit }) };
}

function idleUnit(id, { leftOut }, scene) {
  const unit = scene.layers.flatMap(({ units }) => units).find((one) => one.id === id);
  if (!unit) return { note: whyNoUnit(scene, id, leftOut) };
  const kept = leftOut ? " among those that the page kept" : "";
  return { note: `${unitName(unit)} exists, and has no findings${kept}.`, unit };
}

function idleTask(id, { layers }) {
  const exists = layers.some(({ tasks }) => tasks.has(id));
  return {
    note: exists ? `Task ${id} exists, and has no findings.` : `No task ${id} is on the map.`,
  };
}
