// The selected function's source, with time by line.
import { button, byId, element, meter } from "./dom.js";
import { counted, percent } from "./figures.js";
import { amount } from "./lenses.js";
import { linesOf, paintLine } from "./syntax.js";

/** @import { Func } from "./data.js" */
/** @import { View } from "./main.js" */
/** @import { Token } from "./syntax.js" */

/** @typedef {{own: number, total: number, isSelected: boolean}} LineWeights */

const CONTEXT_LINES = 6;
const LINES_UNFOLDED = 200;
/** Of a huge function, the hottest lines are shown, and the rest are folded. */
const MOST_LINES_SHOWN = 60;

/**
 * The sampled lines of the function's whole file. Where functions share a line, as a lambda does
 * with its caller, the selected one's figures are shown, or else the largest.
 * @param {View} view
 */
function weighLines({ model: { sites, functions }, selection, func }) {
  /** @type {Map<number, LineWeights>} */
  const byLine = new Map();
  sites.function.forEach((id, site) => {
    const [line, total] = [sites.line[site], selection.sites.total[site]];
    if (!total || !line || functions[id].file !== functions[func].file) return;
    const known = byLine.get(line);
    if (id === func || !known || (!known.isSelected && known.total < total)) {
      byLine.set(line, { own: selection.sites.own[site], total, isSelected: id === func });
    }
  });
  return byLine;
}

/**
 * Python starts a function at its `def`, or at its first decorator.
 * @param {Func} func
 * @param {Token[][]} lines
 */
function seemsChanged(func, lines) {
  const name = func.name.slice(func.name.lastIndexOf(".") + 1);
  if (!func.line || !func.place.endsWith(".py") || !/^\w+$/.test(name)) return false;
  const first = (lines[func.line - 1] ?? []).map(({ text }) => text).join("");
  return !first.includes(name) && !first.trimStart().startsWith("@");
}

/**
 * Rows for the lines from `first` to `last`. Those that `isShown` refuses are folded away.
 * @param {number} first
 * @param {number} last
 * @param {(line: number) => boolean} isShown
 * @param {(line: number) => HTMLElement} rowOf
 * @returns {HTMLElement[]}
 */
function foldedRows(first, last, isShown, rowOf) {
  const rows = [];
  for (let line = first; line <= last; line++) {
    const start = line;
    while (line <= last && !isShown(line)) line++;
    const end = line - 1;
    if (end === start) rows.push(rowOf(start));
    if (end > start) {
      const isNear = (/** @type {number} */ other) =>
        Math.min(other - start, end - other) < LINES_UNFOLDED / 2;
      const unfold = () => fold.replaceWith(...foldedRows(start, end, isNear, rowOf));
      const fold = button("button.fold", unfold, counted(end - start + 1, "more line"));
      rows.push(fold);
    }
    if (line <= last) rows.push(rowOf(line));
  }
  return rows;
}

/**
 * @param {View} view
 * @param {number} line
 * @param {LineWeights | undefined} weights
 * @param {Token[]} tokens
 * @param {number} peak the total of the function's hottest line
 */
function sourceRow({ model, selection }, line, weights, tokens, peak) {
  const { own = 0, total = 0, isSelected = false } = weights ?? {};
  const spell = (/** @type {number} */ weight) => (weight ? percent(weight, selection.whole) : "");
  const row = element(
    isSelected ? "div.line" : "div.line.other",
    element("span.own", spell(own)),
    meter("span", spell(total), total / selection.whole),
    element("span.number", `${line}`),
    element("code", ...paintLine(tokens)),
  );
  if (total) row.title = amount(model, selection.lens, total);
  if (isSelected) row.style.setProperty("--heat", `${total / peak}`);
  return row;
}

/** Puts it a little above the middle, and cuts no line at the top. */
export function scrollToMarkedLine() {
  const pane = byId("source");
  const row = pane.querySelector(".marked");
  if (!(row instanceof HTMLElement)) return;
  const above = Math.floor((0.35 * pane.clientHeight) / row.offsetHeight);
  pane.scrollTo(0, ([...pane.children].indexOf(row) - 1 - above) * row.offsetHeight);
}

/** @param {View} view */
export function showSource(view) {
  const func = view.model.functions[view.func];
  const lines = linesOf(view.model.files[func.file]);
  const byLine = weighLines(view);
  const totalAt = (/** @type {number} */ line) => byLine.get(line)?.total ?? 0;
  const hottest = [...byLine.keys()]
    .filter((line) => byLine.get(line)?.isSelected)
    .sort((a, b) => totalAt(b) - totalAt(a))
    .slice(0, MOST_LINES_SHOWN);
  const marked = byLine.has(view.line) ? view.line : (hottest[0] ?? func.line);
  const rowOf = (/** @type {number} */ line) => {
    const row = sourceRow(view, line, byLine.get(line), lines[line - 1] ?? [], totalAt(hottest[0]));
    row.classList.toggle("marked", line === marked);
    return row;
  };

  const sampled = byLine.has(marked) ? [...new Set([marked, ...hottest])] : [];
  const anchors = [func.line, ...sampled];
  const isShown = (/** @type {number} */ line) =>
    anchors.some((anchor) => Math.abs(line - anchor) <= CONTEXT_LINES);
  const rows = [
    ...foldedRows(1, lines.length, isShown, rowOf),
    ...sampled.filter((line) => line > lines.length).sort((a, b) => a - b).map(rowOf),
  ];
  const titles = ["Own", "Total", "Line"].map((title) => element("span", title));
  const remark = !lines.length
    ? "The source is not in this report."
    : seemsChanged(func, lines)
      ? "The file seems to have changed since the program loaded it."
      : "";
  const pane = byId("source");
  pane.replaceChildren(element("div.line.titles", ...titles, element("span", remark)), ...rows);
  scrollToMarkedLine();
}
