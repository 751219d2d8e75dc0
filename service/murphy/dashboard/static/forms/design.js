// The fields of a design and its assumed means. Pointers are those of a simulation request.
import { createEl } from "../dom.js";
import { buildFieldRow, createJsonField, createSelectField, createTextField, escapePointerToken, isObject } from "./fields.js";

const QUESTIONS = {
  threshold: "Is a mean above a threshold?",
  best_arm: "Which arm is best?",
  beats_control: "Does any arm beat the control?",
  json: "Another design, as JSON",
};
const FAMILIES = {
  bernoulli: "Yes or no (bernoulli)",
  gaussian: "A measurement (gaussian)",
  poisson: "A count (poisson)",
  exponential: "A waiting time (exponential)",
  bounded: "A number in a range (bounded)",
};
const JSON_EXAMPLE = `{
  "test": {
    "question": {"type": "tolerated_dose", "target": 0.3},
    "arms": [
      {"id": "10mg", "dose": 10},
      {"id": "20mg", "dose": 20},
      {"id": "40mg", "dose": 40}
    ],
    "safety": {"target": 0.3, "cohort_size": 3},
    "stopping": {"max_observations": 30}
  },
  "means": {"10mg": 0.1, "20mg": 0.3, "40mg": 0.5}
}`;

function createArmList(onChange) {
  const arms = [];
  const rows = createEl("div");
  const addButton = createEl("button", { type: "button", class: "secondary" }, "Add an arm");

  function renumberArms() {
    arms.forEach(({ name, mean, remove }, index) => {
      name.label.textContent = `Arm ${index + 1}`;
      name.pointer = `/test/arms/${index}`;
      mean.control.setAttribute("aria-label", `Assumed mean of arm ${index + 1}`);
      remove.setAttribute("aria-label", `Remove arm ${index + 1}`);
      remove.disabled = arms.length === 1;
    });
  }

  function appendArm(id, assumedMean) {
    const name = createTextField("", id);
    const mean = createTextField("Mean", assumedMean);
    const remove = createEl("button", { type: "button", class: "secondary" }, "×");
    const row = createEl("div", { class: "arm-row" }, name.node, mean.node, remove);
    const arm = { name, mean, remove };
    remove.addEventListener("click", () => {
      arms.splice(arms.indexOf(arm), 1);
      row.remove();
      renumberArms();
      addButton.focus();
      onChange();
    });
    arms.push(arm);
    rows.append(row);
    renumberArms();
    return arm;
  }

  addButton.addEventListener("click", () => {
    appendArm("", "").name.control.focus();
    onChange();
  });
  appendArm("a", "0.1");
  appendArm("b", "0.35");
  return {
    node: createEl("fieldset", {}, createEl("legend", {}, "Arms and their assumed means"), rows, addButton),
    getFields() {
      for (const { name, mean } of arms) mean.pointer = `/means/${escapePointerToken(name.value)}`;
      return arms.flatMap(({ name, mean }) => [name, mean]);
    },
    getNames() {
      const seen = new Set();
      for (const { name } of arms) {
        if (!name.value.trim()) name.throwError("Name this arm.");
        if (seen.has(name.value)) name.throwError("Another arm has this name.");
        seen.add(name.value);
      }
      return [...seen];
    },
    getMeans: () => Object.fromEntries(arms.map((arm) => [arm.name.value, arm.mean.parseRequiredNumber()])),
  };
}

export function createDesignEditor(onChange) {
  const buildOptions = (pointer, hint) => ({ pointer: `/test/${pointer}`, hint });
  const sides = { max: "The highest", min: "The lowest" };
  const goals = { max: "A higher mean", min: "A lower mean" };
  const fields = {
    type: createSelectField("Question", QUESTIONS, buildOptions("question/type")),
    of: createSelectField("Which mean", sides, buildOptions("question/of")),
    threshold: createTextField("Threshold", "0.2", buildOptions("question/threshold", "0.2 for a rate of 20%")),
    goal: createSelectField("Better is", goals, buildOptions("question/goal")),
    margin: createTextField("Margin", "", buildOptions("question/margin", "The lead that counts. Optional")),
    family: createSelectField("Outcome", FAMILIES, buildOptions("outcome/family")),
    sigma: createTextField("Sigma", "", buildOptions("outcome/sigma", "The standard deviation, if known")),
    assumedSigma: createTextField("Assumed sigma", "", { pointer: "/sigma", hint: "To simulate an unknown one. 1 if blank" }),
    low: createTextField("Least value", "0", buildOptions("outcome/low")),
    high: createTextField("Greatest value", "1", buildOptions("outcome/high")),
    delta: createTextField("Delta", "0.05", buildOptions("delta", "The greatest chance of a wrong verdict")),
    epsilon: createTextField("Epsilon", "0", buildOptions("epsilon", "A gap too small to matter")),
    maximum: createTextField(
      "Maximum size",
      "",
      buildOptions("stopping/max_observations", "Inconclusive after this many observations. Optional"),
    ),
    budget: createTextField("Budget", "", { pointer: "/budget", hint: "For the chance of a verdict by then. Optional" }),
    json: createJsonField("Simulation request", JSON_EXAMPLE, {
      pointer: "",
      hint: "As for POST /v1/simulations: the design in “test”, and the assumed “means”.",
    }),
  };
  const { type, of, threshold, goal, margin, family, sigma, assumedSigma, low, high } = fields;
  const { delta, epsilon, maximum, budget, json } = fields;
  const arms = createArmList(onChange);
  const controlHint = createEl("p", { class: "muted" }, "Arm 1 is the control.");
  const standardFields = createEl("div", {},
    buildFieldRow(of, threshold, goal, margin),
    family.node,
    buildFieldRow(sigma, assumedSigma, low, high),
    arms.node,
    buildFieldRow(delta, epsilon),
    buildFieldRow(maximum, budget),
  );
  arms.node.firstChild.after(controlHint);
  const node = createEl("div", {}, type.node, standardFields, json.node);

  function updateVisibility() {
    standardFields.hidden = type.value === "json";
    json.node.hidden = type.value !== "json";
    of.node.hidden = threshold.node.hidden = type.value !== "threshold";
    goal.node.hidden = type.value === "threshold";
    margin.node.hidden = controlHint.hidden = type.value !== "beats_control";
    sigma.node.hidden = family.value !== "gaussian";
    assumedSigma.node.hidden = sigma.node.hidden || sigma.value.trim() !== "";
    low.node.hidden = high.node.hidden = family.value !== "bounded";
  }
  updateVisibility();
  node.addEventListener("input", () => {
    updateVisibility();
    onChange();
  });

  function getQuestion(names) {
    if (type.value === "threshold") {
      return { type: type.value, of: of.value, threshold: threshold.parseRequiredNumber() };
    }
    const control = type.value === "beats_control" ? names[0] : undefined;
    return { type: type.value, goal: goal.value, control, margin: margin.parseNumber() };
  }

  function getDesign() {
    if (json.isVisible) {
      const { test } = json.parseJson();
      return isObject(test) ? test : json.throwError("Put the design in “test”.");
    }
    const names = arms.getNames();
    return {
      question: getQuestion(names),
      arms: names,
      outcome: { family: family.value, sigma: sigma.parseNumber(), low: low.parseNumber(), high: high.parseNumber() },
      delta: delta.parseNumber(),
      epsilon: epsilon.parseNumber(),
      stopping: { max_observations: maximum.parseNumber() },
    };
  }

  function getSimulationRequest() {
    if (json.isVisible) return json.parseJson();
    return { test: getDesign(), means: arms.getMeans(), sigma: assumedSigma.parseNumber(), budget: budget.parseNumber() };
  }

  return { node, getDesign, getSimulationRequest, getFields: () => [...Object.values(fields), ...arms.getFields()] };
}
