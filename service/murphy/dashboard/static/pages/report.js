import { callApi } from "../api.js";
import { buildTable, createEl } from "../dom.js";
import { buildCard, buildNote, formatTimestamp, getTestLink, getTestPath, humanizeName } from "../views/components.js";
import { createTestViews, fetchLogSample } from "../views/layout.js";

function buildDesignCard(test) {
  const { tree, structure, ...question } = test.question;
  const formatSettings = (group) => Object.entries(group)
    .map(([name, value]) => `${humanizeName(name)}: ${typeof value === "object" ? JSON.stringify(value) : value}`)
    .join(" · ");
  const rows = [
    ["Question", formatSettings(question)],
    ["Outcome", formatSettings(test.outcome)],
    ["Delta", String(test.delta)],
    ["Epsilon", String(test.epsilon)],
    ["Sampling", formatSettings({ ...test.sampling, assigned_by: test.assigned_by })],
    ["Stopping", formatSettings({ ...test.stopping, version: test.rule_version })],
    test.safety && ["Safety", formatSettings(test.safety)],
    ["Blinded", test.blinded ? "yes" : "no"],
    ["Created", formatTimestamp(test.created_at)],
    ["Last change", formatTimestamp(test.updated_at)],
    ["Log hash", createEl("code", {}, test.log_hash)],
  ];
  return buildCard("Design and record", buildTable(["Item", "Value"], rows.filter(Boolean)));
}

export default async function renderReportPage(main, { id, signal }) {
  const test = await callApi("GET", getTestPath(id));
  const sample = await fetchLogSample(test);
  if (signal.aborted) return;
  const { nodes, draw } = createTestViews(test, sample, { forPrint: true });
  const { assumes = [], observations } = test.decision ?? {};
  const title = `${test.decision ? "Report" : "Interim report"}: ${id}`;
  document.title = title;
  main.classList.add("print-layout");
  main.ariaBusy = "true";
  main.append(
    createEl("div", { class: "title" },
      createEl("h1", {}, title),
      createEl("div", { class: "actions" },
        createEl("a", { class: "button secondary", href: getTestLink(id) }, "Back"),
        createEl("button", { onclick: () => print() }, "Print"),
      ),
    ),
    createEl("div", {},
      test.decision && observations !== test.observations && buildNote("The figures include changes to the data since the verdict."),
      nodes,
      assumes.length > 0 && buildCard("What the verdict assumes", createEl("ul", {}, assumes.map((text) => createEl("li", {}, text)))),
      test.question && buildDesignCard(test),
    ),
  );
  await draw(test, sample);
  main.ariaBusy = "false";
}
