// What a call would do to a file, as a diff. The call's own arguments are still shown below it.
import { el, oneLine, plural, visible } from "./text.js";

const [mostLines, mostCharacters] = [2000, 200_000];
const kinds = { "+": "added", "-": "removed", "@": "hunk", "\\": "hunk" };

export function fileChange({ file, new: isNew, diff }) {
  const lines = diff.split("\n").slice(0, -1);
  const count = (sign) => lines.filter((line) => line[0] === sign).length;
  const summary = diff ? `${plural(count("+"), "line")} added, ${count("-")} removed` : isNew ? "It will be empty" : "Nothing changes";
  const node = el("figure", "diff", el("figcaption", "", el("span", "", isNew ? "Creates " : "Changes ", el("code", "", oneLine(file))), el("span", "faint", summary)));
  // The sign stays apart, or the space before an empty line would be marked as a trailing one.
  const rows = diff.slice(0, mostCharacters).split("\n").slice(0, -1).slice(0, mostLines)
    .map((line) => el("div", kinds[line[0]], line[0], visible(line.slice(1), { exact: false })));
  if (lines.length > rows.length) rows.push(el("div", "hunk", `${plural(lines.length - rows.length, "more line")} not shown`));
  if (diff) node.append(Object.assign(el("pre", "", ...rows), { tabIndex: 0 }));
  return node;
}
