// Small helpers for making elements and wording counts.

const NUMBER = /((?<![\w.])-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)/;
const LONG_NUMBER = 30; // characters, from which a number may wrap after all

export const byId = (id) => document.getElementById(id);
export const withCommas = (number) => number.toLocaleString("en-US");
export const plural = (count, noun, nouns = `${noun}s`) =>
  `${withCommas(count)} ${count === 1 ? noun : nouns}`;
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// Returns a new element, without those of the children that are falsy. Strings become text nodes,
// so nothing from a snapshot is ever parsed as markup.
export function element(tag, properties, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

// Returns a new SVG element. Unlike an HTML one, it must be set up through its attributes.
export function svgElement(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

// Puts the text in the element with this id, and hides that element if the text is empty.
export function showText(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

// Returns a Map from each key that `keyOf` gives to the items that have it, in their order.
export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Returns a path as children for an element, so that it may wrap between its steps.
export const breakable = (path) => path.split(/(?=\.)/).flatMap((step) => [element("wbr"), step]);

// Returns text as children for an element, so that a path in it may wrap and a number may not.
export function withWholeNumbers(text) {
  return text.split(NUMBER).flatMap((part, index) => {
    const isNumber = index % 2 === 1; // split() puts what it captures between the other parts
    if (isNumber && part.length < LONG_NUMBER) {
      return element("span", { className: "number" }, [part]);
    }
    const [first, ...steps] = part.split(/(?=\.[a-z])/i);
    return [first, ...steps.flatMap((step) => [element("wbr"), step])];
  });
}

// Returns a new button. `more` has any further properties.
export const button = (text, onclick, more) => element("button", { onclick, ...more }, [text]);

// Returns the CSS colour of a task by its id, or grey for no task. `variable` gives the value of a
// CSS variable. The golden ratio keeps neighbouring ids apart, and reds are left to the marks.
export function taskColour(task, variable) {
  const hue = 30 + ((Math.abs(Number(task) || 0) * 0.618034) % 1) * 260;
  return task ? `hsl(${hue} 65% ${variable("dot-lightness")})` : variable("muted");
}

// Returns a small sample of a task's colour, to put beside its id.
export function swatch(task) {
  const node = element("span", { className: "swatch" });
  node.style.background = taskColour(task, (name) => `var(--${name})`);
  return node;
}
