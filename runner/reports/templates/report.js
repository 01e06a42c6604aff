// The list of cases. The address holds the filters and the open case, and the page follows it.
const data = JSON.parse(byId("data").textContent);
const filters = byId("filters");
const PAGE = 100, ROOMY_COLUMNS = 4;
const MOVES = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };
let listedFor = null, columns = [], matching = [], shown = 0, current = null, closedForPrint = [];

const testOf = (id) => id.split("/")[0];
const linesOf = (result) => result.slice(1).map((index) => data.texts[index]).filter(Boolean);
const verdictOf = (result) => data.verdicts[result[0]];
const badge = (result) => make("span", { class: `badge ${verdictOf(result)}` }, verdictOf(result));
const chosenFilters = () => [...new FormData(filters)].filter(([, value]) => value);

function address(id, column, chosen = chosenFilters()) {
  const place = id === undefined ? [] : [["case", id], ["on", data.targets[column]]];
  return `#${new URLSearchParams([...place, ...chosen])}`.replaceAll("%2F", "/");
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  for (const control of filters.querySelectorAll("[name]")) {
    const value = wanted.get(control.name) ?? "";
    if (control.value !== value) control.value = value;
    if (control.selectedIndex === -1) control.value = "";
  }
  if (listedFor !== address()) listCases();
  const id = wanted.get("case"), asked = data.targets.indexOf(wanted.get("on"));
  if (id !== null && !data.cases.some(([each]) => each === id)) {
    return showText(`This run has no case ${id}.`);
  }
  if (!matching.length) return showText("No case matches the filters.");
  const index = Math.max(matching.findIndex((row) => row.id === id), 0), row = matching[index];
  while (shown <= index) showMore();
  showCase(index, row.id === id && columns.includes(asked) && row.results[asked] ? asked : row.fitting[0]);
}

function go(hash, isNewStep) {
  if (hash !== location.hash) history[isNewStep ? "pushState" : "replaceState"](null, "", hash);
  followAddress();
}

function listCases() {
  const { search, verdict, test, target } = Object.fromEntries(new FormData(filters));
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const textsWith = words.map((word) => data.texts.map((text) => text.toLowerCase().includes(word)));
  const fits = (id, result) => result && (!verdict || verdictOf(result) === verdict) && words.every(
    (word, n) => id.includes(word) || result.some((text, at) => at && textsWith[n][text]));
  columns = [...data.targets.keys()].filter((column) => !target || data.targets[column] === target);
  matching = data.cases
    .filter(([id]) => !test || testOf(id) === test)
    .map(([id, results]) => {
      const fitting = columns.filter((column) => fits(id.toLowerCase(), results[column]));
      return { id, results, fitting: fitting.sort((a, b) => results[a][0] - results[b][0]) };
    })
    .filter((row) => row.fitting.length)
    .sort((a, b) => a.results[a.fitting[0]][0] - b.results[b.fitting[0]][0]);
  [listedFor, shown] = [address(), 0];
  const titles = ["case", ...columns.map((column) => data.targets[column])];
  byId("cases").classList.toggle("crowded", columns.length > ROOMY_COLUMNS);
  byId("cases").replaceChildren(make("tr", {}, ...titles.map((title) => make("th", {}, title))));
  const [some, all] = [matching, data.cases].map((list) => list.length.toLocaleString("en"));
  byId("tally").textContent = some === all ? data.tally : `${some} of ${all} cases match the filters`;
  showMore();
}

// Only the open case is a stop for the Tab key. The arrow keys reach the others.
function showMore() {
  const chosen = chosenFilters();
  const link = (id, column, text, attributes = {}) =>
    make("a", { href: address(id, column, chosen), tabindex: -1, ...attributes }, text);
  const cell = (id, column, result) => !result ? "-" : link(id, column, verdictOf(result), {
    class: `badge ${verdictOf(result)}`, title: [verdictOf(result), ...linesOf(result).slice(0, 1)].join(": "),
  });
  byId("cases").append(...matching.slice(shown, shown += PAGE).map(({ id, results, fitting }) => make(
    "tr", {}, make("td", {}, link(id, fitting[0], id)),
    ...columns.map((column) => make("td", {}, cell(id, column, results[column]))))));
  byId("more").hidden = shown >= matching.length;
}

function showText(text) {
  current = null;
  byId("cases").querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId("cases").querySelector("a")?.setAttribute("tabindex", 0);
  byId("case").replaceChildren(make("p", { class: "dim" }, text));
}

function showCase(index, column) {
  const { id, results } = matching[index], key = `${column} ${id}`;
  const link = byId("cases").rows[index + 1].cells[columns.indexOf(column) + 1].firstChild;
  for (const other of byId("cases").querySelectorAll("[tabindex='0']")) {
    other.tabIndex = -1;
    other.removeAttribute("aria-current");
  }
  link.tabIndex = 0;
  link.setAttribute("aria-current", "true");
  scrollListTo(link);
  const isOpen = current?.key === key;
  current = { key, id, index, column, link };
  if (isOpen) return;
  byId("case").replaceChildren(
    make("h3", {}, `${id} on ${data.targets[column]} `, badge(results[column])),
    make("ul", {}, ...linesOf(results[column]).map((line) => make("li", {}, line))),
    ...[data.costs[key], data.plot_notes[key]].filter(Boolean).map((text) => make("p", { class: "dim" }, text)),
    ...data.exhibits[key] ? plots(data.exhibits[key]) : []);
}

function scrollListTo(link) {
  const list = byId("list"), box = list.getBoundingClientRect(), place = link.getBoundingClientRect();
  if (place.top < box.top + 2 * place.height || place.bottom > box.bottom) {
    list.scrollTop += place.top - box.top - box.height / 2;
  }
}

function moveByKey(event) {
  if (!(event.key in MOVES && current) || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  const [down, right] = MOVES[event.key], row = matching[current.index + down];
  const column = columns[columns.indexOf(current.column) + right];
  if (!row || column === undefined) return;
  go(address(row.id, column), false);
  current.link.focus();
}

// Paper cannot scroll or open anything, so it gets every row and every detail.
function prepareForPrint() {
  closedForPrint = [...document.querySelectorAll("details:not([open])")];
  for (const details of closedForPrint) details.open = true;
  const rows = document.createDocumentFragment(), titles = ["case", "target", "verdict", "details"];
  for (const { id, results, fitting } of matching) {
    for (const column of fitting) {
      const cells = [id, data.targets[column], badge(results[column]), linesOf(results[column]).join("\n")];
      rows.append(make("tr", {}, ...cells.map((cell) => make("td", {}, cell))));
    }
  }
  byId("printed").replaceChildren(
    make("thead", {}, make("tr", {}, ...titles.map((title) => make("th", {}, title)))), make("tbody", {}, rows));
}

for (const [name, values] of Object.entries({
  verdict: data.verdicts, target: data.targets, test: new Set(data.cases.map(([id]) => testOf(id))),
})) {
  filters.elements[name].append(...[...values].map((value) => make("option", { value }, value)));
}
filters.onsubmit = (event) => event.preventDefault();
filters.oninput = (event) => {
  // All the letters of one search are one step for the Back button.
  const goesOn = event.target.name === "search" && new URLSearchParams(location.hash.slice(1)).has("search");
  listCases();
  const row = matching.find(({ id }) => id === current?.id) ?? matching[0];
  const column = row?.id === current?.id && row?.fitting.includes(current.column) ? current.column : row?.fitting[0];
  go(address(row?.id, column), !goesOn);
};
byId("more").onclick = showMore;
byId("cases").onkeydown = moveByKey;
byId("cases").onclick = (event) => {
  const link = event.target.closest("a");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(link.hash, true);
  current.link.focus({ preventScroll: true });
  byId("case").scrollIntoView({ block: "nearest" });
};
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", prepareForPrint);
addEventListener("afterprint", () => {
  for (const details of closedForPrint) details.open = false;
  byId("printed").replaceChildren();
});
followAddress();
if (new URLSearchParams(location.hash.slice(1)).has("case")) byId("case").scrollIntoView();
