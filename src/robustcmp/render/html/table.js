// The table: sorted, searched and filtered as data. Only a batch of its rows is ever drawn at once.

const BATCH = 100;

const byId = (id) => document.getElementById(id);
const body = byId("rows").tBodies[0];
const filters = [...byId("filters").children];
const sorters = [...byId("rows").tHead.querySelectorAll("button")];
const isPressed = (button) => button.getAttribute("aria-pressed") === "true";

// The rows arrive most urgent first.
const rows = data.columns.position.map((_, urgency) => {
  const row = { urgency };
  for (const name in data.columns) row[name] = data.columns[name][urgency];
  row.message = data.messages[row.message];
  row.name = `${row.benchmark} ${row.axes} ${row.place}`;
  row.words = `${row.name} ${data.statuses[row.status].label} ${row.message}`.toLowerCase();
  return row;
});
const largestChange = rows.reduce((most, row) => Math.max(most, Math.abs(row.change)), 0);
const reach = clamp(1.25 * largestChange, 0.06, Math.LN2);
const opened = new Set();
let sorted = rows;
let matching = rows;
let drawn = 0;

function rowElement(row) {
  const { symbol, label } = data.statuses[row.status];
  const [, estimate, interval] = row.changeText.match(/^([^[]*)(.*)$/);
  const opener = html(
    "button", { "aria-expanded": "false" },
    html("b", {}, row.benchmark), " ", html("span", {}, row.axes),
    row.place && html("small", {}, row.place),
  );
  const badge = html("span", { class: "badge" }, html("span", { "aria-hidden": "true" }, symbol), ` ${label}`);
  const element = html(
    "tr", { class: `row ${row.status}` },
    html("td", { class: "status" }, badge),
    html("td", { class: "name" }, opener),
    html("td", { class: "time" }, row.refText),
    html("td", { class: "time" }, row.cmpText),
    row.change === null
      ? html("td", { class: "change", colspan: 2 }, html("p", {}, row.message))
      : [
          html("td", { class: "change" }, html("b", {}, estimate), html("span", {}, interval)),
          html("td", { class: "gauge" }, gauge(row, reach)),
        ],
  );
  element.addEventListener("click", ({ target }) => {
    const isSelecting = !getSelection().isCollapsed && !opener.contains(target);
    if (!isSelecting) (opened.has(row) ? collapse : expand)(row, element);
  });
  return element;
}

async function expand(row, element) {
  opened.add(row);
  element.querySelector("button").setAttribute("aria-expanded", "true");
  const cell = html("td", { colspan: byId("rows").rows[0].cells.length });
  element.after(html("tr", { class: `details ${row.status}` }, cell));
  cell.append(...(await detailsOf(row)));
}

function collapse(row, element) {
  opened.delete(row);
  element.querySelector("button").setAttribute("aria-expanded", "false");
  element.nextElementSibling.remove();
}

function drawBatch() {
  const batch = matching.slice(drawn, drawn + BATCH);
  const elements = batch.map((row) => {
    const element = body.appendChild(rowElement(row));
    if (opened.has(row)) expand(row, element);
    return element;
  });
  drawn += batch.length;
  const [shown, found, all] = [drawn, matching.length, rows.length].map((n) => n.toLocaleString("en"));
  byId("count").textContent = `${found === all ? "" : `${found} of `}${all} row${all === "1" ? "" : "s"}`;
  byId("more").hidden = drawn === matching.length;
  byId("more").textContent = `Show more (${shown} of ${found} shown)`;
  return elements;
}

function refresh() {
  const statuses = filters.filter(isPressed).map((button) => button.value);
  const words = byId("search").value.toLowerCase().split(/\s+/);
  matching = sorted.filter(
    (row) =>
      (!statuses.length || statuses.includes(row.status)) &&
      words.every((word) => row.words.includes(word)),
  );
  body.replaceChildren();
  drawn = 0;
  drawBatch();
}

function sortBy(button) {
  const [key, head] = [button.value, button.parentElement];
  const current = head.getAttribute("aria-sort");
  const ascends = current ? current === "descending" : ["urgency", "name"].includes(key);
  for (const other of sorters) other.parentElement.removeAttribute("aria-sort");
  head.setAttribute("aria-sort", ascends ? "ascending" : "descending");
  // A benchmark's states keep the order of the result file, which follows their axes.
  const { compare } = new Intl.Collator("en", { numeric: true });
  const order =
    key === "name"
      ? (a, b) => compare(a.benchmark, b.benchmark) || a.position - b.position
      : (a, b) => a[key] - b[key];
  const sign = ascends ? 1 : -1;
  sorted = rows.toSorted((a, b) => (a[key] === null) - (b[key] === null) || sign * order(a, b));
  refresh();
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const isSearching = event.target === byId("search");
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [byId("search"), ...body.querySelectorAll("button"), byId("more")];
  if (event.key === "/" && !isSearching) {
    byId("search").select();
  } else if (step && stops.includes(event.target)) {
    stops[stops.indexOf(event.target) + step]?.focus();
  } else {
    return;
  }
  event.preventDefault();
}

function setUpTheme() {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme === "system" ? system.matches : root.dataset.theme === "dark");
  const offerOther = () => (byId("theme").textContent = isDark() ? "Light" : "Dark");
  byId("theme").addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    offerOther();
  });
  system.addEventListener("change", offerOther);
  offerOther();
}

for (const button of filters) {
  button.addEventListener("click", () => {
    button.setAttribute("aria-pressed", !isPressed(button));
    refresh();
  });
}
for (const button of sorters) button.addEventListener("click", () => sortBy(button));
byId("search").addEventListener("input", refresh);
byId("more").addEventListener("click", () => drawBatch()[0].querySelector("button").focus());
document.addEventListener("keydown", onKey);
setUpTheme();
refresh();
