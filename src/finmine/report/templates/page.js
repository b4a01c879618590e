// When things are drawn: as they come into view, when their width changes, and all for printing.

const drawables = all(".plot, .sparks, .map");
const drawnWidth = new WeakMap();
const near = new Set();
let plotlyCode = "";
let loading = null;

/** Keeps Plotly's code for the first chart. Running it takes longer than opening all the rest. */
function holdPlotly(code) {
  plotlyCode = code;
  near.forEach(draw);
}

/** Unpacks the Plotly that a large page holds as gzip in base64: at once, since printing cannot wait. */
async function unpackPlotly(base64) {
  const stream = new Blob([decoded(base64, Uint8Array)]).stream().pipeThrough(new DecompressionStream("gzip"));
  holdPlotly(await new Response(stream).text());
}

/** Runs Plotly if it has not run yet. False while the page is still loading it. */
function startPlotly() {
  if (!window.Plotly && plotlyCode) document.body.append(make("script", { text: plotlyCode }));
  return Boolean(window.Plotly);
}

function draw(element) {
  const width = element.clientWidth;
  if (!width || drawnWidth.get(element) === width) return undefined;
  if (element.matches(".plot") && !startPlotly()) return undefined;
  drawnWidth.set(element, width);
  if (element.matches(".plot")) return drawPlot(element);
  return element.matches(".map") ? drawMap(element) : drawSparks(element);
}

/** Draws a chart afresh after its choice has changed: now if it was drawn, or else when it is seen. */
function redraw(plot) {
  if (drawnWidth.delete(plot) || near.has(plot)) draw(plot);
}

/** Fills the tables that are not yet filled, but for those in a folded section. */
function drawTables(within) {
  all(".rows:not(:has(table))", within)
    .filter((holder) => !holder.closest(".section:not([open]), .cards, .slider"))
    .forEach(drawTable);
}

function drawLazily() {
  const approach = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) near.add(target); else near.delete(target);
    }
    near.forEach(draw);
  }, { rootMargin: "400px" });
  drawables.forEach((element) => approach.observe(element));
  for (const event of ["resize", "load", "afterprint"]) addEventListener(event, () => near.forEach(draw));
  sections.forEach((section) => section.addEventListener("toggle", () => drawTables(section), true));
  drawTables(report);
  all(".picture .map").forEach(draw);
}

/** Unfolds the page and draws all of it. */
async function drawAll() {
  if (!plotlyCode && loading) await loading;
  all("details").forEach((details) => { details.open = true; });
  drawTables(report);
  return Promise.all(drawables.map(draw));
}

function preparePrinting() {
  let folded = [];
  const setPrinting = (isPrinting) => {
    document.body.classList.toggle("printing", isPrinting);
    all(".rows:has(table)").forEach((holder) => viewOf(holder).paint());
  };
  addEventListener("beforeprint", () => {
    folded = all("details:not([open])");
    setPrinting(true);
    drawAll();
  });
  addEventListener("afterprint", () => {
    setPrinting(false);
    folded.forEach((details) => { details.open = false; });
  });
}

all(".picker").forEach(preparePicker);
all(".slider").forEach(prepareSlider);
all(".tile > h3").forEach((title) => linkText(title));
all("#find").forEach(prepareSearch);
preparePrinting();
drawLazily();
preparePlaces();
