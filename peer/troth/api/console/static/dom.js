// Building elements. Text only ever becomes text nodes, and the page's policy forbids parsing it as HTML.

// Control, spacing and blank characters; of plain spaces, those at either end or after another.
const UNSEEN = /((?! )[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]|^ | $|(?<= ) )/u;
const SPELLINGS = { "\n": "\\n", "\r": "\\r", "\t": "\\t", " ": "\\x20" };

export const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(element, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== false && value !== undefined) element.setAttribute(name, value);
  }
  Object.assign(element.style, style);
  element.append(...present(children));
  return element;
}

/** `h("a.quiet", {href}, "text")`. The attributes are optional, and absent children are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  return fill(element, children[0]?.constructor === Object ? children.shift() : {}, children);
}

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function spell(character) {
  const hex = character.codePointAt(0).toString(16).toUpperCase();
  return SPELLINGS[character] ?? `U+${hex.padStart(4, "0")}`;
}

const pieces = (text, mark) => text.split(UNSEEN).map((piece, at) => (at % 2 ? mark(spell(piece)) : piece));

/** Others' text, with whatever is invisible spelled out, so that it cannot hide or reorder anything. */
export const foreign = (text) =>
  h("bdi", { dir: "ltr" }, pieces(text, (spelling) => h("span.unseen", spelling)));

/** The same as a string, for titles and options. */
export const plain = (text) => pieces(text, (spelling) => `‹${spelling}›`).join("");
