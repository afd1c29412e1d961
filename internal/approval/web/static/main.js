import { Refusal, signIn } from "./api.js";
import { refreshAudit } from "./audit.js";
import { refreshGrants } from "./grants.js";
import "./keys.js";
import { refreshPending, setConnected } from "./pending.js";
import { $ } from "./text.js";

const pollMillis = 400;

function setTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
}

function setStatus(state, text) {
  if ($("#status").textContent !== text) Object.assign($("#status"), { className: state, textContent: text });
  setConnected(state === "live");
  $("#signed-out").hidden = state !== "signed-out";
  $("main").hidden = state === "signed-out";
}

// follow polls for waiting calls. It keeps no request open, because a browser has only six connections to a host for all
// its tabs. It retries after any error, since another process may take the port over.
async function follow() {
  for (let round = 0; ; round++) {
    try {
      const changed = (await refreshPending()) || !$("#status.live");
      setStatus("live", "Live");
      if (changed) refreshAudit();
      if (changed || round % 5 === 0) refreshGrants();
    } catch (error) {
      if (!(error instanceof Refusal)) setStatus("away", "Waiting for paddock to answer");
      else if (error.status === 401) setStatus("signed-out", "Signed out");
      else setStatus("away", error.message);
    }
    await new Promise((resume) => setTimeout(resume, pollMillis));
  }
}

setTheme(localStorage.getItem("theme"));
$("#theme").onclick = () => {
  const dark = (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches && "dark")) === "dark";
  localStorage.setItem("theme", dark ? "light" : "dark");
  setTheme(localStorage.getItem("theme"));
};

signIn().finally(follow);
