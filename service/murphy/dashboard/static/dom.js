// Builds elements. Strings become text nodes, so users' labels are never markup.

const isAbsent = (value) => value === null || value === undefined || value === false;

/** Attributes named `onEVENT` take listeners. Children may be nested in lists, or absent. */
export function createEl(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (isAbsent(value)) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else node.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(node, children);
}

export function setChildren(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => !isAbsent(child)));
  return node;
}

/** Like `setChildren`, but preserves focus and scroll offsets, and skips identical content. */
export function patchChildren(node, ...children) {
  const updated = createEl("div", {}, children);
  if (updated.innerHTML === node.innerHTML) return;
  const listFocusable = () => [...node.querySelectorAll("a, .scroll")];
  const before = listFocusable().map((item) => [item.href, item.scrollLeft, item === document.activeElement]);
  setChildren(node, [...updated.childNodes]);
  const after = listFocusable();
  before.forEach(([href, left, focused], index) => {
    const match = href ? after.find((item) => item.href === href) : after[index];
    if (left && match) match.scrollLeft = left;
    if (focused) match?.focus({ preventScroll: true });
  });
}

/** A table in a container that scrolls horizontally, by keyboard too. */
export function buildTable(headers, rows) {
  const head = createEl("tr", {}, headers.map((header) => createEl("th", { scope: "col" }, header)));
  const body = rows.map((row) => createEl("tr", {}, row.map((cell) => createEl("td", {}, cell))));
  const tableNode = createEl("table", {}, createEl("thead", {}, head), createEl("tbody", {}, body));
  return createEl("div", { class: "scroll", tabindex: 0 }, tableNode);
}

export function buildErrorBox(error) {
  const { title = "Something went wrong", errors = [] } = error.problem ?? {};
  const formatError = (item) => [item.pointer || item.parameter, item.detail].filter(Boolean).join(": ");
  const details = errors.length
    ? createEl("ul", {}, errors.map((item) => createEl("li", {}, formatError(item))))
    : createEl("p", {}, error.message);
  return createEl("div", { class: "problem", role: "alert" }, createEl("strong", {}, title), details);
}

/** Rounds to an integer from 1,000 up, and to four significant digits below. */
export function formatNumber(x) {
  if (isAbsent(x)) return "–";
  if (x !== 0 && Math.abs(x) < 1e-4) return x.toExponential(1);
  const digits = Math.abs(x) >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 };
  return x.toLocaleString("en", digits);
}

export const formatPercent = (x) => (isAbsent(x) ? "–" : `${formatNumber(Number((100 * x).toPrecision(3)))}%`);
