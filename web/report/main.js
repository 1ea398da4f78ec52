// Puts the report together. Every action changes the state; then whatever depends on the part that
// changed is worked out and drawn again.
import { connectControls, showControls, showPickers } from "./controls.js";
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { Flame, showLegend } from "./flame.js";
import { showEmpty, showHeader } from "./header.js";
import { connectKeys } from "./keys.js";
import { lensesOf } from "./lenses.js";
import { buildModel } from "./model.js";
import { showHotLines, showSplit } from "./overview.js";
import { findMatches } from "./search.js";
import { hottestSites, select } from "./selection.js";
import { stateFromAddress, stateToAddress } from "./state.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";
import { Tree } from "./tree.js";

/** @import { Lens } from "./lenses.js" */
/** @import { Model } from "./model.js" */
/** @import { Matches } from "./search.js" */
/** @import { Selection, Share } from "./selection.js" */
/** @import { State, Update } from "./state.js" */

/**
 * The state, and all that follows from it.
 * @typedef {object} View
 * @property {Model} model
 * @property {Lens[]} lenses
 * @property {State} state
 * @property {Selection} selection
 * @property {Share[]} hottest
 * @property {Matches | null} matches
 * @property {Tree} tree
 * @property {number} func the chosen function, else that of the hottest line, else -1
 */

/** Browsers limit how often a page may change its address. */
const ADDRESS_DELAY = 100;

const prefersDark = matchMedia("(prefers-color-scheme: dark)");

/** @type {Map<string, {inputs: unknown[], result: unknown}>} */
const steps = new Map();

/**
 * Runs `work` unless the step of this name last ran with the same inputs.
 * @template Result
 * @param {string} name
 * @param {unknown[]} inputs
 * @param {() => Result} work
 */
function step(name, inputs, work) {
  let last = steps.get(name);
  if (!last?.inputs.every((input, index) => input === inputs[index])) {
    steps.set(name, (last = { inputs, result: work() }));
  }
  return /** @type {Result} */ (last.result);
}

/**
 * @param {Model} model
 * @param {Lens[]} lenses
 * @param {State} state
 * @param {boolean} isUsers false if the state came from the address
 * @returns {View}
 */
function derive(model, lenses, state, isUsers) {
  const lens = lenses.find(({ id }) => id === state.lens) ?? lenses[0];
  const filters = [lens, state.process, state.thread, state.category, state.range.join()];
  const selection = step("selection", filters, () => select(model, lens, state));
  const hottest = step("hottest", [selection], () => hottestSites(model, selection));
  const matches = step("matches", [state.search], () => findMatches(model, state.search, isUsers));
  const shape = [selection, state.inverted, state.lines, state.grouping];
  const tree = step("tree", shape, () => new Tree(model, selection, state));
  const func = state.func >= 0 ? state.func : (model.sites.function[hottest[0]?.id] ?? -1);
  return { model, lenses, state, selection, hottest, matches, tree, func };
}

/** @param {string} chosen */
function applyTheme(chosen) {
  const usual = prefersDark.matches ? "dark" : "light";
  return (document.documentElement.dataset.theme = chosen === "auto" ? usual : chosen);
}

/**
 * @param {Model} model
 * @param {Lens[]} lenses
 */
function explore(model, lenses) {
  let view = derive(model, lenses, stateFromAddress(model, lenses), false);
  let addressTimer = 0;
  /** @type {Update} */
  const update = (change) => {
    view = derive(model, lenses, { ...view.state, ...change }, true);
    draw();
    clearTimeout(addressTimer);
    addressTimer = window.setTimeout(stateToAddress, ADDRESS_DELAY, model, lenses, view.state);
  };
  const flame = new Flame(() => view, update);
  const timeline = new Timeline(() => view, update);
  const table = new Table(() => view, update);

  function draw() {
    const { state, selection, matches, tree, func } = view;
    const looks = [applyTheme(state.theme), devicePixelRatio];
    const lanes = [state.lens, state.process, state.thread, state.category, matches, ...looks];
    showControls(view, update);
    step("pickers", [state.lens, state.process, state.thread], () => showPickers(view));
    step("hot lines", [selection], () => showHotLines(view, update));
    step("split", [selection], () => showSplit(view, update));
    step("timeline", lanes, () => timeline.show());
    timeline.showRange();
    step("flame", [tree], () => flame.fit());
    flame.show();
    step("table", [selection, matches, state.sort, state.reversed], () => table.show());
    table.showSelected();
    step("details", [selection, func], () => showDetails(view, update));
  }

  byId("theme").addEventListener("click", () =>
    update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
  );
  addEventListener("hashchange", () => {
    clearTimeout(addressTimer);
    view = derive(model, lenses, stateFromAddress(model, lenses), false);
    draw();
  });
  addEventListener("resize", draw);
  prefersDark.addEventListener("change", draw);
  connectControls(model, update);
  connectKeys(() => view.state, update, table);
  showLegend(model);
  byId("panels").hidden = false;
  draw();
}

function start() {
  const model = buildModel(JSON.parse(byId("profile").textContent ?? ""));
  const lenses = lensesOf(model);
  const keys = /** @type {HTMLDialogElement} */ (byId("keys"));
  byId("help").addEventListener("click", () => keys.showModal());
  keys.addEventListener("click", () => keys.close());
  applyTheme("auto");
  showHeader(model);
  if (lenses.length) explore(model, lenses);
  else showEmpty(model);
}

start();
