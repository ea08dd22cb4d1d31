// Small helpers for making elements and wording counts.

export const byId = (id) => document.getElementById(id);
export const withCommas = (number) => number.toLocaleString("en-US");
export const plural = (count, noun, nouns = `${noun}s`) =>
  `${withCommas(count)} ${count === 1 ? noun : nouns}`;
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// Strings become text nodes, so nothing from a snapshot is ever parsed as markup.
export function element(tag, properties, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

export function svgElement(tag, attributes) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

export function showText(id, text) {
  Object.assign(byId(id), { textContent: text, hidden: !text });
}

export function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key).push(item);
  }
  return groups;
}

// Lets a long path wrap between its steps.
export const breakable = (path) => path.split(/(?=\.)/).flatMap((step) => [element("wbr"), step]);

// Keeps each number on one line, and lets a path wrap between its steps.
export const withWholeNumbers = (text) =>
  text
    .split(/((?<![\w.])-?\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?)/)
    .flatMap((part, at) =>
      at % 2 && part.length < 30
        ? element("span", { className: "number" }, [part])
        : part.split(/(?=\.[a-z])/i).flatMap((step, n) => (n ? [element("wbr"), step] : step)),
    );

export const button = (text, onclick, more) => element("button", { onclick, ...more }, [text]);

// The golden angle keeps neighbouring ids apart. Reds are left to the marks.
export function taskColour(task, variable) {
  const hue = 30 + ((Math.abs(Number(task) || 0) * 0.618034) % 1) * 260;
  return task ? `hsl(${hue} 65% ${variable("dot-lightness")})` : variable("muted");
}

export function swatch(task) {
  const node = element("span", { className: "swatch" });
  node.style.background = taskColour(task, (name) => `var(--${name})`);
  return node;
}
