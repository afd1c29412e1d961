// The list of waiting calls, and the decisions on them.
import { get, post } from "./api.js";
import { Card, setText } from "./card.js";
import { answerFor } from "./connection.js";
import { select, selection, stepOf } from "./selection.js";
import { termOf } from "./standing.js";
import { $ } from "./text.js";

const lingerMillis = 2000; // how long a call that has ended still shows its result
const steadyMillis = 700; // how long a card that has appeared or moved ignores clicks, which were aimed at something else

const cards = new Map();
let connected = false;
let pointedAt = false; // whether the mouse is on the list
let clockSkew = 0;

export const waitingCards = () => [...cards.values()].filter((card) => card.waiting);

// askToApprove is the first of the two acts that approve a call.
export function askToApprove(card) {
  if (!card.waiting || !connected) return;
  card.node.focus({ preventScroll: true });
  select(card, "confirming");
  card.reveal("end");
}

// confirmApproval is the second, and the only way to approve.
export function confirmApproval(card) {
  if (stepOf(card) !== "confirming") return;
  if (card.inView()) decide(card, "approve");
  else card.reveal("end");
}

async function decide(card, verb, answer = card.isConnection && answerFor(card.node, verb)) {
  if (card.sending || card.decidedHere) return;
  Object.assign(card, { sending: true, problem: "" });
  card.node.focus({ preventScroll: true });
  select(card);
  try {
    const path = `calls/${card.call.id}`;
    card.update(await (answer ? post(`${path}/answer`, { answer }) : post(`${path}/${verb}`, { reason: card.reason.value, term: termOf(card.node) })));
    card.decidedHere = true;
  } catch (error) {
    if (error.status === 409) card.tooLate = true; // the next poll tells what became of the call
    else card.problem = error.status ? `Not done: ${error.message}` : "No answer came. Try again.";
  }
  card.sending = false;
  draw();
}

function addCard(call) {
  const card = new Card(call);
  const { node, reason } = card;
  node.addEventListener("focusin", ({ target }) => {
    if (target === reason) select(card, "rejecting");
    else if (stepOf(card) !== "confirming") select(card);
  });
  $(".approve", node).onclick = () => (stepOf(card) === "confirming" ? select(card) : askToApprove(card));
  $(".confirm", node).onclick = () => confirmApproval(card);
  // Confirm never takes the keyboard. After a click that was dragged away, Space or Enter would press it.
  $(".confirm", node).onmousedown = (event) => event.preventDefault();
  $(".reject", node).onclick = () => decide(card, "reject");
  if (card.isConnection) $(".reject-all", node).onclick = () => decide(card, "reject", "no to all");
  // An approval that was begun for one call or one run cannot be finished for always.
  for (const choice of node.querySelectorAll(".remember input, .terms input")) {
    choice.onchange = () => {
      for (const other of cards.values()) if (other.order > card.order) other.movedAt = performance.now();
      node.focus({ preventScroll: true });
      select(card);
    };
  }
  $(".dismiss", node).onclick = () => {
    removeCard(card);
    select(null);
  };
  reason.onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter") decide(card, "reject");
    if (event.key === "Escape") node.focus();
  };
  cards.set(call.id, card);
  $("#calls").append(node);
  draw();
}

function removeCard(card) {
  cards.delete(card.call.id);
  card.node.remove();
  for (const other of cards.values()) if (other.order > card.order) other.movedAt = performance.now();
}

// canGo keeps a card whose end the user may have missed, and keeps the list still under the mouse.
function canGo(card) {
  return performance.now() - card.endedAt > lingerMillis && (card.decidedHere || !stepOf(card)) && !pointedAt;
}

function draw() {
  if (selection.step === "confirming" && !(connected && selection.card.waiting)) return select(selection.card);
  for (const card of cards.values()) {
    if (canGo(card)) removeCard(card);
    else card.draw({ step: stepOf(card), connected, steady: performance.now() - card.movedAt > steadyMillis, now: Date.now() + clockSkew });
  }
  const count = connected ? waitingCards().length : 0;
  setText($("#count"), String(count));
  $("#count").hidden = count === 0;
  $("#all-clear").hidden = cards.size > 0 || !connected;
  $("#unknown").hidden = cards.size > 0 || connected;
  document.title = count ? `(${count}) paddock` : "paddock";
}

// fetchCall gives a call that the queue has deleted a state of its own.
const fetchCall = (call) =>
  get(`calls/${call.id}`).catch((error) => (error.status === 404 ? { ...call, state: "forgotten" } : Promise.reject(error)));

// refreshPending brings the list up to date, and reports whether that changed anything.
export async function refreshPending() {
  const { now, pending } = await get("pending");
  clockSkew = Date.parse(now) - Date.now();
  const left = [...cards.values()].filter((card) => !card.ended && !card.sending && !pending.some(({ id }) => id === card.call.id));
  for (const card of left) card.update(await fetchCall(card.call));
  const arrived = pending.filter(({ id }) => !cards.has(id));
  for (const listed of arrived) {
    const call = await fetchCall(listed);
    if (call.state === "pending") addCard(call);
  }
  return left.length + arrived.length > 0;
}

export function setConnected(value) {
  connected = value;
  draw();
}

$("#calls").onpointerenter = () => (pointedAt = true);
$("#calls").onpointerleave = () => (pointedAt = false);
addEventListener("selection", draw);
// An approval that was left half done is not there to be finished by the click that brings the window back.
addEventListener("blur", () => selection.step === "confirming" && select(selection.card));
addEventListener("focusin", ({ target }) => target.closest?.("#filters") && select(null));
setInterval(draw, 250);
