// Each arm's interval against the threshold or the control, a page at a time.

import { COLORS, drawChart, escapeLabel } from "../charts.js";
import { buildTable, createEl, formatNumber, formatPercent, patchChildren } from "../dom.js";
import {
  buildCard, buildNote, buildReferenceLayout, buildReferenceLine, computeAxisRange, formatArmName, formatEstimate,
  formatInterval, humanizeName, truncateText,
} from "./components.js";

const PAGE_SIZE = 20;

const hasLifts = (test) => test.arms.some((arm) => arm.lift_interval);

function buildReferenceLines(test) {
  const { threshold, target, margin, goal } = test.question;
  if (hasLifts(test)) {
    const lines = [buildReferenceLine("x", 0, "control")];
    if (margin) lines.push(buildReferenceLine("x", goal === "min" ? -margin : margin, "margin"));
    // The two lines may be close together.
    if (margin) lines[1].annotation.yanchor = "top";
    return lines;
  }
  if (threshold !== undefined) return [buildReferenceLine("x", threshold, `threshold ${threshold}`)];
  return target === undefined ? [] : [buildReferenceLine("x", target, `target ${target}`)];
}

function getArmColor(test, arm) {
  if (arm.id === test.decision?.arm) return COLORS[2];
  return arm.ruled_out || arm.closed ? "#8f98a9" : COLORS[0];
}

function drawIntervals(node, test, page) {
  const lifts = hasLifts(test);
  const arms = lifts ? page.filter((arm) => arm.lift_interval) : page;
  const estimates = arms.map((arm) => (lifts ? [arm.lift, ...arm.lift_interval] : [arm.mean, ...arm.interval]));
  const lines = buildReferenceLines(test);
  const range = computeAxisRange([...estimates.flat(), ...lines.map((line) => line.shape.x0)]);
  const traces = estimates.map(([estimate, low, high], row) => {
    const color = getArmColor(test, arms[row]);
    const hasEstimate = estimate !== null && arms[row].observations > 0;
    return {
      x: [low ?? range[0], hasEstimate ? estimate : (low ?? range[0]), high ?? range[1]],
      y: [row, row, row],
      mode: "lines+markers",
      line: { color, width: 3 },
      marker: {
        color,
        opacity: 1,
        size: [10, hasEstimate ? 11 : 0, 10],
        symbol: [low === null ? "triangle-left" : "line-ns-open", "circle", high === null ? "triangle-right" : "line-ns-open"],
        line: { width: 2, color },
      },
      cliponaxis: false,
      hoverinfo: "text",
      hovertext: `${escapeLabel(truncateText(formatArmName(arms[row]), 60))}: ${formatInterval([low, high])}`,
    };
  });
  const maxLength = node.clientWidth < 500 ? 14 : 32;
  return drawChart(node, traces, {
    ...buildReferenceLayout(lines),
    height: 90 + 30 * arms.length,
    showlegend: false,
    xaxis: { range, title: { text: lifts ? "Difference from the control" : "Mean" } },
    yaxis: {
      range: [arms.length - 0.5, -0.5],
      tickvals: arms.map((_, row) => row),
      ticktext: arms.map((arm) => escapeLabel(truncateText(arm.label || arm.id, maxLength))),
      ticklabelstandoff: 8,
      showgrid: false,
    },
  });
}

function buildArmTable(test, arms) {
  const buildBadges = (arm) => [
    arm.id === test.question.control && ["control", ""],
    arm.id === test.decision?.arm && ["verdict", "decided"],
    arm.ruled_out && ["ruled out", ""],
    arm.closed && [`closed: ${humanizeName(arm.closed)}`, "paused"],
    test.trial?.provisionally_closed.includes(arm.id) && ["may reopen", "paused"],
  ].filter(Boolean).map(([text, kind]) => [" ", createEl("span", { class: `badge ${kind}` }, text)]);
  const columns = [
    ["Arm", (arm) => [createEl("bdi", { class: "name" }, formatArmName(arm)), test.question && buildBadges(arm)]],
    test.arms.some((arm) => "dose" in arm) && ["Dose", (arm) => String(arm.dose ?? "–")],
    ...(test.question ? [
      ["Observations", (arm) => formatNumber(arm.observations)],
      ["Open", (arm) => formatNumber(arm.open_assignments)],
      ["Mean", (arm) => formatEstimate(arm.mean, arm.interval)],
      ["Interval", (arm) => formatInterval(arm.interval)],
    ] : []),
    hasLifts(test) && ["Difference", (arm) => (arm.lift_interval ? formatInterval(arm.lift_interval) : "–")],
    test.trial && ["Toxicities", (arm) => `${arm.toxicities} of ${arm.evaluated}`],
  ].filter(Boolean);
  return buildTable(columns.map(([title]) => title), arms.map((arm) => columns.map(([, formatCell]) => formatCell(arm))));
}

/** If the arms are paginated, the control, the decided arm and the most observed come first. */
function sortArms({ arms, decision, question }) {
  if (arms.length <= PAGE_SIZE || !question) return arms;
  const isPinned = (arm) => arm.id === decision?.arm || arm.id === question.control;
  return arms.toSorted((a, b) => isPinned(b) - isPinned(a) || b.observations - a.observations);
}

/** With `showAll`, the table lists every arm, for printing. */
export function createArmsView({ showAll = false } = {}) {
  let test;
  let offset = 0;
  const goToOffset = (newOffset) => {
    offset = newOffset;
    draw(test);
  };
  const buildButton = (text, step) => createEl("button", { class: "secondary", onclick: () => goToOffset(offset + step) }, text);
  const search = createEl("input", { type: "search", "aria-label": "Find an arm", placeholder: "Find an arm", oninput: () => goToOffset(0) });
  const count = createEl("span", { class: "muted" });
  const controls = createEl("div", { class: "actions" }, search, buildButton("Previous", -PAGE_SIZE), buildButton("Next", PAGE_SIZE), count);
  const chart = createEl("div", { role: "img", "aria-label": "The arms' intervals, as in the table below" });
  const [caption, rows] = [buildNote(), createEl("div", { class: "arms" })];

  async function draw(latest) {
    test = latest;
    const query = search.value.toLowerCase();
    const matches = sortArms(test).filter((arm) => formatArmName(arm).toLowerCase().includes(query));
    offset = Math.max(0, Math.min(offset, PAGE_SIZE * Math.floor((matches.length - 1) / PAGE_SIZE)));
    const page = matches.slice(offset, offset + PAGE_SIZE);
    const isPaginated = test.arms.length > PAGE_SIZE;
    controls.hidden = showAll || !isPaginated;
    chart.hidden = !test.question || !page.length;
    patchChildren(count, page.length
      ? `${formatNumber(offset + 1)}–${formatNumber(offset + page.length)} of ${formatNumber(matches.length)}`
      : "No arm matches.");
    patchChildren(caption, test.question && [
      `${formatPercent(test.interval_level)} intervals, valid however often you look.`,
      isPaginated && ` The most observed arms come first, and the chart shows ${PAGE_SIZE} at most.`,
    ]);
    patchChildren(rows, buildArmTable(test, showAll ? matches : page));
    if (!chart.hidden) await drawIntervals(chart, test, page);
  }

  return { node: buildCard("Arms", caption, controls, createEl("div", { class: "stack" }, chart, rows)), draw };
}
