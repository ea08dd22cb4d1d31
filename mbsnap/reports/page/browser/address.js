// Keeps the page's state in its address, so that it lasts through a reload and can be shared.

const BURST = 30; // browsers refuse a flood of new addresses, as from a drag
let [written, timer] = [0];
setInterval(() => (written = 0), 10_000);

// The defaults say which names there are, and which of them are true or false.
export function readAddress(defaults) {
  const given = new URLSearchParams(location.hash.slice(1));
  const read = ([name, usual]) => {
    const text = given.get(name);
    return [name, text === null ? usual : typeof usual === "boolean" ? text === "true" : text];
  };
  return Object.fromEntries(Object.entries(defaults).map(read));
}

export function writeAddress(state, defaults) {
  const changed = Object.entries(state).filter(([name, value]) => value !== defaults[name]);
  const hash = String(new URLSearchParams(changed));
  clearTimeout(timer);
  if (hash === location.hash.slice(1)) return;
  const write = () => history.replaceState(null, "", `#${hash}`);
  if (written++ < BURST) write();
  else timer = setTimeout(write, 200);
}
