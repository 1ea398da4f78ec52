// Spells out a report's samples one by one, so that the page's figures can be held against sums
// that share no code with it.
import { readFileSync } from "node:fs";

/**
 * @typedef {object} Sample
 * @property {string[]} names root first
 * @property {number[]} lines
 * @property {number} thread
 * @property {number} state
 * @property {number} category
 * @property {number} bin
 * @property {number} count
 */

/** @param {string} file */
export function readSamples(file) {
  const json = /type="application\/json">(.*?)<\/script>/s.exec(readFileSync(file, "utf8"));
  const { stacks, sites, functions, totals, cells, threads, values } = JSON.parse(json?.[1] ?? "");
  /** @type {number[][]} */
  const paths = [[]];
  for (let stack = 1; stack < stacks.depth.length; stack++) {
    paths.push([...(paths[stack - 1] ?? []).slice(0, stacks.depth[stack] - 1), stacks.site[stack]]);
  }
  /** @type {Sample[]} */
  const samples = cells.total.map((/** @type {number} */ total, /** @type {number} */ cell) => {
    const path = paths[totals.stack[total]] ?? [];
    return {
      names: path.map((site) => functions[sites.function[site]].name),
      lines: path.map((site) => sites.line[site]),
      thread: totals.thread[total],
      state: totals.state[total],
      category: totals.category[total],
      bin: cells.bin[cell],
      count: cells.count[cell],
    };
  });
  /** @type {string[]} */
  const threadNames = threads.map((/** @type {{name: string}} */ { name }) => name);
  /** @type {number[]} */
  const growths = values[0]?.amounts ?? [];
  return { samples, threadNames, grown: growths.reduce((sum, bytes) => sum + bytes, 0) };
}

/** @param {Sample[]} samples */
export function countOf(samples) {
  return samples.reduce((sum, { count }) => sum + count, 0);
}
