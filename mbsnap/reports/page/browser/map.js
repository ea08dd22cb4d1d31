// The map's canvas, and its mouse and keyboard controls.

import { byId, clamp, plural, withCommas } from "./dom.js";
import { drawMap } from "./drawing.js";
import { unitName } from "./model.js";
import { View } from "./view.js";

const CLICK_RADIUS = 12; // pixels
const SAME_SPOT = 1.5; // pixels, within which no click can tell two units apart
const LEAST_DRAG = 4; // pixels. A press that travels less is a click

// Sets up the canvas and its controls. `onPick` takes the unit that was clicked, if any.
export function makeMap(onPick) {
  const canvas = byId("canvas");
  const view = new View();
  let layer, marked, selected, fittedKind, pendingRedraw, drag;

  // Returns the spots of the selected unit. Those of a task are its members' in the shown layer.
  function chosenSpots() {
    if (selected?.layer.kind === "tasks") return layer.pointsByTask.get(selected.id) ?? [];
    return selected?.spots ?? [];
  }

  // Paints the map before the browser's next frame, and only once however often it is asked.
  function redraw() {
    cancelAnimationFrame(pendingRedraw);
    pendingRedraw = requestAnimationFrame(() => {
      if (measure()) drawMap(canvas, view, layer, marked, chosenSpots());
    });
  }

  // Gives the view the size of the canvas, and returns whether that is visible. The view is fitted
  // only to a new kind of layer, so it stays put from frame to frame and from client to client.
  function measure() {
    [view.width, view.height] = [canvas.clientWidth, canvas.clientHeight];
    if (!view.width) return false;
    if (fittedKind !== layer.kind) view.fit(layer.points);
    fittedKind = layer.kind;
    return true;
  }

  // Centres the view on the selected unit, if that can be drawn. With `closeIn`, it also zooms in.
  function goToSelected(closeIn) {
    if (!layer || !measure()) return;
    const spot = chosenSpots().find(({ drawable }) => drawable);
    if (!spot) return;
    [view.x, view.y] = [spot.x, spot.y];
    if (closeIn) view.closeIn(spot, layer.points);
  }

  // Returns the units on the spot under the pointer, those with a mark first. A mark covers the
  // dots around it, so it is preferred to any that are nearer.
  function unitsAt({ offsetX, offsetY }) {
    const distance = (spot, [x, y]) => {
      const [left, top] = view.pixels(spot);
      return Math.hypot(left - x, top - y);
    };
    // Returns the nearest of these spots, or undefined if none is within reach.
    function nearest(spots) {
      let [found, least] = [undefined, CLICK_RADIUS];
      for (const spot of spots) {
        const away = distance(spot, [offsetX, offsetY]);
        if (away < least) [found, least] = [spot, away];
      }
      return found;
    }
    const marks = marked.flatMap((unit) => unit.spots.filter((spot) => spot.drawable));
    const aim = nearest(marks) ?? nearest(layer.points);
    if (!aim) return [];
    const centre = view.pixels(aim);
    const unitsThere = (spots) =>
      spots.filter((spot) => distance(spot, centre) < SAME_SPOT).map((spot) => spot.unit);
    return [...new Set([aim.unit, ...unitsThere(marks), ...unitsThere(layer.points)])];
  }

  // Returns the one of the units on a spot that a click selects: the next after the selected one.
  const nextOf = (units) => units[(units.indexOf(selected) + 1) % units.length];

  // Shows a tip on what a click would select. Without an event, it hides the tip.
  function hover(event) {
    const [units, tip] = [event ? unitsAt(event) : [], byId("hover")];
    const unit = nextOf(units);
    tip.hidden = !unit;
    canvas.classList.toggle("aimed", Boolean(unit));
    if (!unit) return;
    const more =
      units.length > 1 ? `; click again for ${withCommas(units.length - 1)} more here` : "";
    tip.textContent = `${unitName(unit)}: ${plural(unit.findings.length, "finding")}${more}`;
    tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
    tip.style.top = `${event.clientY - 34}px`;
  }

  // Zooms around the selected unit if that is in view, and otherwise around the centre.
  const zoom = (factor) =>
    view.zoom(factor, chosenSpots().find((spot) => view.shows(spot)) ?? view);
  const keys = {
    ArrowLeft: () => view.pan(-50, 0),
    ArrowRight: () => view.pan(50, 0),
    ArrowUp: () => view.pan(0, -50),
    ArrowDown: () => view.pan(0, 50),
    "+": () => zoom(2),
    "=": () => zoom(2),
    "-": () => zoom(0.5),
    0: () => view.fit(layer.points),
  };
  for (const [id, key] of Object.entries({ "zoom-in": "+", "zoom-out": "-", fit: "0" })) {
    byId(id).onclick = () => {
      keys[key]();
      redraw();
    };
  }
  canvas.onkeydown = (event) => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
    redraw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    view.zoom(
      2 ** (-clamp(event.deltaY, -100, 100) / 200),
      view.spotAt(event.offsetX, event.offsetY),
    );
    redraw();
  };
  canvas.onpointerdown = (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    drag = { x: event.clientX, y: event.clientY, travel: 0 };
  };
  canvas.onpointerleave = () => hover();
  canvas.onpointermove = (event) => {
    hover(!drag && event);
    if (!drag) return;
    const { clientX: x, clientY: y } = event;
    view.pan(drag.x - x, drag.y - y);
    drag = { x, y, travel: drag.travel + Math.hypot(drag.x - x, drag.y - y) };
    redraw();
  };
  canvas.onpointerup = (event) => drag?.travel < LEAST_DRAG && onPick(nextOf(unitsAt(event)));
  canvas.onlostpointercapture = () => (drag = undefined);
  new ResizeObserver(redraw).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").onchange = redraw;

  // Shows a layer with its marked units and the selected one. A layer without spots is hidden.
  function show(newLayer, newMarked, newSelected) {
    [layer, marked, selected] = [newLayer, newMarked, newSelected];
    for (const id of ["canvas", "zooming"]) byId(id).hidden = !layer?.points.length;
    redraw();
  }

  // Fits the view anew if it shows nothing of the layer, or in any case for a `newWorld`.
  function refit(newWorld) {
    if (newWorld) fittedKind = undefined;
    if (layer && measure() && !layer.points.some((spot) => view.shows(spot)))
      view.fit(layer.points);
  }

  return { show, goToSelected, refit };
}
