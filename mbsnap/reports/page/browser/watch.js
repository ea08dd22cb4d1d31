// The watched values, as small charts over the frames.
//
// Each watched path has a list of peers, each a name and its points. The server comes first, and
// its name is empty. A point is a frame, a text, a number or null, and whether the value differs.

import {
  breakable,
  byId,
  clamp,
  element,
  plural,
  showText,
  svgElement,
  withWholeNumbers,
} from "./dom.js";
import { shorten } from "./names.js";

const MOST_STRETCHES = 4; // of frames in a row, which get labels of their own

// Returns a line for each peer, which breaks where it has no number; or none if no peer has one.
// `places` gives each frame's distance from the left, in a chart that is 100 high.
function valueLines(peers, places) {
  const hasNumber = ([, , number]) => number !== null;
  const numbers = peers
    .flatMap(([, points]) => points.filter(hasNumber))
    .map(([, , number]) => Number(number));
  if (!numbers.length) return [];
  const low = numbers.reduce((one, other) => Math.min(one, other));
  const high = numbers.reduce((one, other) => Math.max(one, other));
  return peers.map(([peer, points]) => {
    let outline = "";
    let previousX = NaN;
    for (const [frame, , number] of points.filter(hasNumber)) {
      const x = places.get(frame);
      const share = high > low ? (number - low) / (high - low) : 0.5;
      outline += `${x === previousX + 1 ? "L" : "M"}${x + 0.5} ${80 - 72 * share}h0`;
      previousX = x;
    }
    const className = peer ? "line client" : "line";
    return svgElement("path", { class: className, "data-peer": peer, d: outline });
  });
}

// Returns a strip along the bottom of a chart, which is filled where some client differs.
function differenceStrip(peers, places) {
  const differing = peers.flatMap(([, points]) => points).filter(([, , , differs]) => differs);
  const outline = differing.map(([frame]) => `M${places.get(frame)} 90h1v10h-1z`).join("");
  return svgElement("path", { class: "differs", d: outline });
}

// Returns what each peer holds in a frame, as elements: the server, the chosen client, the others.
function readings(peers, frame, client) {
  const rank = ([peer]) => (!peer ? 0 : peer === client ? 1 : 2);
  const inOrder = peers.toSorted((one, other) => rank(one) - rank(other));
  return inOrder.map(([peer, points]) => {
    const [, text = "no value", , differs] = points.find(([own]) => own === frame) ?? [];
    const who = element("span", { className: peer ? "client" : "" }, [shorten(peer) || "server"]);
    const className = `${differs ? "differs" : ""} ${text.includes("\n") ? "lines" : ""}`;
    return element("code", {}, [who, " ", element("span", { className }, withWholeNumbers(text))]);
  });
}

// Returns the frames that have values, as the charts lay them out. `stretches` are those in a row
// on the timeline's axis. `slots` has them all, with an empty slot between two stretches.
function layOut(watch, axis) {
  const frames = new Set(watch.flatMap(([, [[, points]]]) => points.map(([frame]) => frame)));
  const stretches = [];
  let previous = NaN;
  for (const place of [...frames].map(axis.placeOf).sort((one, other) => one - other)) {
    if (place !== previous + 1) stretches.push([]);
    stretches.at(-1).push(axis.frameAt(place));
    previous = place;
  }
  // Where few frames are neighbours, gaps would leave no line to see.
  if (stretches.length > MOST_STRETCHES) stretches.splice(0, Infinity, stretches.flat());
  const slots = stretches.flatMap((stretch) => [undefined, ...stretch]).slice(1);
  return { stretches, slots, places: new Map(slots.map((frame, place) => [frame, place])) };
}

// Returns the labels below a chart: the first and last frame of each stretch.
function frameLabels({ stretches, slots }) {
  const labels = stretches.map((frames) => {
    const ends = [...new Set([frames[0], frames.at(-1)])];
    const node = element(
      "span",
      {},
      ends.map((frame) => element("span", {}, [frame])),
    );
    node.style.flexBasis = `${(100 * frames.length) / slots.length}%`;
    return node;
  });
  return element("p", { className: "frames muted" }, labels);
}

// Adds the chart of one path to the page, and returns a function that shows a frame's values below
// it. `chosen` has the frame and client that the page is at, to which a hover returns. `onFrame`
// takes a frame that was clicked.
function makeChart([path, peers], layout, chosen, onFrame) {
  const { slots, places } = layout;
  const viewBox = `0 0 ${slots.length} 100`;
  const svg = svgElement("svg", { viewBox, preserveAspectRatio: "none" });
  const cursor = svgElement("rect", { class: "cursor", width: 1, height: 100 });
  // The server's line comes last, so that it lies on top.
  svg.append(...valueLines(peers, places).reverse(), differenceStrip(peers, places), cursor);
  const name = element("code", {}, breakable(path.replace(/\.\w+\[_structType=([^\]]*)]/, ".$1")));
  const values = element("p");
  byId("watch-list").append(
    element("li", { title: path }, [name, svg, frameLabels(layout), values]),
  );

  // Moves the cursor to a frame and prints its values. Other clients' lines recede.
  function showFrame(frame) {
    const hasValues = places.has(frame);
    if (hasValues)
      values.replaceChildren(`Frame ${frame}: `, ...readings(peers, frame, chosen.client));
    else values.replaceChildren(`Frame ${frame} has no watched values.`);
    cursor.setAttribute("x", places.get(frame) ?? 0);
    cursor.setAttribute("visibility", hasValues ? "visible" : "hidden");
    for (const line of svg.querySelectorAll(".client")) {
      line.classList.toggle("other", line.dataset.peer !== chosen.client);
    }
  }

  // Returns the frame under the pointer, or the next one if that is between two stretches.
  function frameAt({ clientX }) {
    const { left, width } = svg.getBoundingClientRect();
    const place = clamp(Math.floor(((clientX - left) / width) * slots.length), 0, slots.length - 1);
    return slots[place] ?? slots[place + 1];
  }

  svg.onpointermove = (event) => showFrame(frameAt(event));
  svg.onpointerleave = () => showFrame(chosen.frame);
  svg.onclick = (event) => onFrame(frameAt(event));
  return showFrame;
}

// Shows a chart for each watched path, over the frames that have values. `onPlace` takes the place
// on the `axis` of a frame that was clicked. Returns a function that takes the frame and client
// which the page has turned to.
export function showWatch({ watch, watchLeftOut }, axis, onPlace) {
  const layout = layOut(watch, axis);
  const chosen = {};
  const onFrame = (frame) => onPlace(axis.placeOf(frame));
  const charts = watch.map((watched) => makeChart(watched, layout, chosen, onFrame));
  showText("watch-note", watchLeftOut ? `${plural(watchLeftOut, "more value")} left out.` : "");
  byId("watch").hidden = !watch.length;
  return (frame, client) => {
    Object.assign(chosen, { frame, client });
    for (const showFrame of charts) showFrame(frame);
  };
}
