// What all charts are made of. Lengths are in the units of a chart's own view box.

const CHARACTER_WIDTH = 6.8; // The widest common font needs this much for a digit of a label.
const LABEL_GAP = 6;
const OVERHANG = 8; // A label may reach this far into the padding around its chart.

const clamp = (value, least, most) => Math.min(most, Math.max(least, value));
const line = (kind, x1, y1, x2, y2) => svg("line", { class: kind, x1, y1, x2, y2 });
const box = (kind, x, y, width, height) => svg("rect", { class: kind, x, y, width, height });
const label = (text, x, y, anchor) => svg("text", { x, y, "text-anchor": anchor }, text);
const trace = (points) => `M${points.map(([x, y]) => `${x.toFixed(1)} ${y.toFixed(1)}`).join("L")}`;
const widthOf = (text) => CHARACTER_WIDTH * text.length;

function picture(width, height, description, ...parts) {
  const attributes = { viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": description };
  return svg("svg", attributes, ...parts);
}

// Each of `keys` is a class, a name and a mark to draw in a box of 24 by 10.
function figure(title, keys, chart, note) {
  const legend = keys.map(([kind, name, mark]) => {
    const sample = svg("svg", { viewBox: "0 0 24 10", "aria-hidden": "true" }, mark);
    return html("span", { class: `key ${kind}` }, sample, name);
  });
  const caption = html("figcaption", {}, html("span", {}, title), legend);
  return html("figure", {}, caption, chart, note && html("p", {}, note));
}

function scale(transform, [least, most], [from, to]) {
  const start = transform(least);
  const length = transform(most) - start;
  return (value) => from + (to - from) * clamp((transform(value) - start) / length, 0, 1);
}

// Labels on one line, given most important first. One that would touch an earlier one is left out.
function spacedLabels(wanted, y, width) {
  const kept = [];
  for (const { text, x, kind = "" } of wanted) {
    const half = widthOf(text) / 2;
    const centre = clamp(x, half - OVERHANG, width - half + OVERHANG);
    if (kept.every((other) => Math.abs(other.centre - centre) > other.half + half + LABEL_GAP)) {
      kept.push({ text, kind, centre, half });
    }
  }
  return kept.map(({ text, kind, centre }) =>
    svg("text", { class: kind, x: centre, y, "text-anchor": "middle" }, text),
  );
}

// Grid lines at round values, with their labels to the left of `left`.
function valueAxis(range, y, format, left, right) {
  let last = Infinity;
  return roundValues(range).flatMap((value) => {
    if (last - y(value) < 18) return [];
    last = y(value);
    return [line("grid", left, last, right, last), label(format(value), left - 6, last + 3.5, "end")];
  });
}

function roundValues([least, most]) {
  if (least > 0 && most / least > 5) {
    const factors = most / least > 40 ? [1] : [1, 2, 5];
    const values = [];
    for (let power = Math.floor(Math.log10(least)); 10 ** power <= most; power++) {
      values.push(...factors.map((factor) => factor * 10 ** power));
    }
    return values.filter((value) => least <= value && value <= most);
  }
  const rough = (most - least) / 7;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(least / step);
  return Array.from({ length: Math.floor(most / step) - first + 1 }, (_, n) => (first + n) * step);
}

// The range of positive values, with room at both ends of at least the share `leastRoom`.
function padded(values, leastRoom) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const room = Math.max((most / least) ** 0.08, 1 + leastRoom);
  return [least / room, most * room];
}

function timeLabel(seconds, digits = 6) {
  const units = [["s", 1], ["ms", 1e-3], ["us", 1e-6], ["ns", 1e-9]];
  const [unit, size] = units.find(([, size]) => seconds >= 0.9999999 * size) ?? units.at(-1);
  return `${+(seconds / size).toPrecision(digits)} ${unit}`;
}

// `change` is the logarithm of a ratio.
function changeLabel(change) {
  if (Math.abs(change) >= Math.LN2) {
    return `${+Math.exp(Math.abs(change)).toPrecision(3)}x ${change > 0 ? "slower" : "faster"}`;
  }
  const size = Math.abs(100 * Math.expm1(change)).toFixed(1);
  return Number(size) ? `${change > 0 ? "+" : "-"}${size}%` : "0%";
}

// A value beyond `range` becomes an arrow at the chart's edge.
function dot(kind, x, y, value, range, radius, format) {
  if (range[0] <= value && value <= range[1]) {
    return svg("circle", { class: kind, cx: x, cy: y, r: radius });
  }
  const d = `M${x - 3.5} ${y}h7l-3.5 ${value > range[1] ? -6 : 6}z`;
  return svg("path", { class: kind, d }, svg("title", {}, `Off the scale: ${format(value)}`));
}
