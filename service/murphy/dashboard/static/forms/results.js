// The panel that shows a form's result, and its components.
import { callApi } from "../api.js";
import { purgeCharts } from "../charts.js";
import { createEl, setChildren } from "../dom.js";
import { buildNote } from "../views/components.js";

/** Warns once the values of `getFields()` differ from those that the result was computed from. */
export function createResultPanel(title, placeholder, getFields, signal) {
  const serializeInputs = () => JSON.stringify(getFields().map((field) => field.value));
  const heading = createEl("h2", { tabindex: "-1" }, title);
  const stale = buildWarning("The form has changed since this was worked out.");
  const body = createEl("div", {}, createEl("p", { class: "placeholder muted" }, placeholder));
  let resultInputs;
  const updateStaleWarning = () => {
    stale.hidden = resultInputs === undefined || resultInputs === serializeInputs();
  };
  updateStaleWarning();
  return {
    node: createEl("section", { class: "card result", "aria-label": title }, heading, stale, body),
    updateStaleWarning,
    /** `createView(response)` returns the `nodes` to show, and optionally a `draw` function. */
    async requestResult(path, request, createView) {
      const submittedInputs = serializeInputs();
      const response = await callApi("POST", path, request);
      if (signal.aborted) return;
      const { nodes, draw } = createView(response);
      resultInputs = submittedInputs;
      purgeCharts(body);
      setChildren(body, nodes);
      updateStaleWarning();
      heading.focus();
      await draw?.();
    },
  };
}

/** Each figure is [name, value, caption]. */
export function buildKeyFigures(...items) {
  const buildFigure = ([name, value, caption]) =>
    createEl("div", {}, createEl("dt", {}, name), createEl("dd", {}, createEl("strong", {}, value), createEl("small", {}, caption)));
  return createEl("dl", { class: "key-figures" }, ...items.filter(Boolean).map(buildFigure));
}

export const formatInteger = (count) =>
  Math.round(count).toLocaleString("en", { notation: count < 1e12 ? "standard" : "scientific" });

export const buildWarning = (text) => createEl("p", { class: "result-warning" }, text);

/** A note for a truncated list, or no node if `shownCount` covers `totalCount`. */
export const buildTruncationNote = (shownCount, totalCount, itemName) =>
  totalCount > shownCount && buildNote(`Showing ${shownCount} of ${formatInteger(totalCount)} ${itemName}.`);
