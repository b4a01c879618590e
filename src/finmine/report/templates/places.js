// Addresses, the menu and Back. An address is "#section" or "#kind=name".

const report = one("#report");
const menuButton = one(".menu-button");
const menuLinks = all("#menu a");
const sections = all("#report > section");
const pageTitle = one("h1").textContent;
// A notebook's frame has no address of its own, and so no history.
const hasHistory = location.protocol !== "about:";

/** Where the reader was when they opened a card. */
let left = { address: "#overview", spot: undefined, focus: null };
let current = "";

/** The titles of the section and the blocks around an element. */
function placeOf(element) {
  const holder = element.parentElement.closest("[data-place]");
  return holder ? [...placeOf(holder), holder.dataset.place].filter(Boolean) : [];
}

/** The title of the figure that holds an element, or else of the nearest place that has one. */
function titleOf(element) {
  const heading = one(":scope > .head h3", element.closest("figure"));
  return (one(".per > span", heading ?? make("p")) ?? heading)?.textContent || placeOf(element).at(-1) || pageTitle;
}

const toolsOf = (figure) => one(":scope > .head", figure).appendChild(make("div", { className: "tools" }));

function unescapedAddress(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text; // a name typed with a bare "%"
  }
}

/** How far down the reader is, from the top of a section, since those above it may be unfolded later. */
function currentSpot() {
  const { id } = report.hidden ? card : sectionInView();
  return { id, top: document.getElementById(id).getBoundingClientRect().top };
}

function go(address, spot) {
  if (hasHistory && address !== location.hash) {
    history.replaceState(currentSpot(), "");
    history.pushState(null, "", address);
  }
  show(address, spot);
}

/** Shows the place at an address: from its top, or at the `spot` where the reader left it. */
function show(address, spot) {
  const [, kind, name] = address.match(/^#([^=]+)=(.*)$/) ?? [];
  const wasCard = report.hidden;
  if (kind && !wasCard) left = { address: current || "#overview", spot: currentSpot(), focus: document.activeElement };
  current = address;
  const returnToSpot = () => scrollBy(0, document.getElementById(spot.id).getBoundingClientRect().top - spot.top);
  menuButton.ariaExpanded = false;
  report.hidden = Boolean(kind);
  card.hidden = !kind;
  if (kind) {
    fillCard(kind, unescapedAddress(name));
    document.title = `${one("h1", card).textContent} · ${pageTitle} · finmine`;
    one("h1", card).focus({ preventScroll: true });
    if (spot) returnToSpot(); else scrollTo(0, 0);
    markMenu(null);
    return;
  }
  document.title = `${pageTitle} · finmine`;
  const section = sections.find(({ id }) => `#${id}` === unescapedAddress(address)) ?? sections[0];
  const fold = one(":scope > details", section);
  if (fold) fold.open = true;
  drawTables(section);
  const isReturn = wasCard && spot && report.contains(left.focus);
  (isReturn ? left.focus : one("h1, summary", section)).focus({ preventScroll: true });
  if (spot) returnToSpot();
  else if (fold) section.scrollIntoView();
  else scrollTo(0, 0);
  markMenu(spot ? sectionInView() : section);
}

function markMenu(section) {
  menuLinks.forEach((link, at) => { link.ariaCurrent = sections[at] === section ? "location" : null; });
}

function sectionInView() {
  const line = Math.min(scrollY, innerHeight / 4);
  return sections.findLast((section) => section.getBoundingClientRect().top < line) ?? sections[0];
}

/** Marks the section that is being read. The last ones may be too short ever to reach the top. */
function followReader() {
  if (report.hidden) return;
  const isAtEnd = scrollY + innerHeight >= document.documentElement.scrollHeight - 1;
  const focused = sections.find((section) => section.contains(document.activeElement));
  markMenu(isAtEnd && focused?.getBoundingClientRect().top > 0 ? focused : sectionInView());
}

function preparePlaces() {
  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(link.getAttribute("href"));
  });
  addEventListener("popstate", ({ state }) => show(location.hash, state));
  addEventListener("scroll", followReader, { passive: true });
  one(".back").addEventListener("click", () => go(left.address, left.spot));
  menuButton.addEventListener("click", () => { menuButton.ariaExpanded = menuButton.ariaExpanded !== "true"; });
  addEventListener("keydown", ({ key, target }) => {
    if (key !== "Escape" || target.matches("input")) return;
    if (menuButton.ariaExpanded === "true") {
      menuButton.ariaExpanded = false;
      menuButton.focus();
    } else if (report.hidden) go(left.address, left.spot);
  });
  if (hasHistory) history.scrollRestoration = "manual";
  if (location.hash) show(location.hash); else markMenu(sections[0]);
}
