// Which names have a card, the links that open one, and the card itself.

const card = one("#card");

/** Every `Cards` block of the page, with the position of each of its names. */
const decks = all(".cards").map((element) => {
  const deck = dataOf(element);
  return { ...deck, element, positions: new Map(deck.names.map((name, at) => [name, at])) };
});

const kindInWords = (kind) => kind.replaceAll("-", " ");
const cardAddress = (kind, name) => `#${kind}=${encodeURIComponent(name)}`;

/** The address of a name's card: of the given kind, or else of any that links by itself. */
function addressOf(name, kind) {
  const deck = decks.find((each) => (kind ? each.kind === kind : each.autolink) && each.positions.has(name));
  return deck && cardAddress(deck.kind, name);
}

/** A link to the name's card if it has one, and the name alone if not. */
function linked(name, kind) {
  const href = addressOf(name, kind);
  return href ? make("a", { href }, name) : name;
}

/** Turns the name that an element ends with into a link, if it has a card. */
function linkText(element, kind) {
  if (addressOf(element.textContent, kind)) element.lastChild.replaceWith(linked(element.textContent, kind));
}

/** The name that an address means: itself, or one that has it as an alias or in another case. */
function nameMeant(kin, asked) {
  if (kin.some((deck) => deck.positions.has(asked))) return asked;
  const isAsked = (text) => text.toLowerCase() === asked.toLowerCase();
  for (const { names, aliases } of kin) {
    const at = aliases.includes(asked) ? aliases.indexOf(asked) : names.findIndex(isAsked);
    if (at >= 0) return names[at];
  }
  return undefined;
}

function fillCard(kind, asked) {
  const kin = decks.filter((deck) => deck.kind === kind);
  const name = nameMeant(kin, asked);
  const missing = one(".missing", card);
  const reason = kin.find((deck) => deck.missing)?.missing ?? "";
  one(".kind", card).textContent = kindInWords(kind);
  one("h1", card).textContent = name ?? asked;
  one(".alias", card).textContent = kin.map((deck) => deck.aliases[deck.positions.get(name)]).find(Boolean) ?? "";
  missing.textContent = `This report has no card for it. ${reason}`;
  missing.hidden = name !== undefined;
  for (const deck of decks) {
    deck.element.hidden = !(deck.kind === kind && deck.positions.has(name));
    if (deck.element.hidden) continue;
    // A filter left from another card would hide this one's rows.
    all(".tools input", deck.element).forEach((filter) => { filter.value = ""; });
    choose(deck.element, deck.positions.get(name), name);
  }
}
