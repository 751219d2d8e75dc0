// A search strategy as a drawing, and as a table for screen readers.
import { buildTable, createEl } from "../dom.js";
import { buildNote, truncateText } from "../views/components.js";
import { buildTruncationNote, formatInteger } from "./results.js";

const MAX_DRAWN = 10;
const MIN_DRAWN = 3;
const MAX_LISTED = 200;
const MAX_NAME_LENGTH = 28;
const BOX_HEIGHT = 32;
const GAP = 14;
const MARGIN = 6;
const MIN_SCALE = 0.75;
const FONT = "600 14px system-ui, sans-serif";
const LEAF_LABELS = { success: "Yes", failure: "No" };
const BRANCHES = [["on_success", "succeeds"], ["on_failure", "fails"]];

const textContext = document.createElement("canvas").getContext("2d");
textContext.font = FONT;

function createSvgEl(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

function createBox(kind, name) {
  const text = truncateText(name, MAX_NAME_LENGTH);
  return { kind, name, text, width: Math.max(52, textContext.measureText(text).width + 24), children: [] };
}

/** The graph from `start` as a tree, breadth first. Branches past `maxSteps` become "more". */
function expandGraph(nodes, start, path, maxSteps) {
  const top = { children: [] };
  const queue = [{ parent: top, target: start, path }];
  let stepCount = 0;
  for (const { parent, target, edge, path } of queue) {
    const node = nodes.get(target);
    let box;
    if (!node) {
      box = createBox(target, LEAF_LABELS[target]);
    } else if (stepCount++ >= maxSteps) {
      box = createBox("more", "More…");
    } else {
      box = createBox("step", node.experiment);
      for (const [branch, edge] of BRANCHES) {
        const childPath = [...path, `${node.experiment} ${edge}`];
        queue.push({ parent: box, target: node[branch], edge, path: childPath });
      }
    }
    parent.children.push(Object.assign(box, { target, edge, path }));
  }
  return top.children[0];
}

/** Sets each child's offset from its parent. Returns the tree's [left, right] at each level. */
function computeOffsets(tree) {
  const contours = tree.children.map(computeOffsets);
  const [left, right] = contours;
  let separation = 0;
  if (right) {
    const distances = left.slice(0, right.length).map(([, end], level) => end - right[level][0] + GAP);
    separation = Math.max(84, ...distances);
  }
  const levels = [[-tree.width / 2, tree.width / 2]];
  tree.children.forEach((child, side) => {
    child.offset = (side - 0.5) * separation;
    contours[side].forEach(([start, end], level) => {
      const [min, max] = levels[level + 1] ?? [Infinity, -Infinity];
      levels[level + 1] = [Math.min(min, start + child.offset), Math.max(max, end + child.offset)];
    });
  });
  return levels;
}

function drawBox(tree, x, y, openSubtree) {
  const { kind, width } = tree;
  const radius = kind === "step" ? 6 : BOX_HEIGHT / 2;
  const group = createSvgEl("g", { class: `box is-${kind}`, transform: `translate(${x} ${y})` },
    createSvgEl("title", {}, tree.name),
    createSvgEl("rect", { x: -width / 2, width, height: BOX_HEIGHT, rx: radius }),
    createSvgEl("text", { y: BOX_HEIGHT / 2 }, tree.text),
  );
  if (kind === "more" && openSubtree) {
    group.setAttribute("role", "button");
    group.setAttribute("tabindex", "0");
    group.setAttribute("aria-label", `More, after ${tree.path.join(", ")}`);
    group.addEventListener("click", () => openSubtree(tree.target, tree.path));
    group.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      event.preventDefault();
      openSubtree(tree.target, tree.path);
    });
  }
  return group;
}

function* drawSubtree(tree, x, y, rowHeight, openSubtree) {
  yield drawBox(tree, x, y, openSubtree);
  for (const child of tree.children) {
    const [childX, childY] = [x + child.offset, y + rowHeight];
    const forkY = y + BOX_HEIGHT + 10;
    const d = `M${x} ${y + BOX_HEIGHT}V${forkY}H${childX}V${childY}m-4 -6l4 6l4 -6`;
    yield createSvgEl("path", { class: "edge", d });
    if (child.edge) yield createSvgEl("text", { class: "edge-name", x: childX, y: forkY + 13 }, child.edge);
    yield* drawSubtree(child, childX, childY, rowHeight, openSubtree);
  }
}

function computeLayout(tree) {
  const levels = computeOffsets(tree);
  const left = Math.min(...levels.map(([start]) => start)) - MARGIN;
  const width = Math.max(...levels.map(([, end]) => end)) + MARGIN - left;
  return { left, width, depth: levels.length - 1 };
}

/** Expands as many steps as fit in `maxWidth` at MIN_SCALE. */
function expandGraphToFit(nodes, start, path, maxWidth) {
  for (let maxSteps = MAX_DRAWN; ; maxSteps--) {
    const tree = expandGraph(nodes, start, path, maxSteps);
    if (maxSteps === MIN_DRAWN || MIN_SCALE * computeLayout(tree).width <= maxWidth) return tree;
  }
}

function buildDrawing(tree, rowHeight, openSubtree) {
  const { left, width, depth } = computeLayout(tree);
  const height = depth * rowHeight + BOX_HEIGHT + 2 * MARGIN;
  const svg = createSvgEl("svg", { viewBox: `${left} ${-MARGIN} ${width} ${height}`, width },
    ...drawSubtree(tree, 0, 0, rowHeight, openSubtree),
  );
  svg.style.font = FONT;
  svg.style.minWidth = `${MIN_SCALE * width}px`;
  const frame = createEl(
    "div",
    { class: "strategy scroll", tabindex: "0", role: "group", "aria-label": "Drawing of the strategy" },
    svg,
  );
  // A drawing wider than its frame opens at its first step.
  requestAnimationFrame(() => {
    frame.scrollLeft = (-left / width) * frame.scrollWidth - frame.clientWidth / 2;
  });
  return frame;
}

function buildStepTable(headers, rows, totalCount) {
  const summary = createEl("summary", {}, "The strategy as a table");
  return createEl("details", {}, summary, buildTable(headers, rows), buildTruncationNote(MAX_LISTED, totalCount, "steps"));
}

function buildGraphTable(nodes, root) {
  const steps = new Map(nodes.has(root) ? [[root, 1]] : []);
  const getStepLabel = (target) => {
    if (!nodes.has(target)) return LEAF_LABELS[target];
    if (!steps.has(target)) steps.set(target, steps.size + 1);
    return `Step ${steps.get(target)}`;
  };
  const rows = [];
  for (const [id, step] of steps) {
    if (step > MAX_LISTED) break;
    const node = nodes.get(id);
    rows.push([String(step), node.experiment, getStepLabel(node.on_success), getStepLabel(node.on_failure)]);
  }
  return buildStepTable(["Step", "Run", "If it succeeds", "If it fails"], rows, nodes.size);
}

function buildGraphView({ nodes: list, root }) {
  const nodes = new Map(list.map((node) => [node.id, node]));
  const container = createEl("div");
  const restart = createEl("button", { type: "button", class: "secondary" }, "Back to the start");

  function drawFrom(start, path) {
    const breadcrumb = createEl("p", {}, restart, ` After ${path.join(", ")}:`);
    const frame = buildDrawing(expandGraphToFit(nodes, start, path, container.clientWidth), 80, openSubtree);
    container.replaceChildren(...(path.length ? [breadcrumb] : []), frame);
    return frame;
  }
  const openSubtree = (start, path) => drawFrom(start, path).focus();

  restart.addEventListener("click", () => openSubtree(root, []));
  // The container's width is known only once it is in the document.
  requestAnimationFrame(() => drawFrom(root, []));
  const instructions = "Start at the top and follow each result, until the goal is known: yes or no.";
  return [buildNote(instructions), container, buildGraphTable(nodes, root)];
}

function buildOrderView({ order }) {
  const instructions = "Run the first experiment that may run and is still needed, until the goal is decided.";
  const boxes = order.slice(0, MAX_DRAWN).map((name) => createBox("step", name));
  if (!boxes.length) return [createEl("p", {}, "The goal is decided without any experiment.")];
  if (order.length > MAX_DRAWN) boxes.push(createBox("rest", `and ${formatInteger(order.length - MAX_DRAWN)} more`));
  boxes.slice(1).forEach((next, index) => boxes[index].children.push(next));
  const rows = order.slice(0, MAX_LISTED).map((name, index) => [String(index + 1), name]);
  return [
    buildNote(instructions),
    buildDrawing(boxes[0], 52),
    buildStepTable(["Step", "Run"], rows, order.length),
  ];
}

export const buildStrategyView = (strategy) =>
  strategy.form === "graph" ? buildGraphView(strategy) : buildOrderView(strategy);
