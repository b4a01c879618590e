// Draws the figures of report/charts with Plotly, and gives each its numbers and its image.

const AXIS = {
  automargin: true, gridcolor: "#edf0f5", linecolor: "#c5ccd8", zerolinecolor: "#c5ccd8",
  title: { standoff: 8, font: { size: 12 } }, ticks: "", ticklabelstandoff: 4,
};
const TEMPLATE = {
  layout: {
    font: { family: getComputedStyle(document.body).fontFamily, size: 11, color: "#5b667a" },
    margin: { l: 8, r: 8, t: 8, b: 8 },
    xaxis: { ...AXIS, showgrid: false, showline: true, zeroline: false },
    yaxis: AXIS,
    legend: { orientation: "h", x: 0, y: 1.02, yanchor: "bottom", traceorder: "normal" },
    hoverlabel: { namelength: -1 },
    hovermode: "closest",
    bargap: 0.3,
    uniformtext: { minsize: 9, mode: "hide" },
  },
  data: {
    bar: [{ textposition: "outside", cliponaxis: false }],
    heatmap: [{ colorbar: { thickness: 10, outlinewidth: 0 } }],
  },
};
// Plotly's own buttons cannot be reached by keyboard, and one of them sends data away.
const CONFIG = { displayModeBar: false, showTips: false };
const NARROW = 480;
const NARROW_LABEL = 18;
const IMAGE_WIDTH = 1000;

/** The Plotly traces that one of ours stands for, given the position chosen around it. */
function expand(packed, position) {
  const { rows, names, ...trace } = packed;
  for (const [key, value] of Object.entries(trace)) {
    if (value instanceof Matrix) trace[key] = value.rows();
    if (value instanceof Each) {
      trace[key] = value.at(position);
      if (trace[key].every((each) => each === null)) return [];
    }
  }
  const meta = { isCoarse: Boolean(rows || packed.z instanceof Matrix || packed.y?.coarse) };
  if (!rows) return { ...trace, meta };
  return rows.rows().map((y, row) =>
    ({ ...trace, meta, y, name: names[row] ?? trace.name, showlegend: !!trace.showlegend && row === 0 }));
}

const tracesOf = (plot) =>
  dataOf(plot.parentElement).data.flatMap((trace) => expand(trace, choiceOf(plot).position));

/** The text that `literal` in charts/_figure.py escaped. */
const unescaped = (text) =>
  String(text).replaceAll("&lt;", "<").replaceAll("&gt;", ">").replaceAll("&#37;", "%").replaceAll("&amp;", "&");

/** Long names of horizontal bars on several lines, so that a narrow chart has room for its bars. */
function wrappedNames(traces) {
  const names = [...new Set(traces.filter(({ orientation }) => orientation === "h").flatMap(({ y }) => y))];
  const onTwoLines = (name) => {
    const space = name.indexOf(" ", name.length / 2 - 3);
    return name.length > NARROW_LABEL && space > 0 ? `${name.slice(0, space)}<br>${name.slice(space + 1)}` : name;
  };
  return { labelalias: Object.fromEntries(names.map((name) => [name, onTwoLines(name)])) };
}

async function drawPlot(plot) {
  const traces = tracesOf(plot);
  const size = { width: plot.clientWidth, height: plot.clientHeight };
  const layout = { ...structuredClone(dataOf(plot.parentElement).layout), ...size, template: TEMPLATE };
  if (plot.clientWidth < NARROW) {
    Object.assign(layout, { dragmode: false, yaxis: { ...layout.yaxis, ...wrappedNames(traces) } });
  }
  const isNew = !plot.data;
  const drawing = Plotly.react(plot, traces, layout, CONFIG);
  if (isNew) equip(plot);
  if (one(":scope > .numbers", plot.parentElement)) showNumbers(plot);
  await drawing;
}

/** Gives a chart its links and its buttons. */
function equip(plot) {
  const addressAt = ({ points: [point] }) => [point.hovertext, point.y, point.x, point.data.name]
    .filter((name) => typeof name === "string")
    .map((name) => addressOf(unescaped(name), plot.dataset.link))
    .find(Boolean);
  plot.on("plotly_hover", (event) => plot.classList.toggle("linking", Boolean(addressAt(event))));
  plot.on("plotly_unhover", () => plot.classList.remove("linking"));
  plot.on("plotly_click", (event) => addressAt(event) && go(addressAt(event)));

  const numbers = button("Numbers", () => {
    const shown = one(":scope > .numbers", plot.parentElement);
    if (shown) shown.remove(); else showNumbers(plot);
    numbers.ariaExpanded = !shown;
  });
  numbers.ariaExpanded = false;
  toolsOf(plot.parentElement).append(numbers, button("Save image", () => saveImage(plot)));
}

function saveImage(plot) {
  const escaped = (text) => make("p", {}, text).innerHTML;
  const title = titleOf(plot);
  const subject = [...new Set([pageTitle, ...placeOf(plot.parentElement), choiceOf(plot).name])].filter(Boolean);
  const layout = {
    ...plot.layout,
    margin: { ...plot.layout.margin, t: 110, l: 24, b: 24 },
    title: {
      text: escaped(title), subtitle: { text: escaped(subject.join(" · ")) },
      font: { size: 17, color: "#14213a" }, x: 0.024, y: 1, yanchor: "top", pad: { t: 24 },
    },
  };
  const size = { width: IMAGE_WIDTH, height: plot.layout.height + 120, scale: 2 };
  return Plotly.downloadImage({ data: plot.data, layout }, { ...size, format: "png", filename: title });
}

/** A value as its axis shows it. One that was packed in a byte has only its first digits. */
function shownValue(value, format = "", isCoarse = false) {
  if (typeof value !== "number") return value === null || value === undefined ? "–" : unescaped(value);
  const digits = { maximumSignificantDigits: isCoarse ? 2 : Math.abs(value) < 1e4 ? 4 : 7 };
  return value.toLocaleString("en", format.endsWith("%") ? { ...digits, style: "percent" } : digits);
}

/** A trace as lines of [series, x, y, more], where more is a cell's value, an interval or a label. */
function pointsOf(trace, { xaxis, yaxis }) {
  const { x = [], y = [], z, text, hovertext, meta } = trace;
  if (z) {
    return z.flatMap((row, i) => row.map((value, j) =>
      ["", shownValue(x[j]), shownValue(y[i]), text ? text[i][j] || "0" : shownValue(value, "", meta.isCoarse)]));
  }
  const [whiskers, centres, axis] = trace.error_x ? [trace.error_x, x, xaxis] : [trace.error_y, y, yaxis];
  const interval = (at) => [centres[at] - whiskers.arrayminus[at], centres[at] + whiskers.array[at]]
    .map((end) => shownValue(end, axis.tickformat)).join(" to ");
  return y.flatMap((value, at) => (value === null ? [] : [[
    unescaped(trace.name ?? ""),
    shownValue(x[at] ?? at, xaxis.tickformat),
    shownValue(value, yaxis.tickformat, meta.isCoarse),
    whiskers ? interval(at) : unescaped(hovertext?.[at] ?? ""),
  ]]));
}

/** Puts what a chart draws in a table under it, for readers who cannot point at it. */
function showNumbers(plot) {
  const { layout } = dataOf(plot.parentElement);
  const traces = tracesOf(plot);
  const lines = traces.flatMap((trace) => pointsOf(trace, layout));
  const kept = lines.slice(0, 20000);
  const axisTitle = (axis, otherwise) => unescaped(axis.title?.text ?? (axis.type === "category" ? "Name" : otherwise));
  const last = traces.some(({ z }) => z) ? "Value" : traces.some(({ hovertext }) => hovertext) ? "Label" : "Interval";
  const columns = ["Series", axisTitle(layout.xaxis, "Across"), axisTitle(layout.yaxis, "Up"), last]
    .map((heading, at) => ({ heading, link: plot.dataset.link, cells: new Texts({ levels: kept.map((line) => line[at]) }) }))
    .filter(({ cells }) => cells.levels.some(Boolean))
    .map((column) => ({ ...column, link: column.heading === "Label" ? column.link : "" }));
  const tools = make("div", { className: "tools" });
  const holder = make("div", { className: "numbers" }, make("div", { className: "head" }, tools));
  one(":scope > .numbers", plot.parentElement)?.remove();
  plot.after(holder);
  new TableView(holder, { columns, count: kept.length, total: lines.length, highlight: [] }, tools).update();
}
