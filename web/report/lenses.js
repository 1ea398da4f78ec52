// The tabs of the report. Each adds up the count of some of the samples, or one of their values.
import { BLOCKS_OTHERS, CHARGED, IDLE, SUSPENDED, WAITS } from "./data.js";
import { counted, duration, percent, quantity } from "./figures.js";
import { VARIANCE } from "./memory.js";

/** @import { Cells } from "./data.js" */
/** @import { Model } from "./model.js" */

/**
 * @typedef {object} Topic
 * @property {string} id
 * @property {string} name
 * @property {string} meaning
 * @property {string} headline over its hottest lines
 * @property {string} [colour] on the timeline, for what is not split into kinds of time
 * @property {(state: number) => boolean} takes
 */

/** @typedef {Topic & {amounts: number[], cells: Cells, unit?: string}}  Lens Counts lack a unit. */

/** @type {Topic[]} */
const OF_SAMPLES = [
  {
    id: "time",
    name: "Time",
    meaning: "What threads were doing",
    headline: "Hottest lines",
    takes: (state) => !(state & (SUSPENDED | IDLE)),
  },
  {
    id: "waits",
    name: "Waits",
    meaning: "Where threads waited, and who ended each wait",
    headline: "Waiting lines, and who ended their waits",
    takes: (state) => (state & (WAITS | SUSPENDED | IDLE)) === WAITS,
  },
  {
    id: "gil",
    name: "GIL holders",
    meaning: "The stacks that held the GIL while another thread waited for it",
    headline: "Lines that kept other threads waiting",
    takes: (state) => Boolean(state & BLOCKS_OTHERS),
  },
  {
    id: "workers",
    name: "Workers",
    meaning: "Native threads' time, under the Python call that caused it",
    headline: "Lines that kept native workers busy",
    takes: (state) => Boolean(state & CHARGED),
  },
  {
    id: "tasks",
    name: "Suspended tasks",
    meaning: "Where tasks and greenlets waited while no thread ran them",
    headline: "Lines at which tasks waited",
    colour: "lock",
    takes: (state) => Boolean(state & SUSPENDED),
  },
  {
    id: "idle",
    name: "Idle threads",
    meaning: "Threads and worker processes while they only waited for work",
    headline: "Lines at which threads waited for work",
    takes: (state) => Boolean(state & IDLE),
  },
];

/**
 * Words for the values that pitviper itself records, by name.
 * @type {Map<string, Partial<Topic>>}
 */
const WORDS = new Map([
  [
    "heap_bytes",
    {
      id: "bytes",
      name: "Bytes",
      meaning: "The size of the objects that each path holds",
      headline: "Paths with the most bytes",
    },
  ],
  [
    "heap_objects",
    {
      id: "objects",
      name: "Objects",
      meaning: "How many objects each path holds",
      headline: "Paths with the most objects",
    },
  ],
  [
    "memory_growth",
    {
      id: "memory",
      name: "Memory growth",
      meaning: "The stacks that took memory and kept it",
      headline: "Lines under which memory grew",
    },
  ],
  [
    "memory_scratch",
    {
      id: "scratch",
      name: "Scratch",
      meaning: "The stacks that took new memory and gave it back",
      headline: "Lines that took memory and gave it back",
    },
  ],
]);

/**
 * Those that have something to show. The report opens with the first.
 * @param {Model} model
 * @returns {Lens[]}
 */
export function lensesOf({ totals, cells, values }) {
  const ofSamples = OF_SAMPLES.map((topic) => ({ ...topic, amounts: totals.count, cells }));
  const shown = values.filter(({ name, isShown }) => isShown || name !== VARIANCE);
  const ofValues = shown.map((value, index) => ({
    ...value,
    id: `value${index}`,
    meaning: `The value ${value.name}, in ${value.unit}`,
    headline: `Lines with the most ${value.name}`,
    colour: "memory",
    takes: () => true,
    ...WORDS.get(value.name),
  }));
  return [
    ...ofValues.filter(({ isShown }) => isShown),
    ...[...ofSamples, ...ofValues.filter(({ isShown }) => !isShown)].filter((lens) =>
      totals.state.some((state, total) => lens.takes(state) && lens.amounts[total] > 0),
    ),
  ];
}

/**
 * @param {Model} model
 * @param {Lens} lens
 * @param {number} weight
 */
export function amount({ run }, lens, weight) {
  if (lens.unit !== undefined) return quantity(weight, lens.unit);
  const samples = counted(weight, "sample");
  return run.achievedRate ? `${samples} · ${duration(weight / run.achievedRate)}` : samples;
}

/**
 * What a row shows of a weight: its share or, of a heap's bytes, the size itself.
 * @param {{lens: Lens, whole: number}} selection
 * @param {number} weight
 */
export function figureOf({ lens, whole }, weight) {
  return lens.id === "bytes" ? quantity(weight, "bytes") : percent(weight, whole);
}
