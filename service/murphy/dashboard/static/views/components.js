// Formatters, elements and chart helpers shared by a test's views.

import { createEl, formatNumber, formatPercent } from "../dom.js";

export const getTestPath = (id) => `/v1/tests/${encodeURIComponent(id)}`;
export const getTestLink = (id) => `#/tests/${encodeURIComponent(id)}`;
export const formatTimestamp = (iso) => `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;
export const humanizeName = (name) => name.replaceAll("_", " ");
export const formatArmName = (arm) => (arm.label ? `${arm.label} (${arm.id})` : arm.id);
export const buildNote = (...text) => createEl("p", { class: "muted" }, text);
export const buildCard = (title, ...children) => createEl("section", { class: "card" }, createEl("h2", {}, title), children);

export function truncateText(text, maxLength) {
  const chars = [...text.slice(0, 2 * maxLength + 2)];
  return chars.length > maxLength ? `${chars.slice(0, maxLength - 1).join("")}…` : text;
}

/** With enough digits to distinguish the bounds of an interval that is narrow and far from zero. */
export function formatEstimate(x, [low, high]) {
  const ratio = x === null || low === null || high === null ? 0 : Math.abs(x) / (high - low);
  if (!(ratio > 50 && ratio < Infinity)) return formatNumber(x);
  const digits = Math.min(Math.ceil(Math.log10(Math.max(ratio, Math.abs(x)))) + 2, 15);
  return x.toLocaleString("en", { maximumSignificantDigits: digits });
}

export const formatInterval = ([low, high]) =>
  `${low === null ? "−∞" : formatEstimate(low, [low, high])} to ${high === null ? "∞" : formatEstimate(high, [low, high])}`;

export function buildStatusBadge({ status, decision }) {
  const result = decision?.verdict === "inconclusive" ? "inconclusive" : "decided";
  const state = decision ? result : status;
  return createEl("span", { class: `badge ${state}` }, state);
}

/** Rounded down, so that only a test at its stopping boundary shows 100%. */
export function buildProgressBar({ progress }) {
  const bar = createEl("progress", { value: progress, "aria-label": "Progress" });
  return createEl("span", { class: "nowrap" }, bar, " ", formatPercent(Math.floor(100 * progress) / 100));
}

/** A range that holds all the finite values, with a margin. */
export function computeAxisRange(values) {
  const finite = values.filter(Number.isFinite);
  if (!finite.length) return [-1, 1];
  const [low, high] = [Math.min(...finite), Math.max(...finite)];
  const margin = (high - low || Math.abs(high) || 1) * 0.06;
  return [low - margin, high + margin];
}

/** A labelled, dashed line across a chart, where `axis` has this value. */
export function buildReferenceLine(axis, value, text) {
  const otherAxis = axis === "x" ? "y" : "x";
  const reference = { [`${otherAxis}ref`]: "paper" };
  const endpoints = { [`${axis}0`]: value, [`${axis}1`]: value, [`${otherAxis}0`]: 0, [`${otherAxis}1`]: 1 };
  const anchor = axis === "x" ? { x: value, y: 1 } : { x: 0, y: value, xanchor: "left" };
  return {
    shape: { type: "line", ...reference, ...endpoints, line: { color: "#1a2233", width: 1.2, dash: "dash" } },
    annotation: { text, ...reference, ...anchor, yanchor: "bottom", showarrow: false },
  };
}

export const buildReferenceLayout = (lines) => ({
  shapes: lines.map((line) => line.shape),
  annotations: lines.map((line) => line.annotation),
  margin: { l: 10, r: 10, t: 24, b: 10 },
});
