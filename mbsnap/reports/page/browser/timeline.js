// A timeline: the lanes and their controls, and what the chosen client holds in the chosen frame.

import { makeAxis } from "./axis.js";
import { byId, plural, showText } from "./dom.js";
import { makeLane, readRuns } from "./lanes.js";
import { noScene } from "./model.js";
import { shorten } from "./names.js";
import { sightings } from "./sightings.js";
import { showStory } from "./story.js";
import { showWatch } from "./watch.js";

// Returns the run of a lane that holds a place, which is a frame's index on the axis.
const runAt = (lane, place) => lane.runs.find(({ end }) => place < end);

// Returns the last episode of a lane to begin by this place, or else its first, if it has any.
const episodeAt = ({ episodes }, place) =>
  episodes.findLast(({ at }) => at <= place) ?? episodes[0];

// Returns the words after "No map:" for a run of frames that has no scene.
function whyNoMap({ isGap, state, hasValues }) {
  if (isGap) return `this frame was not compared; ${state}`;
  if (!hasValues) return "only checksums were compared in this frame";
  return "of the frames that match, only those near a divergence are drawn";
}

// Shows the lanes and their controls, and returns the source of content for main.js.
export function makeTimeline(timeline, { go, goToSuspect }) {
  const { contents, opensAt, shift } = timeline;
  const axis = makeAxis(timeline.ticks);
  const lanes = timeline.lanes.map((data) => ({ ...data, runs: readRuns(data.runs) }));
  const [slider, box, readout] = ["frame", "frame-box", "frame-readout"].map(byId);
  const followWatch = showWatch(timeline, axis, (place) => goTo(place));
  let lane, at; // the chosen lane, and the chosen place in it
  let told; // the episode, or else the lane, that the card tells

  // Turns the page to a place in a lane, which is the chosen one unless another is given.
  function goTo(place, { client } = lane) {
    if (place !== at || client !== lane.client) go({ client, frame: axis.frameAt(place) });
  }

  // Returns a line on one frame of a lane, such as "Frame 7: 2 differences".
  function frameText(shown, place) {
    const { state, isGap, remark } = runAt(shown, place);
    let text = state;
    if (!isGap) text = state ? plural(state, "difference") : "the same";
    const notes = shown.notes.filter(([notedAt]) => notedAt === place).map(([, note]) => note);
    const whose = lanes.length > 1 ? ` (${shown.client})` : "";
    const line = [`Frame ${axis.frameAt(place)}: ${text}${whose}`, ...notes].join("; ");
    return shorten(remark ? `${line}. ${remark}` : line);
  }

  // Turns to another lane: at the same frame if it differs there, and otherwise at an episode.
  function choose(chosen) {
    const { state, isGap } = runAt(chosen, at);
    goTo(state && !isGap ? at : (episodeAt(chosen, at)?.at ?? at), chosen);
  }

  const compared = lanes.flatMap(({ runs }) => runs).filter(({ isGap }) => !isGap);
  const peak = compared.reduce((most, { state }) => Math.max(most, state), 1);
  const drawn = lanes.map((each) =>
    makeLane(each, axis, peak, {
      onChoose: () => choose(each),
      onPlace: (place) => goTo(place, each),
      onHover: (place) =>
        (readout.value = place === undefined ? slider.ariaValueText : frameText(each, place)),
    }),
  );
  byId("lanes").prepend(...drawn.map(({ node }) => node));

  // The place and lane at which each episode begins: by frame, and in one frame from the top.
  const orderOf = (place, itsLane) => place * lanes.length + lanes.indexOf(itsLane);
  const starts = lanes.flatMap((each) => each.episodes.map((episode) => [episode.at, each]));
  starts.sort((one, other) => orderOf(...one) - orderOf(...other));

  // Points the buttons at the previous, next and last start of an episode, or disables them.
  function setSteps() {
    const distance = (start) => orderOf(...start) - orderOf(at, lane);
    const last = starts.at(-1);
    const steps = {
      "step-back": starts.findLast((start) => distance(start) < 0),
      "step-on": starts.find((start) => distance(start) > 0),
      "step-last": last && distance(last) !== 0 ? last : undefined,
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

  // Has the card tell the chosen frame's episode, unless it does already.
  function tell() {
    const episode = episodeAt(lane, at);
    if (told === (episode ?? lane)) return;
    told = episode ?? lane;
    showStory(episode ?? { title: `${lane.client} ${lane.summary}` }, {
      onSuspect: (suspect) => {
        goTo(episode.at);
        goToSuspect(suspect);
      },
      onFrame: (frame) => goTo(axis.placeOf(frame)),
    });
  }

  // Returns what a reader should know about the findings of a run, or "" if there is nothing.
  function frameNote(run, { leftOut }) {
    const differsInSeveral = !run.isGap && run.state > 0 && run.length > 1;
    const [first, last] = [run.start, run.end - 1].map(axis.frameAt);
    const notes = [
      run.isGap ? `${frameText(lane, at)}.` : run.remark,
      shift !== "0" && `On the server, this is frame ${BigInt(axis.frameAt(at)) + BigInt(shift)}.`,
      differsInSeveral &&
        `The same checksums differ in frames ${first} to ${last}. These findings are of ${first}.`,
      leftOut &&
        `Left out to keep the page small: ${plural(leftOut, "more finding")}, with their marks. ` +
          `--frames ${first}:${first} shows all.`,
    ];
    return notes.filter(Boolean).join(" ");
  }

  // Turns the controls to the client and frame that the state names, and returns that content.
  function show(state) {
    const named = (name) => lanes.find(({ client }) => client === name);
    lane = named(state.client) ?? named(opensAt.client);
    at = axis.placeOf(state.frame) ?? axis.placeOf(opensAt.frame);
    const [run, frame] = [runAt(lane, at), axis.frameAt(at)];
    const content = contents[run.content] ?? { findings: [], scenes: [] };
    readout.value = slider.ariaValueText = frameText(lane, at);
    [slider.value, box.value] = [at, frame];
    drawn.forEach(({ show }, index) => show(at, lanes[index] === lane));
    byId("findings-title").textContent = `Findings in frame ${frame}`;
    showText("frame-note", frameNote(run, content));
    setSteps();
    tell();
    followWatch(frame, lane.client);
    return content.scenes.length ? content : { ...content, scenes: [noScene(whyNoMap(run))] };
  }

  return {
    show,
    contents,
    sightings: (wanted) =>
      sightings(wanted, { runs: lane.runs, current: runAt(lane, at), contents, axis, goTo }),
  };
}
