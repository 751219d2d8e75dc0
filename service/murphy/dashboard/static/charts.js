// Plotly, loaded when the first chart is drawn, in the dashboard's colours.

export const COLORS = ["#2458c5", "#d9730d", "#16805c", "#b0399a", "#6d54d1", "#0d8ba1", "#a8780a", "#c53b3b"];
const MUTED_COLOR = "#5b6577";

let plotlyPromise;

function loadPlotly() {
  plotlyPromise ??= new Promise((resolve, reject) => {
    const script = Object.assign(document.createElement("script"), { src: "plotly.min.js" });
    script.onload = () => resolve(window.Plotly);
    script.onerror = () => {
      plotlyPromise = undefined;
      reject(new Error("The chart library did not load."));
    };
    document.head.append(script);
  });
  return plotlyPromise;
}

/** Plotly interprets tags, entities and %{templates} in its strings. */
export const escapeLabel = (text) => String(text).replace(/[&<>%]/g, (char) => `&#${char.charCodeAt(0)};`);

export async function drawChart(node, traces, layout = {}) {
  const axis = { automargin: true, fixedrange: true, zeroline: false, gridcolor: "#e9ecf2" };
  const themedLayout = {
    height: 300,
    margin: { l: 10, r: 10, t: 10, b: 10 },
    font: { family: "system-ui, sans-serif", size: 12, color: MUTED_COLOR },
    paper_bgcolor: "rgba(0,0,0,0)",
    plot_bgcolor: "rgba(0,0,0,0)",
    colorway: COLORS,
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    ...layout,
    xaxis: { ...axis, ...layout.xaxis },
    yaxis: { ...axis, ...layout.yaxis },
  };
  node.classList.add("chart");
  node.style.height = `${themedLayout.height}px`;
  await (await loadPlotly()).react(node, traces, themedLayout, { responsive: true, displayModeBar: false });
}

/** Plotly keeps a window listener for each chart until the chart is purged. */
export function purgeCharts(parent) {
  for (const node of parent.querySelectorAll(".js-plotly-plot")) window.Plotly.purge(node);
}
