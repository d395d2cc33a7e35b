// The history's one view: a table of its series.

// The fields that `_moves` in table.py gives.
function moveOf([point, from, to, kind, tone, size, sentence, bisect]) {
  return { point, from, to, kind, tone, size, sentence, bisect };
}

const allSeries = records(data.series);
for (const series of allSeries) series.moves = series.moves.map(moveOf);

// A row shows where its series stands now. Under an event, it shows what changed then.
function numbersOf(series) {
  return shownEvent.numbers.get(series.urgency) ?? series;
}

let shownEvent = { numbers: new Map() };
function showEvent() {
  const finding = chosenFinding();
  if (finding === shownEvent.finding) return;
  const entries = (finding?.numbers ?? []).map((numbers, urgency) => [finding.items[urgency], { ...numbers, urgency }]);
  shownEvent = { finding, numbers: new Map(entries) };
  for (const series of allSeries) series.words = undefined; // The search must see the new numbers.
  document.querySelector("[value=after]").textContent = entries.length ? "After" : "Now";
}

function seriesRow(series) {
  const { beforeText, afterText, changeText, changeTone, fault, sinceText } = numbersOf(series);
  return rowElement(series, [
    [beforeText, afterText].map((text) => html("td", { class: "time" }, text)),
    fault ? html("td", { class: "change" }, html("p", {}, fault)) : changeCell(changeText, changeTone),
    html("td", { class: "since" }, sinceText),
    html("td", { class: "gauge" }, sparkline(series)),
  ]);
}

function seriesTexts(series) {
  const { beforeText, afterText, changeText, fault, sinceText } = numbersOf(series);
  return [beforeText, afterText, changeText, fault, sinceText];
}

// The chart comes early, so that it is on a phone's screen together with its row.
function seriesDetails(series) {
  const numbers = numbersOf(series);
  const told = series.moves.findLast(({ point }) => point === numbers.since);
  const isOpen = numbers === series && series.verdict.length;
  const calm = series.noise === null ? "Too few points to judge." : "Nothing is open.";
  const [lead, ...remarks] = isOpen ? series.verdict : [told?.sentence ?? calm];
  const bisect = (told ?? series.moves.findLast((move) => move.bisect))?.bisect;
  const commands = isOpen ? series.commands : [bisect].filter(Boolean);
  const others = series.moves.toReversed().map(({ sentence }) => sentence).filter((one) => one !== lead);
  return [
    html("div", { class: "reason" }, html("b", {}, lead)),
    seriesFigure(series),
    html(
      "div", { class: "more-details" },
      remarks.map((remark) => html("p", {}, remark)),
      commands.map((command) => html("div", { class: "command" }, html("code", {}, command), html("button", {}, "Copy"))),
      others.map((sentence) => html("p", {}, sentence)),
      html("small", {}, series.source.join(" · ")),
    ),
  ];
}

// A page that is served without HTTPS has no clipboard, and then selects the command instead.
async function copyCommand(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  setTimeout(() => (button.textContent = "Copy"), 2000);
}

const seriesView = new View("series", {
  items: allSeries,
  noun: ["series", "series"],
  textsOf: seriesTexts,
  arrange: (items) => sorted(items, (series, key) => (key === "name" ? series : numbersOf(series))[key]),
  draw: seriesRow,
  detailsOf: seriesDetails,
});

// The table is drawn anew for another span of points. Charts that stay must follow the address too.
let overviewSpan = null;
let pinned = chosen("at");
function followAddress() {
  showEvent();
  if (overviewSpan !== chosen("last")) byId("overview").replaceChildren(overviewFigure());
  if (pinned !== chosen("at")) for (const chart of all(".details .chart")) chart.dispatchEvent(new Event("redraw"));
  [overviewSpan, pinned] = [chosen("last"), chosen("at")];
}

for (const name of ["choice", "popstate"]) addEventListener(name, followAddress);
document.addEventListener("click", ({ target }) => target.matches(".command button") && copyCommand(target));
followAddress();
startPage([seriesView]);
