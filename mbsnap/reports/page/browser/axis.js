// All the frames that any peer has, in order. A frame is text, and a place is its index.

export function makeAxis(ticks) {
  const frames = ticks.flatMap(([first, step, count]) =>
    Array.from({ length: count }, (_, at) => BigInt(first) + BigInt(step) * BigInt(at)),
  );

  // Of the nearest frame, or undefined for text that is no number.
  function placeOf(text) {
    if (!/^\s*-?\d[\d,]*\s*$/.test(text)) return undefined;
    const wanted = BigInt(text.replaceAll(",", ""));
    const after = frames.findIndex((frame) => frame >= wanted);
    if (after < 0) return frames.length - 1;
    return after && wanted - frames[after - 1] < frames[after] - wanted ? after - 1 : after;
  }

  return { length: frames.length, frameAt: (at) => String(frames[at]), placeOf };
}
