// Unpacks the data that report/_packing.py wrote, and draws it.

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
  },
  data: {
    bar: [{ textposition: "outside", cliponaxis: false }],
    heatmap: [{ colorbar: { thickness: 10, outlinewidth: 0 } }],
  },
};
// The buttons are listed so that none that sends data anywhere can appear.
const CONFIG = { displaylogo: false, modeBarButtons: [["toImage", "resetScale2d"]] };

const parsed = new WeakMap();

/** The data in an element's own script child. */
function dataOf(element) {
  if (!parsed.has(element)) {
    parsed.set(element, JSON.parse(element.querySelector(":scope > script").textContent, unpack));
  }
  return parsed.get(element);
}

class Each {
  constructor(rows) { this.rows = rows; }
}

/** A JSON reviver that turns quantized matrices back into rows of numbers. */
function unpack(key, value) {
  if (value?.codes === undefined) return value;
  const buffer = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer;
  const codes = new (value.bytes === 1 ? Uint8Array : Uint16Array)(buffer(value.codes));
  const scales = new Float32Array(buffer(value.scales));
  const gap = 256 ** value.bytes - 1;
  const rows = Array.from({ length: scales.length / 2 }, (_, row) =>
    Array.from(codes.subarray(row * value.width, (row + 1) * value.width), (code) =>
      code === gap ? null : scales[2 * row] + code * scales[2 * row + 1]));
  return value.each ? new Each(rows) : rows;
}

/** The Plotly traces that one of ours stands for, given the choice in its picker. */
function expand({ rows, names, ...trace }, choice) {
  if (trace.y instanceof Each) return { ...trace, y: trace.y.rows[choice] };
  if (!rows) return trace;
  return rows.map((y, row) =>
    ({ ...trace, y, name: names[row] ?? trace.name, showlegend: !!trace.showlegend && row === 0 }));
}

function drawPlot(plot) {
  const { data, layout } = dataOf(plot.parentElement);
  const traces = data.flatMap((trace) => expand(trace, Number(plot.parentElement.dataset.choice)));
  const sized = { ...structuredClone(layout), template: TEMPLATE, width: plot.clientWidth };
  return Plotly.react(plot, traces, sized, CONFIG);
}

function drawSparks(list) {
  const rows = dataOf(list.closest(".sparklines")).slice(Number(list.dataset.start));
  [...list.children].forEach((item, row) => {
    if (!item.querySelector("svg")) item.insertAdjacentHTML("beforeend", sparkline(rows[row]));
  });
}

function sparkline(values) {
  const known = values.filter((value) => value !== null);
  const low = Math.min(...known);
  const range = Math.max(...known) - low || 1;
  const path = values.map((value, step) => {
    if (value === null) return "";
    const pen = (values[step - 1] ?? null) === null ? "M" : "L";
    return `${pen}${step},${Math.round(100 - (100 * (value - low)) / range)}`;
  });
  const box = `0 0 ${values.length - 1} 100`;
  return `<svg viewBox="${box}" preserveAspectRatio="none"><path d="${path.join("")}"/></svg>`;
}
