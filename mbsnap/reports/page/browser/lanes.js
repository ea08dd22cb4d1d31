// One client's lane: its differences in each frame, its episodes and healing, and the notes.

import { breakable, button, byId, clamp, element, svgElement } from "./dom.js";
import { shorten } from "./names.js";

const HEIGHTS = { gaps: 100, matching: 12, leastDiffering: 30 }; // of bars, in a chart 100 high

// Returns a lane's runs as objects, each with the places where it starts and ends. A run is of
// frames that compare alike. Its `state` is their number of differences, or why they are a gap.
export function readRuns(runs) {
  let end = 0;
  return runs.map(([length, state, content, hasValues, remark]) => {
    const isGap = typeof state === "string";
    const start = end;
    end += length;
    return { start, end, length, state, isGap, content, hasValues, remark };
  });
}

// Returns the kind and height of a run's bar. `peak` is the most differences in any run. Heights
// are logarithmic, so that one difference shows beside 10,000.
function barOf({ state, isGap }, peak) {
  if (isGap) return { kind: "gaps", height: HEIGHTS.gaps };
  if (!state) return { kind: "matching", height: HEIGHTS.matching };
  const rise = ((100 - HEIGHTS.leastDiffering) * Math.log(state)) / Math.log(peak + 1);
  return { kind: "differing", height: HEIGHTS.leastDiffering + rise };
}

// Returns a lane's bars as three SVG paths, one for each kind of run.
function bars(runs, peak) {
  const outlines = { gaps: "", matching: "", differing: "" };
  for (const run of runs) {
    const { kind, height } = barOf(run, peak);
    outlines[kind] += `M${run.start} 100v${-height}h${run.length}V100z`;
  }
  return Object.entries(outlines).map(([kind, d]) => svgElement("path", { class: kind, d }));
}

// Scrolls the lanes until this one is in view. scrollIntoView would also scroll the window.
function reveal(strip) {
  const [own, all, scale] = [strip, byId("lanes"), byId("scale")].map((node) =>
    node.getBoundingClientRect(),
  );
  const below = Math.max(own.bottom - scale.top, 0);
  byId("lanes").scrollTop += Math.min(below, own.top - all.top);
}

// Returns a lane's `node`, and a function `show` that moves its cursor. `onChoose` is called for a
// click on its name. `onPlace` and `onHover` take the place that is clicked or pointed at.
export function makeLane(lane, axis, peak, { onChoose, onPlace, onHover }) {
  const percent = (place) => `${(100 * place) / axis.length}%`;
  const cursor = element("div", { className: "cursor" });
  cursor.style.width = percent(1);
  const viewBox = `0 0 ${axis.length} 100`;
  const svg = svgElement("svg", { viewBox, preserveAspectRatio: "none", "aria-hidden": true });
  svg.append(...bars(lane.runs, peak));
  svg.onpointerdown = svg.onpointermove = ({ clientX, buttons, pointerId }) => {
    const { left, width } = svg.getBoundingClientRect();
    const place = clamp(Math.floor(((clientX - left) / width) * axis.length), 0, axis.length - 1);
    if (buttons !== 1) return onHover(place);
    svg.setPointerCapture(pointerId);
    onPlace(place);
  };
  svg.onpointerleave = () => onHover();

  // Returns a button at a place. It keeps its size, so that one frame among thousands can be seen.
  function mark(kind, place, text) {
    const title = `Frame ${axis.frameAt(place)}: ${text}`;
    const more = { className: `mark ${kind}`, title, ariaLabel: title, tabIndex: -1 };
    const node = button("", () => onPlace(place), more);
    node.style.left = percent(place + 0.5);
    return node;
  }

  const name = button("", onChoose, { className: "name", title: `${lane.client} ${lane.summary}` });
  name.append(
    ...shorten(lane.client)
      .split(/(?<=[\\/])/)
      .flatMap(breakable),
  );
  const strip = element("div", { className: "strip" }, [
    svg,
    cursor,
    ...lane.notes.map(([place, text]) => mark("noted", place, text)),
    ...lane.episodes.map(
      ({ healed }) => healed !== null && mark("heals", healed, `${lane.client} heals`),
    ),
    ...lane.episodes.map(({ at }) => mark("begins", at, `${lane.client} diverges`)),
  ]);

  // Moves the cursor to a place, and shows whether this is the lane of the chosen client.
  function show(place, isChosen) {
    if (isChosen && name.ariaPressed !== "true") reveal(strip);
    name.ariaPressed = isChosen;
    cursor.style.left = percent(place);
  }

  return { node: element("div", { className: "lane" }, [name, strip]), show };
}
