// When things are drawn, and what typing and printing do.

const MOST_FOUND = 10;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const drawables = all(".plot, .sparks");
const drawnWidth = new WeakMap();

function draw(element) {
  const width = element.clientWidth;
  if (!width || drawnWidth.get(element) === width) return undefined;
  drawnWidth.set(element, width);
  return element.matches(".plot") ? drawPlot(element) : drawSparks(element);
}

function drawLazily() {
  const near = new Set();
  const approach = new IntersectionObserver((entries) => {
    for (const { target, isIntersecting } of entries) {
      if (isIntersecting) near.add(target); else near.delete(target);
    }
    near.forEach(draw);
  }, { rootMargin: "400px" });
  drawables.forEach((element) => approach.observe(element));
  addEventListener("resize", () => near.forEach(draw));
  addEventListener("afterprint", () => near.forEach(draw));
}

/** Unfolds the page and draws all of it. */
function drawAll() {
  all("details").forEach((details) => { details.open = true; });
  return Promise.all(drawables.map(draw));
}

function preparePrinting() {
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = all("details:not([open])");
    document.body.classList.add("printing");
    drawAll();
  });
  addEventListener("afterprint", () => {
    document.body.classList.remove("printing");
    folded.forEach((details) => { details.open = false; });
  });
}

/** The positions of the names that hold the text: equal ones, then those that start with it. */
function matches(names, typed) {
  const text = typed.trim().toLowerCase();
  const rank = (name) => (name === text ? 0 : name.startsWith(text) ? 1 : 2);
  return names
    .map((name, position) => ({ name: name.toLowerCase(), position }))
    .filter(({ name }) => name.includes(text))
    .sort((a, b) => rank(a.name) - rank(b.name))
    .map(({ position }) => position);
}

function preparePicker(picker, number) {
  const chooser = picker.querySelector(".chooser");
  const [input, output] = chooser.children;
  const names = dataOf(chooser);
  const suggestions = chooser.appendChild(document.createElement("datalist"));
  suggestions.id = `names-${number}`;
  input.setAttribute("list", suggestions.id);

  function choose() {
    const found = matches(names, input.value);
    const choice = names.includes(input.value) ? names.indexOf(input.value) : found[0];
    suggestions.replaceChildren(...found.slice(0, 200).map((at) => new Option("", names[at])));
    if (choice === undefined) {
      output.value = `No such name. Showing ${names[picker.dataset.choice] ?? "nothing"}`;
      return;
    }
    output.value = names[choice];
    picker.dataset.choice = choice;
    all(":scope > .option", picker).forEach((option, at) => option.classList.toggle("chosen", at === choice));
    const plot = picker.querySelector(":scope > .plot");
    if (plot && drawnWidth.has(plot)) drawPlot(plot);
  }
  input.addEventListener("input", choose);
  choose();
}

function placeOf(element) {
  const holder = element.parentElement.closest("[data-place]");
  return holder ? [...placeOf(holder), holder.dataset.place].filter(Boolean) : [];
}

function reveal(element) {
  for (let outer = element; outer; outer = outer.parentElement) {
    if (outer.matches("details")) outer.open = true;
    if (outer.matches(".option")) {
      const input = outer.parentElement.querySelector(".chooser input");
      input.value = outer.dataset.place;
      input.dispatchEvent(new Event("input"));
    }
  }
  document.querySelector(".located")?.classList.remove("located");
  element.parentElement.classList.add("located");
  element.scrollIntoView({ block: "center" });
  document.activeElement.blur();
}

function prepareFinding(input) {
  const results = document.getElementById("found");
  const targets = all("[data-find]");
  const names = targets.map((target) => target.textContent);

  function result(position) {
    const button = document.createElement("button");
    button.appendChild(document.createElement("b")).textContent = names[position];
    button.append(placeOf(targets[position]).join(" / "));
    // Safari would take the focus, and with it this list, away before the click.
    button.addEventListener("mousedown", (event) => event.preventDefault());
    button.addEventListener("click", () => reveal(targets[position]));
    return button;
  }
  input.addEventListener("input", () => {
    const found = input.value.trim() ? matches(names, input.value).slice(0, MOST_FOUND) : [];
    results.replaceChildren(...found.map(result));
    if (input.value.trim() && !found.length) results.append("Not on this page");
  });
  input.addEventListener("keydown", (event) => {
    if (event.key === "Enter") results.querySelector("button")?.click();
  });
}

function followSections() {
  const links = all(".links a");
  const crossing = new IntersectionObserver((entries) => {
    const section = entries.find((entry) => entry.isIntersecting)?.target;
    if (section) links.forEach((link) => link.classList.toggle("current", link.hash === `#${section.id}`));
  }, { rootMargin: "-20% 0px -79% 0px" });
  all("section").forEach((section) => crossing.observe(section));
  // In a notebook's frame, following the link would load the notebook itself.
  links.forEach((link) => link.addEventListener("click", (event) => {
    event.preventDefault();
    document.querySelector(link.hash).scrollIntoView();
  }));
}

all(".picker").forEach(preparePicker);
all("#find").forEach(prepareFinding);
preparePrinting();
drawLazily();
followSections();
