// Analyse a search structure: its cheapest strategy, beside the samples needed to learn it.
import { buildTable, createEl, formatNumber, formatPercent } from "../dom.js";
import { buildNote } from "../views/components.js";
import { buildActionForm, buildFieldRow, createJsonField, createTextField } from "../forms/fields.js";
import { buildKeyFigures, buildTruncationNote, buildWarning, createResultPanel, formatInteger } from "../forms/results.js";
import { buildStrategyView } from "../forms/strategy.js";

const MAX_ROWS = 8;
const EXAMPLE = `{
  "experiments": [
    {"id": "noise", "cost": 1,
     "probability": 0.6},
    {"id": "vibration", "cost": 2,
     "estimate": 0.7},
    {"id": "seal", "cost": 2,
     "successes": 30, "trials": 100},
    {"id": "impeller", "cost": 3,
     "estimate": 0.5}
  ],
  "goal": {"or": [
    {"and": ["noise", "vibration"],
     "cost": 1},
    {"or": ["seal", "impeller"],
     "cost": 2}
  ]}
}`;

function buildSummary(report) {
  const { regret } = report;
  return buildKeyFigures(
    report.strategy && [
      "Expected cost",
      formatNumber(report.expected_cost),
      report.optimal
        ? "Proved optimal at the given chances"
        : `Not proved optimal; none costs under ${formatNumber(report.lower_bound)}`,
    ],
    [
      "Greatest cost",
      (report.max_cost_is_exact ? "" : "≤ ") + formatNumber(report.max_cost),
      "To run every experiment",
    ],
    regret && [
      "Excess over the optimum",
      `≤ ${formatNumber(regret.bound)}`,
      `From the counts, at ${formatPercent(regret.confidence)} confidence`,
    ],
  );
}

function buildStrategySection(report) {
  if (report.strategy) return buildStrategyView(report.strategy);
  const missing = report.missing_estimates;
  return [
    buildWarning("There is no strategy until these have a probability, an estimate or counts:"),
    createEl("ul", {}, ...missing.slice(0, MAX_ROWS).map((name) => createEl("li", {}, name))),
    buildTruncationNote(MAX_ROWS, missing.length, "experiments"),
  ];
}

function buildSamplesSection(report) {
  if (!report.unknown) return [createEl("p", {}, "Every chance is known, so no samples are needed.")];
  if (!report.samples) return [createEl("p", {}, "Give an epsilon to see the samples needed.")];
  const { theorem, tight, epsilon_after_plan: excess } = report.samples;
  const sampleSizes = Object.entries(tight.per_experiment).sort((a, b) => b[1] - a[1]);
  const rows = sampleSizes.slice(0, MAX_ROWS).map(([name, count]) => [name, formatInteger(count)]);
  const formatGuarantee = () =>
    `A strategy found from either full plan's estimates costs at most ${formatNumber(excess)} more than the best, at confidence 1 − delta.`;
  return [
    buildKeyFigures(
      ["By the theorem", formatInteger(theorem.total), `${formatInteger(theorem.per_experiment)} of each unknown`],
      ["Tighter plan", formatInteger(tight.total), "in all, shared out as below"],
    ),
    buildTable(["Experiment", "Samples"], rows),
    buildTruncationNote(MAX_ROWS, sampleSizes.length, "experiments, the most sampled first"),
    excess !== undefined && buildNote(formatGuarantee()),
  ];
}

function createAnalysisView(report) {
  const columns = createEl("div", { class: "strategy-and-samples" },
    createEl("div", {}, createEl("h3", {}, "Strategy"), buildStrategySection(report)),
    createEl("div", {}, createEl("h3", {}, "Sample sizes"), buildSamplesSection(report)),
  );
  return { nodes: [buildSummary(report), columns] };
}

export default async function renderSearchPage(main, { signal }) {
  const structure = createJsonField("Structure", EXAMPLE, {
    pointer: "/structure",
    hint: "JSON: experiments, each with a cost and a chance, and a goal of and, or, not and at_least.",
  });
  const epsilon = createTextField("Epsilon", "0.55", { pointer: "/epsilon", hint: "The excess cost to plan samples for" });
  const delta = createTextField("Delta", "0.05", { pointer: "/delta", hint: "The greatest chance of exceeding it" });
  const getFields = () => [structure, epsilon, delta];
  const result = createResultPanel(
    "Analysis",
    "Analyse to see the cheapest order of experiments, and the samples needed to learn it.",
    getFields,
    signal,
  );

  function runAnalysis() {
    const request = { structure: structure.parseJson(), epsilon: epsilon.parseNumber(), delta: delta.parseNumber() };
    return result.requestResult("/v1/search/analyze", request, createAnalysisView);
  }

  const form = buildActionForm(
    { button: "Analyse", busy: "Analysing…", getFields, onSubmit: runAnalysis },
    structure.node,
    buildFieldRow(epsilon, delta),
  );
  form.addEventListener("input", result.updateStaleWarning);
  main.replaceChildren(
    createEl("h1", {}, "Analyse a search"),
    buildNote("Find the cheapest way to a yes or no. Nothing is stored."),
    createEl("div", { class: "form-layout" }, form, result.node),
  );
}
