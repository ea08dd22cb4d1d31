const byId = (id) => document.getElementById(id);
const grouped = (number) => number.toLocaleString("en-US");
const plural = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;
const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

// Strings become text nodes, so nothing from a snapshot is ever parsed as markup.
function element(tag, properties, children = []) {
  const node = Object.assign(document.createElement(tag), properties);
  for (const child of children) if (child) node.append(child);
  return node;
}

// The golden angle keeps neighbouring ids apart. Reds are left to the marks.
const taskHue = (task) => 30 + ((Math.abs(Number(task) || 0) * 0.618034) % 1) * 260;

function swatch(task) {
  const node = element("span", { className: "swatch" });
  node.style.background = `hsl(${taskHue(task)} 65% var(--dot-lightness))`;
  return node;
}
