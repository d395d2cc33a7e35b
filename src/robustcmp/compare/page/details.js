// What an opened row shows.

const SIDES = ["ref", "cmp"];

async function unpack(row) {
  const block = await inflated(data.blocks[Math.floor(row.urgency / data.rowsPerBlock)]).json();
  return block[row.urgency % data.rowsPerBlock];
}

function fromSteps([size, ...steps]) {
  let level = 0;
  return steps.map((step) => Math.exp((level += step) * size));
}

function sketchedSides(details) {
  return SIDES.filter((name) => details[name].sketch).map((name) => {
    const series = Object.entries(details[name].sketch).map(([key, steps]) => [key, fromSteps(steps)]);
    return { name, ...Object.fromEntries(series) };
  });
}

const curveKeys = (sides) => sides.map(({ name }) => [name, name, line("curve", 0, 5, 24, 5)]);
const dotKeys = (sides) =>
  sides.map(({ name }) => [name, name, svg("circle", { class: "dot", cx: 19, cy: 5, r: 3 })]);

function factsTable(headings, facts) {
  const heads = headings.map((name) => html("th", { scope: "col" }, name));
  const lines = facts.map(([name, ...cells]) =>
    html("tr", {}, html("th", { scope: "row" }, name), cells.map((cell) => html("td", {}, cell))),
  );
  return html("div", { class: "facts" }, html("table", {}, html("tr", {}, html("td", {}), heads), lines));
}

function intervalFigure(row) {
  const title = row.margin ? "Change against the margin" : "Change";
  const whiskers = row.low === null ? "No interval." : `Whiskers: ${data.interval}.`;
  const note = row.margin ? `${whiskers} Shaded: too small to matter.` : whiskers;
  return figure(title, [], intervalChart(row), note);
}

function runsFigure(row, details) {
  const sides = SIDES.map((name) => ({ name, centre: row[name], ...details[name] })).filter(
    ({ runTimes }) => runTimes.length,
  );
  if (!sides.some(({ runTimes }) => runTimes.length > 1)) return null;
  const odd = sides.some(({ oddRuns }) => oddRuns.length) ? " Ringed: an odd run." : "";
  const note = `Lines: each side over all its runs.${odd}`;
  return figure("Each run's centre", dotKeys(sides), runsChart(sides, 124), note);
}

// The two columns of figures about the samples. `runs` is the figure of the runs, if there is one.
function sampleColumns(sides, runs) {
  const clocked = sides.filter((side) => side.clocks.length);
  const lacking = SIDES.find((name) => !sides.some((side) => side.name === name));
  const shapes = `${lacking ? `No samples for ${lacking}. ` : ""}Each curve is scaled to its peak; ticks mark samples.`;
  const course = samplesChart(sides, clocked.length ? 162 : 296);
  return [
    [runs, figure("Distributions", curveKeys(sides), distributionChart(sides, runs ? 132 : 296), shapes)],
    [
      figure("Samples over time", dotKeys(sides), course, runs && "Runs follow one another."),
      clocked.length && figure("SM clock over time", curveKeys(clocked), clockChart(clocked, 104)),
    ],
  ];
}

async function detailsOf(row) {
  const details = await unpack(row);
  const sides = sketchedSides(details);
  const confirmation = row.marks.filter((mark) => mark.endsWith("confirmed"));
  const notes = [...confirmation.map((mark) => data.marks[mark].meaning), ...details.notes];
  const columns = [];
  if (row.change !== null) {
    const runs = runsFigure(row, details);
    const facts = factsTable(["Ref", "Cmp"], [["Time", row.refText, row.cmpText], ...details.facts]);
    if (sides.length) {
      columns.push([intervalFigure(row), facts], ...sampleColumns(sides, runs));
    } else {
      columns.push(...[intervalFigure(row), facts, runs].filter(Boolean));
      notes.push("No samples to draw: a saved report keeps none, and NVBench records them only with --jsonbin.");
    }
  }
  const reason = html(
    "div", { class: "reason" },
    html("b", {}, row.message),
    notes.map((note) => html("p", {}, note)),
    html("small", {}, details.source.join(" · ")),
  );
  const metrics = details.metrics.length && factsTable(["Ref", "Cmp", "Change"], details.metrics);
  const { explanation, headers, kernels } = details.trace ?? {};
  return [
    reason,
    explanation &&
      html("div", { class: "kernels" }, html("p", {}, explanation), kernels.length && factsTable(headers.slice(1), kernels)),
    columns.length && html("div", { class: "charts" }, columns.map((column) => html("div", {}, column))),
    metrics && html("div", { class: "metrics" }, metrics),
  ];
}
