// A dose trial's patients, in the order of their cohorts.

import { COLORS, drawChart, escapeLabel } from "../charts.js";
import { createEl, patchChildren } from "../dom.js";
import { buildCard, buildNote, truncateText } from "./components.js";

function parseHistory(history) {
  let position = 0;
  return [...history.matchAll(/(\d+)([NT]+)/g)].flatMap(([, dose, letters], cohort) => {
    position += 1;
    return [...letters].map((letter) => ({ cohort: cohort + 1, dose: Number(dose), letter, position: position++ }));
  });
}

export function createCohortsView() {
  const [caption, chart] = [buildNote(), createEl("div", { role: "img", "aria-label": "Cohorts by dose, as in the history above" })];
  return {
    node: buildCard("Cohorts by dose", caption, chart),
    async draw({ arms, question, trial }) {
      const doses = arms.filter((arm) => "dose" in arm && arm.id !== question.control);
      const patients = parseHistory(trial.history);
      patchChildren(caption,
        patients.length ? `History: ${trial.history}.` : "No patient has been evaluated yet.",
        trial.nearest_target !== null && ` Nearest the target now: ${trial.nearest_target}.`,
      );
      chart.hidden = !patients.length;
      if (chart.hidden) return;
      const size = Math.max(5, Math.min(13, (chart.clientWidth - 110) / patients.at(-1).position));
      const buildTrace = (letter, name, symbol, color) => {
        const members = patients.filter((patient) => patient.letter === letter);
        const [x, y] = [members.map((patient) => patient.position), members.map((patient) => patient.dose)];
        return { name, x, y, mode: "markers", marker: { symbol, color, size }, hoverinfo: "name" };
      };
      const cohorts = [...Map.groupBy(patients, (patient) => patient.cohort)];
      const ticked = cohorts.filter((_, index) => index % Math.ceil(cohorts.length / 12) === 0);
      await drawChart(chart, [buildTrace("N", "No toxicity", "circle", COLORS[0]), buildTrace("T", "Toxicity", "x", COLORS[7])], {
        height: 110 + 32 * doses.length,
        showlegend: true,
        xaxis: {
          title: { text: "Cohort" },
          tickvals: ticked.map(([, members]) => (members[0].position + members.at(-1).position) / 2),
          ticktext: ticked.map(([cohort]) => cohort),
          showgrid: false,
        },
        yaxis: {
          range: [0.5, doses.length + 0.5],
          tickvals: doses.map((_, index) => index + 1),
          ticktext: doses.map((arm) =>
            escapeLabel(truncateText(arm.label || arm.id, innerWidth < 600 ? 16 : 32)) + (arm.closed ? " (closed)" : "")),
        },
      });
    },
  };
}
