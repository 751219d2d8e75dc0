// A game tree, with the intervals that the API returns: the root's, the moves' and the leaves'.

import { createEl, patchChildren } from "../dom.js";
import { buildCard, buildNote, computeAxisRange, formatInterval } from "./components.js";

// Larger trees start collapsed, and a subtree is built when it is expanded.
const MAX_EXPANDED_LEAVES = 40;

export function createTreeView({ question, arms }) {
  const rowUpdaters = [];
  let latest;

  function buildIntervalBar(interval, [min, max]) {
    const toPercent = (value) => (100 * (value - min)) / (max - min);
    const [low, high] = [toPercent(interval[0] ?? min), toPercent(interval[1] ?? max)];
    return [
      createEl("span", { class: "track" }, createEl("span", { style: `left: ${low}%; width: ${high - low}%` })),
      createEl("span", { class: "interval-text" }, formatInterval(interval)),
    ];
  }

  function buildRow(name, kind, getInterval) {
    const [badgeSlot, intervalSlot] = [createEl("span"), createEl("span", { class: "interval" })];
    const updateRow = () => {
      const interval = getInterval();
      patchChildren(badgeSlot, name === latest.decision?.arm && createEl("span", { class: "badge decided" }, "verdict"));
      patchChildren(intervalSlot, interval && buildIntervalBar(interval, latest.range));
    };
    rowUpdaters.push(updateRow);
    if (latest) updateRow();
    const title = createEl("span", {}, createEl("bdi", { class: "name" }, name), " ",
      kind && createEl("span", { class: "badge" }, kind), " ", badgeSlot);
    return createEl("span", { class: "node" }, title, intervalSlot);
  }

  function buildSubtree(node, depth, index) {
    const getMoveInterval = () => (depth === 1 ? latest.moves?.[index].interval : undefined);
    if (typeof node === "string") return buildRow(node, null, () => getMoveInterval() ?? latest.leaves.get(node));
    const kind = "max" in node ? "max" : "min";
    const defaultName = ["Root", question.type === "best_move" ? `move-${index + 1}` : ""][depth] ?? "";
    const children = createEl("ul");
    const expandNode = () => {
      if (children.firstChild) return;
      children.append(...node[kind].map((child, childIndex) => createEl("li", {}, buildSubtree(child, depth + 1, childIndex))));
    };
    const open = depth === 0 || arms.length <= MAX_EXPANDED_LEAVES;
    if (open) expandNode();
    const head = buildRow(node.id ?? defaultName, kind, depth ? getMoveInterval : () => latest.interval);
    return createEl("details", { open, ontoggle: expandNode }, createEl("summary", {}, head), children);
  }

  const caption = buildNote("A max node takes the highest value of its children, and a min node the lowest.");
  return {
    node: buildCard("Tree", caption, createEl("div", { class: "tree scroll" }, buildSubtree(question.tree, 0, 0))),
    draw(test) {
      const leaves = new Map(test.arms.map((arm) => [arm.id, arm.interval]));
      const intervals = [...leaves.values(), test.interval, ...(test.moves ?? []).map((move) => move.interval)];
      latest = { ...test, leaves, range: computeAxisRange(intervals.flat()) };
      for (const updateRow of rowUpdaters) updateRow();
    },
  };
}
