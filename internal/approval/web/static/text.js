// Everything that an agent or a server wrote reaches the page through these functions, as text nodes and never as markup.

// Characters that draw nothing, look like a plain space, or reorder their neighbours.
const invisible = /(?:(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,500}| $/u;
// Cyrillic and Greek have letters that pass for Latin ones.
const lookalike = /(?<=[A-Za-z])[\p{sc=Cyrillic}\p{sc=Greek}]|[\p{sc=Cyrillic}\p{sc=Greek}](?=[A-Za-z])/u;
const deceptive = new RegExp(`(${invisible.source}|${lookalike.source})`, "u");
const rightToLeft = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const maxMarks = 2000;
const firstShown = 50_000;

export const $ = (selector, root = document) => root.querySelector(selector);
export const plural = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;

export function el(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

const spell = (run) =>
  [...run].map((c) => (c === "\r" ? "CR" : `U+${c.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`)).join(" ");

// inOrder keeps right-to-left words from swapping the parts of a path, with a left-to-right mark at each punctuation.
const inOrder = (text) => (rightToLeft.test(text) ? text.replace(/[!-/:-@[-`{-~]/g, "\u200e$&") : text);

// visible returns text with each deceptive character spelt out.
export function visible(text = "") {
  const parts = text.split(deceptive).map((part, i) => (i % 2 ? part : inOrder(part)));
  const node = el("bdi");
  parts.slice(0, 2 * maxMarks).forEach((part, i) => node.append(i % 2 ? el("mark", "", spell(part)) : part));
  node.append(parts.slice(2 * maxMarks).map((part, i) => (i % 2 ? `⟦${spell(part)}⟧` : part)).join(""));
  return node;
}

// oneLine is like visible, for a label: it shows a line break as an arrow.
export const oneLine = (text = "") => visible(text.replaceAll("\n", "↵"));

export const isDeceptive = (text) => deceptive.test(text.replaceAll("\r\n", "\n"));

function block(value) {
  const text = el("pre", "", visible(value.slice(0, firstShown)));
  text.tabIndex = 0;
  const lines = value.replace(/\n$/, "").split("\n").length;
  const size = el("span", "", `${plural(lines, "line")}, ${plural(value.length, "character")}`);
  const whole = el("button", "plain", "Show all");
  const node = el("div", "block", text, el("div", "size", size, whole));
  whole.onclick = () => {
    text.replaceChildren(visible(value));
    node.classList.add("whole");
    whole.remove();
  };
  // The button is there exactly when some of the text is out of sight.
  new ResizeObserver(() => (whole.hidden = value.length <= firstShown && text.scrollHeight <= text.clientHeight)).observe(text);
  return node;
}

function value({ value, text, long }) {
  if (long) return block(value);
  if (text && value === "") return el("span", "faint", "empty");
  return el("code", text ? "" : "literal", visible(value));
}

export function fieldList(fields) {
  if (fields.length === 0) return el("p", "faint", "No arguments");
  return el("dl", "fields", ...fields.flatMap((field) => [el("dt", "", visible(field.name)), el("dd", "", value(field))]));
}
