// Which part of the world the map shows, and at what scale.

import { clamp } from "./dom.js";

const MARGIN = 36; // pixels around a fitted world
const CROWD = 150; // about so many spots stay in view after closing in on one

// The world seen from above, in Unreal's left-handed axes: X to the right, Y down. `x` and `y` are
// at the centre, `scale` is pixels for one unit of the world, and the size is in pixels.
export class View {
  x = 0;
  y = 0;
  scale = 1;
  width = 0;
  height = 0;

  // Returns how far from the left and the top of the canvas a point of the world is.
  pixels({ x, y }) {
    return [
      (x - this.x) * this.scale + this.width / 2,
      (y - this.y) * this.scale + this.height / 2,
    ];
  }

  // Returns the point of the world that is so many pixels from the left and the top.
  spotAt(left, top) {
    const [x, y] = [left - this.width / 2, top - this.height / 2];
    return { x: this.x + x / this.scale, y: this.y + y / this.scale };
  }

  // Returns whether a spot is in view. One that is missing or cannot be drawn is not.
  shows(spot) {
    return (
      spot?.drawable &&
      Math.abs(spot.x - this.x) * this.scale <= this.width / 2 &&
      Math.abs(spot.y - this.y) * this.scale <= this.height / 2
    );
  }

  // Moves the view by so many pixels.
  pan(right, down) {
    this.x += right / this.scale;
    this.y += down / this.scale;
  }

  // Magnifies the view, while the `fixed` point of the world stays where it is on the canvas.
  zoom(factor, fixed) {
    const scale = clamp(this.scale * factor, 1e-30, 1e4);
    this.x = fixed.x + ((this.x - fixed.x) * this.scale) / scale;
    this.y = fixed.y + ((this.y - fixed.y) * this.scale) / scale;
    this.scale = scale;
  }

  // Zooms in on a spot in a crowd of `points`, far enough to tell it from its neighbours.
  closeIn(spot, points) {
    const away = ({ x, y }) => Math.hypot(x - spot.x, y - spot.y);
    const reach = Float64Array.from(points, away).sort()[CROWD];
    if (reach) this.zoom(Math.max(this.height / 2 / reach / this.scale, 1), spot);
  }

  // Centres and scales the view so that it shows these points.
  fit(points) {
    const [[left, right], [top, bottom]] = ["x", "y"].map((axis) => extent(points, axis));
    this.x = (left + right) / 2;
    this.y = (top + bottom) / 2;
    const least = Math.max(right - left, bottom - top) < 1 ? 100 : 1;
    const margin = Math.min(MARGIN, this.width / 6, this.height / 6);
    this.scale = Math.min(
      (this.width - 2 * margin) / Math.max(right - left, least),
      (this.height - 2 * margin) / Math.max(bottom - top, least),
    );
  }
}

// Returns the least and greatest coordinate of the points along an axis, leaving out wild ones. A
// single goal at 1e20 would otherwise shrink the battle to a dot.
function extent(points, axis) {
  const values = Float64Array.from(points.map((spot) => spot[axis])).sort();
  if (!values.length) return [0, 0];
  const [low, high] = [0.25, 0.75].map((share) => values[Math.floor((values.length - 1) * share)]);
  const reach = 1000 * Math.max(high - low, 1000);
  const sane = values.filter((value) => value >= low - reach && value <= high + reach);
  return [sane[0], sane.at(-1)];
}
