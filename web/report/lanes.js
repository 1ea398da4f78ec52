// What the timeline shows: a lane for each thread, or for each application in the agent's folder,
// cut into columns, each split by colour.
import { CATEGORIES, IDLE } from "./data.js";
import { COLOUR_NAMES } from "./flame.js";
import { counted } from "./figures.js";
import { hasLabel } from "./labels.js";
import { applicationName, colourOf, threadName } from "./model.js";
import { residentByColumn } from "./resident.js";

/** @import { Thread } from "./data.js" */
/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {number} thread -1 if it has several
 * @property {Float64Array} weights by column, then by band
 */

/** @typedef {ReturnType<typeof fillLanes>} Lanes */

/** Less busy threads share one more. A canvas cannot be much taller. */
const MOST_LANES = 60;
const LEAST_THREADS_SUMMED = 4;
const NARROWEST_COLUMN = 4;
/** Intervals have many samples, and a short peak should stand out of a day. */
const NARROWEST_CPU_COLUMN = 2;
const WIDEST_COLUMN = 12;
/** With fewer, a column shows more of chance than of the program. */
const TICKS_PER_COLUMN = 6;

/**
 * @param {Model} model
 * @param {number} width of the plot
 */
function binsPerColumnFor({ binCount, binSeconds, run, clock }, width) {
  const binsIn = (/** @type {number} */ pixels) => Math.ceil((binCount * pixels) / width);
  if (clock) return binsIn(NARROWEST_CPU_COLUMN);
  const wanted = run.rate ? Math.round(TICKS_PER_COLUMN / (run.rate * binSeconds)) : 1;
  return Math.max(binsIn(NARROWEST_COLUMN), Math.min(wanted, binsIn(WIDEST_COLUMN)));
}

/**
 * The colours that lanes are split by: kinds of time if they are known, else whose code ran.
 * @param {View} view
 */
function bandsOf({ model: { hasCategories, totals, functions, stacks }, selection }) {
  const { name, colour: only } = selection.lens;
  if (only) return { list: [{ name, colour: only }], of: () => 0 };
  if (hasCategories) {
    return { list: CATEGORIES, of: (/** @type {number} */ total) => totals.category[total] };
  }
  const colours = Object.keys(COLOUR_NAMES);
  const byFunction = functions.map((func) => colours.indexOf(colourOf(func)));
  return {
    list: colours.map((colour) => ({ name: COLOUR_NAMES[colour], colour })),
    of: (/** @type {number} */ total) =>
      byFunction[stacks.func[totals.stack[total]]] ?? colours.indexOf("marker"),
  };
}

/**
 * The threads of the chosen process: those with a lane of their own, and the rest.
 * @param {View} view
 */
function chooseThreads({ model: { threads, totals, clock }, state }) {
  const busy = new Float64Array(threads.length);
  totals.thread.forEach((thread, total) => {
    if (!CATEGORIES[totals.category[total]].wait) busy[thread] += totals.count[total];
  });
  if (clock) {
    const all = [...threads.keys()].sort((a, b) => busy[b] - busy[a]);
    const isApart = (/** @type {number} */ id, /** @type {number} */ place) =>
      place < MOST_LANES || threads[id].process === state.process;
    return { apart: all.filter(isApart), rest: all.filter((id, place) => !isApart(id, place)) };
  }
  if (state.thread >= 0) busy[state.thread] = Infinity;
  const ids = [...threads.keys()]
    .filter((id) => state.process < 0 || threads[id].process === state.process)
    .sort((a, b) => busy[b] - busy[a]);
  const inOrder = (/** @type {number} */ a, /** @type {number} */ b) =>
    threads[a].process - threads[b].process || threads[a].tid - threads[b].tid;
  return { apart: ids.slice(0, MOST_LANES).sort(inOrder), rest: ids.slice(MOST_LANES) };
}

/**
 * With a search, what does not match goes in a band of its own. So does a thread's idle time, which
 * no share counts, but which would otherwise look like missing data.
 * @param {View} view
 * @param {number} width of the plot
 */
export function fillLanes(view, width) {
  const { model, state, matches, selection } = view;
  const { totals } = model;
  const binsPerColumn = binsPerColumnFor(model, width || 1);
  const columns = Math.ceil(model.binCount / binsPerColumn);
  const { list, of: bandOf } = bandsOf(view);
  const bands = [...list, { name: "No match", colour: "group" }, { name: "Idle", colour: "idle" }];

  /** @type {Lane[]} */
  const lanes = [];
  const addLane = (/** @type {string} */ name, thread = -1) =>
    lanes[lanes.push({ name, thread, weights: new Float64Array(columns * bands.length) }) - 1];
  const { apart, rest } = chooseThreads(view);
  const hasSum = apart.length >= (model.clock ? 2 : LEAST_THREADS_SUMMED);
  const all = hasSum ? addLane(model.clock ? "All" : "All threads") : null;
  const nameOf = (/** @type {Thread} */ thread) =>
    model.clock ? applicationName(model.processes[thread.process]) : threadName(thread);
  const laneOf = new Map(apart.map((id) => [id, addLane(nameOf(model.threads[id]), id)]));
  if (rest.length) {
    const others = addLane(counted(rest.length, "other"));
    for (const id of rest) laneOf.set(id, others);
  }

  const { cells } = selection.lens;
  cells.total.forEach((total, cell) => {
    const lane = laneOf.get(totals.thread[total]);
    const isIdle = selection.lens.id === "time" && totals.state[total] & IDLE;
    if (!lane || !(isIdle || selection.lens.takes(totals.state[total]))) return;
    if (state.category >= 0 && state.category !== totals.category[total]) return;
    if (!hasLabel(view.model, total, state.label)) return;
    const ifBusy = matches && !matches.totals[total] ? list.length : bandOf(total);
    const band = isIdle ? list.length + 1 : ifBusy;
    const place = Math.floor(cells.bin[cell] / binsPerColumn) * bands.length + band;
    lane.weights[place] += cells.count[cell];
    if (all && !isIdle) all.weights[place] += cells.count[cell];
  });
  const resident = residentByColumn(view, columns, binsPerColumn * model.binSeconds);
  return { lanes, bands, columns, binsPerColumn, resident };
}

/**
 * @param {Lanes} lanes
 * @param {Lane} lane
 * @param {number} column
 */
export function bandsAt({ bands }, lane, column) {
  return lane.weights.subarray(column * bands.length, (column + 1) * bands.length);
}
