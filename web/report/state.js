// What the user has chosen to see, and its form in the address. Anyone can write an address, so
// each value is checked against the profile, and a bad one gives way to the default.
import { CATEGORIES } from "./data.js";

/** @import { Grouping } from "./data.js" */
/** @import { Lens } from "./lenses.js" */
/** @import { Model } from "./model.js" */

/**
 * An index of -1 is no choice.
 * @typedef {object} State
 * @property {string} lens
 * @property {number} process
 * @property {number} thread
 * @property {number} category
 * @property {number[]} range the first bin and the one after the last; empty for the whole run
 * @property {string} search
 * @property {boolean} inverted
 * @property {boolean} lines
 * @property {Grouping} grouping
 * @property {number[]} zoom the keys of the boxes from the root down
 * @property {number} func
 * @property {string} sort a column of the table
 * @property {boolean} reversed
 * @property {string} theme
 */

/** @typedef {(change: Partial<State>) => void} Update */

const LONGEST_SEARCH = 200;

/** @param {string} text */
function readNumbers(text) {
  const parts = text.split(".");
  return parts.every((part) => /^\d{1,9}$/.test(part)) ? parts.map(Number) : [];
}

/**
 * For each field, its default and a reader that gives undefined for a bad value.
 * @param {Model} model
 * @param {Lens[]} lenses
 * @returns {{[Name in keyof State]: [State[Name], (text: string) => unknown]}}
 */
function fieldsOf(model, lenses) {
  const among = (/** @type {string[]} */ choices) => (/** @type {string} */ text) =>
    choices.find((choice) => choice === text);
  const indexOf = (/** @type {unknown[]} */ table) => (/** @type {string} */ text) =>
    readNumbers(text).find((index) => index < table.length);
  const flag = (/** @type {string} */ text) => text === "true";
  const range = (/** @type {string} */ text) => {
    const [from, to] = readNumbers(text);
    return from < to && to <= model.binCount ? [from, to] : undefined;
  };
  return {
    lens: [lenses[0].id, among(lenses.map(({ id }) => id))],
    process: [-1, indexOf(model.processes)],
    thread: [-1, indexOf(model.threads)],
    category: [-1, indexOf(CATEGORIES)],
    range: [[], range],
    search: ["", (text) => text.slice(0, LONGEST_SEARCH)],
    inverted: [false, flag],
    lines: [false, flag],
    grouping: [model.grouping, among(["none", "process", "thread"])],
    zoom: [[], readNumbers],
    func: [-1, indexOf(model.functions)],
    sort: ["own", among(["own", "total", "name", "place"])],
    reversed: [false, flag],
    theme: ["auto", among(["light", "dark"])],
  };
}

/**
 * @param {Model} model
 * @param {Lens[]} lenses
 */
export function stateFromAddress(model, lenses) {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(fieldsOf(model, lenses)).map(([name, [usual, read]]) => {
    const text = given.get(name);
    return [name, (text === null ? undefined : read(text)) ?? usual];
  });
  return /** @type {State} */ (Object.fromEntries(entries));
}

/**
 * @param {Model} model
 * @param {Lens[]} lenses
 * @param {State} state
 */
export function stateToAddress(model, lenses, state) {
  const spell = (/** @type {unknown} */ value) => [value].flat().join(".");
  const changed = new URLSearchParams();
  for (const [name, [usual]] of Object.entries(fieldsOf(model, lenses))) {
    const text = spell(state[/** @type {keyof State} */ (name)]);
    if (text !== spell(usual)) changed.set(name, text);
  }
  try {
    history.replaceState(null, "", `${location.href.split("#")[0]}#${changed}`);
  } catch {
    // A frame without an address of its own, as in a notebook, has nowhere to keep the view.
  }
}
