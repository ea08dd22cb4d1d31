// A timeline: the lanes and their controls, and what the chosen client holds in the chosen frame.

import { makeAxis } from "./axis.js";
import { button, byId, plural, showText } from "./dom.js";
import { makeLane, readRuns } from "./lanes.js";
import { noScene } from "./model.js";
import { showStory } from "./story.js";
import { showWatch } from "./watch.js";

const runAt = (lane, at) => lane.runs.find(({ end }) => at < end);

// The one that it is in, or else the last before, or else the first.
const episodeAt = ({ episodes }, at) => episodes.findLast((one) => one.at <= at) ?? episodes[0];

function whyNoMap({ isGap, state, hasValues }) {
  if (isGap) return `this frame was not compared; ${state}`;
  if (!hasValues) return "only checksums were compared in this frame";
  return "of the frames that match, only those near a divergence are drawn";
}

export function makeTimeline(timeline, { go, goToUnit }) {
  const { contents, opensAt, shift } = timeline;
  const axis = makeAxis(timeline.ticks);
  const lanes = timeline.lanes.map((one) => ({ ...one, runs: readRuns(one.runs) }));
  const [slider, box, readout] = ["frame", "frame-box", "frame-readout"].map(byId);
  const followWatch = showWatch(timeline);
  let lane, at, told;

  function goTo(place, { client } = lane) {
    if (place !== at || client !== lane.client) go({ client, frame: axis.frameAt(place) });
  }

  function frameText(shown, place) {
    const { state, isGap, remark } = runAt(shown, place);
    const text = isGap ? state : state ? plural(state, "difference") : "the same";
    const notes = shown.notes.filter(([one]) => one === place).map(([, note]) => note);
    const whose = lanes.length > 1 ? ` (${shown.client})` : "";
    const line = [`Frame ${axis.frameAt(place)}: ${text}${whose}`, ...notes].join("; ");
    return remark ? `${line}. ${remark}` : line;
  }

  // A client that agrees here opens at the episode that its card tells.
  function choose(chosen) {
    const { state, isGap } = runAt(chosen, at);
    goTo(state && !isGap ? at : (episodeAt(chosen, at)?.at ?? at), chosen);
  }

  const most = (runs) => runs.reduce((peak, one) => Math.max(peak, one.isGap ? 0 : one.state), 1);
  const peak = most(lanes.flatMap(({ runs }) => runs));
  const drawn = lanes.map((one) =>
    makeLane(one, axis, peak, {
      onChoose: () => choose(one),
      onPlace: (place) => goTo(place, one),
      onHover: (place) =>
        (readout.value = place === undefined ? slider.ariaValueText : frameText(one, place)),
    }),
  );
  byId("lanes").prepend(...drawn.map(({ node }) => node));

  // Over all the lanes: by frame, and in one frame from the top.
  const orderOf = (place, one) => place * lanes.length + lanes.indexOf(one);
  const starts = lanes.flatMap((one) => one.episodes.map((episode) => [episode.at, one]));
  starts.sort((a, b) => orderOf(...a) - orderOf(...b));
  function setSteps() {
    const side = (start) => orderOf(...start) - orderOf(at, lane);
    const steps = {
      "step-back": starts.findLast((one) => side(one) < 0),
      "step-on": starts.find((one) => side(one) > 0),
      "step-last": starts.slice(-1).find(side),
    };
    for (const [id, start] of Object.entries(steps)) {
      Object.assign(byId(id), { disabled: !start, onclick: () => goTo(...start) });
    }
  }

  slider.max = axis.length - 1;
  slider.oninput = () => goTo(slider.valueAsNumber);
  box.onchange = () => {
    const [typed, place] = [box.value.trim(), axis.placeOf(box.value)];
    goTo(place ?? at);
    box.value = axis.frameAt(at);
    const isExact = box.value === typed.replace(/,|^0+(?=\d)/g, "");
    readout.value = (isExact ? "" : `This timeline has no frame ${typed}. `) + slider.ariaValueText;
  };
  byId("first-frame").textContent = axis.frameAt(0);
  byId("last-frame").textContent = axis.frameAt(axis.length - 1);
  byId("top").hidden = byId("timeline").hidden = false;
  for (const line of document.querySelectorAll(".told")) line.hidden = true;

  function tell() {
    const episode = episodeAt(lane, at);
    if (told === (episode ?? lane)) return;
    told = episode ?? lane;
    showStory(episode ?? { title: `${lane.client} ${lane.summary}` }, {
      onSuspect: (id) => (goTo(episode.at), goToUnit(id)),
      onFrame: (frame) => goTo(axis.placeOf(frame)),
    });
  }

  function frameNote(run, { leftOut }) {
    const [first, last] = [run.start, run.end - 1].map(axis.frameAt);
    const notes = [
      run.isGap ? `${frameText(lane, at)}.` : run.remark,
      shift !== "0" && `On the server, this is frame ${BigInt(axis.frameAt(at)) + BigInt(shift)}.`,
      !run.isGap &&
        run.state &&
        run.length > 1 &&
        `The same checksums differ in frames ${first} to ${last}. These findings are of ${first}.`,
      leftOut &&
        `Left out to keep the page small: ${plural(leftOut, "more finding")}, with their marks. ` +
          `--frames ${first}:${first} shows all.`,
    ];
    return notes.filter(Boolean).join(" ");
  }

  function show(state) {
    const named = (name) => lanes.find(({ client }) => client === name);
    lane = named(state.client) ?? named(opensAt.client);
    at = axis.placeOf(state.frame) ?? axis.placeOf(opensAt.frame);
    const [run, frame] = [runAt(lane, at), axis.frameAt(at)];
    const content = contents[run.content] ?? { findings: [], scenes: [] };
    readout.value = slider.ariaValueText = frameText(lane, at);
    [slider.value, box.value] = [at, frame];
    drawn.forEach((one, index) => one.show(at, lanes[index] === lane));
    byId("findings-title").textContent = `Findings in frame ${frame}`;
    showText("frame-note", frameNote(run, content));
    setSteps();
    tell();
    followWatch(frame, lane.client);
    return content.scenes.length ? content : { ...content, scenes: [noScene(whyNoMap(run))] };
  }

  // A button to the nearest frame whose map has this id, by preference an earlier one.
  function sighting(id) {
    const has = ({ layers }) =>
      Object.values(layers).some(({ rows }) => rows.some(([one]) => one === id));
    const isSeen = (run) => contents[run.content]?.scenes.some(has);
    const before = lane.runs.findLast((run) => run.start < at && isSeen(run));
    const run = before ?? lane.runs.find(isSeen);
    const text = run && `${before ? "Last" : "First"} seen in frame ${axis.frameAt(run.start)}`;
    return run && button(text, () => goTo(run.start));
  }

  return { show, sighting, contents };
}
