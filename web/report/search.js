// Finds functions by name or place.

/** @import { Model } from "./model.js" */
/** @import { Selection } from "./selection.js" */

/** @typedef {{functions: Uint8Array, stacks: Uint8Array}} Matches Both hold 1 for a match. */

/**
 * A capital makes case matter. The text always matches as it is, so that `[gc]` finds that alone.
 * @param {string} term
 * @param {boolean} asPattern
 * @returns {(text: string) => boolean}
 */
function matcherFor(term, asPattern) {
  const ignoresCase = term === term.toLowerCase();
  if (!asPattern) return (text) => (ignoresCase ? text.toLowerCase() : text).includes(term);
  try {
    const pattern = new RegExp(term, ignoresCase ? "i" : "");
    return (text) => pattern.test(text);
  } catch {
    return () => false;
  }
}

/**
 * A pattern can take years to match. One that came in the address is tried only if it has no more
 * than one repetition, and no group.
 * @param {string} term
 */
function isHarmless(term) {
  return !/[({]/.test(term) && term.replace(/[^*+?]/g, "").length <= 1;
}

/**
 * The term is a regular expression only if nothing holds it as plain text.
 * @param {Model} model
 * @param {string} term
 * @param {boolean} wasTyped
 * @returns {Matches | null}
 */
export function findMatches({ functions: all, stacks: shape }, term, wasTyped) {
  if (!term) return null;
  const mark = (/** @type {(text: string) => boolean} */ matches) =>
    Uint8Array.from(all, ({ name, place }) => Number(matches(name) || matches(place)));
  let functions = mark(matcherFor(term, false));
  if (!functions.includes(1) && (wasTyped || isHarmless(term))) {
    functions = mark(matcherFor(term, true));
  }
  const stacks = new Uint8Array(shape.count);
  for (let stack = 1; stack < shape.count; stack++) {
    stacks[stack] = stacks[shape.caller[stack]] | functions[shape.func[stack]];
  }
  return { functions, stacks };
}

/**
 * @param {Matches} matches
 * @param {Selection} selection
 */
export function matchedWeight(matches, { ending }) {
  return ending.reduce((sum, weight, stack) => sum + weight * matches.stacks[stack], 0);
}
