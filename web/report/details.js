// The selected function: its figures, callers and callees.
import { button, byId, element, fitted, meter, refill, swatch } from "./dom.js";
import { amount, figureOf } from "./lenses.js";
import { colourOf, placeOf } from "./model.js";
import { relativesOf } from "./selection.js";
import { scrollToMarkedLine, showSource } from "./source.js";

/** @import { View } from "./main.js" */
/** @import { Share } from "./selection.js" */
/** @import { Update } from "./state.js" */

const MOST_RELATIVES = 40;

/**
 * @param {View} view
 * @param {Share[]} shares
 * @param {Update} update
 */
function relativeRows({ model, selection }, shares, update) {
  const rows = shares.slice(0, MOST_RELATIVES).map(({ id, weight }) => {
    const func = model.functions[id];
    const row = button(
      "button",
      () => update({ func: id }),
      meter("span", figureOf(selection, weight), weight / selection.whole),
      element("span.name", swatch(colourOf(func)), fitted(func.name)),
    );
    row.title = `${func.name} ${placeOf(func)}\n${amount(model, selection.lens, weight)}`;
    return row;
  });
  const left = shares.length - rows.length;
  if (left || !rows.length) rows.push(element("p.note", left ? `and ${left} more` : "Nothing"));
  return rows;
}

/**
 * @param {View} view
 * @param {Update} update
 */
export function showDetails(view, update) {
  const { model, selection, func: id } = view;
  byId("details").classList.toggle("vacant", id < 0);
  if (id < 0) return;
  const func = model.functions[id];
  const figure = (/** @type {"own" | "total"} */ kind) => {
    const weight = selection.functions[kind][id];
    const made = element("span.figure", element("b", figureOf(selection, weight)), ` ${kind}`);
    made.title = amount(model, selection.lens, weight);
    return made;
  };
  const place = element("span.place", fitted(placeOf(func)));
  place.title = model.files[func.file].path;
  const name = element("h3.name", swatch(colourOf(func)), fitted(func.name));
  name.title = func.name;
  byId("subject").replaceChildren(name, place, figure("own"), figure("total"));
  const { callers, callees } = relativesOf(model, selection, id);
  refill(byId("callers"), relativeRows(view, callers, update));
  refill(byId("callees"), relativeRows(view, callees, update));
  showSource(view);
}

/**
 * Selects a function, and brings one of its lines into sight.
 * @param {Update} update
 * @param {number} func
 * @param {number} line
 */
export function goToLine(update, func, line) {
  update({ func, line });
  scrollToMarkedLine();
  byId("details").scrollIntoView({ block: "nearest" });
}
