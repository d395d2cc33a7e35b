// All that a reader chooses is kept after the "#" of the address, and the page is drawn from there.
// So links, reloading and Back need no code of their own.

const parameters = () => new URLSearchParams(location.hash.slice(1));
const chosen = (name) => parameters().get(name) ?? "";
const chosenList = (name) => chosen(name).split(",").filter(Boolean);

// The fragment that holds these choices on top of `base`. An empty choice is left out.
function fragment(choices, base = parameters()) {
  for (const [name, value] of Object.entries(choices)) {
    if (String(value)) base.set(name, value);
    else base.delete(name);
  }
  return `#${String(base).replaceAll("%2C", ",")}`;
}

const linkTo = (choices) => fragment(choices, new URLSearchParams());

function choose(choices, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", fragment(choices));
  dispatchEvent(new Event("choice"));
}

function toggle(name, value) {
  const values = chosenList(name);
  const others = values.filter((other) => other !== value);
  choose({ [name]: others.length < values.length ? others : [...values, value] });
}
