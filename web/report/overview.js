// The answer in brief: the hottest lines, and the split of time.
import { CATEGORIES, ROUGH } from "./data.js";
import { goToLine } from "./details.js";
import { button, byId, element, fitted, meter, refill, swatch } from "./dom.js";
import { counted, percent, quantity } from "./figures.js";
import { isHeap } from "./heap.js";
import { amount, figureOf } from "./lenses.js";
import { marginsOf } from "./memory.js";
import { placeOf } from "./model.js";
import { linesOf, paintLine } from "./syntax.js";

/** @import { View } from "./main.js" */
/** @import { Update } from "./state.js" */

const HOT_LINES = 3;

/**
 * @param {View["model"]} model
 * @param {View["selection"]} selection
 * @param {Update} update
 */
function notesOn({ notes, memory, waits }, { lens, idle }, update) {
  const ofLens = { memory: memory?.basis, waits: waits?.missing }[lens.id];
  const texts = [notes.myCode, notes.joined, notes.quota, ofLens ?? ""];
  const made = texts.filter(Boolean).map((note) => element("span", note));
  if (lens.id !== "time" || !idle) return made;
  const text = `Left out as idle: ${counted(idle, "sample")} of threads waiting for work.`;
  const show = () => update({ lens: "idle", category: -1, zoom: [], func: -1 });
  return [button("button", show, swatch("idle"), text), ...made];
}

/**
 * @param {View} view
 * @param {Update} update
 */
export function showHotLines(view, update) {
  const { model, selection, hottest } = view;
  const margins = marginsOf(view);
  const rows = hottest.slice(0, HOT_LINES).map(({ id, weight }) => {
    const func = model.functions[model.sites.function[id]];
    const line = model.sites.line[id];
    const place = element("span.place", fitted(placeOf(func, line)));
    const margin = margins.get(model.sites.sourceLine[id]);
    const bytes = quantity(weight, "bytes") + (margin ? ` ± ${quantity(margin, "bytes")}` : "");
    const figure = selection.lens.id === "memory" ? bytes : figureOf(selection, weight);
    const row = button(
      "button",
      () => goToLine(update, model.sites.function[id], line),
      meter("b", figure, weight / selection.whole),
      element("span.where", element("span.name", fitted(func.name)), place),
      element("code", ...paintLine(linesOf(model.files[func.file])[line - 1] ?? [])),
    );
    row.title = amount(model, selection.lens, weight);
    if (!isHeap(model)) row.title += ", with the libraries that it calls";
    return row;
  });
  byId("hot").hidden = selection.lens.id === "waits";
  byId("hot-title").textContent = selection.lens.headline;
  refill(byId("hot-notes"), notesOn(model, selection, update));
  refill(byId("hot"), rows.length ? rows : [element("p.note", "No lines in these samples.")]);
}

/**
 * @param {View} view
 * @param {Update} update
 */
export function showSplit({ model, selection, state }, update) {
  const { byCategory, lens } = selection;
  const whole = byCategory.reduce((a, b) => a + b, 0);
  const isLanguage = (/** @type {number} */ id) => Number(CATEGORIES[id].colour === "program");
  const present = [...CATEGORIES.keys()]
    .filter((id) => byCategory[id])
    .sort((a, b) => isLanguage(b) - isLanguage(a));
  byId("split-panel").hidden = !model.hasCategories || lens.colour !== undefined;
  /** @type {(tag: string, id: number, ...children: (Node | string)[]) => HTMLElement} */
  const chooser = (tag, id, ...children) => {
    const choose = () => update({ category: state.category === id ? -1 : id });
    const made = button(tag, choose, ...children);
    made.title = `${CATEGORIES[id].name}: ${amount(model, lens, byCategory[id])}`;
    made.classList.toggle("aside", state.category >= 0 && state.category !== id);
    return made;
  };
  const parts = present.map((id) => {
    const part = chooser(`i.${CATEGORIES[id].colour}`, id);
    part.style.flexGrow = `${(100 * byCategory[id]) / whole}`;
    return part;
  });
  const names = present.map((id) => {
    const { colour, name } = CATEGORIES[id];
    const share = element("b", percent(byCategory[id], whole));
    return chooser("button", id, swatch(colour), name, share);
  });
  const rough = selection.weights.reduce(
    (sum, weight, total) => (model.totals.state[total] & ROUGH ? sum + weight : sum),
    0,
  );
  byId("rough").textContent = `${percent(rough, selection.whole)} judged by the GIL alone`;
  byId("rough").hidden = !rough;
  refill(byId("split-bar"), parts);
  refill(byId("split"), names);
}
