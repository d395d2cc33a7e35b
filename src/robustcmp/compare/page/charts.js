// The charts of a row. Changes are log ratios, times seconds and clocks Hz.

const WIDTH = 360;
const LINEAR_WIDTH = 0.1; // Beyond it an axis of changes shrinks, so that 100x leaves room for 2%.

const shrunk = (change) => Math.asinh(change / LINEAR_WIDTH);

// Changes

function intervalMarks(row, x, top, bottom, radius) {
  const y = (top + bottom) / 2;
  const marks = [];
  if (row.margin) {
    const [left, right] = [x(-row.margin), x(row.margin)];
    const sides = { x: left, y: top, width: right - left, height: bottom - top, rx: 2 };
    marks.push(svg("rect", { class: "margin", ...sides }));
  }
  marks.push(line("zero", x(0), top, x(0), bottom));
  if (row.low !== null && row.high !== null) {
    const isOffScale = (end) => x(end) === x(Math.sign(end) * Infinity);
    const cap = (end) => (isOffScale(end) ? "" : `M${x(end)} ${y - radius}v${2 * radius}`);
    const d = `${cap(row.low)}${cap(row.high)}M${x(row.low)} ${y}H${x(row.high)}`;
    marks.push(svg("path", { class: "whisker", d }));
  }
  return [...marks, svg("circle", { class: "estimate", cx: x(row.change), cy: y, r: radius + 1 })];
}

// All rows' gauges share one scale, which reaches to `reach` on both sides.
function gauge(row, reach) {
  const x = scale(shrunk, [-reach, reach], [4, 176]);
  const marks = intervalMarks(row, x, 2, 22, 3);
  return picture(180, 24, row.changeText, line("grid", 4, 12, 176, 12), marks);
}

function intervalChart(row) {
  const values = [0, row.change, row.low, row.high, row.margin, -row.margin];
  const [least, most] = [Math.min(...values) - 1e-4, Math.max(...values) + 1e-4];
  const x = scale(shrunk, [least, most], [34, WIDTH - 34]);
  const labels = (changes, y) => {
    const known = changes.filter((change) => change !== null);
    return spacedLabels(known.map((change) => ({ text: changeLabel(change), x: x(change) })), y, WIDTH);
  };
  return picture(
    WIDTH, 70, row.changeText,
    line("grid", 0, 36, WIDTH, 36),
    intervalMarks(row, x, 20, 52, 4.5),
    labels([row.change, row.high, row.low], 14),
    labels(row.margin ? [row.margin, -row.margin, 0] : [0], 65),
  );
}

// Samples. Each of `sides` has a name, and its quantiles, times and clocks.

// One stall would squeeze all other samples into a line, so the outer 1% at each end set no scale.
function timeRange(sides) {
  const inner = ({ quantiles }) => (quantiles.length > 100 ? quantiles.slice(1, -1) : quantiles);
  return padded(sides.flatMap(inner), 0.0005);
}

// A kernel density over pixels, with a peak of 1.
function density(places) {
  const quartile = (n) => places[Math.round(((places.length - 1) * n) / 4)];
  const width = clamp(0.3 * (quartile(3) - quartile(1)), 3.5, 8);
  const heights = Array.from({ length: WIDTH + 1 }, (_, x) =>
    places.reduce((sum, place) => sum + Math.exp(-0.5 * ((x - place) / width) ** 2), 0),
  );
  const peak = Math.max(...heights);
  return heights.map((height) => height / peak);
}

function distributionChart(sides, height) {
  const [top, base] = [10, height - 36];
  const range = timeRange(sides);
  const x = scale(Math.log, range, [0, WIDTH]);
  const times = roundValues(range);
  const widest = Math.max(...times.map((time) => widthOf(timeLabel(time)))) + LABEL_GAP;
  const stride = Math.ceil((widest * (times.length + 1)) / WIDTH);
  const named = times.filter((_, index) => index % stride === 0);
  const ticks = [
    times.map((time) => line("grid", x(time), top, x(time), base + 18)),
    spacedLabels(named.map((time) => ({ text: timeLabel(time), x: x(time) })), height - 5, WIDTH),
  ];
  const curves = sides.map(({ name, quantiles }) => {
    const places = quantiles.filter((time) => range[0] < time && time < range[1]).map(x);
    const d = trace(density(places).map((share, place) => [place, base - share * (base - top)]));
    const rug = base + (name === "ref" ? 3 : 11);
    return svg(
      "g", { class: name },
      svg("path", { class: "area", d: `${d}V${base}H0Z` }),
      svg("path", { class: "curve", d }),
      svg("path", { class: "rug", d: places.map((place) => `M${place} ${rug}v6`).join("") }),
    );
  });
  return picture(WIDTH, height, "The distribution of each side's samples", ticks, curves);
}

// Where a chart can begin, to the right of the labels of its values.
const leftEdge = (range, format) =>
  Math.max(52, ...roundValues(range).map((value) => widthOf(format(value)))) + LABEL_GAP;

// One of the sides' series, from the first sample to the last.
function courseChart(sides, series, { height, range, format, description, draw }) {
  const [left, top, base] = [leftEdge(range, format), 10, height - 20];
  const y = scale(Math.log, range, [base, top]);
  const courses = sides.map((side) => {
    const x = scale(Number, [0, Math.max(side[series].length - 1, 1)], [left + 3, WIDTH - 3]);
    const points = side[series].map((value, index) => [x(index), y(value), value]);
    return svg("g", { class: side.name }, draw(points));
  });
  const ends = [label("first", left, height - 3, "start"), label("last", WIDTH, height - 3, "end")];
  const ticks = valueAxis(range, y, format, left, WIDTH);
  return picture(WIDTH, height, description, ticks, ends, courses.reverse());
}

function samplesChart(sides, height) {
  const range = timeRange(sides);
  return courseChart(sides, "times", {
    height,
    range,
    format: timeLabel,
    description: "Each side's samples, in the order measured",
    draw: (points) => points.map(([x, y, time]) => dot("dot", x, y, time, range, 1.7, timeLabel)),
  });
}

function clockChart(sides, height) {
  return courseChart(sides, "clocks", {
    height,
    range: padded(sides.flatMap((side) => side.clocks), 0.01),
    format: (clock) => `${+(clock / 1e6).toPrecision(5)} MHz`,
    description: "Each side's SM clock, in the order measured",
    draw: (points) => svg("path", { class: "curve", d: trace(points) }),
  });
}

// Runs. Each of `sides` has a name, its centre, its runs' centres and the places of its odd runs.

function runsChart(sides, height) {
  const range = padded(sides.flatMap(({ centre, runTimes }) => [centre, ...runTimes]), 0.002);
  const [left, top, base] = [leftEdge(range, timeLabel), 10, height - 22];
  const count = Math.max(...sides.map(({ runTimes }) => runTimes.length));
  const x = scale(Number, [-0.5, count - 0.5], [left, WIDTH]);
  const y = scale(Math.log, range, [base, top]);
  const marks = sides.map(({ name, centre, runTimes, oddRuns }) => {
    const runs = runTimes.map((time, run) => {
      const place = { cx: x(run) + (name === "ref" ? -2 : 2), cy: y(time) };
      const isOdd = oddRuns.includes(run);
      const title = svg("title", {}, `${name}: ${timeLabel(time, 5)}${isOdd ? ", odd" : ""}`);
      return [
        isOdd && svg("circle", { class: "ring", r: 7, ...place }),
        svg("circle", { class: "dot", r: 3, ...place }, title),
      ];
    });
    return svg("g", { class: name }, line("curve centre", left, y(centre), WIDTH, y(centre)), runs);
  });
  // A run that skipped the state has no dot, so the dots cannot be numbered as the runs are.
  const labels = spacedLabels([{ text: "runs, in order", x: (left + WIDTH) / 2 }], height - 3, WIDTH);
  const ticks = valueAxis(range, y, timeLabel, left, WIDTH);
  return picture(WIDTH, height, "The centre of each run of each side", ticks, labels, marks);
}
