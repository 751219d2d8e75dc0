// Views of the log sample: evidence, traffic and the latest entries.

import { COLORS, drawChart, escapeLabel } from "../charts.js";
import { buildTable, createEl, formatNumber, patchChildren } from "../dom.js";
import {
  buildCard, buildNote, buildReferenceLayout, buildReferenceLine, formatTimestamp, humanizeName, truncateText,
} from "./components.js";

const MAX_NAMED_ARMS = 7;
const TIME_AXIS = { type: "date", nticks: 5, tickangle: 0, title: { text: "Time (UTC)" } };

const formatSampleNote = ({ stride }) => `From a sample: one log entry in ${formatNumber(stride)}.`;

/** `describeChart(test, sample)` returns a caption, and the traces and layout if there is data. */
function createChartView(title, describeChart) {
  const [caption, chart] = [buildNote(), createEl("div", { role: "img", "aria-label": title })];
  return {
    node: buildCard(title, caption, chart),
    async draw(test, sample) {
      const [text, traces, layout] = describeChart(test, sample);
      patchChildren(caption, text);
      chart.hidden = !traces;
      if (traces) await drawChart(chart, traces, { height: 260, xaxis: TIME_AXIS, ...layout });
    },
  };
}

export const createEvidenceView = () => createChartView("Evidence over time", (test, sample) => {
  if (!test.observations) return ["No outcome has come yet."];
  const { at = test.updated_at, observations = test.observations } = test.decision ?? {};
  const points = [...sample.evidence, { at, observations, progress: test.progress }];
  const trace = {
    x: points.map((point) => point.at),
    y: points.map((point) => point.progress),
    customdata: points.map((point) => point.observations),
    hovertemplate: "%{y:.1%} after %{customdata:,} observations<extra></extra>",
    mode: points.length < 30 ? "lines+markers" : "lines",
    fill: "tozeroy",
    fillcolor: "rgba(36,88,197,0.08)",
  };
  return [
    ["As a share of what a verdict needs. ", sample.stride > 1 && formatSampleNote(sample)],
    [trace],
    { ...buildReferenceLayout([buildReferenceLine("y", 1, "stopping line")]), yaxis: { range: [0, 1.05], tickformat: ".0%" } },
  ];
});

function sumByArm(traffic) {
  const totals = new Map();
  for (const { arm, count } of traffic) totals.set(arm, (totals.get(arm) ?? 0) + count);
  return totals;
}

/** One entry can hold thousands of outcomes, so the sample gives only each arm's timing. */
function scaleToTotals(test, traffic) {
  const sampleTotals = sumByArm(traffic);
  const exactTotals = new Map(test.arms.map((arm) => [arm.id, arm.observations + arm.open_assignments]));
  const scaled = traffic.map((point) =>
    ({ ...point, count: (point.count * exactTotals.get(point.arm)) / (sampleTotals.get(point.arm) || 1) }));
  const unsampled = [...exactTotals].filter(([arm, count]) => count && !sampleTotals.get(arm));
  return [...scaled, ...unsampled.map(([arm, count]) => ({ at: test.updated_at, arm, count }))];
}

export const createTrafficView = () => createChartView("Traffic over time", (test, sample) => {
  const { stride } = sample;
  const traffic = stride > 1 ? scaleToTotals(test, sample.traffic) : sample.traffic;
  if (!traffic.length) return ["No traffic to an arm yet."];
  const totals = sumByArm(traffic);
  const topArms = new Set([...totals.keys()].sort((a, b) => totals.get(b) - totals.get(a)).slice(0, MAX_NAMED_ARMS));
  const series = test.arms
    .filter((arm) => topArms.has(arm.id))
    .map((arm, index) => [truncateText(arm.label || arm.id, 26), COLORS[index], (id) => id === arm.id]);
  if (totals.size > MAX_NAMED_ARMS) series.push(["all others", "#b6bdca", (id) => !topArms.has(id)]);
  const traces = series.map(([name, color, includesArm]) => {
    let sum = 0;
    const cumulative = traffic.map(({ at, arm, count }) => [at, Math.round((sum += includesArm(arm) ? count : 0))]);
    const sums = new Map([[test.created_at, 0], ...cumulative]);
    const mode = sums.size < 30 ? "lines+markers" : "lines";
    return { name: escapeLabel(name), x: [...sums.keys()], y: [...sums.values()], mode, stackgroup: "all", line: { color, width: 1.5 } };
  });
  return [
    ["Running totals by arm, stacked. ", stride > 1 && `Timing is estimated. ${formatSampleNote(sample)}`],
    traces,
    { showlegend: true, legend: { orientation: "h", traceorder: "normal", y: 1, yanchor: "bottom" } },
  ];
});

function formatDetails(data) {
  const formatValue = (value) => {
    if (typeof value === "number" && !Number.isInteger(value)) return formatNumber(value);
    return typeof value === "string" ? value : JSON.stringify(value);
  };
  const fields = Object.entries(data).filter(([, value]) => value !== null);
  return truncateText(fields.map(([name, value]) => `${name}: ${formatValue(value)}`).join(" · "), 140);
}

export function createLogView() {
  const rows = createEl("div", { class: "log" });
  const formatRow = ({ seq, at, by, kind, data }) => [formatNumber(seq), formatTimestamp(at), by, humanizeName(kind), formatDetails(data)];
  return {
    node: buildCard("Latest log entries", rows),
    draw: (_, { latest }) => patchChildren(rows, buildTable(["Entry", "Time", "By", "Kind", "Details"], latest.map(formatRow))),
  };
}
