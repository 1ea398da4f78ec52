// Paints the timeline's axis and lanes.
import { clockTicks } from "./clock.js";
import { dots, freshCanvas, readTheme } from "./dom.js";
import { duration } from "./figures.js";
import { bandsAt } from "./lanes.js";

/** @import { Lane, Lanes } from "./lanes.js" */
/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */

export const AXIS_HEIGHT = 18;
const LANE_GAP = 3;
const LEAST_TICK_GAP = 90;
const TICK_SECONDS = [
  ...[0.001, 0.01, 0.1, 1].flatMap((unit) => [unit, 2 * unit, 5 * unit]),
  ...[10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 86400],
];

/** @param {Lanes} lanes */
export function laneHeight({ lanes, resident }) {
  const count = lanes.length + Number(resident !== null);
  return count === 1 ? 36 : count <= 3 ? 26 : 20;
}

/**
 * @param {Model} model
 * @param {number} width
 */
function ticksOf({ clock, binCount, binSeconds }, width) {
  const seconds = clock ? (clock.to - clock.from) / 1000 : binCount * binSeconds;
  const least = (seconds * LEAST_TICK_GAP) / width;
  if (clock) return clockTicks(clock, least);
  const step = TICK_SECONDS.find((candidate) => candidate >= least) ?? least;
  return Array.from({ length: Math.ceil(seconds / step) }, (_, tick) => ({
    at: (tick * step) / seconds,
    text: duration(tick * step, step),
  }));
}

/**
 * @param {Model} model
 * @param {number} width
 */
export function paintAxis(model, width) {
  const context = freshCanvas("axis", width, AXIS_HEIGHT);
  const theme = readTheme();
  context.font = `${dots(11)}px ${theme("sans")}`;
  for (const { at, text } of ticksOf(model, width)) {
    const x = dots(at * width);
    context.fillStyle = theme("rule-strong");
    context.fillRect(x, dots(3), dots(1), dots(AXIS_HEIGHT - 5));
    context.fillStyle = theme("faint");
    if (x + dots(5) + context.measureText(text).width < dots(width)) {
      context.fillText(text, x + dots(5), dots(12));
    }
  }
}

/**
 * @param {Lanes} lanes
 * @param {Lane} lane
 */
function columnSums(lanes, lane) {
  return new Float64Array(lanes.columns).map((_, column) =>
    bandsAt(lanes, lane, column).reduce((a, b) => a + b, 0),
  );
}

/**
 * For each column, the weight that fills the lane's height. One thread fills it by being sampled at
 * every tick, as it always is in wall mode. Values and tasks have no such bound, so threads share
 * the scale of the highest. A lane of several threads has its own.
 * @param {View} view
 * @param {Lanes} lanes
 * @param {Lane} lane
 * @param {number} highest of the columns of single threads
 */
function fullWeights({ model, selection, state }, lanes, lane, highest) {
  const sums = columnSums(lanes, lane);
  if (!model.threads[lane.thread]?.tid) return sums.fill(Math.max(...sums));
  const ticks = lanes.binsPerColumn * model.binSeconds * model.run.achievedRate;
  const { id, unit } = selection.lens;
  if (unit !== undefined || id === "tasks" || !ticks) return sums.fill(highest);
  const isAlwaysSampled = model.run.mode === "wall" && id === "time" && state.category < 0 && state.label < 0;
  return isAlwaysSampled ? sums : sums.map((sum) => Math.max(sum, ticks));
}

/**
 * @param {View} view
 * @param {Lanes} lanes
 * @param {number} width
 */
export function paintThreadLanes(view, lanes, width) {
  const { model, state } = view;
  const rows = [...(lanes.resident ? [lanes.resident] : []), ...lanes.lanes];
  const pitch = laneHeight(lanes);
  const context = freshCanvas("lanes", width, rows.length * pitch);
  const theme = readTheme();
  const height = dots(pitch - LANE_GAP);
  const edge = (/** @type {number} */ column) =>
    dots(width * Math.min(1, (column * lanes.binsPerColumn) / model.binCount));
  const singles = lanes.lanes.filter(({ thread }) => thread >= 0);
  const highest = Math.max(...singles.map((lane) => Math.max(...columnSums(lanes, lane))));

  rows.forEach((row, index) => {
    const floor = dots(index * pitch) + height;
    /** @type {(column: number, from: number, to: number, colour: string) => void} */
    const fill = (column, from, to, colour) => {
      const [low, high] = [Math.round(from * height), Math.round(to * height)];
      context.fillStyle = theme(colour);
      context.fillRect(edge(column), floor - high, edge(column + 1) - edge(column), high - low);
    };
    context.globalAlpha = 1;
    context.fillStyle = theme("well");
    context.fillRect(0, floor - height, dots(width), height);
    if (row instanceof Float64Array) {
      const peak = Math.max(...row, 1);
      row.forEach((kibibytes, column) => fill(column, 0, kibibytes / peak, "memory"));
      return;
    }
    context.globalAlpha = state.thread < 0 || state.thread === row.thread ? 1 : 0.25;
    fullWeights(view, lanes, row, highest).forEach((full, column) => {
      let level = 0;
      bandsAt(lanes, row, column).forEach((weight, band) => {
        if (weight) fill(column, level, (level += weight / full), lanes.bands[band].colour);
      });
    });
  });
}
