import { get, post } from "./api.js";
import { $, el, fieldList, isDeceptive, oneLine } from "./text.js";

// An agent could cancel one call just as the user approves it, so that another slides under the pointer or the
// selection. So a card that no longer waits keeps its place for lingerMillis, and after it has gone the page ignores
// approvals for steadyMillis.
const lingerMillis = 1200;
const steadyMillis = 700;
let steadyAt = 0;

const cards = new Map();
let clockSkew = 0;

const waiting = () => [...document.querySelectorAll(".call:not(.settled)")];
const selected = () => $(".call.selected:not(.settled)");

function select(card) {
  for (const other of cards.values()) other.classList.toggle("selected", other === card);
}

function tick(card) {
  const seconds = Math.max(0, Math.round((card.expires - Date.now() - clockSkew) / 1000));
  $("time", card).textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
  $("time", card).classList.toggle("soon", seconds < 60);
  $("time", card).style.setProperty("--left", (seconds * 1000) / (card.expires - card.created));
}

async function settle(card, state, text) {
  if (card.classList.contains("settled")) return;
  card.classList.add("settled", state);
  $(".decision-text", card).textContent = text;
  // A reason that is being typed keeps its box, or its next "a" would approve another call.
  const reason = $(".reason", card);
  if (reason === document.activeElement) await new Promise((resume) => (reason.onblur = resume));
  setTimeout(() => {
    cards.delete(card.dataset.id);
    card.remove();
    if (state === "gone") steadyAt = Date.now() + steadyMillis;
    updateSummary();
  }, lingerMillis);
}

function updateSummary() {
  const count = waiting().length;
  Object.assign($("#count"), { textContent: count, hidden: count === 0 });
  $("#all-clear").hidden = cards.size > 0;
  document.title = count ? `(${count}) paddock` : "paddock";
  if (!$(".call.selected")) select(waiting()[0]);
}

async function decide(card, verb) {
  if (card.deciding || card.classList.contains("settled") || (verb === "approve" && Date.now() < steadyAt)) return;
  card.deciding = true;
  try {
    const { state } = await post(`calls/${card.dataset.id}/${verb}`, { reason: $(".reason", card).value });
    settle(card, state, state === "approved" ? "Approved" : "Rejected");
  } catch (error) {
    if (error.status === 409) settle(card, "gone", error.message);
    else $(".decision-text", card).textContent = `Not sent: ${error.message}`;
  }
  card.deciding = false;
  updateSummary();
}

function newCard(call) {
  const card = $("#call").content.firstElementChild.cloneNode(true);
  card.dataset.id = call.id;
  Object.assign(card, { created: Date.parse(call.created), expires: Date.parse(call.expires) });
  $(".server", card).append(oneLine(call.server));
  $(".tool", card).append(oneLine(call.tool || call.method));
  if (call.note) $(".why", card).append(oneLine(call.note));
  if (call.rule) $(".why", card).append(el("span", "faint", oneLine(call.rule)));
  if (call.fields.some((field) => isDeceptive(field.value))) {
    $(".arguments", card).append(el("p", "warning", "These arguments contain lookalike or invisible characters, spelt out below."));
  }
  $(".arguments", card).append(fieldList(call.fields));
  $(".origin", card).append(el("code", "", call.id), " ", oneLine(call.scope));
  $(".origin", card).title = call.scope ?? "";
  $(".approve", card).onclick = () => decide(card, "approve");
  $(".reject", card).onclick = () => decide(card, "reject");
  $(".reason", card).onkeydown = (event) => {
    if (event.isComposing) return;
    if (event.key === "Enter" || event.key === "Escape") card.focus();
    if (event.key === "Enter") decide(card, "reject");
  };
  card.addEventListener("focusin", () => select(card));
  tick(card);
  return card;
}

export async function showPending(calls, skew) {
  clockSkew = skew;
  for (const [id, card] of cards) {
    if (!card.deciding && !calls.some((call) => call.id === id)) settle(card, "gone", "No longer waiting");
  }
  for (const { id } of calls.filter((call) => !cards.has(call.id))) {
    const call = await get(`calls/${id}`);
    if (call.state !== "pending") continue;
    cards.set(id, newCard(call));
    $("#calls").append(cards.get(id));
  }
  updateSummary();
}

function inSight(card) {
  const { top, bottom } = card.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}

export function onKey(event) {
  const key = event.key.toLowerCase();
  const card = selected();
  if (key === "j" || key === "k") {
    const list = waiting();
    (list[list.indexOf(card) + (key === "j" ? 1 : -1)] ?? card ?? list[0])?.focus();
  } else if (card && key === "a" && !event.repeat) {
    if (inSight(card)) decide(card, "approve");
    else card.focus();
  } else if (card && key === "r") {
    event.preventDefault();
    $(".reason", card).focus();
  }
}

setInterval(() => waiting().forEach(tick), 1000);
