// A view lists the items that the address selects. They are searched, filtered and sorted as data,
// and only a batch of them is drawn at once.

const folded = (text) => text.toLowerCase().replace(/[µμ]/g, "u").replaceAll("−", "-");
const searchWords = () => folded(chosen("q")).split(/\s+/).filter(Boolean);

// A word may be part of a longer one, except that "confirmed" must not find "unconfirmed".
function wordTest(word) {
  const pattern = Object.hasOwn(data.marks, word) && new RegExp(`(?<!un)${word}`);
  return pattern ? (text) => pattern.test(text) : (text) => text.includes(word);
}

class View {
  batch = 100;
  arrange = sorted; // This turns the matching items into the entries to draw, in their order.
  #drawnFor = null;
  #elements = new Map();
  #entries = [];
  #start = 0;
  #end = 0;

  // `parts` has the `items`, their `noun` in singular and plural, `textsOf(item)` for the search (the cells
  // that its row shows after its name),
  // `draw(entry)` and, where entries open, `detailsOf(entry)`.
  constructor(id, parts) {
    Object.assign(this, parts, { id, section: byId(id) });
    [this.earlier, this.later] = all(".more", this.section);
    this.list = this.section.querySelector(".list");
    this.earlier.addEventListener("click", () => this.#extend(-this.batch).at(-1).focus());
    this.later.addEventListener("click", () => this.#extend(this.batch)[0].focus());
  }

  // A link scrolls to what it names: the row that it opens, wherever that is, or else its finding.
  show({ isFromLink }) {
    const choices = fragment({ open: "", at: "" });
    if (choices !== this.#drawnFor) {
      this.#drawnFor = choices;
      this.#select();
      this.#drawFrom(0);
    }
    const key = chosenList("open").at(-1);
    const index = key ? this.#entries.findIndex((entry) => entry.key === key) : -1;
    if (isFromLink && index >= 0 && !this.#elements.has(this.#entries[index])) {
      this.#drawFrom(index - (index % this.batch));
    }
    const row = this.#elements.get(this.#entries[index]);
    const isOpening = row && !row.opening;
    const opened = this.#openChosen();
    if (row && isFromLink) row.querySelector(".opener").focus({ preventScroll: true });
    if (row && (isFromLink || isOpening)) opened.then(() => scrollToOpened(row));
    else if (isFromLink && !byId("selection").hidden) scrollToSelection(this.section);
    const { length } = this.items;
    const share = this.matchCount < length ? `${grouped(this.matchCount)} of ` : "";
    byId("count").textContent = share + counted(length, this.noun);
  }

  // Draws every entry, and returns the function that undoes this.
  drawAll() {
    const [start, end] = [this.#start, this.#end];
    this.#extend(-Infinity);
    this.#extend(Infinity);
    return () => {
      this.#drawFrom(start);
      this.#extend(end - this.#end);
    };
  }

  #wordsOf(item) {
    const { symbol } = data.statuses[item.status];
    const { benchmark, axes, place, marks } = item;
    const texts = [benchmark, axes, place, symbol, labelOf(item), ...marks];
    return folded([...texts, ...this.textsOf(item)].join(" "));
  }

  #searched(words) {
    const tests = words.map(wordTest);
    return this.items.filter((item) => tests.every((test) => test((item.words ??= this.#wordsOf(item)))));
  }

  #select() {
    const statuses = chosenList("status").filter((status) => Object.hasOwn(data.statuses, status));
    const finding = chosenFinding();
    const members = finding && new Set(finding.items);
    const searched = this.#searched(searchWords());
    const matching = searched.filter(
      (item) =>
        (!statuses.length || statuses.includes(item.status)) &&
        (!members || members.has(item.urgency)),
    );
    this.matchCount = matching.length;
    this.#entries = this.arrange(matching);
    const note = this.section.querySelector(".empty");
    note.hidden = matching.length > 0;
    note.replaceChildren(...(note.hidden ? [] : this.#whyEmpty(searched.length)));
  }

  #whyEmpty(searchCount) {
    const [one, many] = this.noun;
    const words = searchWords();
    const offer = (text, choices) => html("a", { href: fragment(choices) }, text);
    if (!this.items.length) return [`There are no ${many}.`];
    if (searchCount) {
      const hidden = `${words.length ? "The search finds " : ""}${counted(searchCount, this.noun)}`;
      const why = words.length ? `${hidden}, but none passes the filters. ` : `No ${one} passes the filters. `;
      return [why, offer("Clear the filters", { status: "", finding: "" })];
    }
    const quoted = (some, joint) => some.map((word) => `“${word}”`).join(joint);
    const unknown = words.filter((word) => !this.#searched([word]).length);
    const why = unknown.length
      ? `No ${one} has ${quoted(unknown, " or ")}. `
      : `Every word must match, and no ${one} has all of ${quoted(words, ", ")}. `;
    const isNoted = all(".notice li").some((item) =>
      words.every((word) => folded(item.textContent).includes(word)),
    );
    return [why, isNoted ? "A notice above mentions it. " : "", offer("Clear the search", { q: "" })];
  }

  #drawFrom(start) {
    this.list.replaceChildren();
    this.#elements.clear();
    this.#start = this.#end = start;
    this.#extend(this.batch);
  }

  // Draws `size` more entries, earlier ones if it is negative. Returns what can take the focus.
  #extend(size) {
    const total = this.#entries.length;
    const [from, to] =
      size < 0
        ? [Math.max(this.#start + size, 0), this.#start]
        : [this.#end, Math.min(this.#end + size, total)];
    const added = document.createDocumentFragment();
    for (const entry of this.#entries.slice(from, to)) {
      this.#elements.set(entry, added.appendChild(this.draw(entry)));
    }
    const stops = all("a, button", added);
    this.list[size < 0 ? "prepend" : "append"](added);
    [this.#start, this.#end] = [Math.min(this.#start, from), Math.max(this.#end, to)];
    this.earlier.hidden = this.#start === 0;
    this.earlier.textContent = `Show earlier (${grouped(this.#start)} above)`;
    this.later.hidden = this.#end === total;
    this.later.textContent = `Show more (${grouped(total - this.#end)} below)`;
    this.#openChosen();
    return stops;
  }

  async #openChosen() {
    if (!this.detailsOf) return;
    const keys = new Set(chosenList("open"));
    for (const [entry, element] of this.#elements) {
      const isWanted = keys.has(entry.key);
      if (isWanted === Boolean(element.opening)) continue;
      element.querySelector(".opener").setAttribute("aria-expanded", isWanted);
      if (!isWanted) element.nextElementSibling.remove();
      element.opening = isWanted && this.#open(entry, element);
    }
    await Promise.all([...this.#elements.values()].map((element) => element.opening));
  }

  async #open(entry, element) {
    const cell = html("td", { colspan: this.section.querySelector("tr").cells.length });
    element.after(html("tr", { class: `details ${toneOf(entry)}` }, cell));
    filled(cell, {}, await this.detailsOf(entry));
  }
}

// As much of the details as fits, without losing the row itself.
function scrollToOpened(row) {
  row.nextElementSibling?.scrollIntoView({ block: "nearest" });
  row.scrollIntoView({ block: "nearest" });
}

function scrollToSelection(section) {
  section.scrollIntoView({ block: "nearest" });
  byId("selection").scrollIntoView({ block: "nearest" });
}

function chosenFinding() {
  return data.findings.find(({ key }) => key === chosen("finding"));
}
