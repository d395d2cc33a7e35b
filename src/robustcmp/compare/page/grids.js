// Each benchmark's changes over two of its axes. Where more axes vary, each combination of the
// others gets a grid of its own, so that every row has a cell and nothing is averaged.

const FULL_SHADE = Math.log(1.3); // From this change on, a cell has its strongest colour.

function groupedBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (groups.has(key)) groups.get(key).push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}

const ranksOn = (members, axis) =>
  [...new Set(members.map((row) => rankOn(row, axis)))].sort((a, b) => a - b);
const valueLabel = (axis, rank) => data.axes[axis]?.labels[rank] ?? "";

// A grid keeps its shape under a filter: the rows that do not match only fade.
function benchmarksOf(matching) {
  const kept = new Set(matching);
  return groupedBy(rows, (row) => row.grid)
    .filter((members) => members.some((row) => kept.has(row)))
    .map((members) => ({ members, kept }));
}

// The axes with the most values go across and down, unless the reader chose others.
function layOut(members) {
  const axes = [...new Set(members.flatMap((row) => row.coordinates.map(([axis]) => axis)))];
  const sizes = new Map(axes.map((axis) => [axis, ranksOn(members, axis).length]));
  const longestFirst = axes.toReversed().sort((a, b) => sizes.get(b) - sizes.get(a));
  const named = (choice) => axes.find((axis) => data.axes[axis].name === chosen(choice));
  const across = named("across") ?? longestFirst.find((axis) => axis !== named("down"));
  const down = [named("down"), ...longestFirst].find((axis) => axis !== undefined && axis !== across);
  const others = axes.filter((axis) => axis !== across && axis !== down);
  return { across, down, others };
}

function gridCell(row, isKept) {
  if (!row) return html("td", {});
  const { symbol, tone } = data.statuses[row.status];
  const label = labelOf(row);
  const estimate = row.changeText.split(" [")[0] || label;
  const title = [row.axes, `${label} ${row.changeText}`, ...row.marks, row.message].join("\n");
  const classes = [tone, !isKept && "faded", row.marks.includes("confirmed") && "confirmed"];
  const link = html(
    "a", { class: classes.filter(Boolean).join(" "), href: linkToRow(row), title },
    html("span", { role: "img", "aria-label": label }, symbol), ` ${estimate}`,
  );
  if (tone === "SLOW" || tone === "FAST") {
    link.style.setProperty("--shade", `${12 + 22 * clamp(Math.abs(row.change) / FULL_SHADE, 0, 1)}%`);
  }
  return html("td", {}, link);
}

function grid(members, { across, down, others }, kept) {
  const [columns, lines] = [ranksOn(members, across), ranksOn(members, down)];
  const cells = new Map(members.map((row) => [`${rankOn(row, across)} ${rankOn(row, down)}`, row]));
  const [first] = members;
  const fixed = others
    .filter((axis) => rankOn(first, axis) !== undefined)
    .map((axis) => `${data.axes[axis].name}=${valueLabel(axis, rankOn(first, axis))}`);
  if (first.occurrence) fixed.push(`#${first.occurrence + 1}`);
  const axisName = (axis, attributes) => html("th", { class: "axis", ...attributes }, data.axes[axis]?.name);
  const head = across !== undefined && [
    html("tr", {}, html("td", {}), axisName(across, { colspan: columns.length })),
    html("tr", {}, axisName(down), columns.map((rank) => html("th", { scope: "col" }, valueLabel(across, rank)))),
  ];
  const body = lines.map((line) => {
    const own = columns.map((column) => cells.get(`${column} ${line}`));
    const heading = html("th", { scope: "row" }, valueLabel(down, line));
    return html("tr", {}, heading, own.map((row) => gridCell(row, kept.has(row))));
  });
  const caption = fixed.length && html("caption", {}, fixed.join(" "));
  return html("div", {}, html("table", {}, caption, head, body));
}

function benchmarkGrids({ members, kept }) {
  const layout = layOut(members);
  const facetKey = (row) => [...layout.others.map((axis) => rankOn(row, axis)), row.occurrence].join();
  const grids = groupedBy(members.toSorted((a, b) => a.name - b.name), facetKey)
    .filter((facet) => facet.some((row) => kept.has(row)))
    .map((facet) => grid(facet, layout, kept));
  const { benchmark, place } = members[0];
  const heading = html("h2", {}, benchmark, place && html("small", {}, ` ${place}`));
  return html("article", {}, heading, html("div", { class: "facets" }, grids));
}
