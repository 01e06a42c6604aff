// The charts and the clips of one case. Both charts show the same stretch of time.
const LEFT = 56, RIGHT = 14, TOP = 10, BOTTOM = 20, NARROWEST = 240, WIDEST = 900, FEWEST_POINTS = 16;
const OUTSIDE = "outside the corridor";
const MARKS = { [OUTSIDE]: "--fail", "lost frames": "--error", "DTX pause": "--dim", "rate switch": "--incomplete" };
const clipUrls = [];
let redraw = () => {};
addEventListener("resize", () => redraw());

function plots(plot) {
  clipUrls.splice(0).forEach(URL.revokeObjectURL);
  const points = pointsOf(plot), seconds = plot.difference.step * plot.difference.low.length;
  const worst = plot.curve?.worst ?? indexOfLargest(points.map((point) => point.badness));
  const view = { start: 0, end: seconds, cursor: worst };
  const readout = make("p", { class: "readout" });
  const area = make("div", {
    class: "charts", tabindex: 0, role: "group",
    "aria-label": "Charts. The arrow keys move from frame to frame, and + and - zoom.",
  });
  const width = () => Math.max(Math.min(byId("case").clientWidth, WIDEST), NARROWEST);
  const timeAt = (event) => view.start + (view.end - view.start)
    * (event.clientX - area.getBoundingClientRect().left - LEFT) / (width() - LEFT - RIGHT);

  function showCursor() {
    const { time, text } = points[view.cursor], x = scale(view, width())(time);
    readout.textContent = `${view.cursor === worst ? (plot.curve ? "Worst: " : "Largest: ") : ""}${text}`;
    for (const line of area.querySelectorAll(".cursor")) {
      line.setAttribute("transform", `translate(${time < view.start || time > view.end ? -9 : x})`);
    }
  }
  function show(start, end) {
    const length = Math.min(Math.max(end - start, FEWEST_POINTS * seconds / points.length), seconds);
    view.start = Math.max(Math.min((start + end - length) / 2, seconds - length), 0);
    view.end = view.start + length;
    const frame = (height, low, high, unit) => chartFrame(view, width(), height, low, high, unit, plot.clip);
    area.replaceChildren(
      ...plot.curve ? curveChart(plot.curve, points, points[worst], view, frame) : [],
      ...differenceChart(plot, view, frame));
    showCursor();
  }
  function zoom(factor) {
    const { time } = points[view.cursor], half = factor * (view.end - view.start) / 2;
    show(time - half, time + half);
  }
  function moveCursor(index) {
    view.cursor = Math.max(Math.min(index, points.length - 1), 0);
    const { time } = points[view.cursor];
    return time < view.start || time > view.end ? zoom(1) : showCursor();
  }
  const button = (name, action) => Object.assign(make("button", { type: "button" }, name), { onclick: action });

  let dragged = null;
  area.onpointermove = (event) => {
    const time = Math.max(Math.min(timeAt(event), view.end), view.start);
    view.cursor = indexOfLargest(points.map((point) => -Math.abs(point.time - time)));
    showCursor();
  };
  area.onpointerdown = (event) => {
    dragged = { time: timeAt(event), x: event.clientX };
    area.onpointermove(event);
  };
  area.onpointerup = (event) => {
    if (dragged && Math.abs(event.clientX - dragged.x) > 8) {
      show(...[dragged.time, timeAt(event)].sort((a, b) => a - b));
    }
    dragged = null;
  };
  area.onkeydown = (event) => {
    const action = {
      ArrowLeft: () => moveCursor(view.cursor - 1), ArrowRight: () => moveCursor(view.cursor + 1),
      "+": () => zoom(1 / 4), "-": () => zoom(4),
    }[event.key];
    if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  };
  redraw = () => show(view.start, view.end);
  redraw();
  return [
    area, readout,
    make("p", { class: "zoom" },
      button("Zoom in", () => zoom(1 / 4)), button("Show all", () => show(0, seconds)),
      button(plot.curve ? "Worst frame" : "Largest", () => moveCursor(worst)),
      make("span", { class: "dim" }, "Point at a chart to read it. Drag to zoom.")),
    ...explanation(points), ...plot.clip ? players(plot.clip, points[worst]) : [],
  ];
}

const indexOfLargest = (values) => values.reduce((best, value, n) => value > values[best] ? n : best, 0);
const scale = (view, width) => (time) => LEFT + (width - LEFT - RIGHT) * (time - view.start) / (view.end - view.start);

// What the cursor can stand on: the curve's points, or else those of the difference signal.
function pointsOf({ curve, difference, marks }) {
  const within = (spans, time) => (spans ?? []).some(([start, end]) => start <= time && time <= end);
  if (!curve) {
    return difference.low.map((low, n) => {
      const time = (n + 0.5) * difference.step, high = difference.high[n];
      return { time, badness: Math.max(-low, high), text: `${time.toFixed(2)} s, difference from ${low} to ${high}` };
    });
  }
  const failing = curve.failing && new Set(curve.failing), sign = Math.sign(curve.headroom);
  const passedAt = new Map(Object.entries(curve.passed_at ?? {}).flatMap(([step, all]) => all.map((n) => [n, step])));
  return curve.values.map((value, n) => {
    // The plot data of an old run lacks the frames, and which points failed.
    const time = curve.frames ? curve.frames[n] * curve.frame_seconds : n * curve.step;
    const failed = failing ? failing.has(n) : within(marks[OUTSIDE], time + curve.step / 2);
    const corridor = curve.corridor?.[n], limit = corridor + curve.headroom;
    const isSpared = !failed && (failing ? passedAt.has(n) : sign * (value - limit) > 0);
    const text = `${curve.frames ? `frame ${curve.frames[n]} (${time.toFixed(2)} s)` : `${time.toFixed(2)} s`}, `
      + `${curve.name} ${value} ${curve.unit}${curve.corridor ? ` (limit ${+limit.toFixed(2)})` : ""}`
      + (failed ? ", failed" : isSpared ? `, passed at ${passedAt.has(n) ? `the ${passedAt.get(n)}` : "another"} step` : "");
    return { time, value, corridor, limit, failed, isSpared, text, badness: sign * (value - (corridor ?? 0)) + 1e6 * failed };
  });
}

function explanation(points) {
  return !points.some((point) => point.isSpared) ? [] : [make("p", { class: "dim" },
    "○ marks a frame that is beyond this limit, and passed at another step of the test. The RMS step passes "
    + "a frame whose error is tiny. The spectral distortion step passes a frame whose spectrum is close enough.")];
}

function curveChart(curve, points, worst, view, frame) {
  const visible = points.filter(({ time }) => view.start <= time && time <= view.end);
  const lines = [["corridor", "--dim", ""], ["limit", "--fail", "3 2"], ["value", "--signal", ""]]
    .slice(curve.corridor ? 0 : 2);
  const all = lines.flatMap(([key]) => visible.map((point) => point[key]));
  const { svg, x, y } = frame(190, Math.min(0, ...all), Math.max(1, ...all), curve.unit);
  svg.setAttribute("aria-label", `${curve.name} over time. The worst is ${worst.text}.`);
  for (const [key, colour, dashes] of lines) {
    svg.append(make("svg:polyline", {
      points: visible.map((point) => `${x(point.time)},${y(point[key])}`).join(" "),
      fill: "none", stroke: `var(${colour})`, "stroke-dasharray": dashes,
    }));
  }
  const dot = (point, kind, r) => make("svg:circle", { class: kind, cx: x(point.time), cy: y(point.value), r });
  svg.append(
    ...visible.filter((point) => point.isSpared).map((point) => dot(point, "spared", 2)),
    ...visible.filter((point) => point.failed).map((point) => dot(point, "failed", 3)),
    ...visible.includes(worst) ? [dot(worst, "worst", 7)] : []);
  const legend = [
    [`— ${curve.name}`, "--signal"],
    ...curve.corridor ? [["— corridor", "--dim"], ["- - limit", "--fail"]] : [],
    ...points.some((point) => point.failed) ? [["● failed", "--fail"]] : [],
    ...points.some((point) => point.isSpared) ? [["○ passed at another step", "--pass"]] : [],
    ["◯ worst frame", "--ink"],
  ];
  return [title(`${curve.name} over time`, legend), svg];
}

function differenceChart({ difference, marks, clip }, view, frame) {
  const bars = difference.low
    .map((low, n) => ({ time: (n + 0.5) * difference.step, low, high: difference.high[n] }))
    .filter(({ time }) => view.start <= time && time <= view.end);
  const peak = Math.max(1, ...bars.map(({ low, high }) => Math.max(-low, high)));
  const { svg, x, y, band } = frame(130, -peak, peak, "");
  svg.setAttribute("aria-label", `The difference signal. Its peak is ${peak}.`);
  for (const [name, spans] of Object.entries(marks)) {
    const [top, height, opacity] = name === OUTSIDE ? [0, 5, 1] : [y(peak), y(-peak) - y(peak), 0.25];
    for (const span of spans) band(...span, { y: top, height, opacity, fill: `var(${MARKS[name]})` });
  }
  svg.append(make("svg:path", {
    d: bars.map(({ time, low, high }) => `M${x(time)},${y(low) + 0.5}V${y(high) - 0.5}`).join(""),
    stroke: "var(--signal)", "stroke-width": Math.max(1, 0.8 * (x(difference.step) - x(0))),
  }));
  const legend = Object.keys(marks).map((name) => [`■ ${name}`, MARKS[name]]);
  return [title("Difference signal", clip ? [...legend, ["▁ the clip", "--signal"]] : legend), svg];
}

function title(text, legend) {
  return make("h3", {}, text, ...legend.flatMap(([name, colour]) =>
    [" ", make("small", { style: `color: var(${colour})` }, name)]));
}

function chartFrame(view, width, height, low, high, unit, clip) {
  const x = scale(view, width), y = (value) => TOP + (height - BOTTOM - TOP) * (high - value) / (high - low);
  const svg = make("svg:svg", { viewBox: `0 0 ${width} ${height}`, width, role: "img" });
  function band(start, end, attributes) {
    if (end < view.start || start > view.end) return;
    const [left, right] = [Math.max(start, view.start), Math.min(end, view.end)].map(x);
    svg.append(make("svg:rect", { x: left, width: Math.max(right - left, 1), ...attributes }));
  }
  for (const value of ticks(low, high, height / 32)) {
    svg.append(
      make("svg:path", { d: `M${LEFT},${y(value)}H${width - RIGHT}`, stroke: "var(--line)" }),
      make("svg:text", { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" }, `${value} ${unit}`));
  }
  for (const time of ticks(view.start, view.end, width / 80)) {
    svg.append(make("svg:text", { x: x(time), y: height - 3, "text-anchor": "middle" }, `${time} s`));
  }
  if (clip) {
    const seconds = clip.test.length * 3 / 4 / 2 / clip.rate;  // base64 of 16-bit samples
    band(clip.start, clip.start + seconds, { y: height - BOTTOM + 2, height: 2, fill: "var(--signal)" });
  }
  svg.append(make("svg:path", { class: "cursor", d: `M0,${TOP}V${height - BOTTOM}` }));
  return { svg, x, y, band };
}

function ticks(low, high, most) {
  const power = 10 ** Math.floor(Math.log10((high - low) / most));
  const step = [1, 2, 5, 10].map((n) => n * power).find((each) => (high - low) / each <= most);
  const first = Math.ceil(low / step), length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, n) => +((first + n) * step).toPrecision(6));
}

function players({ rate, start, reference, test }, worst) {
  const [a, b] = [reference, test].map((text) =>
    new Int16Array(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer));
  const error = Int32Array.from(b, (sample, n) => sample - a[n]);
  const peak = (samples) => samples.reduce((most, sample) => Math.max(most, Math.abs(sample)), 1);
  const gain = Math.min(peak(a), 16000) / peak(error);
  const clips = [["reference", a], ["under test", b],
    [`difference, ${Math.round(20 * Math.log10(gain))} dB`, Int16Array.from(error, (e) => e * gain)]];
  const hasWorst = worst.failed && start <= worst.time && worst.time <= start + a.length / rate;
  return [make("div", { class: "listen" },
    make("h3", {}, `Around the ${hasWorst ? "worst frame" : "largest difference"}, from ${start} s`),
    make("div", { class: "clips" }, ...clips.map(([name, samples]) =>
      make("label", {}, name, make("audio", { controls: "", src: wavUrl(samples, rate) })))))];
}

function wavUrl(samples, rate) {
  const bytes = samples.byteLength, format = [16, 0x10001, rate, 2 * rate, 0x100002];
  const parts = ["RIFF", Uint32Array.of(36 + bytes), "WAVEfmt ", Uint32Array.from(format),
    "data", Uint32Array.of(bytes), samples];
  clipUrls.push(URL.createObjectURL(new Blob(parts, { type: "audio/wav" })));
  return clipUrls.at(-1);
}
