import { get } from "./api.js";
import { drawChart, series, seriesOf, yearOf } from "./chart.js";
import { $, el, fieldList, oneLine } from "./text.js";

const filters = $("#filters");
let cursors = []; // the cursor of each page before this one
let next = "";
let latest = 0; // numbers the requests, so that a slow answer cannot replace a newer one
let loading = false;
let rows = new Map();
let shown = ""; // the query that the rows and the chart answer

function when(time) {
  const date = new Date(time);
  const today = date.toDateString() === new Date().toDateString();
  const clock = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
  return date.toLocaleString([], today ? { ...clock, second: "2-digit" } : { ...clock, ...yearOf(date), month: "short", day: "numeric" });
}

function summary({ fields, reason }) {
  if (fields.length === 0) return [el("span", "faint", oneLine(reason, { exact: false }))];
  return fields.slice(0, 4).flatMap(({ name, value, exact }) => [el("span", "faint", oneLine(name)), oneLine(value.slice(0, 120), { exact })]);
}

function outcome({ outcome, ms }) {
  if (outcome && outcome !== "ok") return el("span", "outcome failed", outcome === "error" ? "failed" : outcome);
  if (!ms) return el("span", "outcome", outcome ?? "");
  return el("span", "outcome", ms < 1000 ? `${ms.toFixed(ms < 10 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`);
}

function details(record) {
  const facts = ["time", "call", "server", "method", "tool", "rule", "reason", "outcome"].filter((name) => record[name]);
  return el("div", "details",
    el("div", "", el("h4", "", "Arguments"), fieldList(record.fields)),
    el("div", "", el("h4", "", "Record"), fieldList(facts.map((name) => ({ name, value: record[name], text: true, exact: name !== "reason" })))));
}

function newRow(record) {
  const row = el("details", "", el("summary", "",
    el("time", "", when(record.time)),
    el("span", "", el("span", `badge ${seriesOf(record.decision)}`, record.decision)),
    el("span", "what", el("span", "faint", oneLine(record.server)), " ", oneLine(record.tool || record.method)),
    el("code", "", ...summary(record)),
    outcome(record)));
  row.addEventListener("toggle", () => row.append(details(record)), { once: true });
  return row;
}

// showRecords keeps the rows that are still there, so that a refresh closes nothing and moves no focus.
function showRecords(records, filtered) {
  const keyed = records.map((record) => [JSON.stringify(record), record]);
  rows = new Map(keyed.map(([key, record]) => [key, rows.get(key) ?? newRow(record)]));
  const list = $("#records");
  const wanted = [...rows.values()];
  for (const row of [...list.children]) if (!wanted.includes(row)) row.remove();
  wanted.forEach((row, i) => list.children[i] === row || list.insertBefore(row, list.children[i] ?? null));
  if (rows.size === 0) list.append(el("p", "blank", filtered ? "No decision matches." : "No call has been made yet."));
}

function addOptions(select, values) {
  const offered = [...select.options].map((option) => option.value);
  select.append(...values.filter((value) => !offered.includes(value)).map((value) => new Option(value, value)));
}

export async function refreshAudit() {
  const request = ++latest;
  const query = Object.fromEntries(new FormData(filters));
  const wanted = JSON.stringify([query, cursors]);
  const { timeZone: zone } = Intl.DateTimeFormat().resolvedOptions();
  loading = true;
  $("#audit").classList.toggle("outdated", wanted !== shown);
  const page = await get("audit", { ...query, zone, before: cursors.at(-1) ?? "" }, 20).catch((error) => ({ error }));
  if (request !== latest) return;
  loading = false;
  $("#audit").classList.remove("outdated");
  $("#audit-error").hidden = !page.error;
  $("#audit").hidden = Boolean(page.error) && wanted !== shown;
  if (page.error) {
    $("#audit-error").textContent = `The audit cannot be loaded: ${page.error.status ? page.error.message : "paddock is not answering"}.`;
    return;
  }
  shown = wanted;
  next = page.next;
  addOptions(filters.elements.server, page.servers);
  drawChart(page.chart);
  showRecords(page.records, Object.values(query).some(Boolean));
  $("#newer").disabled = cursors.length === 0;
  $("#older").disabled = !next;
  if (document.activeElement.disabled) document.activeElement.blur(); // a disabled button would swallow the shortcuts
  $("#audit-note").textContent = `Page ${cursors.length + 1}${query.q ? " · a search narrows the list, not the chart" : ""}`;
  $("#backlog").textContent = page.backlog ? `indexing, ${Math.ceil(page.backlog / 2 ** 20)} MiB to go` : "";
  if (page.backlog) setTimeout(() => request === latest && refreshAudit(), 300);
}

function showPage(pages) {
  cursors = pages;
  next = "";
  refreshAudit();
}

addOptions(filters.elements.decision, series.flatMap(({ decisions }) => decisions));
filters.oninput = () => showPage([]);
filters.onkeydown = (event) => {
  if (event.key !== "Escape") return;
  event.preventDefault(); // Chromium would clear the search
  event.target.blur();
};
filters.onsubmit = (event) => event.preventDefault();
$("#older").onclick = () => next && showPage([...cursors, next]);
$("#newer").onclick = () => showPage(cursors.slice(0, -1));
setInterval(() => document.hidden || loading || !$("#status.live") || refreshAudit(), 2000);
