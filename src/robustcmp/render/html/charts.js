// The drawings. Changes are log ratios, times seconds and clocks Hz.

const WIDTH = 360;
const LINEAR_WIDTH = 0.1; // beyond it an axis of changes shrinks, so that 100x leaves room for 2%

const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
const line = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });
const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
const trace = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
const shrunk = (change) => Math.asinh(change / LINEAR_WIDTH);

function picture(width, height, description, ...parts) {
  const attributes = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description };
  return svg("svg", attributes, ...parts);
}

function scale(transform, [least, most], [from, to]) {
  const start = transform(least);
  const length = transform(most) - start;
  return (value) => from + (to - from) * clamp((transform(value) - start) / length, 0, 1);
}

// Changes

function intervalMarks(row, x, top, bottom, radius) {
  const y = (top + bottom) / 2;
  const marks = [];
  if (row.margin) {
    const [left, right] = [x(-row.margin), x(row.margin)];
    const box = { x: left, y: top, width: right - left, height: bottom - top, rx: 2 };
    marks.push(svg("rect", { class: "margin", ...box }));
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

function changeLabel(change) {
  if (Math.abs(change) >= Math.LN2) {
    return `${+Math.exp(Math.abs(change)).toPrecision(3)}x ${change > 0 ? "slower" : "faster"}`;
  }
  return change ? `${change > 0 ? "+" : ""}${(100 * Math.expm1(change)).toFixed(1)}%` : "0";
}

function intervalChart(row) {
  const values = [0, row.change, row.low, row.high, row.margin, -row.margin];
  const [least, most] = [Math.min(...values) - 1e-4, Math.max(...values) + 1e-4];
  const x = scale(shrunk, [least, most], [34, WIDTH - 34]);
  // The labels of one line, without those that would run into an earlier one.
  const labels = (changes, y) =>
    changes
      .filter((change) => change !== null)
      .reduce((kept, change) => {
        const room = Math.abs(change) >= Math.LN2 ? 72 : 34;
        return kept.every((other) => Math.abs(x(other) - x(change)) > room) ? [...kept, change] : kept;
      }, [])
      .map((change) => label(changeLabel(change), x(change), y, "middle"));
  return picture(
    WIDTH, 70, row.changeText,
    line("grid", 0, 36, WIDTH, 36),
    intervalMarks(row, x, 20, 52, 4.5),
    labels([row.change, row.high, row.low], 14),
    labels(row.margin ? [row.margin, -row.margin, 0] : [0], 65),
  );
}

// Samples. Each of `sides` has a name, and its quantiles, times and clocks.

function roundValues([least, most]) {
  if (most / least > 5) {
    const factors = most / least > 40 ? [1] : [1, 2, 5];
    const values = [];
    for (let power = Math.floor(Math.log10(least)); 10 ** power <= most; power++) {
      values.push(...factors.map((factor) => factor * 10 ** power));
    }
    return values.filter((value) => least <= value && value <= most);
  }
  const rough = (most - least) / 7;
  const step = [1, 2, 5, 10].map((n) => n * 10 ** Math.floor(Math.log10(rough))).find((n) => n >= rough);
  const first = Math.ceil(least / step);
  return Array.from({ length: Math.floor(most / step) - first + 1 }, (_, n) => (first + n) * step);
}

function timeLabel(seconds) {
  const [unit, size] = seconds >= 1 ? ["s", 1] : seconds >= 1e-3 ? ["ms", 1e3] : ["us", 1e6];
  return `${+(seconds * size).toPrecision(6)} ${unit}`;
}

function padded(values, leastRoom) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = Math.max((most / least) ** 0.08, 1 + leastRoom);
  return [least / room, most * room];
}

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
  const ticks = roundValues(range).flatMap((time) => [
    line("grid", x(time), top, x(time), base + 18),
    label(timeLabel(time), clamp(x(time), 18, WIDTH - 18), height - 5, "middle"),
  ]);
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

// One of the sides' series, from the first sample to the last.
function courseChart(sides, series, { height, range, format, description, draw }) {
  const [left, top, base] = [58, 10, height - 18];
  const y = scale(Math.log, range, [base, top]);
  const values = roundValues(range);
  const ticks = values
    .filter((_, index) => index % Math.ceil((20 * values.length) / (base - top)) === 0)
    .flatMap((value) => [
      line("grid", left, y(value), WIDTH, y(value)),
      label(format(value), left - 6, y(value) + 3.5, "end"),
    ]);
  const courses = sides.map((side) => {
    const x = scale(Number, [0, Math.max(side[series].length - 1, 1)], [left + 3, WIDTH - 3]);
    const points = side[series].map((value, index) => [x(index), y(value), value]);
    return svg("g", { class: side.name }, draw(points));
  });
  const ends = [label("first", left, height - 3, "start"), label("last", WIDTH, height - 3, "end")];
  return picture(WIDTH, height, description, ticks, ends, courses.reverse());
}

function samplesChart(sides, height) {
  const range = timeRange(sides);
  const mark = ([cx, cy, time]) => {
    if (range[0] <= time && time <= range[1]) return svg("circle", { class: "dot", cx, cy, r: 1.7 });
    const d = `M${cx - 3.5} ${cy}h7l-3.5 ${time > range[1] ? -6 : 6}z`;
    return svg("path", { class: "dot", d }, svg("title", {}, `Off the scale: ${timeLabel(time)}`));
  };
  return courseChart(sides, "times", {
    height,
    range,
    format: timeLabel,
    description: "Each side's samples, in the order measured",
    draw: (points) => points.map(mark),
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
