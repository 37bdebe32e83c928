// Shows the view that the URL names, and puts the reader back where they were after Back.

const VIEWS = new Map([
  ["section", sectionView],
  ["table", tableView],
  ["topic", topicView],
  ["history", historyView],
  ["change", changeView],
  ["runs", runsView],
  ["compare", compareView],
  ["source", sourceView],
  ["search", searchView],
]);

/** Where the reader left each entry of the browser's history, by the number in its state. */
const visits = new Map();
let shownVisit = null;

const links = () => [...document.querySelectorAll("main a")];

async function show() {
  const asked = location.hash;
  const state = Object.fromEntries(currentState());
  const content = await (VIEWS.get(state.view) ?? overview)(state);
  if (asked !== location.hash) return false; // another view was asked for meanwhile
  document.querySelectorAll(".js-plotly-plot").forEach((drawn) => Plotly.purge(drawn));
  document.getElementById("attention").hidden = VIEWS.has(state.view);
  document.getElementById("view").replaceChildren(element("div", {}, content));
  document.querySelector("[role=search] input").value = state.view === "search" ? (state.q ?? "") : "";
  markTab(state);
  await Promise.all([...document.querySelectorAll("[data-histories]")].map(drawFinding));
  return true;
}

/** A history belongs under Series, and a change under Changes. */
function markTab(state) {
  const under = { history: { view: "table", name: "series" }, change: { view: "table", name: "changes" } };
  const place = VIEWS.has(state.view) ? (under[state.view] ?? state) : { view: "overview" };
  for (const tab of document.querySelectorAll("nav a")) {
    const isCurrent = [...new URLSearchParams(tab.hash.slice(1))].every(([key, value]) => place[key] === value);
    if (isCurrent) tab.setAttribute("aria-current", "page");
    else tab.removeAttribute("aria-current");
  }
}

async function navigate() {
  if (shownVisit !== null) visits.set(shownVisit, { top: scrollY, focused: links().indexOf(document.activeElement) });
  if (!history.state) history.replaceState({ visit: Math.random() }, "");
  const { visit } = history.state;
  shownVisit = null;
  if (!(await show())) return;
  shownVisit = visit;
  const { top = 0, focused = -1 } = visits.get(visit) ?? {};
  if (focused >= 0) links()[focused]?.focus({ preventScroll: true });
  else if (document.activeElement === document.body) document.getElementById("view").focus({ preventScroll: true });
  scrollTo(0, top);
}

async function drawFinding(finding) {
  const { histories: ids, change: id } = finding.dataset;
  const isShown = finding.open && !finding.closest("[hidden]");
  const histories = isShown ? await historiesOf(ids) : [];
  const change = { id, text: finding.querySelector("summary").textContent };
  const parts = [histories.length > 0 && historyChart(histories, change), isShown && explanation(id)];
  finding.querySelector(".drawn").replaceChildren(element("div", {}, parts));
}

addEventListener("DOMContentLoaded", async () => {
  history.scrollRestoration = "manual";
  await openReport();
  addEventListener("hashchange", navigate);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", show);
  document.querySelector("[role=search]").addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = address("search", { q: event.target.q.value });
  });
  await navigate();
  for (const finding of document.querySelectorAll("[data-histories]")) {
    finding.addEventListener("toggle", () => drawFinding(finding));
  }
});
