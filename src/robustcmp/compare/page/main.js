// The comparison's three views: the table of times, the grids, and the table of memory.

const ROW_NOUN = ["row", "rows"];

const rows = records(data.rows);
const largestChange = rows.reduce((most, row) => Math.max(most, Math.abs(row.change)), 0);
const gaugeReach = clamp(1.25 * largestChange, 0.06, Math.LN2);
const measurements = records(data.memory).map((measurement) => {
  const { benchmark, axes, place, name, coordinates } = rows[measurement.row];
  return { benchmark, axes, place, name, coordinates, marks: [], ...measurement };
});

const linkToRow = (row) => linkTo({ view: "times", open: row.key });
const rankOn = (item, axis) => item.coordinates.find(([own]) => own === axis)?.[1];
const timeCells = (item) => [item.refText, item.cmpText].map((text) => html("td", { class: "time" }, text));
const rowTexts = (row) => [row.refText, row.cmpText, row.change === null ? row.message : row.changeText];

function sortedByColumnOrAxis(items) {
  const name = chosen("sort").match(/^-?axis:(.*)/s)?.[1];
  const axis = data.axes.findIndex((one) => one.name === name);
  return axis < 0 ? sorted(items) : sorted(items, (item) => rankOn(item, axis));
}

function timesRow(row) {
  const verdict =
    row.change === null
      ? html("td", { class: "change", colspan: 2 }, html("p", {}, row.message))
      : [changeCell(row.changeText), html("td", { class: "gauge" }, gauge(row, gaugeReach))];
  return rowElement(row, [timeCells(row), verdict]);
}

function memoryRow(item) {
  const metric = html("td", { class: "gauge metric" }, item.metric);
  const cells = [metric, timeCells(item), changeCell(item.changeText)];
  return rowElement(item, cells, linkToRow(rows[item.row]));
}

const timesView = new View("times", {
  items: rows,
  noun: ROW_NOUN,
  textsOf: rowTexts,
  arrange: sortedByColumnOrAxis,
  draw: timesRow,
  detailsOf,
});
const gridsView = new View("grids", {
  items: rows,
  noun: ROW_NOUN,
  textsOf: rowTexts,
  arrange: benchmarksOf,
  draw: benchmarkGrids,
  batch: 12,
});
const memoryView = new View("memory", {
  items: measurements,
  noun: ["measurement", "measurements"],
  textsOf: (item) => [item.metric, item.refText, item.cmpText, item.changeText],
  arrange: sortedByColumnOrAxis,
  draw: memoryRow,
});

// With one value on every axis, there is nothing to choose between.
for (const select of all("select")) if (select.length === 1) (select.closest("label") ?? select).remove();
startPage(data.opensWithMemory ? [memoryView, timesView, gridsView] : [timesView, gridsView, memoryView]);
