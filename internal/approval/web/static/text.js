// Everything that an agent or a server wrote reaches the page through these functions, as text nodes and never as markup.

// Characters that draw nothing, look like a plain space, or reorder their neighbours.
const invisible = /(?:(?![\n\t ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]){1,500}/u;
// Cyrillic and Greek have letters that pass for Latin ones.
const lookalike = /(?<=[A-Za-z])[\p{sc=Cyrillic}\p{sc=Greek}]|[\p{sc=Cyrillic}\p{sc=Greek}](?=[A-Za-z])/u;
const deceptive = new RegExp(`(${invisible.source}|${lookalike.source}| $)`, "u");
const rightToLeft = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
// What ordinary writing needs: a joiner inside a Persian or Indic word or an emoji, a space that does not break, a mark
// of direction beside right-to-left text, and a Greek symbol as in "5 μs". Each stands alone, so no run can hide data.
const joined = String.raw`[\p{scx=Arabic}\u0900-\u0dff\p{Extended_Pictographic}\p{Emoji_Modifier}]`;
const ordinary = new RegExp(
  String.raw`(?<=${joined})(?:\ufe0f?\u200d|\u200c|\ufe0f)|[\u00a0\u202f\u3000]+|[μΩΔδθλπσφω]|` +
    String.raw`(?<=${rightToLeft.source}\p{P}?)[\u200e\u200f]|[\u200e\u200f](?=${rightToLeft.source})`, "uy");
// A word of prose that may be a path, a host or an address.
const technical = /[/\\@=]|[\p{L}\p{N}][.:_][\p{L}\p{N}]/u;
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

// splitExact returns text in parts, of which those at odd indexes are deceptive.
const splitExact = (text) => text.split(deceptive).map((part, i) => (i % 2 ? part : inOrder(part)));

// splitProse is like splitExact, but spares what ordinary writing needs. A technical word is still kept in order, and
// its invisible characters are still deceptive.
function splitProse(text) {
  const parts = [""];
  for (const word of text.split(/([ \t\n]+)/)) {
    const strict = technical.test(word);
    const isolated = strict && rightToLeft.test(word);
    if (isolated) parts[parts.length - 1] += "\u2066";
    let at = 0;
    (word.trim() === "" && !invisible.test(word) ? [word] : word.split(deceptive)).forEach((part, i) => {
      ordinary.lastIndex = at;
      at += part.length;
      const spared = i % 2 === 0 || (ordinary.exec(word)?.[0] === part && !(strict && invisible.test(part)));
      if (spared) parts[parts.length - 1] += isolated ? inOrder(part) : part;
      else parts.push(part, "");
    });
    if (isolated) parts[parts.length - 1] += "\u2069";
  }
  return parts;
}

const split = (text, exact) => (exact ? splitExact(text) : splitProse(text));

// visible returns text with each deceptive character spelt out. Exact text is laid out from left to right, and each
// paragraph of prose in the direction of its own language.
export function visible(text = "", { exact = true } = {}) {
  const parts = split(text, exact);
  const node = el("bdi", exact ? "" : "prose");
  parts.slice(0, 2 * maxMarks).forEach((part, i) => node.append(i % 2 ? el("mark", "", spell(part)) : part));
  node.append(parts.slice(2 * maxMarks).map((part, i) => (i % 2 ? `⟦${spell(part)}⟧` : part)).join(""));
  return node;
}

// oneLine is like visible, for a label: it shows a line break as an arrow.
export const oneLine = (text = "", kind) => visible(text.replaceAll("\n", "↵"), kind);

export const isDeceptive = ({ value, exact }) => deceptive.test(value) && split(value.replaceAll("\r\n", "\n"), exact).length > 1;

function block({ value, exact }) {
  const text = el("pre", "", visible(value.slice(0, firstShown), { exact }));
  text.tabIndex = 0;
  const lines = value.replace(/\n$/, "").split("\n").length;
  const size = el("span", "", `${plural(lines, "line")}, ${plural(value.length, "character")}`);
  const whole = el("button", "plain", "Show all");
  const node = el("div", "block", text, el("div", "size", size, whole));
  whole.onclick = () => {
    text.replaceChildren(visible(value, { exact }));
    node.classList.add("whole");
    whole.remove();
  };
  // The button is there exactly when some of the text is out of sight.
  new ResizeObserver(() => (whole.hidden = value.length <= firstShown && text.scrollHeight <= text.clientHeight)).observe(text);
  return node;
}

function value({ value, text, long, exact }) {
  if (long) return block({ value, exact });
  if (text && value === "") return el("span", "faint", "empty");
  return el("code", text ? "" : "literal", visible(value, { exact }));
}

export function fieldList(fields) {
  if (fields.length === 0) return el("p", "faint", "No arguments");
  return el("dl", "fields", ...fields.flatMap((field) => [el("dt", "", visible(field.name)), el("dd", "", value(field))]));
}
