import { Refusal, get, signIn } from "./api.js";
import { refreshAudit } from "./audit.js";
import { onKey, showPending } from "./pending.js";
import { $ } from "./text.js";

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

function setStatus(state, text) {
  Object.assign($("#status"), { className: state, textContent: text });
  $("#signed-out").hidden = state !== "signed-out";
  if (state !== "away") $("main").hidden = state === "signed-out";
}

// follow long-polls for waiting calls. It retries after any error, since another process may take the port over.
async function follow() {
  for (let query = {}; ; ) {
    try {
      const { now, pending } = await get("pending", query);
      setStatus("live", "Live");
      await showPending(pending, Date.parse(now) - Date.now());
      query = { seen: pending.map((call) => call.id).join() };
      refreshAudit();
    } catch (error) {
      if (!(error instanceof Refusal)) setStatus("away", "Waiting for paddock to run");
      else if (error.status === 401) setStatus("signed-out", "Signed out");
      else setStatus("away", error.message);
      query = {};
      await new Promise((resume) => setTimeout(resume, 1000));
    }
  }
}

setTheme(localStorage.getItem("theme"));
$("#theme").onclick = () => {
  const dark = (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  localStorage.setItem("theme", dark ? "light" : "dark");
  setTheme(localStorage.getItem("theme"));
};

addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, select")) return;
  if (event.key === "/") {
    event.preventDefault();
    $("#filters input").focus();
  } else {
    onKey(event);
  }
});

signIn().finally(follow);
