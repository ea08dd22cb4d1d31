// The map's canvas, and its mouse and keyboard controls.

import { byId, clamp, plural } from "./dom.js";
import { drawMap } from "./drawing.js";
import { unitName } from "./model.js";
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

  function goToSelected(closeIn) {
    const spot = layer && measure() && selected?.spots.find((one) => one.drawable);
    if (!spot) return;
    [view.x, view.y] = [spot.x, spot.y];
    if (closeIn) view.closeIn(spot, layer.points);
  }

  // A mark covers the dots around it, so it comes before them.
  function unitAt({ offsetX, offsetY }) {
    function nearest(spots) {
      let [found, least] = [undefined, CLICK_RADIUS];
      for (const spot of spots) {
        const [x, y] = view.pixels(spot);
        const distance = Math.hypot(x - offsetX, y - offsetY);
        if (distance < least) [found, least] = [spot.unit, distance];
      }
      return found;
    }
    return (
      nearest(marked.flatMap((unit) => unit.spots.filter((spot) => spot.drawable))) ??
      nearest(layer.points)
    );
  }

  function hover(event) {
    const [unit, tip] = [event && unitAt(event), byId("hover")];
    tip.hidden = !unit;
    canvas.classList.toggle("aimed", Boolean(unit));
    if (!unit) return;
    tip.textContent = `${unitName(unit)}: ${plural(unit.findings.length, "finding")}`;
    tip.style.left = `${Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20)}px`;
    tip.style.top = `${event.clientY - 34}px`;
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
  canvas.onpointerleave = () => hover();
  canvas.onpointermove = (event) => {
    hover(!drag && event);
    if (!drag) return;
    const { clientX: x, clientY: y } = event;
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

  return { show, goToSelected };
}
