// What the user has chosen to see, and its form in the address. Anyone can write an address, so
// each value is checked against the profile, and a bad one gives way to the default.
import { CATEGORIES } from "./data.js";
import { episodeTabsOf } from "./episodes.js";

/** @import { Gesture } from "../shared/steps.js" */
/** @import { Grouping } from "./data.js" */
/** @import { Lens } from "./lenses.js" */
/** @import { Model } from "./model.js" */

/**
 * An index of -1 is no choice.
 * @typedef {object} State
 * @property {string} lens
 * @property {number} process
 * @property {number} thread
 * @property {number} label a pair of key and value
 * @property {number} category
 * @property {number[]} range the first bin and the one after the last; empty for the whole run
 * @property {string} episodes which kind is listed
 * @property {string} search
 * @property {boolean} inverted
 * @property {boolean} lines
 * @property {Grouping} grouping
 * @property {number[]} zoom the keys of the boxes from the root down
 * @property {number} func
 * @property {number} line of that function; 0 for its hottest
 * @property {string} sort a column of the table
 * @property {boolean} reversed
 * @property {string} theme
 */

/** @typedef {(change: Partial<State>, gesture?: Gesture) => void} Update */

const LONGEST_SEARCH = 200;

/** A change of any other field is a step, which Back undoes. */
const MINOR_FIELDS = new Set(["episodes", "func", "line", "sort", "reversed", "theme"]);

/** @param {unknown} value */
function spellField(value) {
  return [value].flat().join(".");
}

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
  const listed = episodeTabsOf(model).map(({ id }) => id);
  return {
    lens: [lenses[0].id, among(lenses.map(({ id }) => id))],
    process: [-1, indexOf(model.processes)],
    thread: [-1, indexOf(model.threads)],
    label: [-1, indexOf(model.labels?.pairs ?? [])],
    category: [-1, indexOf(CATEGORIES)],
    range: [[], range],
    episodes: [listed[0] ?? "", among(listed)],
    search: ["", (text) => text.slice(0, LONGEST_SEARCH)],
    inverted: [false, flag],
    lines: [false, flag],
    grouping: [model.grouping, among(["none", "process", "thread"])],
    zoom: [[], readNumbers],
    func: [-1, indexOf(model.functions)],
    line: [0, (text) => readNumbers(text)[0]],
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
export function addressOf(model, lenses, state) {
  const changed = new URLSearchParams();
  for (const [name, [usual]] of Object.entries(fieldsOf(model, lenses))) {
    const text = spellField(state[/** @type {keyof State} */ (name)]);
    if (text !== spellField(usual)) changed.set(name, text);
  }
  return `${location.href.split("#")[0]}#${changed}`;
}

/**
 * Going to a line is a step too, as it scrolls the page.
 * @param {State} before
 * @param {State} after
 */
export function isStep(before, after) {
  const differs = (/** @type {string} */ name) => {
    const key = /** @type {keyof State} */ (name);
    return spellField(before[key]) !== spellField(after[key]);
  };
  if (after.line && differs("line")) return true;
  return Object.keys(after).some((name) => !MINOR_FIELDS.has(name) && differs(name));
}
