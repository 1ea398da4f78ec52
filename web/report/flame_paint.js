// Lays out the flame graph's boxes, and paints them.
import { cutMiddle } from "../shared/shorten.js";
import { dots, freshCanvas, readTheme } from "./dom.js";
import { isHeap, lastStep } from "./heap.js";
import { captionOf } from "./model.js";

/** @import { Caption, Model } from "./model.js" */
/** @import { Matches } from "./search.js" */
/** @import { Tree, TreeNode } from "./tree.js" */

/**
 * `node` is null for a run of siblings that are each too narrow to see.
 * @typedef {{node: TreeNode | null, level: number, left: number, right: number}} Box
 */

/**
 * @typedef {object} Scene
 * @property {Box[]} boxes
 * @property {number} width
 * @property {number} height
 * @property {number} scrolled
 * @property {number} zoomLevel boxes above it are only context
 * @property {Matches | null} matches
 * @property {number} func whose boxes are outlined
 * @property {TreeNode | null} cursor
 */

export const ROW_HEIGHT = 22;
const THINNEST_BOX = 1.5;
const NARROWEST_LABELLED = 30;
const NARROWEST_LABELLED_CRUMBS = 130;
const CRUMBS = { name: "many small frames", place: "", colour: "group", func: -1, line: 0 };
const CAPTION_INSET = 6;
const LONGEST_LABEL = 400;

/**
 * The boxes down to `lastLevel`, with `zoomed` at full width.
 * @param {Tree} tree
 * @param {TreeNode} zoomed
 * @param {number} width
 * @param {number} lastLevel
 */
export function layOut(tree, zoomed, width, lastLevel) {
  /** @type {Box[]} */
  const boxes = [{ node: zoomed, level: zoomed.level, left: 0, right: width }];
  const scale = width / zoomed.weight;
  for (const { node, level, left: start } of boxes) {
    if (!node || level >= lastLevel) continue;
    let left = start;
    let crumbs = 0;
    for (const child of tree.childrenOf(node)) {
      const length = child.weight * scale;
      if (length < THINNEST_BOX) crumbs += length;
      else boxes.push({ node: child, level: level + 1, left, right: (left += length) });
    }
    if (crumbs) boxes.push({ node: null, level: level + 1, left, right: left + crumbs });
  }
  for (let node = zoomed.parent; node; node = node.parent) {
    boxes.push({ node, level: node.level, left: 0, right: width });
  }
  return boxes;
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} whole
 * @param {number} room
 */
function shortened(context, whole, room) {
  const fits = (/** @type {string} */ text) => context.measureText(text).width <= room;
  if (whole.length <= LONGEST_LABEL && fits(whole)) return whole;
  const letters = [...whole];
  let fitting = 0;
  for (let step = 256; step >= 1; step /= 2) {
    const count = fitting + step;
    if (count < letters.length && fits(cutMiddle(letters, count))) fitting = count;
  }
  return fitting > 1 ? cutMiddle(letters, fitting) : "";
}

/**
 * Waiting has a colour, as grey stands for what is missing or set aside. It is hatched too, so that
 * it is told from work without seeing colour.
 * @param {CanvasRenderingContext2D} context
 * @param {(name: string) => string} theme
 */
function hatching(context, theme) {
  const side = dots(7);
  const tile = document.createElement("canvas");
  tile.width = tile.height = side;
  const pen = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  pen.fillStyle = theme("waiting");
  pen.fillRect(0, 0, side, side);
  pen.strokeStyle = theme("hatch");
  pen.lineWidth = dots(1.5);
  for (const shift of [-side, 0, side]) {
    pen.moveTo(shift - side, 2 * side);
    pen.lineTo(shift + 2 * side, -side);
  }
  pen.stroke();
  return context.createPattern(tile, "repeat") ?? theme("waiting");
}

/**
 * The name, and the place too if there is room for all of it.
 * @param {CanvasRenderingContext2D} context
 * @param {Caption} caption
 * @param {number} x
 * @param {number} y
 * @param {number} room
 */
function paintCaption(context, caption, x, y, room) {
  const name = shortened(context, caption.name, room);
  context.fillText(name, x, y);
  if (name !== caption.name || !caption.place) return;
  const used = context.measureText(name).width + dots(8);
  if (used + context.measureText(caption.place).width > room) return;
  context.globalAlpha *= 0.7;
  context.fillText(caption.place, x + used, y);
}

/**
 * @param {Model} model
 * @param {Scene} scene
 */
export function paintFlame(model, scene) {
  const context = freshCanvas("boxes", scene.width, scene.height);
  const theme = readTheme();
  const hatched = hatching(context, theme);
  const gap = Math.max(1, Math.floor(devicePixelRatio));
  context.font = `${dots(12)}px ${theme("sans")}`;
  context.letterSpacing = "0.01px"; // turns off ligatures, which would make 0×1f of 0x1f
  for (const { node, level, left, right } of scene.boxes) {
    const top = level * ROW_HEIGHT - scene.scrolled;
    if (top <= -ROW_HEIGHT) continue;
    const [x, y] = [dots(left), dots(top)];
    const width = Math.max(1, dots(right) - x - gap);
    const height = dots(top + ROW_HEIGHT) - y - gap;
    const caption = node ? captionOf(model, node.key) : CRUMBS;
    const isDimmed = !node || (scene.matches && !scene.matches.boxes[node.key]);
    const colour = isDimmed ? "group" : caption.colour;
    const isContext = level < scene.zoomLevel;

    context.beginPath();
    context.roundRect(x, y, width, height, width > dots(8) ? dots(3) : 0);
    context.globalAlpha = isContext ? 0.4 : 1;
    context.fillStyle = colour === "waiting" ? hatched : theme(colour);
    context.fill();

    context.globalAlpha = 1;
    const isCursor = node && node === scene.cursor;
    if (isCursor || (caption.func === scene.func && scene.func >= 0 && width > dots(4))) {
      const line = dots(isCursor ? 2 : 1);
      context.beginPath();
      context.roundRect(x + line / 2, y + line / 2, width - line, height - line, dots(2.5));
      context.lineWidth = line;
      context.strokeStyle = theme(isCursor ? "ink" : "outline");
      context.stroke();
    }
    if (right - left < (node ? NARROWEST_LABELLED : NARROWEST_LABELLED_CRUMBS)) continue;
    const isPlain = isContext || colour === "group" || colour === "marker";
    context.fillStyle = theme(isDimmed ? "faint" : isPlain ? "ink" : "box-ink");
    const room = width - dots(CAPTION_INSET + 3);
    const above = isHeap(model) && node?.parent && captionOf(model, node.parent.key);
    const name = above ? lastStep(caption.name, above.name) : caption.name;
    paintCaption(context, { ...caption, name }, x + dots(CAPTION_INSET), y + dots(15), room);
  }
}
