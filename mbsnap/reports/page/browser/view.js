// Which part of the world the map shows, and at what scale.

import { clamp } from "./dom.js";

const MARGIN = 36;
const CROWD = 150;

// Seen from above in Unreal's left-handed axes: X to the right, Y down.
export class View {
  x = 0;
  y = 0;
  scale = 1;
  width = 0;
  height = 0;

  pixels({ x, y }) {
    return [
      (x - this.x) * this.scale + this.width / 2,
      (y - this.y) * this.scale + this.height / 2,
    ];
  }

  spotAt(left, top) {
    const [x, y] = [left - this.width / 2, top - this.height / 2];
    return { x: this.x + x / this.scale, y: this.y + y / this.scale };
  }

  shows(spot) {
    return (
      spot?.drawable &&
      Math.abs(spot.x - this.x) * this.scale <= this.width / 2 &&
      Math.abs(spot.y - this.y) * this.scale <= this.height / 2
    );
  }

  pan(right, down) {
    this.x += right / this.scale;
    this.y += down / this.scale;
  }

  zoom(factor, fixed) {
    const scale = clamp(this.scale * factor, 1e-30, 1e4);
    this.x = fixed.x + ((this.x - fixed.x) * this.scale) / scale;
    this.y = fixed.y + ((this.y - fixed.y) * this.scale) / scale;
    this.scale = scale;
  }

  // In a crowd, near enough to tell it from its neighbours.
  closeIn(spot, points) {
    const away = (one) => Math.hypot(one.x - spot.x, one.y - spot.y);
    const reach = Float64Array.from(points, away).sort()[CROWD];
    if (reach) this.zoom(Math.max(this.height / 2 / reach / this.scale, 1), spot);
  }

  fit(points) {
    const [[left, right], [top, bottom]] = ["x", "y"].map((axis) => extent(points, axis));
    this.x = (left + right) / 2;
    this.y = (top + bottom) / 2;
    const least = Math.max(right - left, bottom - top) < 1 ? 100 : 1;
    this.scale = Math.min(
      (this.width - 2 * MARGIN) / Math.max(right - left, least),
      (this.height - 2 * MARGIN) / Math.max(bottom - top, least),
    );
  }
}

// Without wild values, one of which would shrink the battle to a dot.
function extent(points, axis) {
  const values = Float64Array.from(points.map((spot) => spot[axis])).sort();
  if (!values.length) return [0, 0];
  const [low, high] = [0.25, 0.75].map((share) => values[Math.floor((values.length - 1) * share)]);
  const reach = 1000 * Math.max(high - low, 1000);
  const sane = values.filter((value) => value >= low - reach && value <= high + reach);
  return [sane[0], sane.at(-1)];
}
