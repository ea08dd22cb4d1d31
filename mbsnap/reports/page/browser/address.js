// Keeps the page's state in its address, so that it lasts through a reload and can be shared.

// Browsers refuse a flood of new addresses, as from a drag. Past this many, writes are put off.
const MOST_WRITES_IN_A_ROW = 30;
const ROW_MILLISECONDS = 10_000;
const DELAY_MILLISECONDS = 200;

let recentWrites = 0;
let delayedWrite;
setInterval(() => (recentWrites = 0), ROW_MILLISECONDS);

// Returns the state that the address holds. `defaults` has each name with its usual value, which
// also shows whether it is text or a boolean.
export function readAddress(defaults) {
  const given = new URLSearchParams(location.hash.slice(1));
  const state = { ...defaults };
  for (const [name, usual] of Object.entries(defaults)) {
    const text = given.get(name);
    if (text !== null) state[name] = typeof usual === "boolean" ? text === "true" : text;
  }
  return state;
}

// Puts the parts of the state that differ from their defaults in the address.
export function writeAddress(state, defaults) {
  const changed = Object.entries(state).filter(([name, value]) => value !== defaults[name]);
  const hash = String(new URLSearchParams(changed));
  clearTimeout(delayedWrite);
  if (hash === location.hash.slice(1)) return;
  const write = () => history.replaceState(null, "", `#${hash}`);
  if (recentWrites++ < MOST_WRITES_IN_A_ROW) write();
  else delayedWrite = setTimeout(write, DELAY_MILLISECONDS);
}
