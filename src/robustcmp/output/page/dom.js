// A page's scripts are joined into one module: the shared ones first, and then its own.
// Names only ever become text nodes, so none can turn into markup.

const byId = (id) => document.getElementById(id);
const all = (selector, parent = document) => [...parent.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);

const grouped = (number) => number.toLocaleString("en");
const counted = (number, [one, many]) => `${grouped(number)} ${number === 1 ? one : many}`;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

function html(tag, attributes, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

// The inverse of `columns` in data.py. Records arrive most urgent first.
function records(columns) {
  const found = columns.key.map((_, urgency) => ({ urgency }));
  for (const [name, column] of Object.entries(columns)) {
    const values = Array.isArray(column) ? column : column.codes.map((code) => column.values[code]);
    found.forEach((record, index) => (record[name] = values[index]));
  }
  return found;
}

// The inverse of `deflated` in data.py.
function inflated(text) {
  const characters = atob(text);
  const bytes = new Uint8Array(characters.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = characters.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate")));
}
