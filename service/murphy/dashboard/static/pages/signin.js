import { callApi, storeKey } from "../api.js";
import { buildErrorBox, createEl, setChildren } from "../dom.js";

export default async function renderSignInPage(main, { token }) {
  const message = createEl("div");
  const input = createEl("input", { id: "key", type: "password", required: true, autocomplete: "current-password" });

  async function signIn(key, errorMessage) {
    try {
      // A header cannot carry other characters, and no key has them.
      if (/[^ -~]/.test(key)) throw new Error(errorMessage);
      await callApi("GET", "/v1/tests?limit=1", undefined, key);
      storeKey(key);
      dispatchEvent(new Event("signedin"));
    } catch (error) {
      setChildren(message, buildErrorBox(error.problem?.status === 401 ? new Error(errorMessage) : error));
    }
  }

  function onsubmit(event) {
    event.preventDefault();
    signIn(input.value.trim(), "This key is unknown or revoked.");
  }

  main.append(
    createEl("form", { class: "card sign-in", onsubmit },
      createEl("h1", {}, "Sign in"),
      createEl("p", { class: "muted" }, "Paste your key. The server keeps its own in the file murphy.key, unless MURPHY_ADMIN_KEY is set."),
      createEl("div", { class: "field" }, createEl("label", { for: "key" }, "Key"), input),
      message,
      createEl("div", { class: "actions" }, createEl("button", { type: "submit" }, "Sign in")),
    ),
  );
  input.focus();
  if (token) await signIn(token, "This link has expired or belongs to another server. Use a key.");
}
