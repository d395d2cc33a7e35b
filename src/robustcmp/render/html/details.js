// What an opened row shows.

const SIDES = ["ref", "cmp"];

async function unpack(row) {
  const block = data.blocks[Math.floor(row.urgency / data.rowsPerBlock)];
  const bytes = Uint8Array.from(atob(block), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
  return (await new Response(stream).json())[row.urgency % data.rowsPerBlock];
}

function fromSteps([size, ...steps]) {
  let level = 0;
  return steps.map((step) => Math.exp((level += step) * size));
}

function sketchedSides(details) {
  return SIDES.filter((name) => details[name]).map((name) => {
    const { runs, quantiles, times, clocks } = details[name];
    return {
      name,
      runs,
      quantiles: fromSteps(quantiles),
      times: fromSteps(times),
      clocks: fromSteps(clocks),
    };
  });
}

const curveKey = () => line("curve", 0, 5, 24, 5);
const dotKey = () => svg("circle", { class: "dot", cx: 19, cy: 5, r: 3 });

function figure(title, sides, keyMark, chart, note) {
  const keys = sides.map(({ name }) => {
    const sample = svg("svg", { viewBox: "0 0 24 10", "aria-hidden": "true" }, keyMark());
    return html("span", { class: `key ${name}` }, sample, name);
  });
  const caption = html("figcaption", {}, html("span", {}, title), keys);
  return html("figure", {}, caption, chart, note && html("p", {}, note));
}

function factsTable(row, facts) {
  const heads = ["Ref", "Cmp"].map((name) => html("th", { scope: "col" }, name));
  const lines = [["Time", row.refText, row.cmpText], ...facts].map(([name, ...cells]) =>
    html("tr", {}, html("th", { scope: "row" }, name), cells.map((cell) => html("td", {}, cell))),
  );
  const table = html("table", {}, html("tr", {}, html("td", {}), heads), lines);
  return html("div", { class: "facts" }, table);
}

function intervalFigure(row) {
  const title = row.margin ? "Change against the margin" : "Change";
  const whiskers = row.low === null ? "No interval." : `Whiskers: ${data.interval}.`;
  const note = row.margin ? `${whiskers} Shaded: too small to matter.` : whiskers;
  return figure(title, [], null, intervalChart(row), note);
}

function sampleColumns(sides) {
  const clocked = sides.filter((side) => side.clocks.length);
  const lacking = SIDES.find((name) => !sides.some((side) => side.name === name));
  const shapes = `${lacking ? `No samples for ${lacking}. ` : ""}Each curve is scaled to its peak; ticks mark samples.`;
  const runs = sides.some((side) => side.runs > 1) ? "Runs follow one another." : "";
  return [
    [figure("Distributions", sides, curveKey, distributionChart(sides, 296), shapes)],
    [
      figure("Samples over time", sides, dotKey, samplesChart(sides, clocked.length ? 162 : 296), runs),
      clocked.length && figure("SM clock over time", clocked, curveKey, clockChart(clocked, 104)),
    ],
  ];
}

async function detailsOf(row) {
  const details = await unpack(row);
  const sides = sketchedSides(details);
  const notes = [details.reason, ...details.source];
  if (!sides.length) notes.push("no samples to draw");
  const parts = [
    html("p", { class: "reason" }, html("b", {}, row.message), html("small", {}, notes.join(" · "))),
  ];
  if (row.change !== null) {
    const verdict = [intervalFigure(row), factsTable(row, details.facts)];
    const columns = sides.length ? [verdict, ...sampleColumns(sides)] : verdict;
    parts.push(html("div", { class: "charts" }, columns.map((column) => html("div", {}, column))));
  }
  return parts;
}
