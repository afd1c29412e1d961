// The list of personal grants and standing approvals.
// Revoking takes two clicks in different places, since a grant may be a refusal too.
import { get, post } from "./api.js";
import { $, el, oneLine } from "./text.js";

let shown = "";

function row({ id, project, server, text }) {
  const [confirm, revoke] = [el("button", "reject", "Confirm"), el("button", "revoke", "Revoke…")];
  confirm.hidden = true;
  revoke.onclick = () => {
    confirm.hidden = !confirm.hidden;
    revoke.textContent = confirm.hidden ? "Revoke…" : "Cancel";
  };
  confirm.onclick = () => post(`grants/${id}/revoke`).then(draw, (error) => showProblem(`Not revoked: ${error.message}`));
  const what = el("div", "", el("code", "", oneLine(text)), el("div", "faint", oneLine(server || project || "Every project")));
  return el("li", "", what, confirm, revoke);
}

function showProblem(text = "") {
  Object.assign($("#grants-problem"), { textContent: text, hidden: !text });
}

function draw(list) {
  if (JSON.stringify(list) === shown) return;
  shown = JSON.stringify(list);
  showProblem(list.problem);
  $("#grants ul").replaceChildren(...list.grants.map(row));
  $("#grants").hidden = list.grants.length === 0 && !list.problem;
}

export const refreshGrants = () => get("grants").then(draw, () => {}); // the page's status tells of a failure
