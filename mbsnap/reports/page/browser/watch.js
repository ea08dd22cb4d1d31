// The watched values, as small charts over the frames.
//
// Each watched path has a list of peers, each a name and its points. The server comes first, and
// its name is empty. A point is a frame, a text, a number or null, and whether the value differs.

import { breakable, byId, element, plural, showText, svgElement, withWholeNumbers } from "./dom.js";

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
    const who = element("span", { className: peer ? "client" : "" }, [peer || "server"]);
    const className = `${differs ? "differs" : ""} ${text.includes("\n") ? "lines" : ""}`;
    return element("code", {}, [who, " ", element("span", { className }, withWholeNumbers(text))]);
  });
}

// Adds the chart of one path to the page, and returns a function that shows a frame's values below
// it. `chosen` has the frame and client that the page is at, to which a hover returns.
function makeChart([path, peers], frames, places, chosen) {
  const viewBox = `0 0 ${frames.length} 100`;
  const svg = svgElement("svg", { viewBox, preserveAspectRatio: "none" });
  const cursor = svgElement("rect", { class: "cursor", width: 1, height: 100 });
  // The server's line comes last, so that it lies on top.
  svg.append(...valueLines(peers, places).reverse(), differenceStrip(peers, places), cursor);
  const name = element("code", {}, breakable(path.replace(/\.\w+\[_structType=([^\]]*)]/, ".$1")));
  const values = element("p");
  byId("watch-list").append(element("li", { title: path }, [name, svg, values]));

  // Moves the cursor to a frame and prints its values. Other clients' lines recede.
  function showFrame(frame) {
    values.replaceChildren(`Frame ${frame}: `, ...readings(peers, frame, chosen.client));
    cursor.setAttribute("x", frames.indexOf(frame));
    for (const line of svg.querySelectorAll(".client")) {
      line.classList.toggle("other", line.dataset.peer !== chosen.client);
    }
  }

  svg.onpointermove = ({ offsetX }) =>
    showFrame(frames[Math.floor((offsetX / svg.clientWidth) * frames.length)] ?? frames.at(-1));
  svg.onpointerleave = () => showFrame(chosen.frame);
  return showFrame;
}

// Shows a chart for each watched path, over the frames that have values. Returns a function that
// takes the frame and client which the page has turned to.
export function showWatch({ watch, watchLeftOut }) {
  const serversPoints = watch.flatMap(([, [[, points]]]) => points);
  const frames = [...new Set(serversPoints.map(([frame]) => frame))];
  frames.sort((one, other) => one - other);
  const places = new Map(frames.map((frame, place) => [frame, place]));
  const chosen = {};
  const charts = watch.map((watched) => makeChart(watched, frames, places, chosen));
  showText("watch-note", watchLeftOut ? `${plural(watchLeftOut, "more value")} left out.` : "");
  byId("watch").hidden = !watch.length;
  return (frame, client) => {
    Object.assign(chosen, { frame, client });
    for (const showFrame of charts) showFrame(frame);
  };
}
