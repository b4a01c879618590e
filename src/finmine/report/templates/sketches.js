// The pictures that are too many or too small for Plotly: sparklines, and the discs of a map.

const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const MAP_SHARE = 0.11; // of a square as wide as the map, which all its dots together may cover
const WIDEST_SPACING = 13;

function drawSparks(list) {
  const rows = dataOf(list.closest(".sparklines"));
  [...list.children].forEach((item, row) => {
    if (one("svg", item)) return;
    linkText(one("b", item));
    item.insertAdjacentHTML("beforeend", sparkline(rows.row(Number(list.dataset.start) + row)));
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
  return `<svg aria-hidden="true" viewBox="${box}" preserveAspectRatio="none"><path d="${path.join("")}"/></svg>`;
}

function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.append(...children);
  return element;
}

/** Draws each region's members as the seeds of a sunflower, so that its area shows its size. */
function drawMap(map) {
  const discs = all(".disc", map);
  const total = discs.reduce((sum, disc) => sum + dataOf(disc).members.length, 0);
  const spacing = Math.min(WIDEST_SPACING, map.clientWidth * Math.sqrt(MAP_SHARE / (Math.PI * total)));
  for (const disc of discs) {
    const radius = Math.sqrt(dataOf(disc).members.length) + 1;
    const picture = one("svg", disc) ?? disc.appendChild(sunflower(disc, radius));
    picture.setAttribute("width", 2 * radius * spacing);
  }
}

function sunflower(disc, radius) {
  const { members, marked } = dataOf(disc);
  const { memberLink, regionLink } = disc.closest(".map").dataset;
  const hollow = new Set(marked);
  const dots = members.map((name, at) => {
    const distance = members.length > 1 ? Math.sqrt(at + 0.5) : 0;
    const [cx, cy] = [Math.cos, Math.sin].map((part) => (distance * part(at * GOLDEN_ANGLE)).toFixed(2));
    return shape("circle", { cx, cy, r: 0.68, class: hollow.has(name) ? "marked" : "" }, shape("title", {}, name));
  });
  // The dots are for the pointer. A keyboard reaches the same cards by the title and the search box.
  const picture = shape("svg", { viewBox: [-radius, -radius, 2 * radius, 2 * radius].join(" "), "aria-hidden": true }, ...dots);
  picture.addEventListener("click", ({ target }) => {
    const address = target.matches("circle") && addressOf(target.textContent, memberLink);
    if (address) go(address);
  });
  linkText(disc.nextElementSibling, regionLink);
  return picture;
}
