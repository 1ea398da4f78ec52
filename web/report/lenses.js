// The questions that a profile can answer. Each counts some of the samples, or their growth.
import { BLOCKS_OTHERS, CHARGED, SUSPENDED } from "./data.js";
import { counted, duration, size } from "./figures.js";

/** @import { Model } from "./model.js" */

/**
 * @typedef {object} Lens
 * @property {string} id
 * @property {string} name
 * @property {string} meaning
 * @property {string} headline over its hottest lines
 * @property {"count" | "growth"} measure
 * @property {string} [colour] on the timeline, for what is not split into kinds of time
 * @property {(state: number) => boolean} takes
 */

/** @type {Lens[]} */
const LENSES = [
  {
    id: "time",
    name: "Time",
    meaning: "What threads were doing",
    headline: "Hottest lines",
    measure: "count",
    takes: (state) => !(state & SUSPENDED),
  },
  {
    id: "gil",
    name: "GIL holders",
    meaning: "The stacks that held the GIL while another thread waited for it",
    headline: "Lines that kept other threads waiting",
    measure: "count",
    takes: (state) => Boolean(state & BLOCKS_OTHERS),
  },
  {
    id: "workers",
    name: "Workers",
    meaning: "Native threads' time, under the Python call that caused it",
    headline: "Lines that kept native workers busy",
    measure: "count",
    takes: (state) => Boolean(state & CHARGED),
  },
  {
    id: "tasks",
    name: "Suspended tasks",
    meaning: "Where tasks and greenlets waited while no thread ran them",
    headline: "Lines at which tasks waited",
    colour: "lock",
    measure: "count",
    takes: (state) => Boolean(state & SUSPENDED),
  },
  {
    id: "memory",
    name: "Memory growth",
    meaning: "The stacks under which resident size grew. This is not allocation tracing.",
    headline: "Lines under which memory grew",
    colour: "memory",
    measure: "growth",
    takes: () => true,
  },
];

/**
 * Those that have something to show.
 * @param {Model} model
 */
export function lensesOf({ totals }) {
  return LENSES.filter((lens) =>
    totals.state.some((state, total) => lens.takes(state) && totals[lens.measure][total] > 0),
  );
}

/**
 * @param {Model} model
 * @param {Lens} lens
 * @param {number} weight
 */
export function amount({ run }, lens, weight) {
  if (lens.measure === "growth") return size(weight);
  const samples = counted(weight, "sample");
  return run.achievedRate ? `${samples} · ${duration(weight / run.achievedRate)}` : samples;
}
