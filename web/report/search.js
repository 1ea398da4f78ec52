// Finds all that can be a box in the flame graph, and the samples that pass through it.
import { searchLabels } from "../shared/matching.js";
import { captionOf, placeOf } from "./model.js";

/** @import { Grouping } from "./data.js" */
/** @import { Model } from "./model.js" */
/** @import { Selection } from "./selection.js" */

/**
 * Each holds 1 for a match.
 * @typedef {object} Matches
 * @property {Uint8Array} boxes by key; a function's also matches if one of its lines does
 * @property {Uint8Array} totals
 * @property {Uint8Array} functions those that match, or that end a stack whose wait or group does
 */

/** @typedef {{matches: Matches | null, problem: string}} Search */

/**
 * @param {Model} model
 * @param {Grouping} grouping
 * @param {boolean} withLines
 */
function labelsOf(model, grouping, withLines) {
  const { bases, functions, sites } = model;
  const between = (/** @type {number} */ first, /** @type {number} */ end) =>
    Array.from({ length: end - first }, (_, index) => {
      const { name, place } = captionOf(model, first + index);
      return { key: first + index, name, place };
    });
  // The table gives a function's first line as its place. A module's is also a line that runs.
  const onLineOne = new Set(sites.function.filter((_, id) => withLines && sites.line[id] === 1));
  const whole = functions.map((func, key) => {
    const hasHead = withLines && !(func.name === "<module>" && onLineOne.has(key));
    return { key, name: func.name, place: hasHead ? placeOf(func) : func.place };
  });
  return whole.concat(
    withLines ? between(bases.site, bases.wait) : [],
    between(bases.wait, bases.thread).filter(({ name }) => name),
    grouping === "thread" ? between(bases.thread, bases.process) : [],
    grouping === "process" ? between(bases.process, bases.noFrames) : [],
    between(bases.noFrames, bases.root),
  );
}

/**
 * @param {Model} model
 * @param {number[]} keys of the boxes that were found
 * @returns {Matches}
 */
function spreadMatches({ bases, sites, stacks, threads, totals }, keys) {
  const boxes = new Uint8Array(bases.root + 1);
  for (const key of keys) boxes[key] = 1;
  const bySite = boxes.subarray(bases.site, bases.wait);
  sites.function.forEach((func, site) => (bySite[site] |= boxes[func]));
  sites.function.forEach((func, site) => (boxes[func] |= bySite[site]));

  const byStack = new Uint8Array(stacks.count);
  for (let stack = 1; stack < stacks.count; stack++) {
    byStack[stack] = byStack[stacks.caller[stack]] | bySite[stacks.site[stack]];
  }
  byStack[0] = boxes[bases.noFrames];

  const functions = boxes.slice(0, bases.site);
  const byTotal = new Uint8Array(totals.stack.length);
  totals.stack.forEach((stack, total) => {
    const thread = totals.thread[total];
    const beside =
      boxes[bases.wait + totals.category[total]] |
      boxes[bases.thread + thread] |
      boxes[bases.process + threads[thread].process];
    if (beside && stack) functions[stacks.func[stack]] = 1;
    byTotal[total] = byStack[stack] | beside;
  });
  return { boxes, totals: byTotal, functions };
}

/**
 * @param {Model} model
 * @param {{search: string, grouping: Grouping}} state
 * @param {boolean} isTrusted
 * @returns {Search}
 */
export function findMatches(model, { search, grouping }, isTrusted) {
  if (!search.trim()) return { matches: null, problem: "" };
  const labels = labelsOf(model, grouping, search.includes(":"));
  const { found, problem } = searchLabels(labels, search, isTrusted);
  const keys = found.map(({ key }) => key);
  return { matches: problem ? null : spreadMatches(model, keys), problem };
}

/**
 * @param {Matches} matches
 * @param {Selection} selection
 */
export function matchedWeight({ totals }, { weights }) {
  return weights.reduce((sum, weight, total) => sum + weight * totals[total], 0);
}
