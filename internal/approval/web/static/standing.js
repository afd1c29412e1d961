// The choice of how long an approval lasts: for one call, or as a standing approval of its tool.
import { $, el, oneLine, visible } from "./text.js";

export const termOf = (node) => $(".terms input:checked", node)?.value ?? "";

export const confirmLabels = { "": "Confirm approval", hour: "Confirm for an hour", always: "Confirm always" };

export function termChoices({ policy, rule, problem }) {
  const form = $("#terms").content.firstElementChild.cloneNode(true);
  const always = $("[value=always]", form);
  always.disabled = Boolean(problem);
  always.parentElement.title = problem ?? "";
  form.onsubmit = (event) => event.preventDefault();
  form.addEventListener("change", () => {
    const term = termOf(form.parentElement);
    const shown = term ? [el("p", "", "Every call to this tool that would wait for you then runs at once, whatever its arguments.")] : [];
    if (term === "always") shown.push(el("p", "", "This rule is added to ", el("code", "", oneLine(policy)), ":"), el("pre", "", visible(rule)));
    $(".consequence", form).replaceChildren(...shown);
  });
  return form;
}
