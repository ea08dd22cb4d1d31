// The map's canvas, and its mouse and keyboard controls.

import { byId, clamp } from "./dom.js";
import { drawMap } from "./drawing.js";
import { View } from "./view.js";

const CLICK_RADIUS = 12; // pixels

// The canvas and its controls. `onPick` takes the unit that was clicked, if any.
export function makeMap(onPick) {
  const canvas = byId("canvas");
  const view = new View();
  let layer, marked, selected, fitted, frame, drag;

  function redraw() {
    cancelAnimationFrame(frame);
    frame = requestAnimationFrame(
      () => measure() && drawMap(canvas, view, layer, marked, selected),
    );
  }

  // The view stays put from frame to frame and from client to client.
  function measure() {
    [view.width, view.height] = [canvas.clientWidth, canvas.clientHeight];
    if (view.width && fitted !== layer.kind) view.fit(layer.points);
    if (view.width) fitted = layer.kind;
    return view.width;
  }

  function reveal() {
    const spot = measure() && selected?.spots.find((one) => one.drawable);
    if (spot && !selected.spots.some((one) => view.shows(one))) [view.x, view.y] = [spot.x, spot.y];
  }

  // Among units that overlap, a marked one is the likelier aim.
  function unitAt({ offsetX, offsetY }) {
    let [nearest, least] = [undefined, Infinity];
    for (const spot of layer.points) {
      const [x, y] = view.pixels(spot);
      const distance = Math.hypot(x - offsetX, y - offsetY);
      const rank = distance - (spot.unit.findings.length ? 3 : 0);
      if (distance < CLICK_RADIUS && rank < least) [nearest, least] = [spot.unit, rank];
    }
    return nearest;
  }

  const zoom = (factor) =>
    view.zoom(factor, selected?.spots.find((one) => view.shows(one)) ?? view);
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
  for (const [id, key] of [
    ["zoom-in", "+"],
    ["zoom-out", "-"],
    ["fit", "0"],
  ]) {
    byId(id).onclick = () => (keys[key](), redraw());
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
  canvas.onpointermove = ({ clientX: x, clientY: y }) => {
    if (!drag) return;
    view.pan(drag.x - x, drag.y - y);
    drag = { x, y, travel: drag.travel + Math.hypot(drag.x - x, drag.y - y) };
    redraw();
  };
  canvas.onpointerup = (event) => drag?.travel < 4 && onPick(unitAt(event));
  canvas.onlostpointercapture = () => (drag = undefined);
  new ResizeObserver(redraw).observe(canvas);
  matchMedia("(prefers-color-scheme: dark)").onchange = redraw;

  function show(...shown) {
    [layer, marked, selected] = shown;
    for (const id of ["canvas", "zooming"]) byId(id).hidden = !layer?.points.length;
    redraw();
  }

  return { show, reveal };
}
