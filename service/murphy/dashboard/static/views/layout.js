// Selects and arranges a test's views, for both the live page and the report.

import { callApi } from "../api.js";
import { createEl } from "../dom.js";
import { createArmsView } from "./arms.js";
import { createCohortsView } from "./cohorts.js";
import { createEvidenceView, createLogView, createTrafficView } from "./history.js";
import { buildNote, getTestPath } from "./components.js";
import { createTreeView } from "./tree.js";
import { createVerdictView } from "./verdict.js";
import { createOpenOutcomesView } from "./open-outcomes.js";

/** Null for a key that may not read the log. */
export async function fetchLogSample(test) {
  if (!test.question) return null;
  try {
    return await callApi("GET", `${getTestPath(test.id)}/log/sample`);
  } catch (error) {
    if (error.problem?.status === 403) return null;
    throw error;
  }
}

/** Put `nodes` in the page, then call `draw(test, sample)` as often as they change. */
export function createTestViews(test, sample, { forPrint = false } = {}) {
  const views = [];
  const addView = (view) => {
    views.push(view);
    return view.node;
  };
  const hasStoppingLine = test.question?.type !== "tolerated_dose";
  const nodes = [
    addView(createVerdictView()),
    test.trial && addView(createCohortsView()),
    test.question?.tree && addView(createTreeView(test)),
    addView(createArmsView({ showAll: forPrint })),
    sample
      ? createEl("div", { class: "grid" }, hasStoppingLine && addView(createEvidenceView()), addView(createTrafficView()))
      : buildNote("The charts over time and the log need an admin's or an analyst's key."),
    addView(createOpenOutcomesView()),
    sample && !forPrint && addView(createLogView()),
  ];
  return { nodes, draw: (...latest) => Promise.all(views.map((view) => view.draw(...latest))) };
}
