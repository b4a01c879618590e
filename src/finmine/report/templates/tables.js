// Tables that sort, filter and turn pages. Only the rows in view are in the document.

const PAGE_ROWS = 20;
const PRINTED_ROWS = 200;
const NUMBERED_FROM = 11;
const PROSE_LETTERS = 30;
const NO_VALUE = ["–", ""];
const collator = new Intl.Collator("en", { numeric: true });

/** The number that a cell starts with, as in "-1,200", "3.5% to 4%" or "±2%". */
const leadingNumber = (text) =>
  parseFloat(text.replace("−", "-").replace(/^±/, "").replaceAll(",", "").replace(/^(-?)inf$/, "$1Infinity"));

/** Rows in the order of a column, with those that have no value last either way. */
function sortedBy(rows, cells, direction) {
  const keyed = rows.map((row) => {
    const text = cells.at(row);
    return { row, text, number: leadingNumber(text), isEmpty: NO_VALUE.includes(text) };
  });
  const order = (a, b) =>
    Number.isNaN(a.number) - Number.isNaN(b.number) || a.number - b.number || collator.compare(a.text, b.text);
  return keyed.sort((a, b) => a.isEmpty - b.isEmpty || direction * order(a, b)).map(({ row }) => row);
}

/** A field of a CSV file, which a spreadsheet will not take for a formula. */
function csvField(text) {
  const isFormula = /^[=+\-@\t\r]/.test(text) && !/^[+-][\d.,e+-]+%?$/.test(text);
  return `"${isFormula ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

/** Whether a column's names open cards though none was asked for: most of them must have one. */
function linksByItself({ figures, cells }) {
  const names = cells.levels.filter((name) => !NO_VALUE.includes(name));
  return !figures && 2 * names.filter((name) => addressOf(name)).length > names.length;
}

/** The least and the greatest of a column's numbers and zero. */
const spanOf = remembered(({ levels }) => {
  const numbers = levels.map(leadingNumber).filter(Number.isFinite);
  return [Math.min(0, ...numbers), Math.max(0, ...numbers)];
});

/** A bar from zero to a cell's number. */
function bar(text, [low, high]) {
  const value = leadingNumber(text) || 0;
  const percent = (length) => `${(100 * length) / (high - low || 1)}%`;
  const filled = make("i", { className: value < 0 ? "below" : "" });
  Object.assign(filled.style, { marginLeft: percent(Math.min(value, 0) - low), width: percent(Math.abs(value)) });
  return make("span", { className: "gauge" }, filled);
}

/** Whether a column already gives each row a number, which a second one could be taken for. */
const numbersRows = ({ heading, link, cells }) =>
  /^(row|rank)\b/i.test(heading) || (link && /^[1-9]\d{0,4}$/.test(cells.at(0)));

class TableView {
  constructor(holder, content, tools) {
    Object.assign(this, content, { holder, first: 0, sorted: null, direction: 1 });
    this.title = titleOf(holder);
    this.isLinked = this.columns.map((column) => Boolean(column.link) || linksByItself(column));
    this.isNumbered = !this.by && !this.picks && this.count >= NUMBERED_FROM && !this.columns.some(numbersRows);
    this.filter = make("input", {
      type: "search",
      placeholder: "Filter",
      ariaLabel: `Filter ${this.title}`,
      oninput: () => this.update(),
    });
    const file = this.csv
      ? make("a", { href: encodeURIComponent(this.csv) }, this.csv)
      : button("Save CSV", () => this.save());
    tools.append(this.filter, file);

    this.headings = this.columns.map((column) => this.heading(column));
    const numbers = this.isNumbered ? [make("th", { className: "count", scope: "col" }, "No.")] : [];
    this.body = make("tbody");
    const table = make("table", {}, make("thead", {}, make("tr", {}, ...numbers, ...this.headings)), this.body);
    this.status = make("span", { role: "status" });
    this.previous = button("Previous", () => this.turn(-1));
    this.next = button("Next", () => this.turn(1));
    this.foot = make("div", { className: "foot" }, this.status, this.previous, this.next);
    holder.append(make("div", { className: "scroll", tabIndex: 0, role: "group", ariaLabel: this.title }, table), this.foot);
  }

  heading(column) {
    const sort = () => {
      const wasLast = this.sorted === column && this.direction < 0;
      this.direction = this.sorted === column ? -1 : 1;
      this.sorted = wasLast ? null : column;
      this.holdWidths();
      this.update();
    };
    return make("th", { scope: "col", className: column.figures ? "number" : "" }, button(column.heading || "Name", sort));
  }

  /** Keeps the columns where they are, so that a second click finds the same heading under the pointer. */
  holdWidths() {
    const whole = this.body.offsetWidth;
    const shares = this.headings.map((heading) => heading.getBoundingClientRect().width / whole);
    this.headings.forEach((heading, at) => { heading.style.width = `${100 * shares[at]}%`; });
  }

  /** The rows of the chosen name, or all of them. */
  ownRows() {
    const { position, name } = choiceOf(this.holder);
    if (this.picks) return this.picks.row(position).filter((row) => row >= 0);
    return upTo(this.count).filter((row) => !this.by || this.by.at(row) === name);
  }

  update() {
    const words = this.filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const holdsWords = (row) => {
      const text = this.columns.map(({ cells }) => cells.at(row)).join("\n").toLowerCase();
      return words.every((word) => text.includes(word));
    };
    this.own = this.ownRows();
    this.rows = words.length ? this.own.filter(holdsWords) : this.own;
    if (this.sorted) this.rows = sortedBy(this.rows, this.sorted.cells, this.direction);
    this.headings.forEach((heading, at) => {
      heading.ariaSort = this.columns[at] === this.sorted ? (this.direction > 0 ? "ascending" : "descending") : null;
    });
    this.filter.hidden = this.own.length < 2 && !words.length;
    this.first = 0;
    this.paint();
  }

  turn(pages) {
    const first = this.first + pages * PAGE_ROWS;
    if (first < 0 || first >= this.rows.length) return;
    this.first = first;
    this.paint();
  }

  paint() {
    const isPaged = this.rows.length > 1.5 * PAGE_ROWS && !document.body.matches(".printing, .document");
    const most = document.body.matches(".document") ? Infinity : PRINTED_ROWS;
    const first = isPaged ? this.first : 0;
    const shown = this.rows.slice(first, first + (isPaged ? PAGE_ROWS : most));
    this.body.replaceChildren(...shown.map((row) => this.line(row)));
    this.previous.hidden = this.next.hidden = !isPaged;
    this.previous.ariaDisabled = first === 0;
    this.next.ariaDisabled = first + shown.length >= this.rows.length;
    this.status.textContent = this.extent(first, shown.length);
    this.foot.hidden = !this.status.textContent;
  }

  /** Which rows are in view, and which the page does not hold. */
  extent(first, shown) {
    const [found, own] = [this.rows.length, this.own.length];
    const sentences = [];
    if (found < own) sentences.push(`${counted(found)} of ${counted(own)} rows match.`);
    if (shown < found) sentences.push(`Rows ${counted(first + 1)} to ${counted(first + shown)} of ${counted(found)}.`);
    if (this.count < this.total) {
      sentences.push(`This page holds the first ${counted(this.count)} of ${counted(this.total)} rows.`);
      if (this.csv) sentences.push(`All are in ${this.csv}.`);
    }
    return own ? sentences.join(" ") : "There are none.";
  }

  line(row) {
    const cells = this.columns.map(({ cells: texts, figures, link, bars }, at) => {
      const text = texts.at(row);
      if (bars) return make("td", { className: "number" }, bar(text, spanOf(texts)), make("span", {}, text));
      const className = figures ? "number" : text.length > PROSE_LETTERS ? "prose" : "";
      return make("td", { className }, this.isLinked[at] ? linked(text, link) : text);
    });
    if (this.isNumbered) cells.unshift(make("td", { className: "count" }, counted(row + 1)));
    return make("tr", { className: this.highlight.includes(row) ? "highlight" : "" }, ...cells);
  }

  save() {
    const lines = [
      this.columns.map(({ heading }) => heading),
      ...this.rows.map((row) => this.columns.map(({ cells }) => cells.at(row))),
    ];
    const text = lines.map((line) => `${line.map(csvField).join(",")}\r\n`).join("");
    const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
    make("a", { href, download: `${titleOf(this.holder)}.csv` }).click();
  }
}

const viewOf = remembered((holder) => new TableView(holder, dataOf(holder), toolsOf(holder.parentElement)));

function drawTable(holder) {
  const view = viewOf(holder);
  view.update();
  if (view.by || view.picks) holder.parentElement.hidden = !view.own.length;
}
