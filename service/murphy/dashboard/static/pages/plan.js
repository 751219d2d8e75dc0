// Plan a test by simulation, then create it.
import { callApi } from "../api.js";
import { createEl } from "../dom.js";
import { buildNote } from "../views/components.js";
import { createDesignEditor } from "../forms/design.js";
import { buildActionForm, createTextField } from "../forms/fields.js";
import { createResultPanel } from "../forms/results.js";
import { createSimulationView } from "../forms/simulation.js";

function generateId() {
  const bytes = crypto.getRandomValues(new Uint8Array(8));
  return `t-${Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("")}`;
}

async function createTest(design) {
  try {
    return await callApi("POST", "/v1/tests", design);
  } catch (error) {
    // The fields' JSON pointers refer to a simulation request, which holds the design in `test`.
    for (const fieldError of error.problem?.errors ?? []) fieldError.pointer = `/test${fieldError.pointer}`;
    throw error;
  }
}

export default async function renderPlanPage(main, { signal }) {
  const editor = createDesignEditor(() => result.updateStaleWarning());
  const result = createResultPanel(
    "Simulation",
    "Simulate to see how many observations the test needs, how it ends and how often it errs.",
    editor.getFields,
    signal,
  );
  const id = createTextField("Test id", "", {
    pointer: "/test/id",
    hint: "Letters, digits, dots, hyphens and underscores. Generated if blank",
  });
  const getFields = () => [...editor.getFields(), id];
  // Sending a design again under the same id is idempotent, even after a lost response.
  const generatedIds = new Map();

  const runSimulation = () => result.requestResult("/v1/simulations", editor.getSimulationRequest(), createSimulationView);

  async function createAndOpen() {
    const design = editor.getDesign();
    const text = JSON.stringify(design);
    if (!generatedIds.has(text)) generatedIds.set(text, generateId());
    const test = await createTest({ ...design, id: id.value.trim() || design.id || generatedIds.get(text) });
    if (!signal.aborted) location.hash = `#/tests/${encodeURIComponent(test.id)}`;
  }

  const simulationForm = buildActionForm(
    { button: "Simulate", busy: "Simulating…", getFields, onSubmit: runSimulation },
    createEl("h2", {}, "Design"),
    editor.node,
  );
  const creationForm = buildActionForm(
    { button: "Create test", busy: "Creating…", getFields, onSubmit: createAndOpen },
    createEl("h2", {}, "Go live"),
    buildNote("Creates the design as it now stands. Assumed means are not kept."),
    id.node,
  );
  main.replaceChildren(
    createEl("h1", {}, "Plan a test"),
    buildNote("Try a design on the means that you expect, before you pay for data."),
    createEl("div", { class: "form-layout" }, simulationForm, createEl("div", {}, result.node, creationForm)),
  );
}
