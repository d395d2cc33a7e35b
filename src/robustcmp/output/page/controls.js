// The controls write to the address, and show what it holds.

const ARROW_STEPS = { ArrowDown: 1, ArrowUp: -1 };

// The first of `views` is shown unless the address names another.
function startPage(views) {
  const current = () => views.find(({ id }) => id === chosen("view")) ?? views[0];
  const show = (options) => {
    showChoices(current(), views);
    current().show(options);
  };
  addEventListener("choice", () => show({ isFromLink: false }));
  addEventListener("popstate", () => show({ isFromLink: true }));
  document.addEventListener("keydown", (event) => onKey(event, current()));
  setUpChoices();
  setUpPrinting(current);
  show({ isFromLink: true });
}

function setUpChoices() {
  for (const button of all(".filter")) {
    button.addEventListener("click", () => toggle("status", button.value));
  }
  for (const button of all("thead button")) {
    button.addEventListener("click", () => {
      const direction = button.parentElement.getAttribute("aria-sort");
      const descends = direction ? direction === "ascending" : "descends" in button.dataset;
      const sort = `${descends ? "-" : ""}${button.value}`;
      choose({ sort: sort === "urgency" ? "" : sort });
    });
  }
  for (const select of all("select")) {
    select.addEventListener("change", () => choose({ [select.name]: select.value }));
  }
  // A search is one step for Back, however many keys it took.
  let searchAddress = null;
  byId("search").addEventListener("input", ({ target }) => {
    choose({ q: target.value }, { replace: location.href === searchAddress });
    searchAddress = location.href;
  });
}

function showChoices(view, views) {
  for (const { section } of views) section.hidden = section !== view.section;
  for (const element of all("[data-views]")) {
    element.hidden = !element.dataset.views.split(" ").includes(view.id);
  }
  for (const button of all(".filter")) {
    button.setAttribute("aria-pressed", chosenList("status").includes(button.value));
  }
  for (const button of all("thead button")) {
    const directions = { [button.value]: "ascending", [`-${button.value}`]: "descending" };
    const direction = directions[chosen("sort") || "urgency"];
    if (direction) button.parentElement.setAttribute("aria-sort", direction);
    else button.parentElement.removeAttribute("aria-sort");
  }
  for (const select of all("select")) {
    select.value = chosen(select.name);
    if (select.selectedIndex < 0) select.value = "";
  }
  if (byId("search").value !== chosen("q")) byId("search").value = chosen("q");
  showTabs(view, views);
  showSelection(view);
}

function showTabs(view, views) {
  for (const tab of all("nav a")) {
    const target = views.find(({ id }) => id === tab.dataset.view);
    // The statuses, findings and order of some items mean nothing for others.
    const dropped = target.items === view.items ? {} : { status: "", finding: "", sort: "" };
    tab.href = fragment({ view: target === views[0] ? "" : target.id, open: "", ...dropped });
    tab.setAttribute("aria-current", target === view);
  }
}

// A page that is made anew each night may have lost what an older link points to.
function showSelection(view) {
  const finding = chosenFinding();
  const isLost = (key) => !view.items.some((item) => item.key === key);
  const [text, cleared] = finding
    ? [`Only the ${view.noun[1]} of: ${finding.title}`, { finding: "" }]
    : chosen("finding") || chosenList("open").some(isLost)
      ? ["What this link points to is not on this page.", { finding: "", open: "" }]
      : [];
  byId("selection").hidden = !text;
  byId("selection").firstElementChild.textContent = text ?? "";
  byId("selection").lastElementChild.href = fragment(cleared ?? {});
  for (const link of all(".findings a")) {
    link.setAttribute("aria-current", link.dataset.finding === finding?.key);
  }
}

function onKey(event, view) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
  if (key === "/" && target !== byId("search")) {
    byId("search").focus();
    byId("search").select();
  } else if (Object.hasOwn(ARROW_STEPS, key) && !target.matches("select, .notice ul")) {
    const stop = nextStop(view, target, ARROW_STEPS[key]);
    if (!stop) return;
    stop.focus();
  } else {
    return;
  }
  event.preventDefault();
}

function nextStop(view, target, step) {
  const stops = [byId("search"), ...all(".opener, .more:not([hidden])", view.section)];
  const from = target.closest(".details")?.previousElementSibling ?? target.closest(".row");
  const index = stops.indexOf(from?.querySelector(".opener") ?? target);
  if (index >= 0) return stops[index + step];
  // From anywhere else the keys start at the first row on the screen, or below it.
  return all(".opener", view.section).find((stop) => stop.getBoundingClientRect().top >= 0);
}

function setUpPrinting(currentView) {
  let undo = [];
  addEventListener("beforeprint", () => {
    const folds = all("details:not([open])");
    for (const fold of folds) fold.open = true;
    undo = [currentView().drawAll(), ...folds.map((fold) => () => (fold.open = false))];
  });
  addEventListener("afterprint", () => undo.splice(0).forEach((step) => step()));
}
