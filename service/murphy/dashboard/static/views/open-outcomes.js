// The open assignments, and any other condition that blocks a verdict.

import { callApi } from "../api.js";
import { buildTable, createEl, formatNumber, patchChildren } from "../dom.js";
import { buildCard, buildNote, formatTimestamp, getTestPath } from "./components.js";

const MAX_ROWS = 5;
const LOSS_LABELS = { defaulted: "Took the default", dropped: "Dropped", voided: "Voided", late: "Late" };

export function createOpenOutcomesView() {
  const body = createEl("div");
  return {
    node: buildCard("Open outcomes", body),
    async draw(test) {
      const path = `${getTestPath(test.id)}/assignments?only_open=true&limit=${MAX_ROWS}`;
      const open = test.open_assignments === 0 ? [] : (await callApi("GET", path)).assignments;
      const formatRow = (item) => [item.id, item.arm ?? "–", item.unit ?? "–", formatTimestamp(item.assigned_at)];
      const lost = Object.entries(LOSS_LABELS).filter(([name]) => test[name]);
      patchChildren(body,
        test.waiting_for.map((item) => createEl("p", {}, item.detail)),
        open.length ? buildTable(["Oldest assignments", "Arm", "Unit", "Since"], open.map(formatRow)) : buildNote("No outcome is due."),
        lost.length > 0 && buildNote(lost.map(([name, title]) => `${title}: ${formatNumber(test[name])}. `)),
      );
    },
  };
}
