// Blocks that are built once for many names, and the pickers and sliders that choose among them.

const MOST_SUGGESTED = 200;

/** Fills a card, slider or picker with the texts, rows and series of one name. */
function choose(holder, position, name) {
  Object.assign(holder.dataset, { choice: position, name });
  const own = (selector) => all(selector, holder)
    .filter((element) => element.parentElement.closest(".cards, .slider, .chart.picker") === holder);
  for (const element of own(".switch")) {
    const key = dataOf(element).at(position);
    all(":scope > [data-case]", element).forEach((each) => { each.hidden = each.dataset.case !== key; });
  }
  for (const element of own(".per")) {
    const text = dataOf(element).at(position);
    element.firstChild.replaceChildren(element.dataset.link ? linked(text, element.dataset.link) : text);
    const optional = element.parentElement.closest(".optional");
    if (optional && !element.closest("small")) optional.hidden = !text;
  }
  const isShown = (element) => !element.closest("[data-case][hidden]");
  own(".rows").filter(isShown).forEach(drawTable);
  for (const plot of own(".plot").filter(isShown)) {
    if (holder.matches(".cards")) plot.parentElement.hidden = !tracesOf(plot).length;
    redraw(plot);
  }
}

/** The positions of the names that hold the text: equal ones, then those that start with it. */
function matches(names, typed) {
  const text = typed.trim().toLowerCase();
  const ranks = [[], [], []];
  names.forEach((name, position) => {
    const at = name.toLowerCase().indexOf(text);
    if (at >= 0) ranks[at > 0 ? 2 : Number(name.length > text.length)].push(position);
  });
  return ranks.flat();
}

function preparePicker(picker, number) {
  const chooser = one(".chooser", picker);
  const [input, output] = chooser.children;
  const names = dataOf(chooser);
  const suggestions = chooser.appendChild(make("datalist", { id: `names.${number}` }));
  input.hidden = names.length < 2;
  input.setAttribute("list", suggestions.id);

  function pick() {
    const found = input.value.trim() ? matches(names, input.value) : upTo(names.length);
    const choice = names.includes(input.value) ? names.indexOf(input.value) : found[0];
    suggestions.replaceChildren(...found.slice(0, MOST_SUGGESTED).map((at) => new Option("", names[at])));
    if (choice === undefined) {
      output.value = `No such name. Showing ${picker.dataset.name ?? "nothing"}`;
      return;
    }
    output.replaceChildren(linked(names[choice]));
    all(":scope > .option", picker).forEach((option, at) => option.classList.toggle("chosen", at === choice));
    if (picker.matches(".chart")) choose(picker, choice, names[choice]); else picker.dataset.name = names[choice];
  }
  input.addEventListener("input", pick);
  pick();
}

function prepareSlider(slider) {
  const control = one(".control", slider);
  const input = one("input", control);

  function slide() {
    const stop = dataOf(control)[input.valueAsNumber];
    one("b", control).textContent = input.ariaValueText = stop;
    choose(slider, input.valueAsNumber, stop);
  }
  input.addEventListener("input", slide);
  slide();
}
