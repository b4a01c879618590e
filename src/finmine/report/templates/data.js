// Reads back what report/_packing.py wrote, a row at a time, and makes elements that hold text.

const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const one = (selector, within = document) => within.querySelector(selector);
const upTo = (count) => Array.from({ length: count }, (_, at) => at);
const counted = (count) => count.toLocaleString("en");

/** A new element. Strings among the children stay text. */
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

const button = (label, onclick) => make("button", { type: "button", onclick }, label);

function decoded(base64, Type) {
  const letters = atob(base64);
  const bytes = new Uint8Array(letters.length);
  for (let at = 0; at < bytes.length; at += 1) bytes[at] = letters.charCodeAt(at);
  return new Type(bytes.buffer);
}

const UNSIGNED = { 1: Uint8Array, 2: Uint16Array, 4: Uint32Array };

class Positions {
  constructor({ codes, bytes, width }) {
    this.codes = decoded(codes, UNSIGNED[bytes]);
    this.width = width;
  }

  at(index) { return this.codes[index] - 1; }

  row(row) { return upTo(this.width).map((column) => this.at(row * this.width + column)); }
}

class Matrix {
  constructor({ codes, scales, bytes, width }) {
    this.codes = decoded(codes, UNSIGNED[bytes]);
    this.scales = decoded(scales, Float32Array);
    this.width = width;
    this.gap = 256 ** bytes - 1;
  }

  row(row) {
    const [low, step] = this.scales.subarray(2 * row);
    const codes = this.codes.subarray(row * this.width, (row + 1) * this.width);
    return Array.from(codes, (code) => (code === this.gap ? null : low + code * step));
  }

  rows() { return upTo(this.scales.length / 2).map((row) => this.row(row)); }
}

class Each {
  constructor({ rows, of, coarse }) { Object.assign(this, { rows, of, coarse }); }

  at(choice) {
    const row = this.of ? this.of.at(choice) : choice;
    return row < 0 ? [] : this.rows.row(row);
  }
}

class Texts {
  constructor({ levels, of }) { Object.assign(this, { levels, of }); }

  at(index) { return this.levels[this.of ? this.of.at(index) : index]; }
}

const PACKED = { positions: Positions, matrix: Matrix, each: Each, texts: Texts };

function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  for (const key of Object.keys(value)) value[key] = unpack(value[key]);
  return value.packed ? new PACKED[value.packed](value) : value;
}

/** A function of an element that is worked out once for each. */
function remembered(work) {
  const known = new WeakMap();
  return (element) => {
    if (!known.has(element)) known.set(element, work(element));
    return known.get(element);
  };
}

/** The data in an element's own script child. */
const dataOf = remembered((element) => unpack(JSON.parse(one(":scope > script", element).textContent)));

/** The position and the name that are chosen in the card, slider or picker around an element. */
function choiceOf(element) {
  const { choice, name } = element.closest("[data-choice]")?.dataset ?? {};
  return { position: Number(choice), name };
}
