// The profile as src/format/html/html.c writes it. Large tables are columns of one length, and a
// number that is named for a table is an index into it. The page does not use every member: some
// are there for src/format/html/reader.c, which reads the profile back.

/**
 * @typedef {object} Run
 * @property {string} command
 * @property {string} engine empty if the profile came from another tool
 * @property {string} host
 * @property {string} service
 * @property {string} myCode as --my-code gave it
 * @property {number} joinedSamples those whose native callers were inferred
 * @property {string} mode
 * @property {number} rate 0 if unknown
 * @property {number} achievedRate
 * @property {number} started milliseconds since the epoch; 0 if unknown
 * @property {number} seconds
 * @property {number} ticks
 * @property {boolean} isComplete whether it covers a program from its start to its own end
 * @property {boolean} showsThreads as the file that it came from did
 * @property {boolean} showsProcesses
 * @property {{millicpus: number, periods: number, throttled_periods: number}} [quota]
 * @property {{count: number, cause: string, meaning: string}[]} losses
 */

/**
 * @typedef {object} Process
 * @property {number} pid
 * @property {boolean} isChild
 * @property {number} id
 * @property {number} [parent] a lower id, of a process or an ancestor
 * @property {string} name what every view calls it
 * @property {string} command
 * @property {string} executable
 * @property {string} runtime
 * @property {string} [process_name]
 * @property {string} [application]
 * @property {string} [container_id]
 * @property {string} [container_name]
 * @property {string} [pod]
 * @property {string} [namespace]
 */

/**
 * @typedef {object} Thread
 * @property {number} process
 * @property {number} tid 0 stands for many
 * @property {number} [ident] Python's
 * @property {string} name
 */

/** @typedef {"program" | "package" | "standard" | "native" | "kernel" | "marker"} Origin */

/**
 * @typedef {object} Func
 * @property {string} name
 * @property {string} place
 * @property {string} [short] its file's short name, if the place is not that
 * @property {number} [library]
 * @property {number} [kind] enum pv_frame_kind, unless it is Python
 * @property {number} file
 * @property {number} line
 * @property {Origin} origin
 */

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
 * @typedef {object} Memory What --memory has found. The texts are sentences, and may be empty.
 * @property {string} kill
 * @property {string} basis
 * @property {string} limitation
 * @property {string} advice
 * @property {string} typesTitle
 * @property {{name: string, count: number, bytes: number}[]} types those that grew, most first
 * @property {object[]} summaries of each process, from which the rest follows
 */

/**
 * As src/profile/analysis/waits.h has them.
 * @typedef {object} Waits
 * @property {string} missing a sentence; may be empty
 * @property {Columns<"thread" | "stack">} links the first is 1 + a thread, or 0 for none
 * @property {Columns<"link" | "waits" | "ender">} totals more columns of that table; `link` and
 *   `ender` are 1 + an index, or 0 for none
 * @property {{site: number, category: number, cause: string}[]} lines
 * @property {{line: number, words: string, isKnown: boolean, site?: number}[]} enders
 */

/**
 * @typedef {object} Labels
 * @property {number[]} totals the set of each
 * @property {number[]} episodes likewise
 * @property {number[][]} sets of pairs; the first is empty
 * @property {{key: string, value: string, unit?: string}[]} pairs only a number has a unit
 */

/** @typedef {{from: number, to: number, thread: number}} Episode Its times are nanoseconds. */

/** @typedef {{role: string, lead: string, text: string, episode?: number}} ListingRow */

/**
 * As src/profile/model/episode.h has them; the reader takes the other members.
 * @typedef {object} Episodes
 * @property {Episode[]} list
 * @property {Record<string, ListingRow[] | undefined>} views those that are not empty, by the names
 *   of `report`; see src/profile/view/episode_listing.h
 */

/**
 * The intervals of the agent's folder, as src/profile/model/coverage.h has them. Their times are
 * milliseconds since the epoch, and `bin` has all of an interval's samples.
 * @typedef {Columns<"from" | "to" | "bin"> & {unread: number}} Coverage
 */

/**
 * @typedef {object} Data
 * @property {number} version
 * @property {Run} run
 * @property {Grouping} grouping as the command line asked
 * @property {Process[]} processes
 * @property {Process[]} ancestors of those processes, with no samples of their own
 * @property {Thread[]} threads
 * @property {{path: string, text?: string}[]} files
 * @property {string[]} libraries
 * @property {Func[]} functions
 * @property {Columns<"function" | "line" | "rank" | "sourceLine">} sites the last two are
 *   those of struct pv_blame_frame
 * @property {Columns<"depth" | "site">} stacks in depth-first order; the first has no frames
 * @property {Columns<"thread" | "stack" | "state" | "category"  | "count">} totals
 * @property {number[]} idleTotals those in which a thread only waited for work
 * @property {Labels} [labels]
 * @property {Waits} [waits]
 * @property {Episodes} episodes
 * @property {{myCode: string, joined: string, quota: string}} notes sentences; each may be empty
 * @property {Coverage} [coverage]
 * @property {number} binSeconds
 * @property {Cells} cells when the totals' samples fell
 * @property {Value[]} values besides the count of samples
 * @property {Columns<"process" | "milliseconds" | "kibibytes">} resident
 * @property {Memory} [memory]
 */

/** Bits of a total's state: enum pv_sample_state. */
export const BLOCKS_OTHERS = 4;
export const CHARGED = 8;
export const SUSPENDED = 16;
export const ROUGH = 32;
/** The page's own bits, for the idle totals and for those of waits. */
export const IDLE = 1 << 16;
export const WAITS = 1 << 17;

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
  { name: "CPU wait", colour: "cpu", wait: "[CPU wait]" },
  { name: "Java", colour: "program", wait: "" },
  { name: "JavaScript", colour: "program", wait: "" },
  { name: "Ruby", colour: "program", wait: "" },
];
