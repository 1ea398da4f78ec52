// The profile with what follows from it whatever the view: the shape of its stacks, and the names
// of all that can be a box in the flame graph.
import { buildClock } from "./clock.js";
import { CATEGORIES, IDLE, WAITS } from "./data.js";

/** @import { Data, Func, Process, Thread } from "./data.js" */

/**
 * @typedef {object} Caption
 * @property {string} name
 * @property {string} place with its line, if it has one
 * @property {string} colour
 * @property {number} func -1 for what is no frame
 * @property {number} line 0 unless it stands for one line
 */

/** @typedef {ReturnType<typeof buildModel>} Model */

/** @param {Process} process */
export function processName(process) {
  const what = process.name || "process";
  return process.pid ? `${process.pid} ${what}` : what;
}

/** @param {Process} process */
export function containerName(process) {
  const container = process.container_name ?? process.container_id?.slice(0, 12);
  return [process.namespace, process.pod, container].filter(Boolean).join("/");
}

/** @param {Process} process */
export function applicationName(process) {
  return [processName(process), containerName(process)].filter(Boolean).join(" in ");
}

/** @param {Thread} thread */
export function threadName(thread) {
  return thread.name || (thread.tid ? "Thread" : "Merged threads");
}

/**
 * @param {Func} func
 * @param {number} line
 */
export function placeOf(func, line = func.line) {
  return line && func.place ? `${func.place}:${line}` : func.place;
}

/**
 * Some markers stand for native work, or for waiting.
 * @param {Func} func
 * @returns {string}
 */
export function colourOf({ origin, name }) {
  if (origin !== "marker") return origin;
  if (name.startsWith("[worker: ")) return "native";
  return name === "[spinning]" || CATEGORIES.some(({ wait }) => wait === name) ? "waiting" : origin;
}

/**
 * `end` is the stack after the last that a stack is the start of. `leap` is an ancestor, spaced as
 * in a skew-binary list so that any other is a logarithm of steps away.
 * @param {Data} data
 */
function shapeStacks(data) {
  const count = data.stacks.depth.length;
  const depth = new Int32Array(data.stacks.depth);
  const site = new Int32Array(data.stacks.site);
  const [caller, leap, end, func, open] = [0, 0, 0, 0, 0].map(() => new Int32Array(count));
  func[0] = site[0] = -1;
  for (let stack = 1; stack < count; stack++) {
    const above = open[depth[stack] - 1];
    const far = leap[above];
    const isEven = depth[above] - depth[far] === depth[far] - depth[leap[far]];
    open[depth[stack]] = stack;
    caller[stack] = above;
    leap[stack] = isEven ? leap[far] : above;
    func[stack] = data.sites.function[site[stack]];
  }
  for (let stack = count - 1; stack >= 0; stack--) {
    end[stack] ||= stack + 1;
    end[caller[stack]] ||= end[stack];
  }
  return { count, depth, site, func, caller, leap, end };
}

/**
 * A box's key is an index into its kind's table, plus that kind's base. Functions come first.
 * @param {Data} data
 */
function keyBases(data) {
  const site = data.functions.length;
  const wait = site + data.sites.line.length;
  const thread = wait + CATEGORIES.length;
  const process = thread + data.threads.length;
  const noFrames = process + data.processes.length;
  return { site, wait, thread, process, noFrames, root: noFrames + 1 };
}

/**
 * The totals' indexes, in the order of their stacks.
 * @param {Data} data
 */
function totalsByStack({ totals, stacks }) {
  const places = new Int32Array(stacks.depth.length + 1);
  for (const stack of totals.stack) places[stack + 1]++;
  for (let stack = 1; stack < places.length; stack++) places[stack] += places[stack - 1];
  const order = new Int32Array(totals.stack.length);
  totals.stack.forEach((stack, total) => (order[places[stack]++] = total));
  return order;
}

/** @param {Data} data */
export function buildModel(data) {
  const sum = (/** @type {number[]} */ column) => column.reduce((a, b) => a + b, 0);
  const samples = sum(data.totals.count);
  for (const total of data.idleTotals) data.totals.state[total] |= IDLE;
  data.waits?.totals.ender.forEach((ender, total) => (data.totals.state[total] |= ender && WAITS));
  const lastBin = [data, ...data.values].reduce(
    (last, { cells }) => cells.bin.reduce((a, b) => Math.max(a, b), last),
    -1,
  );
  const binsInRun = lastBin < 0 ? 0 : Math.floor(data.run.seconds / data.binSeconds);
  const clock = data.coverage && data.binSeconds ? buildClock(data.coverage) : null;
  return {
    ...data,
    clock,
    stacks: shapeStacks(data),
    totalsByStack: totalsByStack(data),
    bases: keyBases(data),
    samples,
    untimed: samples - sum(data.cells.count),
    binCount: Math.max(lastBin + 1, clock?.binCount ?? binsInRun),
    hasCategories: data.totals.category.some(Boolean),
  };
}

/**
 * @param {Model} model
 * @param {number} key
 * @returns {Caption}
 */
export function captionOf(model, key) {
  const { bases } = model;
  if (key < bases.wait) {
    const isSite = key >= bases.site;
    const id = isSite ? model.sites.function[key - bases.site] : key;
    const func = model.functions[id];
    const line = isSite ? model.sites.line[key - bases.site] : 0;
    return { name: func.name, place: placeOf(func, line), colour: colourOf(func), func: id, line };
  }
  const plain = { place: "", colour: "group", func: -1, line: 0 };
  if (key < bases.thread) {
    return { ...plain, name: CATEGORIES[key - bases.wait].wait, colour: "waiting" };
  }
  if (key < bases.process) {
    const thread = model.threads[key - bases.thread];
    const place = thread.tid ? `${thread.tid}` : processName(model.processes[thread.process]);
    return { ...plain, name: threadName(thread), place };
  }
  if (key < bases.noFrames) {
    const process = model.processes[key - bases.process];
    return { ...plain, name: processName(process), place: containerName(process) };
  }
  if (key === bases.noFrames) return { ...plain, name: "[no frames]", colour: "marker" };
  return { ...plain, name: "all" };
}
