// The flame graph's tree. A node finds its children only when they are first wanted, so the cost
// follows what is on the screen rather than the size of the profile.
import { CATEGORIES } from "./data.js";

/** @import { Model } from "./model.js" */
/** @import { Selection } from "./selection.js" */
/** @import { State } from "./state.js" */

/**
 * @typedef {object} TreeNode
 * @property {number} key
 * @property {number} level 0 for the root
 * @property {number} weight
 * @property {TreeNode | null} parent
 * @property {Int32Array} totals those that pass through it, in the order of their stacks.
 *   Its children have parts of the same memory, so it holds only until they are found.
 * @property {TreeNode[]} [children] largest first
 */

/**
 * Moves each total to the next place of its key's run.
 * @param {Int32Array} totals
 * @param {Int32Array} keys
 * @param {Map<number, {next: number}>} runs
 */
function regroup(totals, keys, runs) {
  const before = totals.slice();
  let run = { next: 0 };
  for (let at = 0; at < keys.length; at++) {
    if (at === 0 || keys[at] !== keys[at - 1]) run = runs.get(keys[at]) ?? run;
    totals[run.next++] = before[at];
  }
}

export class Tree {
  /**
   * @param {Model} model
   * @param {Selection} selection
   * @param {State} state
   */
  constructor(model, selection, { inverted, lines, grouping }) {
    this.model = model;
    this.weights = selection.weights;
    this.inverted = inverted;
    this.lines = lines;
    this.grouping = grouping;
    /** @type {TreeNode} */
    this.root = {
      key: model.bases.root,
      level: 0,
      weight: selection.whole,
      parent: null,
      totals: model.totalsByStack.filter((total) => this.weights[total]),
    };
    this.lastAncestor = 0;
  }

  /**
   * A sample that waits ends in a box that says what for, unless its last frame does.
   * @param {number} total
   */
  endsInWait(total) {
    const { totals, stacks, functions } = this.model;
    const { wait } = CATEGORIES[totals.category[total]];
    return wait !== "" && functions[stacks.func[totals.stack[total]]]?.name !== wait;
  }

  /**
   * The key of a total's box at a level, or -1 if it has ended above.
   * @param {number} total
   * @param {number} level
   */
  keyAt(total, level) {
    const { totals, stacks, bases, threads } = this.model;
    if (this.grouping !== "none" && --level === 0) {
      const thread = totals.thread[total];
      if (this.grouping === "thread") return bases.thread + thread;
      return bases.process + threads[thread].process;
    }
    const stack = totals.stack[total];
    const frames = stacks.depth[stack] || 1;
    if (this.inverted) level = frames + Number(this.endsInWait(total)) + 1 - level;
    if (level === frames + 1 && this.endsInWait(total)) return bases.wait + totals.category[total];
    if (level < 1 || level > frames) return -1;
    if (stack === 0) return bases.noFrames;
    const frame = this.ancestor(stack, level);
    return this.lines ? bases.site + stacks.site[frame] : stacks.func[frame];
  }

  /**
   * Totals come in the order of their stacks, so the answer is mostly the last one.
   * @param {number} stack
   * @param {number} wanted a depth
   */
  ancestor(stack, wanted) {
    const { depth, leap, caller, end } = this.model.stacks;
    const last = this.lastAncestor;
    if (depth[last] === wanted && last <= stack && stack < end[last]) return last;
    while (depth[stack] > wanted) {
      stack = depth[leap[stack]] >= wanted ? leap[stack] : caller[stack];
    }
    return (this.lastAncestor = stack);
  }

  /** @param {TreeNode} node */
  childrenOf(node) {
    node.children ??= this.divide(node).sort((a, b) => b.weight - a.weight || a.key - b.key);
    return node.children;
  }

  /**
   * Sorts a node's totals by their next key, and makes a child of each run.
   * @param {TreeNode} parent
   * @returns {TreeNode[]}
   */
  divide(parent) {
    const { totals } = parent;
    const level = parent.level + 1;
    const keys = new Int32Array(totals.length);
    /** @type {Map<number, {weight: number, count: number, next: number}>} */
    const runs = new Map();
    let run = { weight: 0, count: 0, next: 0 };
    let stretches = 0;
    for (let at = 0; at < totals.length; at++) {
      const key = (keys[at] = this.keyAt(totals[at], level));
      if (at === 0 || key !== keys[at - 1]) {
        stretches++;
        runs.set(key, (run = runs.get(key) ?? { weight: 0, count: 0, next: 0 }));
      }
      run.weight += this.weights[totals[at]];
      run.count++;
    }

    const children = [];
    let start = 0;
    for (const [key, each] of runs) {
      each.next = start;
      const part = totals.subarray(start, (start += each.count));
      if (key >= 0) children.push({ key, level, weight: each.weight, parent, totals: part });
    }
    // Totals come in the order of their stacks, so a key's are often together already.
    if (stretches > runs.size) regroup(totals, keys, runs);
    return children;
  }

  /**
   * The node that the keys lead to, or the last on the way that exists.
   * @param {number[]} keys
   */
  follow(keys) {
    let node = this.root;
    for (const key of keys) {
      const child = this.childrenOf(node).find((candidate) => candidate.key === key);
      if (!child) break;
      node = child;
    }
    return node;
  }
}

/** @param {TreeNode} node */
export function keysTo(node) {
  const keys = [];
  for (let at = node; at.parent; at = at.parent) keys.push(at.key);
  return keys.reverse();
}
