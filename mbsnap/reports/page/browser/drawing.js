// Paints the map's grid, dots, marks and labels.

import { taskColour } from "./dom.js";

const MOST_LABELS = 60; // with more tasks in view, none gets a label
const GRID_SPACING = 70; // pixels between two lines, at least
const CROWD = 1500; // from this many in view, dots and marks are drawn small

// Paints a layer on the canvas, with a mark on each of the `marked` units and a ring around each
// of the `chosen` spots. `view` turns a spot into pixels and back.
export function drawMap(canvas, view, { kind, points, pointsByTask, isCompared }, marked, chosen) {
  const { width, height } = view;
  const style = getComputedStyle(canvas);
  const colour = (name) => style.getPropertyValue(`--${name}`);
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const pen = canvas.getContext("2d");
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const isCrowded = points.filter((spot) => view.shows(spot)).length > CROWD;

  // Strokes a line between two points, in pixels.
  function line(x1, y1, x2, y2) {
    pen.beginPath();
    pen.moveTo(x1, y1);
    pen.lineTo(x2, y2);
    pen.stroke();
  }

  // Traces a circle, and returns the pen for the caller to fill or stroke it.
  function circle(x, y, radius) {
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    return pen;
  }

  // Returns a function that is truthy the first time it is given pixels in each square of `cell`
  // pixels. What would land on something else is skipped, so the cost follows the map's area.
  function sparse(cell) {
    const taken = new Set();
    return (...pixels) => {
      const key = pixels.reduce((sum, pixel) => sum * 4096 + Math.floor(pixel / cell), 0);
      return !taken.has(key) && taken.add(key);
    };
  }

  // Paints lines at round coordinates, with their values along the edges.
  function grid() {
    const least = GRID_SPACING / view.scale;
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * [1, 2, 5, 10].find((factor) => power * factor >= least);
    const corner = view.spotAt(0, 0);
    const name = (value) => String(Number(value.toPrecision(12)));
    pen.strokeStyle = colour("line");
    pen.fillStyle = colour("muted");
    for (let index = 0; index < Math.max(width, height) / GRID_SPACING; index++) {
      const [x, y] = [corner.x, corner.y].map((from) => (Math.ceil(from / step) + index) * step);
      const [left, top] = view.pixels({ x, y });
      line(left, 0, left, height);
      line(0, top, width, top);
      if (left < width - 56) pen.fillText(`X ${name(x)}`, left + 3, height - 4);
      if (top > 14 && top < height - 18) pen.fillText(`Y ${name(y)}`, 3, top - 3);
    }
  }

  // Paints a dot for each spot in view, in the colour of its task.
  function dots() {
    if (marked.length) pen.globalAlpha = isCrowded ? 0.3 : 0.6; // so that the marks stand out
    for (const [task, spots] of pointsByTask) {
      pen.fillStyle = taskColour(task, colour);
      for (const spot of spots) {
        if (!view.shows(spot)) continue;
        const [x, y] = view.pixels(spot);
        if (isCrowded) pen.fillRect(x - 1, y - 1, 2, 2);
        else circle(x, y, 2.5).fill();
      }
    }
    pen.globalAlpha = 1;
  }

  // Paints a cross where the client has each marked unit, a ring where the server does, and a
  // line between the two.
  function marks() {
    let size = marked.length > 100 ? 3 : 4;
    if (isCrowded && marked.length > CROWD) size = 2;
    const [freeRing, freeCross, freeLink] = [sparse(5), sparse(5), sparse(16)];
    const [ringColour, crossColour] = [colour("text"), colour("error")];
    for (const unit of marked) {
      const [client, server] = [unit.client, isCompared ? unit.server : null];
      const [cross, ring] = [client, server].map((spot) => spot?.drawable && view.pixels(spot));
      const [hasCross, hasRing] = [client, server].map((spot) => view.shows(spot));
      pen.strokeStyle = crossColour;
      pen.lineWidth = 0.6;
      if (cross && ring && (hasCross || hasRing) && freeLink(...cross, ...ring)) {
        line(...cross, ...ring);
      }
      pen.lineWidth = size / 2.2;
      if (hasCross && freeCross(...cross)) {
        const [x, y] = cross;
        line(x - size, y - size, x + size, y + size);
        line(x - size, y + size, x + size, y - size);
      }
      if (hasRing && freeRing(...ring)) {
        pen.strokeStyle = ringColour;
        circle(...ring, size * 1.7).stroke();
      }
    }
  }

  // Writes each task's id above its topmost spot in view, unless another label is in the way.
  function labels() {
    const shown = [...pointsByTask].filter(
      ([task, spots]) => task && spots.some((spot) => view.shows(spot)),
    );
    if (shown.length > MOST_LABELS) return;
    const placed = [];
    pen.textAlign = "center";
    pen.lineWidth = 3;
    pen.lineJoin = "round";
    pen.strokeStyle = colour("page");
    pen.fillStyle = colour("text");
    for (const [task, spots] of shown) {
      const pixels = spots.filter((spot) => view.shows(spot)).map((spot) => view.pixels(spot));
      const [x, y] = pixels.reduce((topmost, point) => (point[1] < topmost[1] ? point : topmost));
      if (placed.some(([left, top]) => Math.abs(left - x) < 46 && Math.abs(top - y) < 12)) continue;
      placed.push([x, y]);
      pen.strokeText(`task ${task}`, x, y - 10);
      pen.fillText(`task ${task}`, x, y - 10);
    }
  }

  grid();
  dots();
  marks();
  if (kind === "agents") labels(); // the entities of a task may stand anywhere
  pen.strokeStyle = colour("accent");
  const isOneUnit = chosen.every(({ unit }) => unit === chosen[0].unit); // or else a task's many
  pen.lineWidth = isOneUnit ? 2.5 : 1.5;
  for (const spot of chosen) {
    if (view.shows(spot)) circle(...view.pixels(spot), isOneUnit ? 12 : 9).stroke();
  }
}
