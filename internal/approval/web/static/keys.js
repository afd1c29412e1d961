// The keyboard's shortcuts. selection.js describes the steps.
import { askToApprove, confirmApproval, waitingCards } from "./pending.js";
import { select, selection } from "./selection.js";
import { $ } from "./text.js";

// A letter that is no shortcut shows that the user is typing text, and believes that some box has the keyboard. Until
// they pause, the letters that follow are text too.
const pauseMillis = 1000;
let typedAt = -Infinity;

function notice(text) {
  Object.assign($("#notice"), { textContent: text, hidden: !text });
}

// neighbour returns the waiting card after the selection, or with direction -1 the one before it. If there is none, it
// returns the nearest one.
function neighbour(direction) {
  const cards = waitingCards();
  if (!selection.card) return cards[0];
  if (direction < 0) cards.reverse();
  return cards.find(({ order }) => direction * (order - selection.card.order) > 0) ?? cards.at(-1);
}

function move(direction) {
  const card = neighbour(direction);
  if (!card) return;
  card.node.focus({ preventScroll: true });
  select(card);
  card.reveal("start");
}

// undecided returns the selected card, unless the user has decided it.
function undecided() {
  const { card } = selection;
  return card && !card.sending && !card.decidedHere ? card : null;
}

function approve() {
  const card = undecided();
  if (!card) notice("Select a call first, with J or a click.");
  else if (card.inView()) askToApprove(card);
  else card.reveal("start");
}

// reject takes the next call if none is selected, since a rejection does no harm and the reason needs a box to land in.
function reject(event) {
  const card = undecided() ?? neighbour(1);
  if (!card) return typed(event);
  select(card, "rejecting");
  card.reveal("end");
  card.reason.focus();
}

function typed(event) {
  typedAt = event.timeStamp;
  document.activeElement.blur();
  select(null);
  notice("That text went nowhere. To give a reason, press R first.");
}

function escape() {
  typedAt = -Infinity;
  if (selection.step === "confirming") return select(selection.card);
  document.activeElement.blur();
  select(null);
}

const shortcuts = { j: () => move(1), k: () => move(-1), a: approve, r: reject, "/": () => $("#filters input").focus() };

addEventListener("selection", () => notice(""));
addEventListener("keydown", (event) => {
  const { key, target } = event;
  const chord = event.ctrlKey || event.metaKey;
  if (target.matches("input, select") || event.altKey) return;
  if (chord) {
    if (key !== "Enter") return;
    event.preventDefault();
    if (event.repeat) return;
    if (selection.step === "confirming") confirmApproval(selection.card);
    else notice("To approve a call, select it and press A first.");
  } else if (key === "Escape") {
    escape();
  } else if (event.timeStamp - typedAt < pauseMillis && [...key].length === 1) {
    event.preventDefault();
    typed(event);
  } else if (Object.hasOwn(shortcuts, key.toLowerCase())) {
    event.preventDefault();
    shortcuts[key.toLowerCase()](event);
  } else if (/^\S$/u.test(key)) {
    typed(event);
  }
});
