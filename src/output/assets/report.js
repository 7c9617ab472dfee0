// Draws the page that src/output/report.c describes. Text only ever reaches it through textContent or a canvas.
"use strict";

const LINE_COLOURS = ["#1f63b4", "#e0701a", "#2a9150", "#c7333b", "#7d54b8", "#14969e", "#8a5a44", "#cc5aa6", "#7c8519", "#66717f"];
const ONE_SIGN = [[68, 1, 84], [65, 68, 135], [42, 120, 142], [34, 168, 132], [122, 209, 81], [253, 231, 37]];
const BOTH_SIGNS = [[24, 79, 154], [110, 170, 212], [247, 247, 247], [238, 144, 108], [165, 21, 41]];
const BAR_ROOM = 84;

Object.assign(Chart.defaults, { animation: false, maintainAspectRatio: false, color: "#3c4654", borderColor: "#e9ecf0" });
Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;

function add(parent, tag, className = "", text = "") {
  const child = parent.appendChild(document.createElement(tag));
  if (className) child.className = className;
  child.textContent = text;
  return child;
}

const numbers = (text) => text.split(" ").slice(0, -1).map(Number);

function extent(values) {
  const finite = values.filter(Number.isFinite);
  return [finite.reduce((a, b) => Math.min(a, b), Infinity), finite.reduce((a, b) => Math.max(a, b), -Infinity)];
}

function format(value, digits = 7) {
  const rounded = Number(value.toPrecision(digits)), size = Math.abs(rounded);
  return size && (size < 1e-3 || size >= 1e6) ? rounded.toExponential().replace("+", "") : String(rounded);
}

function axis(label, more = {}) {
  const ticks = { maxTicksLimit: 7, maxRotation: 0, includeBounds: false, callback: (value) => format(value, 10) };
  return { type: "linear", title: { display: true, text: label }, ticks, ...more };
}

// Whole decades, with the ticks on powers of ten.
function logarithmicAxis(label, values) {
  const [least, most] = extent(values.map(Math.log10));
  if (least > most) return axis(label);
  const high = Math.ceil(most + 1e-9), low = Math.max(high - 24, Math.floor(least));
  const step = Math.ceil((high - low) / 7);
  const ticks = Array.from({ length: Math.floor((high - low) / step) + 1 }, (_, i) => ({ value: 10 ** (low + i * step) }));
  return axis(label, { type: "logarithmic", min: 10 ** low, max: 10 ** high, afterBuildTicks: (scale) => (scale.ticks = [...ticks]) });
}

function addCanvas(parent, title) {
  const figure = add(parent, "figure", "card");
  if (title) add(figure, "figcaption", "", title);
  const canvas = add(add(figure, "div", "plot"), "canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", title);
  return [figure, canvas];
}

function dataset(series, colour, logarithmic) {
  const y = numbers(series.y), isDots = series.style === "points";
  return {
    label: series.name,
    data: numbers(series.x).map((x, i) => ({ x, y: logarithmic && !(y[i] > 0) ? NaN : y[i] })),
    borderColor: colour,
    backgroundColor: isDots ? `${colour}90` : colour,
    borderWidth: isDots ? 0 : 1.8,
    borderDash: series.style === "dashed" ? [6, 5] : [],
    stepped: series.style === "steps",
    showLine: !isDots,
    pointRadius: isDots ? 2.2 : 0,
    order: series.style === "dashed" ? 0 : 1,
  };
}

function drawChart(parent, block) {
  let colour = -1;
  const datasets = block.series.map((series) => {
    colour += series.name || colour < 0 ? 1 : 0;
    return dataset(series, LINE_COLOURS[colour % LINE_COLOURS.length], block.logarithmic);
  });
  const points = datasets.flatMap((set) => set.data), values = points.map((point) => point.y);
  const [min, max] = extent(points.map((point) => point.x));
  const labels = { boxWidth: 22, boxHeight: 1, filter: (item) => item.text, sort: (a, b) => a.datasetIndex - b.datasetIndex };
  const label = ({ dataset: set, parsed }) => `${set.label}  ${block.x} = ${format(parsed.x)}: ${format(parsed.y)}`;
  const [figure, canvas] = addCanvas(parent, block.title);
  if (datasets.length > 6) figure.classList.add("wide");
  return () => new Chart(canvas, {
    type: "scatter",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", intersect: false },
      scales: { x: axis(block.x, max > min ? { min, max } : {}), y: block.logarithmic ? logarithmicAxis(block.y, values) : axis(block.y) },
      plugins: { legend: { display: datasets.length > 1, position: "bottom", labels }, tooltip: { callbacks: { label } } },
    },
  });
}

// Values of both signs get a scale that is white at zero.
function colourScale(values) {
  let [low, high] = extent(values);
  const diverges = Math.min(-low, high) > 0.05 * (high - low), stops = diverges ? BOTH_SIGNS : ONE_SIGN;
  if (diverges) [low, high] = [Math.min(low, -high), Math.max(high, -low)];
  const colour = (value) => {
    if (!Number.isFinite(value)) return [0, 0, 0, 0];
    const place = (high > low ? (value - low) / (high - low) : 0.5) * (stops.length - 1);
    const stop = Math.max(0, Math.min(Math.floor(place), stops.length - 2));
    return [...stops[stop].map((from, c) => from + (place - stop) * (stops[stop + 1][c] - from)), 255];
  };
  return { low, high, colour };
}

// One pixel for each value, the first row at the bottom.
function picture(values, width, height, scale) {
  const image = new ImageData(width, height);
  values.forEach((value, i) => image.data.set(scale.colour(value), 4 * ((height - 1 - Math.floor(i / width)) * width + (i % width))));
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return canvas;
}

// From the centre of the first pixel to that of the last, since the values are those at nodes.
function stretch(context, image, left, top, width, height) {
  context.drawImage(image, 0.5, 0.5, image.width - 1 || 0.5, image.height - 1 || 0.5, left, top, width, height);
}

function drawColourBar(context, area, scale) {
  const { low, high } = scale, at = (share) => low + (high - low) * share;
  const ramp = Array.from({ length: 64 }, (_, i) => at(i / 63));
  stretch(context, picture(ramp, 1, ramp.length, scale), area.right + 10, area.top, 12, area.height);
  Object.assign(context, { fillStyle: Chart.defaults.color, font: `12px ${Chart.defaults.font.family}`, textAlign: "left", textBaseline: "middle" });
  const unit = 10 ** (Math.floor(Math.log10(high - low || Math.abs(high) || 1)) - 2);
  for (const share of high > low ? [0, 0.25, 0.5, 0.75, 1] : [0.5])
    context.fillText(format(Math.round(at(share) / unit) * unit), area.right + 27, area.bottom - share * area.height);
}

function addSlider(figure, frames, onChange) {
  const row = add(figure, "div", "slider"), reading = add(row, "span");
  const slider = Object.assign(add(row, "input"), { type: "range", min: 0, max: frames.count - 1, value: frames.count >> 1, ariaLabel: frames.label });
  const choice = add(row, "label", "aside"), fixed = Object.assign(add(choice, "input"), { type: "checkbox" });
  choice.append(" one scale");
  const update = () => {
    reading.textContent = `${frames.label} = ${format(frames.low + ((frames.high - frames.low) * slider.value) / (frames.count - 1), 5)}`;
    onChange(Number(slider.value), fixed.checked);
  };
  row.addEventListener("input", update);
  update();
}

function drawMap(parent, { title, x, y, frames, values: text }) {
  const values = numbers(text), size = x.count * y.count;
  const [figure, canvas] = addCanvas(parent, title);
  let image, scale, chart;
  const show = (frame, hasOneScale) => {
    const shown = values.slice(frame * size, (frame + 1) * size);
    scale = colourScale(hasOneScale ? values : shown);
    image = picture(shown, x.count, y.count, scale);
    chart?.draw();
  };
  if (frames.count > 1) addSlider(figure, frames, show);
  else show(0, true);
  const paint = ({ ctx, chartArea: area }) => {
    ctx.save();
    stretch(ctx, image, area.left, area.top, area.width, area.height);
    drawColourBar(ctx, area, scale);
    ctx.restore();
  };
  const mapAxis = (along) => axis(along.label, { min: along.low, max: along.high, grid: { drawOnChartArea: false, tickColor: "#9aa4b1" } });
  return () => (chart = new Chart(canvas, {
    type: "scatter",
    data: { datasets: [] },
    options: { layout: { padding: { right: BAR_ROOM, top: 8 } }, scales: { x: mapAxis(x), y: mapAxis(y) }, plugins: { legend: { display: false } } },
    plugins: [{ id: "map", afterDraw: paint }],
  }));
}

function drawTable(parent, block) {
  const table = add(add(parent, "div", block.rows[0].length > 5 ? "card table wide" : "card table"), "table");
  block.rows.forEach((cells, r) => {
    const row = add(table, "tr");
    for (const cell of cells) add(row, r ? "td" : "th", "", cell);
  });
}

function drawCode(parent, block) {
  const card = add(parent, "div", "card code wide"), paragraphs = block.text.trimEnd().split("\n\n");
  const longest = block.text.split("\n").reduce((most, line) => Math.max(most, line.length), 0);
  if (paragraphs.length > 1) card.style.columnWidth = `${Math.min(longest, 64)}ch`;
  for (const paragraph of paragraphs) {
    const lines = add(card, "pre");
    for (const line of paragraph.split("\n")) add(lines, "span", "", `${line}\n`);
  }
}

function drawPage({ summary, sections }) {
  const main = document.querySelector("main");
  const drawers = { chart: drawChart, map: drawMap, table: drawTable, code: drawCode }, plots = [];
  document.title = `${summary.title || "Pinnace"}: ${summary.status}`;
  add(main, "p", "aside", `pinnace ${summary.kind}`);
  add(main, "h1", "", summary.title || "Result");
  const verdict = add(main, "div", `verdict ${summary.status}`);
  add(verdict, "strong", "", summary.status);
  add(verdict, "p", "", summary.message);
  for (const section of sections.filter(({ blocks }) => blocks.length)) {
    if (section.heading) add(main, "h2", "", section.heading);
    if (section.introduction) add(main, "p", "aside", section.introduction);
    const cards = add(main, "div", "cards");
    plots.push(...section.blocks.map((block) => drawers[block.type](cards, block)));
  }
  for (const plot of plots) plot?.(); // once the layout is settled, so that each knows its size
  add(main, "footer", "aside",
    `Pinnace ${summary.pinnace}, method ${summary.method}, ${summary.iterations} steps, tolerance ${format(summary.tol)}, seed ${summary.seed}.`);
  document.body.dataset.drawn = "all";
}

drawPage(JSON.parse(document.getElementById("data").textContent));
