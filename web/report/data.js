// The profile as src/format/html/html.c writes it. Large tables are columns of one length, and a
// number that is named for a table is an index into it.

/**
 * @typedef {object} Run
 * @property {string} command
 * @property {string} engine empty if the profile came from another tool
 * @property {string} host
 * @property {string} service
 * @property {string} mode
 * @property {number} rate 0 if unknown
 * @property {number} achievedRate
 * @property {number} started milliseconds since the epoch; 0 if unknown
 * @property {number} seconds
 * @property {{count: number, meaning: string}[]} losses
 */

/**
 * @typedef {object} Process
 * @property {number} pid
 * @property {boolean} isChild
 * @property {string} command
 * @property {string} runtime
 * @property {string} [process_name]
 * @property {string} [application]
 * @property {string} [container_id]
 * @property {string} [container_name]
 * @property {string} [pod]
 * @property {string} [namespace]
 */

/** @typedef {{process: number, tid: number, name: string}} Thread A tid of 0 stands for many. */
/** @typedef {"program" | "package" | "standard" | "native" | "kernel" | "marker"} Origin */
/** @typedef {{name: string, place: string, file: number, line: number, origin: Origin}} Func */
/** @typedef {"none" | "process" | "thread"} Grouping */

/**
 * @template {string} Name
 * @typedef {Record<Name, number[]>} Columns
 */

/** @typedef {Columns<"total" | "bin" | "count">} Cells How much of a total fell in each bin. */

/**
 * @typedef {object} Value
 * @property {string} name
 * @property {string} unit as pprof spells them
 * @property {boolean} isShown at first, as --value asks
 * @property {number[]} amounts by total
 * @property {Cells} cells
 */

/**
 * @typedef {object} Data
 * @property {Run} run
 * @property {Grouping} grouping as the command line asked
 * @property {Process[]} processes
 * @property {Thread[]} threads
 * @property {{path: string, text?: string}[]} files
 * @property {Func[]} functions
 * @property {Columns<"function" | "line">} sites
 * @property {Columns<"depth" | "site">} stacks in depth-first order; the first has no frames
 * @property {Columns<"thread" | "stack" | "state" | "category"  | "count">} totals
 * @property {number} binSeconds
 * @property {Cells} cells when the totals' samples fell
 * @property {Value[]} values besides the count of samples
 * @property {Columns<"process" | "milliseconds" | "kibibytes">} resident
 */

/** Bits of a total's state: enum pv_sample_state. */
export const BLOCKS_OTHERS = 4;
export const CHARGED = 8;
export const SUSPENDED = 16;
export const ROUGH = 32;

/** By enum pv_category. `colour` names a property of the style sheet. */
export const CATEGORIES = [
  { name: "Unknown", colour: "marker", wait: "" },
  { name: "Python", colour: "program", wait: "" },
  { name: "Native", colour: "native", wait: "" },
  { name: "Kernel", colour: "kernel", wait: "" },
  { name: "GIL wait", colour: "gil", wait: "[gil wait]" },
  { name: "Locks", colour: "lock", wait: "[lock]" },
  { name: "I/O", colour: "io", wait: "[I/O]" },
  { name: "Sleep", colour: "sleep", wait: "[sleep]" },
];
