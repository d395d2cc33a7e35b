// What the rows of every table share. An item has a key, a status, its names and its marks.

function badge(item) {
  const { symbol } = data.statuses[item.status];
  const mark = html("span", { "aria-hidden": "true" }, symbol);
  return html("span", { class: "badge" }, mark, ` ${labelOf(item)}`);
}

const labelOf = (item) => item.label ?? data.statuses[item.status].label;
const toneOf = (item) => data.statuses[item.status].tone;

function marksOf(item) {
  return item.marks.map((mark) => {
    const { tone, meaning } = data.marks[mark];
    return [" ", html("span", { class: `mark ${tone}`, title: meaning }, mark)];
  });
}

// A row opens in place, unless it has an `href` to follow.
function rowElement(item, cells, href) {
  const axes = html("span", { class: "axes" }, item.axes, marksOf(item));
  const name = [html("b", {}, item.benchmark), " ", axes];
  const [tag, attributes] = href ? ["a", { href }] : ["button", { "aria-expanded": "false" }];
  const opener = html(tag, { class: "opener", ...attributes }, name);
  const place = item.place && html("small", {}, item.place);
  const element = html(
    "tr", { class: `row ${toneOf(item)}` },
    html("td", { class: "status" }, badge(item)),
    html("td", { class: "name" }, opener, place),
    cells,
  );
  element.addEventListener("click", ({ target }) => {
    const isOnOpener = opener.contains(target);
    const isSelecting = !getSelection().isCollapsed && !isOnOpener;
    if (isSelecting) return;
    if (!href) toggle("open", item.key);
    else if (!isOnOpener) opener.click();
  });
  return element;
}

// The text is an estimate, followed by its interval in brackets if it has one.
function changeCell(text, tone = "") {
  const [, estimate, interval] = text.match(/^([^[]*)(.*)$/);
  return html("td", { class: "change" }, html("b", { class: tone }, estimate), html("span", {}, interval));
}

// The items in the order that the address asks for. Those without a value come last either way.
function sorted(items, valueOf = (item, key) => item[key]) {
  const [, minus, key] = chosen("sort").match(/^(-?)(.*)$/s);
  const sign = minus ? -1 : 1;
  const values = new Map(items.map((item) => [item, valueOf(item, key || "urgency") ?? null]));
  return items.toSorted((first, second) => {
    const [a, b] = [values.get(first), values.get(second)];
    return (a === null) - (b === null) || sign * (a - b);
  });
}
