// Resident size over time, of the chosen processes together.

/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */

/**
 * The second up to which each process counts. No end is recorded, so a child, or a program that
 * called exec, counts until it was last seen.
 * @param {Model} model
 */
function lifetimes({ processes, threads, totals, cells, binSeconds, resident }) {
  const lastOfPid = new Map(processes.map(({ pid }, id) => [pid, id]));
  const ends = processes.map(({ pid, isChild }, id) =>
    isChild || lastOfPid.get(pid) !== id ? 0 : Infinity,
  );
  const see = (/** @type {number} */ id, /** @type {number} */ second) =>
    (ends[id] = Math.max(ends[id], second));
  cells.bin.forEach((bin, cell) =>
    see(threads[totals.thread[cells.total[cell]]].process, bin * binSeconds),
  );
  resident.process.forEach((id, reading) => see(id, resident.milliseconds[reading] / 1000));
  return ends;
}

/**
 * The highest size in each column, in KiB; null if none is known.
 * @param {View} view
 * @param {number} columns
 * @param {number} columnSeconds
 */
export function residentByColumn({ model, state }, columns, columnSeconds) {
  const { process, milliseconds, kibibytes } = model.resident;
  if (!process.length) return null;
  const changes = [
    ...process.map((id, at) => ({ id, second: milliseconds[at] / 1000, size: kibibytes[at] })),
    ...lifetimes(model).map((second, id) => ({ id, second, size: 0 })),
  ]
    .filter(({ id, second }) => second < Infinity && (state.process < 0 || state.process === id))
    .sort((a, b) => a.second - b.second);

  const sizes = new Float64Array(model.processes.length);
  let next = 0;
  let sum = 0;
  return new Float64Array(columns).map((_, column) => {
    let highest = sum;
    for (; changes[next]?.second < (column + 1) * columnSeconds; next++) {
      const { id, size } = changes[next];
      sum += size - sizes[id];
      sizes[id] = size;
      highest = Math.max(highest, sum);
    }
    return highest;
  });
}
