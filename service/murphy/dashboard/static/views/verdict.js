// The question, the current verdict and any warnings.

import { createEl, formatNumber, patchChildren } from "../dom.js";
import { buildNote, buildProgressBar, buildStatusBadge, formatInterval, formatTimestamp, humanizeName } from "./components.js";

function formatVerdict({ decision, status, observations }) {
  if (decision?.summary) return decision.summary;
  if (decision) return `Verdict: ${humanizeName(decision.verdict)}${decision.arm ? `, ${decision.arm}` : ""}.`;
  if (status === "paused") return "No verdict yet: the test is paused.";
  return observations === 0 ? "No verdict yet: waiting for the first outcome." : "No verdict yet.";
}

function listWarnings(test) {
  return [
    test.decision_supported === false && "The data was corrected, and no longer gives this verdict.",
    test.trial?.chosen_dose_closed && "The chosen dose has since been closed. Do not give it.",
    ...(test.warnings ?? []).map((item) => item.detail + (item.acknowledged ? " (Acknowledged.)" : "")),
    ...test.waiting_for.filter((item) => item.reason === "closed_dose").map((item) => item.detail),
  ].filter(Boolean);
}

function buildFigures(test) {
  const items = [
    ["Observations", formatNumber(test.observations)],
    ["Open outcomes", formatNumber(test.open_assignments)],
    ["Progress", buildProgressBar(test)],
    test.interval && ["Value in question", formatInterval(test.interval)],
    "expected_cost" in test && ["Strategy's expected cost", formatNumber(test.expected_cost)],
    "regret_bound" in test && ["Above the best by at most", formatNumber(test.regret_bound)],
    test.decision && ["Stopped", formatTimestamp(test.decision.at)],
  ];
  const buildFigure = ([name, value]) => createEl("div", {}, createEl("dt", {}, name), createEl("dd", {}, value));
  return createEl("dl", { class: "figures" }, items.filter(Boolean).map(buildFigure));
}

export function createVerdictView() {
  const [question, details] = [createEl("p"), createEl("div")];
  const verdict = createEl("p", { class: "verdict", role: "status" });
  return {
    node: createEl("section", { class: "card" }, question, verdict, details),
    draw(test) {
      patchChildren(question, buildStatusBadge(test), " ", test.summary);
      patchChildren(verdict, formatVerdict(test));
      patchChildren(details,
        listWarnings(test).map((text) => createEl("p", { class: "warning" }, createEl("strong", {}, "Warning: "), text)),
        test.decision?.guarantee === "asymptotic" && buildNote("The error bound is approximate: it holds for large samples."),
        test.vouched && buildNote("An admin has vouched that lost assignments say nothing about the values, so they do not count against a verdict."),
        test.forecast && buildNote(test.forecast.detail),
        test.blinded && !test.question ? buildNote("This test is blinded, so your key sees no results.") : buildFigures(test),
      );
    },
  };
}
