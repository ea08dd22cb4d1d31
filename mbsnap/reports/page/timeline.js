// The chart of differences per frame, and its slider.

import { byId, clamp, plural, showText, withCommas } from "./dom.js";
import { showSpread, showWatch } from "./tracks.js";

function frameText({ frame, differences, faults = [] }) {
  const state = differences ? plural(differences, "difference") : "the same";
  return [`Frame ${frame}: ${differences === null ? "not compared" : state}`, ...faults].join("; ");
}

// What the page holds of a frame.
export function frameData({ findings, timeline: { frames, opensAt } }, at) {
  const frame = frames[at];
  let why = "of the frames that match, only those near a divergence are drawn";
  if (frame.differences === null) why = "this frame was not compared";
  return {
    findings: at === opensAt ? findings : (frame.findings ?? []),
    isPartial: Boolean(frame.leftOut),
    scenes: frame.scenes ?? [{ client: "", sides: [], layers: {}, merges: [], why }],
  };
}

function frameNote({ frames, opensAt, fromOtherFrames }, at) {
  const { frame, leftOut, faults } = frames[at];
  const notes = [
    faults && `${frameText(frames[at])}.`,
    leftOut &&
      `Left out to keep the page small: ${plural(leftOut, "more finding")}, with their marks. ` +
        `--frames ${frame}:${frame} shows all.`,
    at === opensAt &&
      fromOtherFrames &&
      `Also listed: ${plural(fromOtherFrames, "finding")} from the rest of the run.`,
  ];
  return notes.filter(Boolean).join(" ");
}

// A bar for each frame, in a chart 100 units high. Returns the function that shows a frame.
export function makeTimeline(timeline, onFrame) {
  const { frames, isCutShort } = timeline;
  const [chart, slider, readout] = ["chart", "frame", "frame-readout"].map(byId);
  const peak = frames.reduce((most, { differences }) => Math.max(most, differences), 0);
  const gap = frames.length > 150 ? 0 : 0.08;
  const bars = { gaps: "", matching: "", differing: "" };
  const bar = (at, height) => `M${at + gap} 100v${-height}h${1 - 2 * gap}V100z`;
  for (const [at, { differences, faults }] of frames.entries()) {
    if (faults) bars.gaps += bar(at, 100);
    if (differences) bars.differing += bar(at, Math.max((100 * differences) / peak, 4));
    else if (differences === 0) bars.matching += bar(at, 3);
  }
  for (const [id, outline] of Object.entries(bars)) byId(id).setAttribute("d", outline);

  chart.setAttribute("viewBox", `0 0 ${frames.length} 100`);
  chart.ariaLabel = `${plural(frames.length, "frame")}, at most ${plural(peak, "difference")}`;
  chart.onpointerdown = chart.onpointermove = ({ clientX, buttons }) => {
    const { left, width } = chart.getBoundingClientRect();
    const at = clamp(Math.floor(((clientX - left) / width) * frames.length), 0, frames.length - 1);
    if (buttons === 1 && at !== slider.valueAsNumber) onFrame(at);
    readout.value = frameText(frames[at]);
  };
  chart.onpointerleave = () => (readout.value = slider.ariaValueText);
  slider.max = frames.length - 1;
  slider.oninput = () => onFrame(slider.valueAsNumber);
  byId("chart-peak").textContent = peak ? withCommas(peak) : "";
  byId("first-frame").textContent = frames[0].frame;
  byId("last-frame").textContent = frames.at(-1).frame;
  byId("chart-hint").textContent =
    (bars.gaps && "Grey: missing or unreadable. ") +
    (isCutShort ? "Only --all compares later frames." : "");
  const tracks = [showSpread(timeline, onFrame), showWatch(timeline)];
  byId("timeline").hidden = false;

  return function show(at) {
    readout.value = slider.ariaValueText = frameText(frames[at]);
    slider.value = at;
    byId("cursor").setAttribute("x", at);
    byId("findings-title").textContent = `Findings in frame ${frames[at].frame}`;
    showText("frame-note", frameNote(timeline, at));
    for (const follow of tracks) follow(frames[at].frame);
  };
}
