// A bar for each frame that was compared. The chart is 100 units high.
function showTimeline(frames) {
  const [chart, slider] = ["chart", "frame"].map(byId);
  const peak = frames.reduce((most, [, count]) => Math.max(most, count), 0);
  const first = frames.findIndex(([, count]) => count);
  const gap = frames.length > 150 ? 0 : 0.08;
  const bars = { matching: "", differing: "" };
  for (const [at, [, count]] of frames.entries()) {
    const height = count ? Math.max((100 * count) / peak, 4) : 2;
    bars[count ? "differing" : "matching"] += `M${at + gap} 100v${-height}h${1 - 2 * gap}V100z`;
  }
  for (const [id, outline] of Object.entries(bars)) byId(id).setAttribute("d", outline);

  function point(at) {
    const [frame, count] = frames[at];
    const text = `Frame ${frame}: ${count ? plural(count, "difference") : "the same"}`;
    byId("frame-readout").value = slider.ariaValueText = text;
    slider.value = at;
    byId("cursor").setAttribute("x", at);
  }

  chart.setAttribute("viewBox", `0 0 ${frames.length} 100`);
  chart.ariaLabel = `${plural(frames.length, "frame")}, at most ${plural(peak, "difference")}`;
  chart.onpointermove = ({ clientX }) => {
    const { left, width } = chart.getBoundingClientRect();
    point(clamp(Math.floor(((clientX - left) / width) * frames.length), 0, frames.length - 1));
  };
  slider.max = frames.length - 1;
  slider.oninput = () => point(slider.valueAsNumber);
  byId("chart-peak").textContent = peak ? grouped(peak) : "";
  byId("first-frame").textContent = frames[0][0];
  byId("last-frame").textContent = frames.at(-1)[0];
  if (peak) {
    byId("chart-hint").textContent =
      `Below is frame ${frames[first][0]}, the first that diverges.` +
      (first === frames.length - 1 ? " Only --all compares later frames." : "");
  }
  byId("timeline").hidden = false;
  point(Math.max(first, 0));
}
