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
 * @property {number[]} totals those that pass through it, until it has children
 * @property {TreeNode[]} [children] largest first
 */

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
    this.root = { key: model.bases.root, level: 0, weight: 0, parent: null, totals: [] };
    this.weights.forEach((weight, total) => weight && this.root.totals.push(total));
    this.root.weight = selection.whole;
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
    let stack = totals.stack[total];
    const frames = stacks.depth[stack] || 1;
    if (this.inverted) level = frames + Number(this.endsInWait(total)) + 1 - level;
    if (level === frames + 1 && this.endsInWait(total)) return bases.wait + totals.category[total];
    if (level < 1 || level > frames) return -1;
    if (stack === 0) return bases.noFrames;
    while (stacks.depth[stack] > level) {
      const far = stacks.leap[stack];
      stack = stacks.depth[far] >= level ? far : stacks.caller[stack];
    }
    return this.lines ? bases.site + stacks.site[stack] : stacks.func[stack];
  }

  /** @param {TreeNode} node */
  childrenOf(node) {
    if (node.children) return node.children;
    /** @type {Map<number, TreeNode>} */
    const byKey = new Map();
    const level = node.level + 1;
    for (const total of node.totals) {
      const key = this.keyAt(total, level);
      if (key < 0) continue;
      let child = byKey.get(key);
      if (!child) byKey.set(key, (child = { key, level, weight: 0, parent: node, totals: [] }));
      child.weight += this.weights[total];
      child.totals.push(total);
    }
    node.totals = [];
    node.children = [...byKey.values()].sort((a, b) => b.weight - a.weight || a.key - b.key);
    return node.children;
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
