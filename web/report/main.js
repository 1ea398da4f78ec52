// Puts the report together. Every action changes the state; then whatever depends on the part that
// changed is worked out and drawn again.
import { Steps } from "../shared/steps.js";
import { connectControls, showControls, showPickers } from "./controls.js";
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { showEpisodes } from "./episodes.js";
import { Flame, showLegend } from "./flame.js";
import { showEmpty, showHeader } from "./header.js";
import { isHeap, showAsHeap } from "./heap.js";
import { connectKeys } from "./keys.js";
import { showLabelPicker } from "./labels.js";
import { lensesOf } from "./lenses.js";
import { showMemory } from "./memory.js";
import { buildModel } from "./model.js";
import { showHotLines, showSplit } from "./overview.js";
import { findMatches } from "./search.js";
import { hottestSites, select } from "./selection.js";
import { addressOf, isStep, stateFromAddress } from "./state.js";
import { Table } from "./table.js";
import { Timeline } from "./timeline.js";
import { hideTooltip } from "./tooltip.js";
import { Tree } from "./tree.js";
import { showWaits } from "./waits.js";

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
 * @property {string} problem why the search was not run, or empty
 * @property {Tree} tree
 * @property {number} func the chosen function, else that of the hottest line, else -1
 * @property {number} line of it, to be marked in its source; 0 for none
 */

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
 * A zoom or a function of which the filters leave nothing is dropped from the state.
 * @param {Model} model
 * @param {Lens[]} lenses
 * @param {State} asked
 * @param {boolean} trustsSearch false if someone else may have written it
 * @returns {View}
 */
function derive(model, lenses, asked, trustsSearch) {
  const state = { ...asked };
  const lens = lenses.find(({ id }) => id === state.lens) ?? lenses[0];
  const choices = [state.process, state.thread, state.label, state.category];
  const filters = [lens, ...choices, state.range.join()];
  const selection = step("selection", filters, () => select(model, lens, state));
  const hottest = step("hottest", [selection], () => hottestSites(model, selection));
  const terms = [state.search, state.grouping, trustsSearch];
  const search = step("search", terms, () => findMatches(model, state, trustsSearch));
  const shape = [selection, state.inverted, state.lines, state.grouping];
  const tree = step("tree", shape, () => new Tree(model, selection, state));
  if (tree.follow(state.zoom).level < state.zoom.length) state.zoom = [];
  if (!selection.functions.total[state.func]) Object.assign(state, { func: -1, line: 0 });
  const site = hottest[0]?.id;
  const { func = -1, line = 0 } =
    state.func >= 0 ? state : { func: model.sites.function[site], line: model.sites.line[site] };
  return { model, lenses, state, selection, hottest, ...search, tree, func, line };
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
  // The history's entry tells a search that was typed here from one that came in a link.
  let trustsSearch = history.state?.trustsSearch === true;
  let asked = stateFromAddress(model, lenses);
  let view = derive(model, lenses, asked, trustsSearch);
  const past = new Steps(() => {
    trustsSearch = history.state?.trustsSearch === true;
    asked = stateFromAddress(model, lenses);
    if (history.state || asked.theme === "auto") asked.theme = view.state.theme;
    view = derive(model, lenses, asked, trustsSearch);
    draw();
  });
  /** @type {Update} */
  const update = (change, gesture) => {
    const before = view.state;
    // What a drag empties on its way comes back if the final range has it.
    const base = past.isUnderWay(gesture) ? asked : before;
    asked = { ...base, ...("func" in change && { line: 0 }), ...change };
    trustsSearch ||= "search" in change;
    view = derive(model, lenses, asked, trustsSearch);
    const entry = { state: { trustsSearch }, address: addressOf(model, lenses, view.state) };
    if (isStep(before, view.state)) past.take(entry, gesture);
    else past.amend(entry);
    draw();
  };
  const flame = new Flame(() => view, update);
  const timeline = new Timeline(() => view, update);
  const table = new Table(() => view, update);

  function draw() {
    const { state, selection, matches, tree, func, line } = view;
    const looks = [applyTheme(state.theme), devicePixelRatio];
    const lanes = [state.lens, state.process, state.thread, state.label, state.category, matches];
    hideTooltip();
    showControls(view, update);
    step("pickers", [state.lens, state.process, state.thread], () => showPickers(view));
    step("labels", [state.lens, state.label], () => showLabelPicker(view));
    step("hot lines", [selection], () => showHotLines(view, update));
    step("waits", [selection], () => showWaits(view, update));
    step("episodes", [state.episodes, selection], () => showEpisodes(view, update));
    step("split", [selection], () => showSplit(view, update));
    step("timeline", [...lanes, ...looks], () => timeline.show());
    timeline.showRange();
    step("flame", [tree], () => flame.fit());
    flame.show();
    step("table", [selection, matches, state.sort, state.reversed], () => table.show());
    table.showSelected();
    step("details", [selection, func, line], () => showDetails(view, update));
  }

  byId("theme").addEventListener("click", () =>
    update({ theme: document.documentElement.dataset.theme === "dark" ? "light" : "dark" }),
  );
  addEventListener("resize", draw);
  prefersDark.addEventListener("change", draw);
  connectControls(model, update);
  connectKeys(() => view, update, table);
  showLegend(model);
  showMemory(model);
  if (isHeap(model)) showAsHeap();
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
