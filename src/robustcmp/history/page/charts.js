// The charts of a series: a small one in its row, and a large one when the row is opened.

const BAND_DEVIATIONS = 2;
const CHART_HEIGHT = 250;

const bandFactor = (series) => Math.exp(BAND_DEVIATIONS * (series.noise ?? 0));
const pinnedPoint = () => points.findIndex(({ key }) => key === chosen("at"));

// The range has room for the margin, so that the noise of a steady series looks as small as it is.
// Disturbed points set no scale.
function seriesRange(series, shown, values, levels) {
  const reach = Math.max(bandFactor(series), 1 + Math.min(series.margin, 0.1));
  let [least, most] = [Infinity, -Infinity];
  const include = (value) => {
    if (value < least) least = value;
    if (value > most) most = value;
  };
  for (const index of shown) {
    if (!points[index].disturbance) include(values[index]);
    include(levels[index] * reach);
    include(levels[index] / reach);
  }
  if (!(most > 0)) return [0, 1];
  return least > 0 ? padded([least, most], 0.005) : [0, 1.08 * most];
}

const valueScale = (range, ends) => scale(range[0] > 0 ? Math.log : Number, range, ends);

// The corners of the line of levels, as [point, level]. It jumps between points, but slopes in a drift.
function levelCorners(series, shown, levels) {
  const drifts = series.moves.filter(({ kind }) => kind === "drift");
  const corners = [];
  let last = null;
  for (const index of shown.filter((index) => !Number.isNaN(levels[index]))) {
    const isDrifting = drifts.some(({ from, to }) => from < index && index <= to);
    const isStep = series.moves.some(({ kind, point }) => kind === "step" && point === index);
    if (last === null) {
      corners.push([index - 0.5, levels[index]]);
    } else if (isDrifting && !isStep) {
      corners.push([last, levels[last]], [index, levels[index]]);
    } else if (levels[index] !== levels[last]) {
      corners.push([index - 0.5, levels[last]], [index - 0.5, levels[index]]);
    }
    last = index;
  }
  return last === null ? [] : [...corners, [last + 0.5, levels[last]]];
}

const path = (kind, places) => places.length && svg("path", { class: kind, d: trace(places) });
const cross = (x, y) => svg("path", { class: "cross SLOW", d: `M${x - 3} ${y - 3}l6 6m0 -6l-6 6` });

function sparkline(series) {
  const [shown, values, levels] = [shownPoints(), valuesOf(series), levelsOf(series)];
  const { x } = pointAxis(shown, 2, 198);
  const y = valueScale(seriesRange(series, shown, values, levels), [30, 2]);
  const measured = shown.filter((index) => !Number.isNaN(values[index]) && !points[index].disturbance);
  const last = measured.at(-1);
  return picture(
    200, 32, "The series from its oldest point to its newest",
    shown.map((index) => points[index].setup && line("setup", x(index - 0.5), 0, x(index - 0.5), 32)),
    path("values", measured.map((index) => [x(index), y(values[index])])),
    path("level", levelCorners(series, shown, levels).map(([index, level]) => [x(index), y(level)])),
    last !== undefined && svg("circle", { class: "newest", cx: x(last), cy: y(values[last]), r: 2 }),
    series.brokenFrom !== null && cross(x(shown.at(-1)), 16),
  );
}

function moveMarks(moves, { x }, { top, base, width }) {
  const middle = (move) => (move.kind === "drift" ? (x(move.from) + x(move.to)) / 2 : x(move.point - 0.5));
  const marks = moves.map((move) => {
    const isSpread = move.kind === "drift" || move.to - move.from > 1;
    return svg(
      "g", { class: move.tone },
      isSpread && box("span", x(move.from), top, x(move.to) - x(move.from), base - top),
      move.kind === "step" && line("step", middle(move), top - 3, middle(move), base),
    );
  });
  // Where labels crowd, those of standing changes come first, and then the newer.
  const wanted = moves
    .toReversed()
    .sort((a, b) => (a.tone === "AMBG") - (b.tone === "AMBG"))
    .map((move) => ({ text: move.size, x: middle(move), kind: `size ${move.tone}` }));
  return [marks, spacedLabels(wanted, top - 8, width)];
}

function seriesFigure(series) {
  const [measured, fitted] = [valuesOf(series), levelsOf(series)];
  const { size, format } = unitOf(series, measured.reduce((most, value) => (value > most ? value : most), 1));
  const [values, levels] = [measured, fitted].map((numbers) => numbers.map((number) => number / size));
  const notes = notesOn(series);
  let y; // This is the scale of the chart as it was last drawn.

  function draw(shown, axis, frame) {
    const { x, slot } = axis;
    const range = seriesRange(series, shown, values, levels);
    y = valueScale(range, [frame.base, frame.top]);
    const corners = levelCorners(series, shown, levels);
    const edge = (factor) => corners.map(([index, level]) => [x(index), y(level * factor)]);
    const dots = shown.filter((index) => !Number.isNaN(values[index])).map((index) => {
      const kind = points[index].disturbance ? "dot left-out" : "dot";
      return dot(kind, x(index), y(values[index]), values[index], range, clamp(slot / 2, 1.5, 3), format);
    });
    const thrown = shown.filter((index) => index >= (series.brokenFrom ?? Infinity));
    return [
      path("band", [...edge(bandFactor(series)), ...edge(1 / bandFactor(series)).reverse()]),
      valueAxis(range, y, format, CHART_LEFT, frame.width),
      moveMarks(series.moves.filter((move) => move.to >= shown[0]), axis, frame),
      dots,
      path("level", edge(1)),
      thrown.map((index) => cross(x(index), frame.base - 8)),
    ];
  }

  function tell(index) {
    const [value, level] = [values[index], levels[index]];
    const moves = series.moves.filter(({ point }) => point === index).map(({ sentence }) => sentence);
    if (Number.isNaN(value)) return [index >= (series.brokenFrom ?? Infinity) ? "It throws." : "Not measured."];
    const offset = level > 0 && value > 0 ? `, ${changeLabel(Math.log(value / level))} from the level` : "";
    return [`${format(value, 4)}${offset}`, ...moves];
  }

  const chart = pointChart({
    height: CHART_HEIGHT,
    description: "The series' values and levels",
    notes,
    draw,
    tell,
    pick: (index) => choose({ at: index === pinnedPoint() ? "" : points[index].key }),
    resting: pinnedPoint,
    isHigh: (index) => y(values[index]) < CHART_HEIGHT / 2,
  });
  const noise = `noise, ±${(100 * (bandFactor(series) - 1)).toPrecision(2)}%`;
  const keys = [
    ["", "measured", svg("circle", { class: "dot", cx: 19, cy: 5, r: 3 })],
    ["", "level", line("level", 4, 5, 24, 5)],
    ...(series.noise ? [["", noise, box("band", 4, 0, 20, 10)]] : []),
    ...backdropKeys(shownPoints(), notes),
  ];
  const band = series.noise ? `The band is ${BAND_DEVIATIONS} deviations on each side of the level. ` : "";
  return figure(series.isMemory ? "Memory" : "Time", keys, chart, `${band}Click a point to link to it.`);
}
