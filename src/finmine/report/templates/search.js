// The search box. It finds cards, and names on the page that have none.

const MOST_FOUND = 10;

/** Unfolds the page down to an element, and brings it into view. */
function reveal(element) {
  go(`#${element.closest("section").id}`);
  for (let outer = element; outer; outer = outer.parentElement) {
    if (outer.matches("details")) outer.open = true;
    if (outer.matches(".option")) {
      const input = one(".chooser input", outer.parentElement);
      input.value = outer.dataset.place;
      input.dispatchEvent(new Event("input"));
    }
  }
  element.scrollIntoView({ block: "center" });
}

function locateName(element) {
  reveal(element);
  one(".located")?.classList.remove("located");
  element.parentElement.classList.add("located");
}

function locateRow(holder, name) {
  const view = viewOf(holder);
  view.filter.value = name;
  view.update();
  reveal(holder);
  view.filter.focus({ preventScroll: true });
}

/** All that can be found: its name, where it is, and how to get there. Each card comes once. */
const findables = remembered(() => {
  const cards = new Map();
  for (const { kind, names, aliases } of decks) {
    names.forEach((name, at) => {
      const open = () => go(cardAddress(kind, name));
      const place = kindInWords(kind);
      cards.set(`${kind}=${name}`, { name, place, open });
      if (aliases[at]) cards.set(`${kind}=${name}=alias`, { name: aliases[at], place: `${place} ${name}`, open });
    });
  }
  const named = all("[data-find]", report).map((element) =>
    ({ name: element.textContent, place: placeOf(element).join(" / "), open: () => locateName(element) }));
  const listed = all(".rows", report).flatMap((holder) => {
    const place = placeOf(holder).join(" / ");
    const column = dataOf(holder).columns.find(({ find }) => find);
    const names = (column?.cells.levels ?? []).filter((name) => !addressOf(name, column.link));
    return names.map((name) => ({ name, place, open: () => locateRow(holder, name) }));
  });
  return [...cards.values(), ...named.filter(({ name }) => !addressOf(name)), ...listed];
});

function prepareSearch(input) {
  const results = one("#found");
  const clear = () => {
    input.value = "";
    results.replaceChildren();
  };

  function result({ name, place, open }) {
    const choice = button(make("b", {}, name), () => {
      clear();
      open();
    });
    choice.append(place);
    // Safari would take the focus, and with it this list, away before the click.
    choice.addEventListener("mousedown", (event) => event.preventDefault());
    return choice;
  }
  input.addEventListener("input", () => {
    if (!input.value.trim()) return results.replaceChildren();
    const entries = findables(report);
    const found = matches(entries.map(({ name }) => name), input.value).slice(0, MOST_FOUND);
    const reason = decks.find((deck) => deck.missing)?.missing ?? "";
    results.replaceChildren(...found.map((at) => result(entries[at])));
    return found.length || results.append(`Not in this report. ${reason}`);
  });
  input.parentElement.addEventListener("keydown", (event) => {
    const stops = [input, ...results.children];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Enter" && event.target === input) stops[1]?.click();
    else if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else return;
    event.preventDefault();
  });
}
