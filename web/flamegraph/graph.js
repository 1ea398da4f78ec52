// The boxes: reads them from the picture, lays them out for a zoom, and marks those that match.
import { searchLabels } from "../shared/matching.js";
import { spell } from "./amounts.js";
import { writeCaption } from "./caption.js";
import { findElement } from "./dom.js";

/**
 * @typedef {object} Frame
 * @property {SVGGElement} group
 * @property {SVGRectElement} box
 * @property {SVGTextElement} caption
 * @property {string} name
 * @property {string} place such as "app.py:7", or empty
 * @property {number} top
 * @property {string} mark follows its name, if there is room
 * @property {number} start the width of what is to its left
 * @property {number} width its samples, unless the group gives another
 * @property {number[]} totals its samples in each profile, of which a differential graph has two
 * @property {number[]} owns
 * @property {string} change between those two, or empty
 */

/** @typedef {{margin: number, inset: number, column: number, thinnest: number}} Metrics */

/**
 * Takes the group's title away, since the browser would show it on top of our tooltip.
 * @param {SVGGElement} group
 * @returns {Frame}
 */
function takeFrame(group) {
  const title = findElement(group, "title", SVGTitleElement);
  const [, text = "", counts = "", rest = ""] =
    /^(.*) \(([^(,]+), ([^(]*)\)$/s.exec(title.textContent) ?? [];
  const totals = ((group.dataset.total ?? counts).match(/\d+/g) ?? []).map(Number);
  const { place = "" } = group.dataset;
  title.remove();
  const box = findElement(group, "rect", SVGRectElement);
  return {
    group,
    box,
    caption: findElement(group, "text", SVGTextElement),
    name: place ? text.slice(0, -` (${place})`.length) : text,
    place,
    top: Number(box.getAttribute("y")),
    start: Number(group.dataset.start),
    mark: group.dataset.mark ?? "",
    width: Number(group.dataset.width ?? totals[0]),
    totals,
    owns: (group.dataset.own ?? "").split(" ").map(Number),
    change: totals.length > 1 ? rest : "",
  };
}

/**
 * @param {Frame} frame
 * @param {number} x
 * @param {number} width
 * @param {Metrics} metrics
 */
function drawFrame(frame, x, width, metrics) {
  if (width < metrics.thinnest) {
    frame.group.setAttribute("display", "none");
    return;
  }
  frame.group.removeAttribute("display");
  frame.box.setAttribute("x", String(x));
  frame.box.setAttribute("width", String(width - Math.min(1, width / 4)));
  frame.caption.setAttribute("x", String(x + metrics.inset));
  writeCaption(frame, Math.floor((width - 2 * metrics.inset) / metrics.column));
}

/** Sends "draw" when its boxes have moved. */
export class FlameGraph extends EventTarget {
  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    super();
    const layer = findElement(svg, "#frames", SVGGElement);
    const { margin, inset, column, thinnest, least } = layer.dataset;
    this.svg = svg;
    this.layer = layer;
    /** @type {Metrics} */
    this.metrics = {
      margin: Number(margin),
      inset: Number(inset),
      column: Number(column),
      thinnest: Number(thinnest),
    };
    this.isComplete = least === "1";
    /** In depth-first order, so a caller comes before all that it calls. */
    this.frames = [...layer.querySelectorAll("g")].map(takeFrame);
    /** @type {Map<unknown, Frame>} */
    this.byBox = new Map(this.frames.map((frame) => [frame.box, frame]));
    this.root = /** @type {Frame} */ (this.frames[0]);
    this.focus = this.root;
  }

  /** Fills the window's width with the frame in focus. */
  draw() {
    const { focus, metrics } = this;
    const width = this.svg.getBoundingClientRect().width;
    const scale = (width - 2 * metrics.margin) / focus.width;
    for (const frame of this.frames) {
      const left = Math.max(frame.start - focus.start, 0);
      const right = Math.min(frame.start + frame.width - focus.start, focus.width);
      frame.group.classList.toggle("caller", right > left && frame.top < focus.top);
      drawFrame(frame, metrics.margin + left * scale, (right - left) * scale, metrics);
    }
    this.dispatchEvent(new Event("draw"));
  }

  /**
   * Marks the frames that match, and gives the samples that hold at least one.
   * @param {string} term
   */
  search(term) {
    const { found, problem } = searchLabels(term ? this.frames.slice(1) : [], term, true);
    const matches = new Set(found);
    let samples = this.root.totals.map(() => 0);
    let countedUntil = 0;
    for (const frame of this.frames) {
      const isMatch = matches.has(frame);
      frame.group.classList.toggle("match", isMatch);
      if (isMatch && frame.start >= countedUntil) {
        samples = samples.map((sum, side) => sum + (frame.totals[side] ?? 0));
        countedUntil = frame.start + frame.width;
      }
    }
    this.svg.classList.toggle("searching", term !== "" && !problem);
    return { samples, problem };
  }

  /** @param {number[]} counts of samples, in each profile */
  describe(counts) {
    const shares = counts.map((samples, side) => {
      const percent = ((100 * samples) / (this.root.totals[side] ?? 0)).toFixed(2);
      return `${percent}% (${spell(samples, this.layer.dataset.unit ?? "")})`;
    });
    return shares.join(" → ");
  }
}
