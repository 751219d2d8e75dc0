import { callApi } from "../api.js";
import { createEl, formatNumber, patchChildren } from "../dom.js";
import { pollUntilAborted } from "../polling.js";
import { buildNote, buildProgressBar, buildStatusBadge, getTestLink } from "../views/components.js";

const PAGE_SIZE = 50;
const FILTERS = {
  Current: "",
  Running: "&status=running",
  Paused: "&status=paused",
  Stopped: "&status=stopped",
  Archived: "&archived=true",
};

function buildTestItem(test) {
  return createEl("li", { class: "card" },
    createEl("div", {},
      createEl("h2", {}, createEl("a", { href: getTestLink(test.id) }, test.id), " ", buildStatusBadge(test)),
      buildNote(test.decision?.summary ?? test.summary),
    ),
    "progress" in test && createEl("div", {}, buildProgressBar(test), buildNote(`Observations: ${formatNumber(test.observations)}`)),
  );
}

export default async function renderListPage(main, { signal }) {
  // One cursor for each page after the first, up to the current page.
  let cursors = [];
  let nextCursor = null;
  const [notice, list] = [createEl("div"), createEl("div")];
  const goToPage = (newCursors) => {
    cursors = newCursors;
    refreshList().catch(() => {}); // the next poll reports the error
  };
  const filter = createEl("select", { "aria-label": "Show", onchange: () => goToPage([]) },
    Object.entries(FILTERS).map(([name, value]) => createEl("option", { value }, name)));
  const newer = createEl("button", { class: "secondary", hidden: true, onclick: () => goToPage(cursors.slice(0, -1)) }, "Newer");
  const older = createEl("button", { class: "secondary", hidden: true, onclick: () => goToPage([...cursors, nextCursor]) }, "Older");
  const getListPath = () => `/v1/tests?limit=${PAGE_SIZE}${filter.value}${cursors.length ? `&cursor=${cursors.at(-1)}` : ""}`;

  async function refreshList() {
    const requestedPath = getListPath();
    const page = await callApi("GET", requestedPath);
    if (requestedPath !== getListPath()) return;
    nextCursor = page.next_cursor;
    [newer.hidden, older.hidden] = [!cursors.length, nextCursor === null];
    patchChildren(list, page.tests.length
      ? createEl("ul", { class: "tests" }, page.tests.map(buildTestItem))
      : createEl("div", { class: "card empty" },
        createEl("h2", {}, "No tests here yet"),
        buildNote("Plan one by simulation, or create one through the API."),
        createEl("a", { class: "button", href: "#/plan" }, "Plan a test")));
  }

  const title = createEl("div", { class: "title" }, createEl("h1", {}, "Tests"), filter);
  main.append(title, notice, list, createEl("div", { class: "actions" }, newer, older));
  await pollUntilAborted(signal, notice, refreshList);
}
