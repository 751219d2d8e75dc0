import { callApi } from "../api.js";
import { purgeCharts } from "../charts.js";
import { createEl, setChildren } from "../dom.js";
import { pollUntilAborted } from "../polling.js";
import { getTestLink, getTestPath } from "../views/components.js";
import { createTestViews, fetchLogSample } from "../views/layout.js";

export default async function renderTestPage(main, { id, signal }) {
  document.title = `${id} · Murphy`;
  const [notice, body] = [createEl("div"), createEl("div", { "aria-busy": "true" })];
  const report = createEl("a", { class: "button secondary", href: `${getTestLink(id)}/report` }, "Report");
  main.append(createEl("div", { class: "title" }, createEl("h1", {}, id), report), notice, body);

  let views, createdAt, drawnVersion;
  await pollUntilAborted(signal, notice, async () => {
    const test = await callApi("GET", getTestPath(id));
    // A blinded status does not show that the open assignments have changed.
    const version = test.question && JSON.stringify(test);
    if (version && version === drawnVersion) return;
    const sample = await fetchLogSample(test);
    if (signal.aborted) return;
    // The id may have been reused by a new test.
    if (test.created_at !== createdAt) {
      createdAt = test.created_at;
      views = createTestViews(test, sample);
      purgeCharts(body);
      setChildren(body, views.nodes);
    }
    await views.draw(test, sample);
    drawnVersion = version;
    body.ariaBusy = "false";
  });
}
