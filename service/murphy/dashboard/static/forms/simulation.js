// A simulation report, as figures, a histogram and tables.
import { drawChart } from "../charts.js";
import { buildTable, createEl, formatNumber, formatPercent } from "../dom.js";
import { buildNote, humanizeName } from "../views/components.js";
import { buildKeyFigures, buildTruncationNote, buildWarning, formatInteger } from "./results.js";

const MAX_ROWS = 20;

const formatSize = (count) => (count === null ? "unknown" : formatInteger(count));
const roundError = (error) => Number(error.toPrecision(2));
const sortDescending = (shares) => Object.entries(shares).sort((a, b) => b[1] - a[1]);

function buildShareBar(value, error) {
  const bar = createEl("meter", { value: String(value), "aria-hidden": "true" });
  const text = formatPercent(value) + (error ? ` ± ${formatPercent(roundError(error))}` : "");
  return createEl("span", { class: "share" }, bar, text);
}

function buildSummary(report) {
  const sizes = report.observations;
  const [low, high] = report.error_rate_interval;
  const atLeast = report.cut_short ? "≥ " : "";
  const errorText = sizes.standard_error ? `± ${formatNumber(roundError(sizes.standard_error))} observations` : "";
  return buildKeyFigures(
    ["Mean size", atLeast + formatNumber(Number(sizes.mean_at_least.toFixed(1))), errorText || "observations"],
    ["Median size", formatSize(sizes.median), `90% end by ${formatSize(sizes.p90)}, 99% by ${formatSize(sizes.p99)}`],
    [
      "Error rate",
      atLeast + formatPercent(report.error_rate),
      `95% interval ${formatPercent(low)} to ${formatPercent(high)}`,
    ],
    report.budget && [
      "Within budget",
      report.within_budget === null ? "unknown" : formatPercent(report.within_budget),
      `reach a verdict by ${formatInteger(report.budget)}`,
    ],
    "safety_stops" in report && [
      "Safety stops",
      formatPercent(report.safety_stops),
      `${formatPercent(report.closed_arm_stops)} stopped by closed doses`,
    ],
  );
}

/** A row for each of `entries`, [name, share], with its standard error and any `columns`, [header, values, format]. */
function buildShareTable(headers, entries, errors, itemName, columns = []) {
  const rows = entries.slice(0, MAX_ROWS).map(([name, share]) =>
    [name, buildShareBar(share, errors[name]), ...columns.map(([, values, format]) => format(values[name]))]);
  const table = buildTable([...headers, ...columns.map(([header]) => header)], rows);
  return [table, buildTruncationNote(MAX_ROWS, entries.length, itemName)];
}

function buildVerdictTables({ verdicts, answers, standard_errors: errors }) {
  const rows = sortDescending(verdicts).map(([name, share]) => [humanizeName(name), buildShareBar(share, errors.verdicts[name])]);
  const named = sortDescending(answers).filter(([, share]) => share);
  return [
    buildTable(["Verdict", "Share of runs"], rows),
    named.length > 0 && buildShareTable(["Named in the verdict", "Share of runs"], named, errors.answers, "answers, the commonest first"),
  ];
}

function buildArmTable(report) {
  const columns = [
    ["Ideal share", report.oracle_weights, formatPercent],
    ["Patients", report.patients, formatNumber],
    ["Toxicities", report.toxicities, formatNumber],
  ].filter(([, values]) => values);
  const arms = sortDescending(report.allocation);
  return buildShareTable(["Arm", "Share of traffic"], arms, report.standard_errors.allocation, "arms, the busiest first", columns);
}

function drawHistogram(node, bins) {
  const bars = {
    type: "bar",
    x: bins.map(({ low, high }) => (low + high) / 2),
    y: bins.map((bin) => bin.share),
    width: bins.map(({ low, high }) => 0.92 * (high - low + 1)),
    customdata: bins.map(({ low, high }) => `${formatInteger(low)} to ${formatInteger(high)}`),
    hovertemplate: "%{customdata}: %{y:.1%}<extra></extra>",
  };
  return drawChart(node, [bars], {
    height: 240,
    showlegend: false,
    xaxis: { title: { text: "Observations" } },
    yaxis: { title: { text: "Share of runs" }, tickformat: ".0%" },
  });
}

/** Call `draw` once `nodes` are in the document, since a chart takes its size from its container. */
export function createSimulationView(report) {
  const bins = report.observations.histogram;
  const chart = createEl("div", { class: "histogram", role: "img", "aria-label": "Runs by their size" });
  const lowerBoundText =
    report.lower_bound === null
      ? ""
      : ` No sound test that runs to a verdict averages under ${formatNumber(report.lower_bound)} observations.`;
  const method = `${formatInteger(report.runs)} runs, seed ${report.seed}; ± is one standard error.`;
  const nodes = [
    createEl("p", {}, report.summary),
    report.notes.map(buildWarning),
    buildSummary(report),
    bins.length > 0 && [createEl("h3", {}, "Size of the test"), chart],
    createEl("h3", {}, "How it ends"),
    buildVerdictTables(report),
    createEl("h3", {}, "Allocation"),
    buildArmTable(report),
    buildNote(method + lowerBoundText),
  ];
  return { nodes, draw: () => bins.length && drawHistogram(chart, bins) };
}
