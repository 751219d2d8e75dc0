// Labelled fields, and problems shown at the field that their pointer names.
import { createProblemError } from "../api.js";
import { buildErrorBox, createEl } from "../dom.js";

let fieldCount = 0;

export const escapePointerToken = (name) => name.replaceAll("~", "~0").replaceAll("/", "~1");

// A seed or an id past 2⁵³ would otherwise be rounded before it is sent.
function preserveLargeNumber(key, value, context) {
  if (typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value;
  if (JSON.rawJSON) return JSON.rawJSON(context.source);
  throw new Error(`this browser would round the number at "${key}"`);
}

export const isObject = (value) => value?.constructor === Object;

class Field {
  constructor(label, control, { pointer, hint } = {}) {
    const id = `field-${++fieldCount}`;
    this.control = control;
    this.pointer = pointer;
    this.label = createEl("label", { for: id }, label);
    this.hint = createEl("small", { id: `${id}-hint`, class: "muted" }, hint ?? "");
    this.errorList = createEl("div", { id: `${id}-errors`, class: "field-errors" });
    control.id = id;
    control.setAttribute("aria-describedby", `${this.errorList.id} ${this.hint.id}`);
    this.node = createEl("div", { class: "field" }, this.label, control, this.errorList, this.hint);
  }

  get value() {
    return this.control.value;
  }

  get isVisible() {
    return !this.node.closest("[hidden]");
  }

  /** Undefined if the field is blank or hidden, which leaves it out of a request. */
  parseNumber() {
    const text = this.value.normalize("NFKC").trim();
    if (!text || !this.isVisible) return undefined;
    if (Number.isFinite(Number(text))) return Number(text);
    this.throwError("Give a plain number, such as 0.05 or 20000.");
  }

  parseRequiredNumber() {
    return this.parseNumber() ?? this.throwError("Give a number.");
  }

  parseJson() {
    let value;
    try {
      value = JSON.parse(this.value, preserveLargeNumber);
    } catch (error) {
      this.throwError(`This cannot be read as JSON: ${error.message}`);
    }
    return isObject(value) ? value : this.throwError("Give a JSON object, in braces.");
  }

  /** A client-side validation error, in the same format as the API's. */
  throwError(detail) {
    throw createProblemError({ detail, errors: [{ pointer: this.pointer, detail }] });
  }

  containsPointer(pointer) {
    return this.isVisible && `${pointer}/`.startsWith(`${this.pointer}/`);
  }

  clearErrors() {
    this.errorList.replaceChildren();
    this.control.removeAttribute("aria-invalid");
  }

  showError({ pointer, detail }) {
    const prefix = pointer !== this.pointer && [createEl("code", {}, pointer), " "];
    this.errorList.append(createEl("p", { role: "alert" }, prefix, detail));
    this.control.setAttribute("aria-invalid", "true");
  }
}

export const createTextField = (label, value, options) =>
  new Field(label, createEl("input", { type: "text", value, autocomplete: "off", autocapitalize: "off" }), options);

export const createJsonField = (label, value, options) =>
  new Field(label, createEl("textarea", { rows: "19", spellcheck: "false", autocapitalize: "off" }, value), options);

export function createSelectField(label, choices, options) {
  const items = Object.entries(choices).map(([value, text]) => createEl("option", { value }, text));
  return new Field(label, createEl("select", {}, ...items), options);
}

export const buildFieldRow = (...fields) =>
  createEl("div", { class: "field-row" }, ...fields.map((field) => field.node));

function showProblem(error, fields, fallbackNode) {
  const innermostFirst = [...fields].sort((a, b) => b.pointer.length - a.pointer.length);
  const errors = error.problem?.errors ?? [];
  const targets = errors.map(({ pointer }) => innermostFirst.find((field) => field.containsPointer(pointer)));
  targets.forEach((field, index) => field?.showError(errors[index]));
  if (!targets.length || targets.includes(undefined)) fallbackNode.append(buildErrorBox(error));
  targets.find(Boolean)?.control.focus();
}

/** A form that runs one `onSubmit` at a time, and shows its errors at `getFields()`. */
export function buildActionForm({ button, busy, getFields, onSubmit }, ...children) {
  const submit = createEl("button", { type: "submit" }, button);
  const status = createEl("span", { role: "status", class: "muted" });
  const errorContainer = createEl("div");
  const actions = createEl("div", { class: "actions" }, submit, status);
  const form = createEl("form", { class: "card form" }, ...children, actions, errorContainer);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    // With the `disabled` attribute, the button would lose keyboard focus.
    if (submit.hasAttribute("aria-disabled")) return;
    submit.setAttribute("aria-disabled", "true");
    status.textContent = busy;
    errorContainer.replaceChildren();
    for (const field of getFields()) field.clearErrors();
    try {
      await onSubmit();
    } catch (error) {
      showProblem(error, getFields(), errorContainer);
    } finally {
      submit.removeAttribute("aria-disabled");
      status.textContent = "";
    }
  });
  return form;
}
