// The token is kept in localStorage, which unlike a cookie belongs to this port alone.
const linked = new URLSearchParams(location.search).get("token");
if (linked !== null) history.replaceState(null, "", location.pathname);

// signIn keeps the token of a link only if it works, so that a bad link signs nobody out.
export async function signIn() {
  if (!linked) return;
  const response = await fetch("api/pending", { headers: { Authorization: `Bearer ${encodeURIComponent(linked)}` } });
  if (response.status !== 401) localStorage.setItem("token", linked);
}

export class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function send(path, options) {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(`api/${path}`, { ...options, headers, credentials: "same-origin" });
  const body = await response.json();
  if (!response.ok) throw new Refusal(response.status, body.error);
  return body;
}

export const get = (path, query = {}) => send(`${path}?${new URLSearchParams(query)}`);
export const post = (path, body = {}) => send(path, { method: "POST", body: JSON.stringify(body) });
