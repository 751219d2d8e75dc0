// The router: renders the page that matches the URL fragment.

import { clearKey, isSignedIn } from "./api.js";
import { purgeCharts } from "./charts.js";
import { buildErrorBox, createEl } from "./dom.js";

const ROUTES = [
  [/^#?\/?$/, "list", "Tests"],
  [/^#\/tests\/([^/]+)$/, "test", "Test"],
  [/^#\/tests\/([^/]+)\/report$/, "report", "Report"],
  [/^#\/plan$/, "plan", "Plan a test"],
  [/^#\/search$/, "search", "Analyse a search"],
];

let navigation;

/** Removes a sign-in token from the address bar and the history, before any request is sent. */
function consumeToken() {
  const token = location.hash.match(/^#token=(.*)$/)?.[1];
  if (token !== undefined) history.replaceState(null, "", "#/");
  return token;
}

async function renderRoute() {
  const isFirstRender = !navigation;
  navigation?.abort();
  navigation = new AbortController();
  const { signal } = navigation;
  const token = consumeToken();
  const isAuthenticated = isSignedIn() && !token;
  const [pattern, name, title] = isAuthenticated
    ? (ROUTES.find(([routePattern]) => routePattern.test(location.hash)) ?? [])
    : [/^/, "signin", "Sign in"];

  // A new element, so that a late response for the previous page cannot modify this one.
  const main = createEl("main", { tabindex: -1 });
  purgeCharts(document);
  document.querySelector("main").replaceWith(main);
  document.querySelector("nav").hidden = !isAuthenticated;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === (location.hash || "#/") ? "page" : null;
  }
  document.title = `${title ?? "Not found"} · Murphy`;
  if (!isFirstRender) main.focus();
  try {
    if (!name) throw new Error("There is no page at this address.");
    const id = decodeURIComponent(location.hash.match(pattern)[1] ?? "");
    const page = await import(`./pages/${name}.js`);
    if (!signal.aborted) await page.default(main, { id, signal, token });
  } catch (error) {
    main.append(buildErrorBox(error));
  }
}

document.querySelector("#sign-out").addEventListener("click", () => {
  clearKey();
  renderRoute();
});
for (const event of ["hashchange", "signedin", "signedout"]) addEventListener(event, renderRoute);
renderRoute();
