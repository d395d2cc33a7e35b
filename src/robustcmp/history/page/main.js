// The history's one view: a table of its series.

// The fields that `_moves` in table.py gives.
function moveOf([point, from, to, kind, group, tone, size, sentence]) {
  return { point, from, to, kind, group, tone, size, sentence };
}

const allSeries = records(data.series);
for (const series of allSeries) series.moves = series.moves.map(moveOf);

function seriesRow(series) {
  const fault = series.fault && html("td", { class: "change" }, html("p", {}, series.fault));
  return rowElement(series, [
    html("td", { class: "time" }, series.newestText),
    fault || changeCell(series.changeText),
    html("td", { class: "since" }, series.sinceText),
    html("td", { class: "gauge" }, sparkline(series)),
  ]);
}

function seriesDetails(series) {
  const sentences = series.moves.toReversed().map(({ sentence }) => sentence);
  if (series.fault) sentences.unshift(`Throws since ${series.sinceText}: ${series.fault}`);
  const calm = series.noise === null ? "Too few points to judge." : "No change found.";
  const reason = html(
    "div", { class: "reason" },
    (sentences.length ? sentences : [calm]).map((sentence) => html("b", {}, sentence)),
    html("small", {}, series.source.join(" · ")),
  );
  return [reason, seriesFigure(series)];
}

const seriesView = new View("series", {
  items: allSeries,
  noun: ["series", "series"],
  textsOf: ({ newestText, changeText, sinceText, fault, source, moves }) =>
    [newestText, changeText, sinceText, fault, ...source, ...moves.map(({ sentence }) => sentence)],
  draw: seriesRow,
  detailsOf: seriesDetails,
});

// The table is drawn anew for another span of points. Charts that stay must follow the address too.
let overviewSpan = null;
let pinned = chosen("at");
function followAddress() {
  if (overviewSpan !== chosen("last")) byId("overview").replaceChildren(overviewFigure());
  if (pinned !== chosen("at")) for (const chart of all(".details .chart")) chart.dispatchEvent(new Event("redraw"));
  [overviewSpan, pinned] = [chosen("last"), chosen("at")];
}

for (const name of ["choice", "popstate"]) addEventListener(name, followAddress);
followAddress();
startPage([seriesView]);
