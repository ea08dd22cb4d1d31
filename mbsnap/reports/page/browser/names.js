// Shortens the names of peers and files to the part in which they differ. Of
// soak/2031-04-05/match-0042/Client1 and its siblings, only "Client1" tells which is which.

export const ELLIPSIS = "\u2026";

const LEAST_CUT = 16; // characters. A shorter common part stays
const MOST_KEPT = 24; // characters of a common part that stay, so that a folder's name is whole

let [start, end] = ["", ""]; // what is cut from the names

// Returns the text with which all the names begin.
function commonStart(names) {
  const [first] = names;
  let length = 0;
  while (length < first.length && names.every((name) => name[length] === first[length])) length++;
  return first.slice(0, length);
}

// Returns how much of a common start to cut: up to its last slash, if that is near its end.
function cutLength(common) {
  const slash = Math.max(common.lastIndexOf("/"), common.lastIndexOf("\\"));
  const length = Math.max(slash, common.length - MOST_KEPT);
  return length < LEAST_CUT ? 0 : length;
}

// Takes the names of all the page's clients, files or matches, for `shorten` to tell apart.
export function setNames(allNames) {
  const names = [...new Set(allNames)].filter(Boolean);
  if (names.length < 2) return;
  const backwards = (text) => text.split("").reverse().join("");
  const [first] = names;
  start = first.slice(0, cutLength(commonStart(names)));
  const rests = names.map((name) => backwards(name.slice(start.length)));
  end = first.slice(first.length - cutLength(commonStart(rests)));
}

// Returns a name, or a sentence with names in it, without the long parts that all names share.
export function shorten(text) {
  const cut = (whole, part) => (part ? whole.replaceAll(part, ELLIPSIS) : whole);
  return cut(cut(text, start), end);
}
