// The token is kept in localStorage, which unlike a cookie belongs to this port alone.
const urlToken = new URLSearchParams(location.search).get("token");
if (urlToken !== null) history.replaceState(null, "", location.pathname);

// signIn keeps the token from the URL only if it works, so that a bad URL signs nobody out.
export async function signIn() {
  if (!urlToken) return;
  const response = await fetch("api/pending", { headers: { Authorization: `Bearer ${encodeURIComponent(urlToken)}` } });
  if (response.status !== 401) localStorage.setItem("token", urlToken);
}

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

// send gives up after a while, since a process that is stopped accepts connections and never answers.
async function send(path, options, seconds) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(`api/${path}`, { ...options, headers, credentials: "same-origin", signal: AbortSignal.timeout(seconds * 1000) });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.error);
  return body;
}

export const get = (path, query = {}, seconds = 10) => send(`${path}?${new URLSearchParams(query)}`, {}, seconds);
export const post = (path, body = {}) => send(path, { method: "POST", body: JSON.stringify(body) }, 20);
