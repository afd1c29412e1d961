// What a card shows, and sends, when a running command asks for a connection and not for a tool call.
import { $, el, oneLine } from "./text.js";

const endings = {
  cancelled: "The command has ended.",
  orphaned: "The command has ended.",
  expired: "No answer came in time. The connection was refused.",
  forgotten: "It ended over an hour ago. See the audit.",
};

export function fillConnection(node, connection) {
  const { target, link, unicode, command, project, warnings = [], remember, number, limit } = connection;
  $(".server", node).append(link ? "open a page of" : "connect to");
  $(".tool", node).append(oneLine(unicode ? `${target} (${unicode})` : target));
  $(".origin", node).append(oneLine(command));
  $(".origin", node).title = "The command";
  $(".why", node).append(oneLine(project ? `in ${project}` : "in no project"), el("span", "faint", `Question ${number} of at most ${limit}`));
  const choices = $("#connection-choices").content.cloneNode(true);
  $(".remember", choices).hidden = !remember;
  $(".remember span", choices).append(oneLine(`Remember my answer for ${remember}`));
  $(".arguments", node).append(...warnings.map((text) => el("p", "warning", oneLine(text))), choices);
}

// answerFor returns the answer that a verb, "approve" or "reject", gives on this card.
export function answerFor(node, verb) {
  const [once, remembered] = verb === "approve" ? ["for this run", "always"] : ["no", "never"];
  return $(".remember input", node).checked ? remembered : once;
}

export function connectionEnding({ state, reason }, decidedHere) {
  const verb = state === "rejected" ? "Refused" : "Allowed";
  return endings[state] ?? `${verb}${decidedHere ? "" : " elsewhere"}${reason ? `: ${reason}` : ""}.`;
}
