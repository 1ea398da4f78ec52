// The flame graph: scrolling, pointing, zooming and the keyboard.
import { CATEGORIES } from "./data.js";
import { byId, element, swatch } from "./dom.js";
import { percent } from "./figures.js";
import { ROW_HEIGHT, layOut, paintFlame } from "./flame_paint.js";
import { amount } from "./lenses.js";
import { colourOf, captionOf } from "./model.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { keysTo } from "./tree.js";

/** @import { Box } from "./flame_paint.js" */
/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */
/** @import { Update } from "./state.js" */
/** @import { TreeNode } from "./tree.js" */

/** @type {Record<string, string>} */
export const COLOUR_NAMES = {
  program: "Your code",
  package: "Packages",
  standard: "Standard library",
  native: "Native",
  kernel: "Kernel",
  waiting: "Waiting",
  marker: "Markers",
};

/** Stacks with less of the samples than this do not make the graph taller at first. */
const LEAST_SHARE_SEEN = 0.015;
const TRUNK_SHARE = 0.9;
const LONGEST_TRUNK = 200;

/**
 * Names the colours that occur in the profile.
 * @param {Model} model
 */
export function showLegend({ functions, totals }) {
  /** @type {Set<string>} */
  const colours = new Set(functions.map(colourOf));
  if (totals.category.some((category) => CATEGORIES[category].wait)) colours.add("waiting");
  const entries = Object.entries(COLOUR_NAMES).filter(([colour]) => colours.has(colour));
  byId("legend").append(...entries.map(([colour, name]) => element("span", swatch(colour), name)));
}

/**
 * The rows that the stacks with at least this weight take, with the root, a group and a wait.
 * @param {View} view
 * @param {number} least
 */
function rowsFor({ model, selection, state }, least) {
  const { depth } = model.stacks;
  let deepest = 1;
  for (let stack = 0; stack < depth.length; stack++) {
    if (depth[stack] > deepest && selection.within[stack] > least) deepest = depth[stack];
  }
  const waits = selection.byCategory.some((weight, id) => weight && CATEGORIES[id].wait);
  return 1 + Number(state.grouping !== "none") + deepest + Number(waits);
}

export class Flame {
  /** @type {Box[]} */
  boxes = [];
  /** @type {TreeNode | null} */
  cursor = null;
  /** @type {TreeNode | null} */
  zoomed = null;
  paintedSize = "";
  pane = byId("flame");

  /**
   * @param {() => View} current
   * @param {Update} update
   */
  constructor(current, update) {
    this.current = current;
    this.update = update;
    this.pane.addEventListener("scroll", () => this.paint());
    this.pane.addEventListener("pointermove", (event) => this.point(this.nodeAt(event), event));
    this.pane.addEventListener("pointerleave", () => this.point(null));
    this.pane.addEventListener("blur", () => this.point(null));
    this.pane.addEventListener("click", (event) => this.zoomTo(this.nodeAt(event)));
    this.pane.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => {
      if (this.paintedSize !== `${this.pane.clientWidth} ${this.pane.clientHeight}`) this.paint();
    }).observe(this.pane);
  }

  /** The pane only grows, so that what is below it keeps still while the filters change. */
  fit() {
    const view = this.current();
    const height = ROW_HEIGHT * rowsFor(view, view.selection.whole * LEAST_SHARE_SEEN);
    const before = parseFloat(this.pane.style.getPropertyValue("--wanted")) || 0;
    this.pane.style.setProperty("--wanted", `${Math.max(height, before)}px`);
    byId("flame-extent").style.height = `${ROW_HEIGHT * rowsFor(view, 0)}px`;
    this.cursor = null;
    if (view.state.zoom.length) return;
    if (height > this.pane.clientHeight) this.skipTrunk();
    else this.pane.scrollTop = 0;
  }

  /** A framework's frames, which nearly all samples share, would otherwise fill the pane. */
  skipTrunk() {
    const { tree } = this.current();
    let fork = tree.root;
    for (let next; (next = tree.childrenOf(fork)[0])?.weight > TRUNK_SHARE * tree.root.weight; ) {
      if (next.level > LONGEST_TRUNK) break;
      fork = next;
    }
    const top = fork.level * ROW_HEIGHT;
    this.pane.scrollTop = top > this.pane.clientHeight / 2 ? top - 2 * ROW_HEIGHT : 0;
  }

  show() {
    const { tree, state } = this.current();
    const zoomed = tree.follow(state.zoom);
    if (zoomed.level !== (this.zoomed?.level ?? 0)) this.reveal(zoomed, 3);
    this.zoomed = zoomed;
    this.paint();
  }

  paint() {
    const { model, tree, matches, state } = this.current();
    const { zoomed, cursor } = this;
    if (!zoomed) return;
    const { clientWidth: width, clientHeight, scrollTop: scrolled } = this.pane;
    this.paintedSize = `${width} ${clientHeight}`;
    const height = Math.min(clientHeight, byId("flame-extent").offsetHeight);
    const lastLevel = Math.floor((scrolled + height) / ROW_HEIGHT);
    const boxes = (this.boxes = zoomed.weight ? layOut(tree, zoomed, width, lastLevel) : []);
    const marks = { zoomLevel: zoomed.level, matches, func: state.func, cursor };
    paintFlame(model, { boxes, width, height, scrolled, ...marks });
  }

  /**
   * Scrolls, if need be, until a node shows with some rows below it.
   * @param {TreeNode} node
   * @param {number} rows
   */
  reveal(node, rows) {
    const top = node.level * ROW_HEIGHT;
    const { scrollTop, clientHeight } = this.pane;
    if (top < scrollTop || top + (rows + 1) * ROW_HEIGHT > scrollTop + clientHeight) {
      this.pane.scrollTop = top - 2 * ROW_HEIGHT;
    }
  }

  /** @param {MouseEvent} event */
  nodeAt(event) {
    const { left, top } = this.pane.getBoundingClientRect();
    const x = event.clientX - left;
    const level = Math.floor((event.clientY - top + this.pane.scrollTop) / ROW_HEIGHT);
    const found = this.boxes.find((box) => box.level === level && box.left <= x && x < box.right);
    return found?.node ?? null;
  }

  /** @param {TreeNode | null} node */
  zoomTo(node) {
    if (!node) return;
    const { func, line } = captionOf(this.current().model, node.key);
    this.update({ zoom: keysTo(node), ...(func >= 0 && { func, line }) });
  }

  /**
   * @param {TreeNode | null} node
   * @param {{clientX: number, clientY: number}} [at]
   */
  point(node, at) {
    if (node && at) showTooltip(byId("flame-extent"), at, ...this.describe(node));
    else hideTooltip();
    this.pane.classList.toggle("pointing", node !== null);
    if (node === this.cursor) return;
    this.cursor = node;
    this.paint();
  }

  /** @param {TreeNode} node */
  describe(node) {
    const { model, selection, tree } = this.current();
    const caption = captionOf(model, node.key);
    const facts = [caption.place, COLOUR_NAMES[caption.colour]];
    const row = (/** @type {string} */ name, /** @type {number} */ weight) =>
      element(
        "div.figure",
        element("span", name),
        element("b", percent(weight, selection.whole)),
        element("span", amount(model, selection.lens, weight)),
      );
    const callees = tree.childrenOf(node).filter(({ key }) => key < model.bases.wait);
    const own = callees.reduce((rest, child) => rest - child.weight, node.weight);
    return [
      element("div.name", swatch(caption.colour), caption.name),
      element("div.place", facts.filter(Boolean).join(" · ")),
      row("Total", node.weight),
      ...(caption.func >= 0 && !tree.inverted ? [row("Own", own)] : []),
    ];
  }

  /**
   * @param {TreeNode} node
   * @param {string} key
   */
  neighbour(node, key) {
    const row = this.boxes.filter((box) => box.node && box.level === node.level);
    const place = row.findIndex((box) => box.node === node);
    if (key === "ArrowLeft") return row[place - 1]?.node;
    if (key === "ArrowRight") return row[place + 1]?.node;
    if (key === "ArrowUp") return node.parent;
    this.reveal(node, 1);
    this.paint();
    return this.boxes.find((box) => box.node?.parent === node)?.node;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.key === "Enter") this.zoomTo(this.cursor);
    if (!event.key.startsWith("Arrow") || event.altKey || event.metaKey || !this.zoomed) return;
    event.preventDefault();
    const from = this.cursor ?? this.zoomed;
    const node = this.neighbour(from, event.key) ?? from;
    this.reveal(node, 0);
    const { left, top } = this.pane.getBoundingClientRect();
    this.point(node, {
      clientX: left + (this.boxes.find((box) => box.node === node)?.left ?? 0),
      clientY: top + node.level * ROW_HEIGHT - this.pane.scrollTop + 6,
    });
    byId("spoken").textContent = byId("tooltip").innerText;
  }
}
