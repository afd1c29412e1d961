import { $, el, plural } from "./text.js";

// Each series of the chart, with the decisions that it sums. The search knows these names too, from Decision.chartName.
export const series = [
  { name: "allowed", decisions: ["allow"] },
  { name: "denied", decisions: ["deny", "refused", "blocked"] },
  { name: "asked", decisions: ["confirm"] },
  { name: "approved", decisions: ["approved"] },
  { name: "rejected", decisions: ["rejected"] },
  { name: "lapsed", decisions: ["cancelled", "expired", "orphaned"] },
];

export const seriesOf = (decision) => series.find(({ decisions }) => decisions.includes(decision))?.name ?? "lapsed";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

function roundUp(count) {
  const unit = 10 ** Math.floor(Math.log10(count));
  return [1, 1.5, 2, 3, 4, 5, 6, 8, 10].map((n) => Math.ceil(n * unit)).find((n) => n >= count);
}

// yearOf returns the option that adds the year to a date, unless that is the present one.
export const yearOf = (date) => (date.getFullYear() === new Date().getFullYear() ? {} : { year: "numeric" });

function timeLabel({ starts, step }, index) {
  const day = 86400;
  const start = new Date(starts[index] * 1000);
  const date = step * starts.length > day ? { ...yearOf(start), month: "short", day: "numeric" } : {};
  const time = step < day ? { hour: "2-digit", minute: "2-digit", hourCycle: "h23" } : {};
  return start.toLocaleString([], { ...date, ...time });
}

function column(counts, top, label) {
  const present = series.filter(({ name }) => counts[name]);
  const node = el("div", "column");
  for (const { name } of present) {
    node.appendChild(el("i", name)).style.height = `${(100 * counts[name]) / top}%`;
  }
  node.title = [label, ...present.map(({ name }) => `${counts[name].toLocaleString()} ${name}`)].join("\n");
  return node;
}

export function drawChart(chart) {
  const columns = chart.starts.map(() => ({}));
  for (const { start, decision, count } of chart.bars) {
    const counts = columns[chart.starts.indexOf(start)];
    counts[seriesOf(decision)] = (counts[seriesOf(decision)] ?? 0) + count;
  }
  const heights = columns.map((counts) => sum(Object.values(counts)));
  const top = roundUp(Math.max(4, ...heights));
  $("#scale").textContent = top.toLocaleString([], { notation: "compact" });
  $("#bars").replaceChildren(...columns.map((counts, i) => column(counts, top, timeLabel(chart, i))));
  $("#bars").ariaLabel = `Chart of ${plural(sum(heights), "decision")} over time`;
  $("#axis").replaceChildren(...[0, 0.25, 0.5, 0.75, 1].map((part) => el("span", "", timeLabel(chart, Math.round(part * (columns.length - 1))))));
  $("#totals").replaceChildren(
    ...series.map(({ name }) => {
      const total = sum(columns.map((counts) => counts[name] ?? 0));
      return el("div", `${name} ${total ? "" : "none"}`, el("b", "", total.toLocaleString()), el("span", "", name));
    }),
  );
}
