// The samples that pass the filters, added up by stack, function and line.
import { CATEGORIES, IDLE } from "./data.js";
import { hasLabel } from "./labels.js";

/** @import { Lens } from "./lenses.js" */
/** @import { Model } from "./model.js" */
/** @import { State } from "./state.js" */

/** @typedef {ReturnType<typeof select>} Selection */
/** @typedef {{id: number, weight: number}} Share */

/**
 * @param {Lens} lens
 * @param {number[]} range
 */
function weighTotals({ amounts, cells }, range) {
  if (!range.length) return new Float64Array(amounts);
  const weights = new Float64Array(amounts.length);
  cells.bin.forEach((bin, cell) => {
    if (bin >= range[0] && bin < range[1]) weights[cells.total[cell]] += cells.count[cell];
  });
  return weights;
}

/** Adds up the samples whose stack holds each key, once however often it recurs there. */
class Holders {
  /**
   * @param {Model} model
   * @param {Float64Array} within by stack
   * @param {number} keyCount
   */
  constructor(model, within, keyCount) {
    this.end = model.stacks.end;
    this.within = within;
    this.weights = new Float64Array(keyCount);
    this.countedUntil = new Int32Array(keyCount);
  }

  /**
   * @param {number} key
   * @param {number} stack which ends in the key; each key's must come in rising order
   */
  add(key, stack) {
    if (key < 0 || stack < this.countedUntil[key]) return;
    this.weights[key] += this.within[stack];
    this.countedUntil[key] = this.end[stack];
  }
}

/**
 * Own and total weight, for each value of a column of the stacks.
 * @param {Model} model
 * @param {{ending: Float64Array, within: Float64Array}} byStack
 * @param {number} keyCount
 * @param {Int32Array} keys
 */
function tally(model, { ending, within }, keyCount, keys) {
  const own = new Float64Array(keyCount);
  const holders = new Holders(model, within, keyCount);
  for (let stack = 1; stack < keys.length; stack++) {
    own[keys[stack]] += ending[stack];
    holders.add(keys[stack], stack);
  }
  return { own, total: holders.weights };
}

/**
 * @param {Model} model
 * @param {Lens} lens
 * @param {State} state
 */
export function select(model, lens, state) {
  const { totals, stacks } = model;
  const weights = weighTotals(lens, state.range);
  const ending = new Float64Array(stacks.count);
  const byCategory = new Float64Array(CATEGORIES.length);
  let unfiltered = 0;
  let idle = 0;
  for (let total = 0; total < weights.length; total++) {
    const thread = totals.thread[total];
    const isTaken = lens.takes(totals.state[total]);
    const isChosen =
      hasLabel(model, total, state.label) &&
      (state.thread < 0 || state.thread === thread) &&
      (state.process < 0 || state.process === model.threads[thread].process);
    if (isTaken) unfiltered += lens.amounts[total];
    if (isChosen && totals.state[total] & IDLE) idle += weights[total];
    if (!isTaken || !isChosen) weights[total] = 0;
    byCategory[totals.category[total]] += weights[total];
    if (state.category >= 0 && state.category !== totals.category[total]) weights[total] = 0;
    ending[totals.stack[total]] += weights[total];
  }
  const within = ending.slice();
  for (let stack = stacks.count - 1; stack > 0; stack--) {
    within[stacks.caller[stack]] += within[stack];
  }
  const functions = tally(model, { ending, within }, model.functions.length, stacks.func);
  const sites = tally(model, { ending, within }, model.sites.line.length, stacks.site);
  const whole = within[0];
  return { lens, weights, ending, within, whole, unfiltered, idle, byCategory, functions, sites };
}

/**
 * Those that are not 0, largest first.
 * @param {Float64Array} weights
 */
export function ranked(weights) {
  /** @type {Share[]} */
  const shares = [];
  weights.forEach((weight, id) => weight && shares.push({ id, weight }));
  return shares.sort((a, b) => b.weight - a.weight);
}

/**
 * @param {Model} model
 * @param {Selection} selection
 * @param {number} id of a function
 */
export function relativesOf(model, { within }, id) {
  const { func, caller, count } = model.stacks;
  const callers = new Holders(model, within, model.functions.length);
  const callees = new Holders(model, within, model.functions.length);
  for (let stack = 1; stack < count; stack++) {
    const above = func[caller[stack]];
    if (func[stack] === id) callers.add(above, stack);
    if (above === id) callees.add(func[stack], stack);
  }
  return { callers: ranked(callers.weights), callees: ranked(callees.weights) };
}

/**
 * The hottest lines, as src/profile/analysis/hot_lines.c finds them, each under the site on it that
 * was charged most. A sample is charged to the last site of the highest rank in its stack.
 * @param {Model} model
 * @param {Selection} selection
 */
export function hottestSites({ stacks, sites: { rank, sourceLine } }, { ending }) {
  const charged = new Int32Array(stacks.count);
  const weights = new Float64Array(rank.length);
  for (let stack = 1; stack < stacks.count; stack++) {
    const inner = stacks.site[stack];
    const outer = stacks.caller[stack] ? charged[stacks.caller[stack]] : inner;
    const yields = rank[outer] > rank[inner] || sourceLine[outer] === sourceLine[inner];
    charged[stack] = yields ? outer : inner;
    weights[charged[stack]] += ending[stack];
  }
  /** @type {Map<number, Share>} */
  const lines = new Map();
  for (const share of ranked(weights).filter(({ id }) => rank[id])) {
    const line = lines.get(sourceLine[share.id]);
    if (line) line.weight += share.weight;
    else lines.set(sourceLine[share.id], share);
  }
  return [...lines.values()].sort((a, b) => b.weight - a.weight);
}
