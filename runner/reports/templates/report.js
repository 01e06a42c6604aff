"use strict";
// Every name and message goes into the page as a text node, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const filters = document.getElementById("filters");
const PAGE = 100, ROOMY_COLUMNS = 4;
const SVG = "http://www.w3.org/2000/svg";
const WIDTH = 760, LEFT = 52, RIGHT = 10, BOTTOM = 20;
const MARKS = {
  "outside the corridor": "--fail", "lost frames": "--error",
  "DTX pause": "--dim", "rate switch": "--incomplete",
};
let matching = [], shown = 0, clipUrls = [];

function make(tag, attributes, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS(SVG, tag.slice(4)) : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const testOf = (id) => id.split("/")[0];
const linesOf = (result) => result.slice(1).map((index) => data.texts[index]);
const worst = (results) => Math.min(...results.map((result) => result ? result[0] : Infinity));

function applyFilters() {
  const { search, verdict, test, target } = Object.fromEntries(new FormData(filters));
  const words = search.toLowerCase().split(/\s+/).filter(Boolean);
  const textsWith = words.map((word) => data.texts.map((text) => text.toLowerCase().includes(word)));
  const columns = data.targets.map((_, column) => column).filter((c) => !target || c === +target);
  const fits = (id, result) => result && (!verdict || result[0] === +verdict) && words.every(
    (word, n) => id.includes(word) || result.some((text, at) => at && textsWith[n][text]));
  matching = data.cases
    .filter(([id, results]) => (!test || testOf(id) === test)
      && columns.some((column) => fits(id.toLowerCase(), results[column])))
    .map(([id, results]) => ({ id, results, columns, rank: worst(columns.map((c) => results[c])) }))
    .sort((a, b) => a.rank - b.rank);
  shown = 0;
  const titles = ["case", ...columns.map((column) => data.targets[column])];
  const table = document.getElementById("cases");
  table.classList.toggle("crowded", columns.length > ROOMY_COLUMNS);
  table.replaceChildren(make("tr", {}, ...titles.map((title) => make("th", {}, title))));
  document.getElementById("tally").textContent =
    `${matching.length.toLocaleString("en")} of ${data.cases.length.toLocaleString("en")} cases`;
  showMore();
}

function showMore() {
  const rows = matching.slice(shown, shown += PAGE).map(({ id, results, columns }) => make(
    "tr", {}, make("td", {}, id), ...columns.map((c) => make("td", {}, cell(id, c, results[c])))));
  document.getElementById("cases").append(...rows);
  document.getElementById("more").hidden = shown >= matching.length;
}

function cell(id, column, result) {
  if (!result) return "-";
  const verdict = data.verdicts[result[0]];
  const tooltip = [verdict, linesOf(result)[0]].filter(Boolean).join(": ");
  const button = make("button", { class: `badge ${verdict}`, title: tooltip }, verdict);
  button.onclick = () => {
    document.querySelector("[aria-current]")?.removeAttribute("aria-current");
    button.setAttribute("aria-current", "true");
    showCase(id, column, result);
  };
  return button;
}

function showCase(id, column, result) {
  const verdict = data.verdicts[result[0]], exhibit = data.exhibits[`${column} ${id}`];
  clipUrls.splice(0).forEach(URL.revokeObjectURL);
  const parts = [
    make("h3", {}, `${id} on ${data.targets[column]} `, make("span", { class: `badge ${verdict}` }, verdict)),
    make("ul", {}, ...linesOf(result).filter(Boolean).map((line) => make("li", {}, line))),
  ];
  const cost = data.costs[`${column} ${id}`];
  if (cost) parts.push(make("p", { class: "dim" }, cost));
  if (exhibit) parts.push(...charts(exhibit));
  if (exhibit?.clip) parts.push(...players(exhibit.clip));
  else if (linesOf(result).some((line) => line.startsWith("first diff")) && (!exhibit || verdict !== "pass")) {
    parts.push(make("p", { class: "dim" }, "The page holds charts and clips for the worst cases. "
      + "For this one, if it has audio, run: ", make("code", {}, "ctrun report RUN_DIR -k CASE")));
  }
  document.getElementById("case").replaceChildren(...parts);
}

function charts({ curve, difference, marks }) {
  const seconds = difference.step * difference.low.length, parts = [];
  if (curve) {
    const limit = curve.corridor?.map((value) => value + curve.headroom);
    const lines = [[curve.corridor, "--dim", ""], [limit, "--fail", "3 2"], [curve.values, "--signal", ""]]
      .filter(([values]) => values);
    const all = lines.flatMap(([values]) => values);
    const { svg, x, y } = frame(170, seconds, Math.min(0, ...all), Math.max(1, ...all), curve.unit);
    for (const [values, colour, dashes] of lines) {
      const points = values.map((value, n) => `${x(Math.min((n + 0.5) * curve.step, seconds))},${y(value)}`);
      svg.append(make("svg:polyline", {
        points: points.join(" "), fill: "none", stroke: `var(${colour})`, "stroke-dasharray": dashes,
      }));
    }
    const names = [["corridor", "--dim"], ["limit", "--fail"]].filter(() => limit);
    parts.push(title(`${curve.name} over time`, [[curve.name, "--signal"], ...names]), svg);
  }
  const peak = Math.max(1, ...difference.high, ...difference.low.map(Math.abs));
  const { svg, x, y } = frame(130, seconds, -peak, peak, "");
  for (const [name, spans] of Object.entries(marks)) {
    const isStrip = name === "outside the corridor";
    for (const [start, end] of spans.filter(([start]) => start < seconds)) {
      svg.append(make("svg:rect", {
        x: x(start), width: Math.max(x(Math.min(end, seconds)) - x(start), 1), y: isStrip ? 0 : y(peak),
        height: isStrip ? 5 : y(-peak) - y(peak), fill: `var(${MARKS[name]})`, opacity: isStrip ? 1 : 0.25,
      }));
    }
  }
  const bars = difference.low.map((low, n) =>
    `M${x((n + 0.5) * difference.step)},${y(low) + 0.5}V${y(difference.high[n]) - 0.5}`);
  svg.append(make("svg:path", { d: bars.join(""), stroke: "var(--signal)", "stroke-width": 1.5 }));
  return [...parts, title("Difference signal", Object.keys(marks).map((name) => [name, MARKS[name]])), svg];
}

function title(text, legend) {
  return make("h3", {}, text, ...legend.map(([name, colour]) =>
    make("small", { style: `color: var(${colour}); font-weight: 400; margin-left: 1em` }, `■ ${name}`)));
}

function frame(height, seconds, low, high, unit) {
  const x = (time) => LEFT + (WIDTH - LEFT - RIGHT) * time / seconds;
  const y = (value) => 8 + (height - BOTTOM - 8) * (high - value) / (high - low);
  const svg = make("svg:svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img" });
  for (const value of ticks(low, high, 4)) {
    svg.append(
      make("svg:path", { d: `M${LEFT},${y(value)}H${WIDTH - RIGHT}`, stroke: "var(--line)" }),
      make("svg:text", { x: LEFT - 4, y: y(value) + 4, "text-anchor": "end" }, `${value} ${unit}`));
  }
  for (const time of ticks(0, seconds, 8)) {
    svg.append(make("svg:text", { x: x(time), y: height - 5, "text-anchor": "middle" }, `${time} s`));
  }
  return { svg, x, y };
}

function ticks(low, high, most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [1, 2, 5, 10].map((n) => n * power).find((each) => (high - low) / each <= most);
  const first = Math.ceil(low / step), length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, n) => +((first + n) * step).toPrecision(6));
}

function players({ rate, start, reference, test }) {
  const [a, b] = [reference, test].map((text) =>
    new Int16Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer));
  const error = Int32Array.from(b, (sample, n) => sample - a[n]);
  const peak = (samples) => samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1);
  const gain = Math.min(peak(a), 16000) / peak(error);
  const clips = [["reference", a], ["under test", b],
    [`difference, ${Math.round(20 * Math.log10(gain))} dB`, Int16Array.from(error, (e) => e * gain)]];
  return [
    make("h3", {}, `Around the largest difference, from ${start} s`),
    make("div", { class: "clips" }, ...clips.map(([name, samples]) =>
      make("label", {}, name, make("audio", { controls: "", src: wavUrl(samples, rate) })))),
  ];
}

function wavUrl(samples, rate) {
  const bytes = samples.byteLength, format = [16, 0x10001, rate, 2 * rate, 0x100002];
  const parts = ["RIFF", Uint32Array.of(36 + bytes), "WAVEfmt ", Uint32Array.from(format),
    "data", Uint32Array.of(bytes), samples];
  clipUrls.push(URL.createObjectURL(new Blob(parts, { type: "audio/wav" })));
  return clipUrls.at(-1);
}

const options = (pairs) => pairs.map(([value, name]) => make("option", { value }, name));
const { verdict, test, target } = filters.elements;
verdict.append(...options([...data.verdicts.entries()]));
target.append(...options([...data.targets.entries()]));
test.append(...options([...new Set(data.cases.map(([id]) => testOf(id)))].map((name) => [name, name])));
filters.oninput = applyFilters;
filters.onsubmit = (event) => event.preventDefault();
document.getElementById("more").onclick = showMore;
applyFilters();
const buttons = [...document.querySelectorAll("#cases tr:nth-child(2) button")];
buttons.find((button) => button.textContent === data.verdicts[matching[0].rank])?.click();
