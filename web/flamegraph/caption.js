// Fits a box's text to its width, by the same rules as src/format/flamegraph/svg_text.c.
import { tailOf } from "../shared/shorten.js";
import { SVG } from "./dom.js";

const LEAST_NAME_COLUMNS = 3;
const LEAST_PLACE_COLUMNS = 14;
const FIRST_WIDE_CHARACTER = "\u3000";

/** @param {string} text */
function columnsOf(text) {
  let columns = 0;
  for (const character of text) columns += character < FIRST_WIDE_CHARACTER ? 1 : 2;
  return columns;
}

/**
 * @param {string[]} letters
 * @param {number} columns
 */
function leading(letters, columns) {
  let used = 0;
  return letters.filter((letter) => (used += columnsOf(letter)) <= columns);
}

/**
 * @param {string} text
 * @param {number} columns
 */
function fit(text, columns) {
  if (columnsOf(text) <= columns) return text;
  const kept = columns - 1;
  const tail = leading([...text].reverse(), tailOf(kept)).reverse().join("");
  return `${leading([...text], kept - columnsOf(tail)).join("")}…${tail}`;
}

/**
 * @param {import("./graph.js").Frame} frame
 * @param {number} columns
 */
export function writeCaption({ caption, mark, name, place }, columns) {
  caption.textContent = columns < LEAST_NAME_COLUMNS ? "" : fit(name, columns);
  const left = columns - columnsOf(name);
  const all = place ? `${mark} (${place})` : mark;
  const faint = mark && columnsOf(all) > left ? mark : all;
  if (faint && (columnsOf(faint) <= left || (!mark && left >= LEAST_PLACE_COLUMNS))) {
    caption.appendChild(document.createElementNS(SVG, "tspan")).textContent = fit(faint, left);
  }
}
