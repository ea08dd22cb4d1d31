// All the frames that any peer has, in order. A frame's number is text, since it may be too large
// for a JavaScript number. A place is a frame's index on the axis.

// Returns the axis for series of frames, each of which is a first frame, a step and a count.
export function makeAxis(series) {
  const frames = series.flatMap(([first, step, count]) =>
    Array.from({ length: count }, (_, index) => BigInt(first) + BigInt(step) * BigInt(index)),
  );

  // Returns the place of the frame nearest to a typed number, or undefined for any other text.
  function placeOf(text) {
    if (!/^\s*-?\d[\d,]*\s*$/.test(text)) return undefined;
    const wanted = BigInt(text.replaceAll(",", ""));
    let [after, end] = [0, frames.length - 1];
    while (after < end) {
      const middle = (after + end) >> 1;
      if (frames[middle] < wanted) after = middle + 1;
      else end = middle;
    }
    const isEarlierNearer = after > 0 && wanted - frames[after - 1] < frames[after] - wanted;
    return isEarlierNearer ? after - 1 : after;
  }

  return { length: frames.length, frameAt: (place) => String(frames[place]), placeOf };
}
