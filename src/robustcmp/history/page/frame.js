// What the large charts share: an axis of points, the marks of disturbed points, new set-ups and
// notes, and a tip that tells of the point under the pointer.

const CHART_LEFT = 84;
const LEAST_MARK_WIDTH = 3;
const LONGEST_NOTE = 36;
const NOTES_HEIGHT = 15; // Notes have a line of their own above a chart.

// Each of the `shown` points has a slot of equal width between `left` and `right`.
function pointAxis(shown, left, right) {
  const slot = (right - left) / Math.max(shown.length, 1);
  return {
    slot,
    x: (index) => clamp(left + (index - shown[0] + 0.5) * slot, left, right),
    at: (x) => shown[clamp(Math.floor((x - left) / slot), 0, shown.length - 1)],
  };
}

function pointLabels(shown, { x, slot }, y, width) {
  const widest = shown.reduce((most, index) => Math.max(most, widthOf(points[index].tick)), 0);
  const stride = Math.ceil((1.5 * widest + 3 * LABEL_GAP) / slot);
  const named = shown.toReversed().filter((_, place) => place % stride === 0);
  return [
    named.map((index) => line("tick", x(index), y - 16, x(index), y - 12)),
    spacedLabels(named.map((index) => ({ text: points[index].tick, x: x(index) })), y, width),
  ];
}

// The notes on a series or, without one, all of them.
const notesOn = (series) =>
  data.notes.filter(({ items }) => !series || !items || items.includes(series.urgency));

const flag = (x, top, base) => svg("path", { class: "flag", d: `M${x} ${base}V${top}l8 3l-8 3` });

// Where they crowd, the newer are kept. The tip always has the whole text.
function noteLabels(notes, shown, { x }, width) {
  const wanted = notes.filter(({ point }) => point >= shown[0]).toReversed().map(({ point, text }) => {
    const short = text.length > LONGEST_NOTE ? `${text.slice(0, LONGEST_NOTE - 1)}…` : text;
    return { text: short, x: x(point), kind: "note" };
  });
  return spacedLabels(wanted, NOTES_HEIGHT - 2, width);
}

function backdrop(shown, notes, { x, slot }, top, base) {
  const width = Math.max(slot, LEAST_MARK_WIDTH);
  return shown.map((index) => [
    points[index].disturbance && box("disturbed", x(index) - width / 2, top, width, base - top),
    points[index].setup && line("setup", x(index - 0.5), top, x(index - 0.5), base),
    notes.some(({ point }) => point === index) && flag(x(index), top, base),
  ]);
}

function backdropKeys(shown, notes) {
  const has = (field) => shown.some((index) => points[index][field]);
  return [
    has("disturbance") && ["", "disturbed", box("disturbed", 14, -1, 8, 12)],
    has("setup") && ["", "new set-up", line("setup", 19, -1, 19, 11)],
    notes.some(({ point }) => point >= shown[0]) && ["", "note", flag(15, -1, 11)],
  ].filter(Boolean);
}

function tipFor(index, lines) {
  const { label, commit, place, disturbance, setup } = points[index];
  return [
    html("b", {}, label),
    commit && html("code", {}, commit),
    place && html("small", {}, place),
    [...lines, disturbance, setup].filter(Boolean).map((text) => html("p", {}, text)),
  ];
}

// A chart over the shown points, drawn anew for the width that it is given.
// `draw(shown, axis, {top, base, width})` gives its marks, and `tell(index)` the lines of a tip.
// A click or Enter calls `pick(index)`. The tip rests at the point that `resting()` gives, if any.
// `snap(index, axis)` may move the pointer to a neighbour, and the tip avoids the top if `isHigh(index)`.
function pointChart({ height: plotHeight, description, notes, draw, tell, pick, resting, snap = Number, isHigh }) {
  const tip = html("div", { class: "tip", role: "status", hidden: "" });
  const holder = html("div", { class: "chart", tabindex: 0, "aria-label": `${description}. The left and right arrows choose a point.` });
  const headroom = notes.length ? NOTES_HEIGHT : 0;
  const height = plotHeight + headroom;
  holder.style.height = `${height}px`; // It has its room before it is drawn, so that scrolling finds it.
  const [top, base] = [20 + headroom, height - 22];
  const cursor = line("cursor", 0, top, 0, base);
  let shown, axis, width, current;

  function point(index) {
    current = shown.includes(index) ? index : null;
    tip.hidden = current === null;
    cursor.setAttribute("visibility", tip.hidden ? "hidden" : "visible");
    if (tip.hidden) return;
    const x = axis.x(index);
    cursor.setAttribute("transform", `translate(${x})`);
    tip.replaceChildren();
    filled(tip, {}, tipFor(index, [...tell(index), ...notes.filter((note) => note.point === index).map(({ text }) => text)]));
    tip.classList.toggle("resting", index === resting?.());
    tip.classList.toggle("low", isHigh?.(index) ?? false);
    const left = x > width / 2 ? x - tip.offsetWidth - 12 : x + 12;
    tip.style.left = `${clamp(left, 0, width - tip.offsetWidth)}px`;
  }

  function redraw() {
    if (!holder.clientWidth) return;
    [shown, width] = [shownPoints(), holder.clientWidth];
    axis = pointAxis(shown, CHART_LEFT, width);
    const frame = [line("grid", CHART_LEFT, base, width, base), pointLabels(shown, axis, height - 6, width), noteLabels(notes, shown, axis, width)];
    const marks = [backdrop(shown, notes, axis, top, base), draw(shown, axis, { top, base, width })];
    holder.replaceChildren(picture(width, height, description, frame, marks, cursor), tip);
    point(resting?.());
  }

  const under = ({ clientX }) => snap(axis.at(clientX - holder.getBoundingClientRect().left), axis);
  const isOnTip = (event) => tip.contains(event.target);
  holder.addEventListener("pointermove", (event) => isOnTip(event) || point(under(event)));
  holder.addEventListener("pointerleave", () => point(resting?.()));
  holder.addEventListener("blur", () => point(resting?.()));
  holder.addEventListener("click", (event) => {
    if (isOnTip(event)) return;
    pick(under(event));
    point(under(event));
  });
  holder.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (event.altKey || event.metaKey || !(step || event.key === "Enter")) return;
    event.preventDefault();
    if (step) point(current === null ? shown.at(-1) : clamp(current + step, shown[0], shown.at(-1)));
    else if (current !== null) pick(current);
  });
  holder.addEventListener("redraw", redraw);
  new ResizeObserver(() => holder.clientWidth !== width && redraw()).observe(holder);
  return holder;
}
