// The watched values, as small charts over the frames.

import { breakable, byId, element, plural, showText, svgElement, withWholeNumbers } from "./dom.js";

function track(frames, shapes) {
  const svg = svgElement("svg", {
    viewBox: `0 0 ${frames.length} 100`,
    preserveAspectRatio: "none",
  });
  const cursor = svgElement("rect", { class: "cursor", width: 1, height: 100 });
  svg.append(...shapes, cursor);
  return { svg, follow: (frame) => cursor.setAttribute("x", frames.indexOf(frame)) };
}

// A line for each peer that breaks where there is no number, and a strip where they differ.
function watchShapes(peers, places) {
  const all = peers.flatMap(([, points]) => points);
  const values = all.flatMap(([, , number]) => (number === null ? [] : [Number(number)]));
  const [low, high] = [Math.min, Math.max].map((pick) =>
    values.reduce((a, b) => pick(a, b), values[0]),
  );
  const lines = peers.map(([peer, points]) => {
    let [d, last] = ["", NaN];
    for (const [frame, , number] of points.filter((point) => point[2] !== null)) {
      const [x, share] = [places.get(frame), high > low ? (number - low) / (high - low) : 0.5];
      d += `${x === last + 1 ? "L" : "M"}${x + 0.5} ${80 - 72 * share}h0`;
      last = x;
    }
    return svgElement("path", { class: peer ? "line client" : "line", "data-peer": peer, d });
  });
  const strip = all.map(([frame, , , differs]) =>
    differs ? `M${places.get(frame)} 90h1v10h-1z` : "",
  );
  return [
    ...(values.length ? lines.reverse() : []),
    svgElement("path", { class: "differs", d: strip.join("") }),
  ];
}

// Over the frames that have values. Returns the function that follows the chosen frame.
export function showWatch({ watch, watchLeftOut }) {
  const numbers = [...new Set(watch.flatMap(([, [[, points]]]) => points.map(([frame]) => frame)))];
  let chosen, client;
  numbers.sort((a, b) => a - b);
  const places = new Map(numbers.map((frame, at) => [frame, at]));
  const followers = watch.map(([path, peers]) => {
    const [{ svg, follow }, values] = [track(numbers, watchShapes(peers, places)), element("p")];
    const name = element(
      "code",
      {},
      breakable(path.replace(/\.\w+\[_structType=([^\]]*)]/, ".$1")),
    );
    byId("watch-list").append(element("li", { title: path }, [name, svg, values]));
    function read(frame) {
      const rank = ([peer]) => (peer ? 1 + (peer !== client) : 0);
      const texts = peers
        .toSorted((a, b) => rank(a) - rank(b))
        .map(([peer, points]) => {
          const [, text = "no value", , differs] = points.find(([at]) => at === frame) ?? [];
          const who = element("span", { className: peer ? "client" : "" }, [peer || "server"]);
          const value = element(
            "span",
            { className: `${differs ? "differs" : ""} ${text.includes("\n") ? "lines" : ""}` },
            withWholeNumbers(text),
          );
          return element("code", {}, [who, " ", value]);
        });
      values.replaceChildren(`Frame ${frame}: `, ...texts);
      follow(frame);
      for (const line of svg.querySelectorAll(".client")) {
        line.classList.toggle("other", line.dataset.peer !== client);
      }
    }
    svg.onpointermove = ({ offsetX }) =>
      read(numbers[Math.floor((offsetX / svg.clientWidth) * numbers.length)] ?? numbers.at(-1));
    svg.onpointerleave = () => read(chosen);
    return read;
  });
  showText("watch-note", watchLeftOut ? `${plural(watchLeftOut, "more value")} left out.` : "");
  byId("watch").hidden = !watch.length;
  return (frame, peer) => {
    [chosen, client] = [frame, peer];
    for (const follow of followers) follow(frame);
  };
}
