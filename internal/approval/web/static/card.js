// A card shows one call. This file only draws it: selection.js and pending.js decide what may happen to it.
import { connectionEnding, fillConnection } from "./connection.js";
import { fileChange } from "./diff.js";
import { confirmLabels, termChoices, termOf } from "./standing.js";
import { $, el, fieldList, isDeceptive, oneLine } from "./text.js";

const endings = {
  cancelled: "Withdrawn by its client. It did not run.",
  expired: "Expired. It did not run.",
  orphaned: "Its relay ended. It did not run.",
};
const afterApproval = {
  approved: "It is about to run.",
  running: "It is running.",
  done: "The call ran.",
  interrupted: "Its relay ended while it ran.",
};

export class Card {
  static #made = 0;
  order = Card.#made++;
  sending = false; // a decision is on its way
  decidedHere = false;
  tooLate = false; // a decision from this tab lost to another
  problem = ""; // why the last decision could not be sent
  movedAt = performance.now();
  endedAt = Infinity;

  constructor(call) {
    this.call = call;
    const node = (this.node = $("#call").content.firstElementChild.cloneNode(true));
    this.reason = $(".reason", node);
    node.dataset.id = call.id;
    $(".id", node).append(call.id);
    this.isConnection = Boolean(call.connection);
    if (this.isConnection) fillConnection(node, call.connection);
    else this.#fillToolCall();
  }

  #fillToolCall() {
    const { node, call } = this;
    $(".server", node).append(oneLine(call.server));
    $(".tool", node).append(oneLine(call.tool || call.method));
    $(".origin", node).append(oneLine(call.scope));
    if (call.note) $(".why", node).append(oneLine(call.note, { exact: false }));
    if (call.rule) $(".why", node).append(el("span", "faint", oneLine(call.rule)));
    if (call.fields.some(isDeceptive)) {
      $(".arguments", node).append(el("p", "warning", "These arguments contain lookalike or invisible characters, spelt out below."));
    }
    if (call.change) $(".arguments", node).append(fileChange(call.change));
    $(".arguments", node).append(fieldList(call.fields));
    if (call.standing) $(".arguments", node).append(termChoices(call.standing));
  }

  get waiting() {
    return this.call.state === "pending" && !this.sending;
  }

  get ended() {
    return this.endedAt !== Infinity;
  }

  // update takes the call's newest state. An answer that was overtaken by a later one changes nothing.
  update(call) {
    if (call.state === "pending" || this.ended) return;
    this.call = call;
    if (!["approved", "running"].includes(call.state)) this.endedAt = performance.now();
  }

  // inView reports whether the whole card is on the screen or, if it is too tall for that, fills most of it.
  inView() {
    const { top, bottom, height } = this.node.getBoundingClientRect();
    return Math.min(bottom, innerHeight) - Math.max(top, 0) >= Math.min(height - 2, 0.8 * innerHeight);
  }

  // reveal scrolls the card into view. Of a card that is too tall, it shows the edge that is named: "start" or "end".
  reveal(edge) {
    this.node.scrollIntoView({ block: this.node.offsetHeight < innerHeight ? "nearest" : edge });
  }

  #status(connected) {
    const { state } = this.call;
    if (this.sending) return "Sending…";
    if (state === "pending") return connected ? this.problem : "paddock is not answering, so this call cannot be decided here.";
    if (this.isConnection) return (this.tooLate ? "Too late. " : "") + connectionEnding(this.call, this.decidedHere);
    const verb = state === "rejected" ? "Rejected" : "Approved";
    const text = endings[state] ?? `${verb}${this.decidedHere ? "" : " elsewhere"}. ${afterApproval[state] ?? "It did not run."}`;
    return (this.tooLate ? "Too late. " : "") + (state === "forgotten" ? "It ended over an hour ago. See the audit." : text);
  }

  // draw shows the card as it now is. step is the selection's, or null if the card is not selected.
  draw({ step, connected, steady, now }) {
    const { node, call } = this;
    const tone = call.state in afterApproval ? "approved" : call.state === "rejected" ? "rejected" : "lapsed";
    node.className = `panel call ${call.state === "pending" ? "" : `settled ${tone}`} ${step ? `selected ${step}` : ""}`;
    setText($(".decision-text", node), this.#status(connected));
    setText($(".approve", node), step === "confirming" ? "Cancel" : "Approve…");
    for (const button of node.querySelectorAll(".approve, .reject, .reject-all")) {
      button.hidden = call.state !== "pending" || !connected;
      button.disabled = this.sending || !steady;
    }
    for (const choice of node.querySelectorAll(".terms label")) choice.inert = !this.waiting;
    setText($(".confirm", node).firstChild, confirmLabels[termOf(node)]);
    Object.assign($(".confirm", node), { hidden: step !== "confirming", disabled: !steady });
    $(".dismiss", node).hidden = !step || call.state === "pending" || this.decidedHere;
    // A reason that is being typed keeps its box, whatever becomes of the call.
    if (this.isConnection) this.reason.placeholder = "Press Enter to reject";
    this.reason.hidden = step !== "rejecting" && (this.isConnection || step === "confirming" || call.state !== "pending" || !connected);

    const expires = Date.parse(call.expires);
    const seconds = Math.max(0, Math.round((expires - now) / 1000));
    const time = $("time", node);
    setText(time, `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`);
    time.classList.toggle("soon", seconds < 60);
    time.style.setProperty("--left", (seconds * 1000) / (expires - Date.parse(call.created)));
  }
}

// setText leaves an unchanged text alone, or the browser would redraw it and a screen reader announce it again.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}
