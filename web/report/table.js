// The table of functions.
import { button, byId, element, fitted, meter, swatch } from "./dom.js";
import { counted } from "./figures.js";
import { isHeap } from "./heap.js";
import { amount, figureOf } from "./lenses.js";
import { colourOf, placeOf } from "./model.js";

/** @import { View } from "./main.js" */
/** @import { Update } from "./state.js" */

const ROWS_AT_ONCE = 100;

const TABLE_COLUMNS = [
  { id: "own", name: "Own", meaning: "Samples that end in the function" },
  { id: "total", name: "Total", meaning: "Samples in the function or in what it calls" },
  { id: "name", name: "Function", meaning: "" },
  { id: "place", name: "Place", meaning: "" },
];

/**
 * Figures start with the largest, and text with the first.
 * @param {View} view
 */
function sortedFunctions({ model: { functions }, selection, matches, state }) {
  const { own, total } = selection.functions;
  const { compare } = new Intl.Collator("en");
  /** @type {Record<string, (a: number, b: number) => number>} */
  const orders = {
    own: (a, b) => own[b] - own[a] || total[b] - total[a],
    total: (a, b) => total[b] - total[a] || own[b] - own[a],
    name: (a, b) => compare(functions[a].name, functions[b].name),
    place: (a, b) =>
      compare(functions[a].place, functions[b].place) || functions[a].line - functions[b].line,
  };
  const ids = [...functions.keys()].filter((id) => total[id] && (matches?.functions[id] ?? true));
  ids.sort(orders[state.sort]);
  return state.reversed ? ids.reverse() : ids;
}

export class Table {
  /** @type {number[]} */
  ids = [];
  body = byId("rows");

  /**
   * @param {() => View} current
   * @param {Update} update
   */
  constructor(current, update) {
    this.current = current;
    this.update = update;
    for (const { id, name, meaning } of TABLE_COLUMNS) {
      const sort = () => {
        const { state } = current();
        update({ sort: id, reversed: state.sort === id && !state.reversed });
      };
      const head = element(`th.${id}`, button("button", sort, name));
      head.title = meaning;
      byId("columns").append(head);
    }
    byId("more").addEventListener("click", () => this.addRows());
  }

  show() {
    const view = this.current();
    const { sort, reversed } = view.state;
    TABLE_COLUMNS.forEach(({ id }, column) => {
      const descends = (id === "own" || id === "total") !== reversed;
      const order = descends ? "descending" : "ascending";
      byId("columns").children[column].ariaSort = id === sort ? order : null;
    });
    this.ids = sortedFunctions(view);
    this.body.replaceChildren();
    this.addRows();
  }

  addRows() {
    const start = this.body.children.length;
    this.body.append(...this.ids.slice(start, start + ROWS_AT_ONCE).map((id) => this.rowOf(id)));
    const left = this.ids.length - this.body.children.length;
    byId("more").hidden = !left;
    const row = isHeap(this.current().model) ? "more holder" : "more function";
    byId("more").textContent = `${counted(left, row)}…`;
    this.showSelected();
  }

  /** @param {number} id */
  rowOf(id) {
    const { model, selection } = this.current();
    const func = model.functions[id];
    const figures = [selection.functions.own[id], selection.functions.total[id]].map((weight) => {
      const text = weight ? figureOf(selection, weight) : "";
      const cell = element("td", meter("span", text, weight / selection.whole));
      cell.title = amount(model, selection.lens, weight);
      return cell;
    });
    const name = element("td.name", swatch(colourOf(func)), fitted(func.name));
    const place = element("td.place", fitted(placeOf(func)));
    name.title = func.name;
    place.title = model.files[func.file].path || func.place;
    const cells = [...figures, name, ...(func.place ? [place] : [])];
    return button("tr", () => this.update({ func: id }), ...cells);
  }

  showSelected() {
    this.body.querySelector(".selected")?.classList.remove("selected");
    this.body.children[this.ids.indexOf(this.current().func)]?.classList.add("selected");
  }

  /** @param {number} step */
  move(step) {
    const place = Math.max(0, this.ids.indexOf(this.current().func) + step);
    if (place >= this.ids.length) return;
    if (place === this.body.children.length) this.addRows();
    this.update({ func: this.ids[place] });
    this.body.children[place]?.scrollIntoView({ block: "nearest" });
  }
}
