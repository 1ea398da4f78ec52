// The lanes of a report on the agent's folder: how many CPUs each application used, by the clock.
import { columnSpans, fractionOf } from "./clock.js";
import { dots, freshCanvas, readTheme } from "./dom.js";
import { bandsAt } from "./lanes.js";

/** @import { Clock } from "./clock.js" */
/** @import { Lane, Lanes } from "./lanes.js" */
/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */

/** @typedef {ReturnType<typeof measureCpus>} Cpus */

export const CPU_LANE_HEIGHT = 26;
const CPU_LANE_GAP = 3;
const HATCH_PITCH = 6;

/** @param {number} cpus */
export function cpuFigure(cpus) {
  return cpus > 0 && cpus < 0.005 ? "<0.01" : cpus.toFixed(cpus < 10 ? 2 : 1);
}

/**
 * @param {Model} model
 * @param {Clock} clock
 * @param {Lanes} lanes
 */
export function measureCpus({ run }, clock, lanes) {
  const spans = columnSpans(clock, lanes.binsPerColumn);
  const cpusOf = (/** @type {number} */ weight, /** @type {number} */ column) =>
    weight / (spans[column].seconds * run.achievedRate || 1);
  // The agent's last interval can be so short that one sample would be the peak.
  const lengths = spans.flatMap(({ seconds }) => seconds).sort((a, b) => a - b);
  const shortest = lengths[lengths.length >> 1] / 4;
  const peakOf = (/** @type {Lane} */ lane) =>
    spans.reduce((peak, { seconds }, column) => {
      const weight = bandsAt(lanes, lane, column).reduce((a, b) => a + b, 0);
      return seconds < shortest ? peak : Math.max(peak, cpusOf(weight, column));
    }, 0);
  return { spans, cpusOf, peaks: lanes.lanes.map(peakOf) };
}

/**
 * Where there are samples. A stretch is at least a pixel wide, and so is a gap if there is room.
 * @param {Clock} clock
 * @param {(time: number) => number} edge
 */
function sampledParts({ stretches }, edge) {
  return stretches.map(({ from, to }, at) => {
    const next = at + 1 < stretches.length ? edge(stretches[at + 1].from) : Infinity;
    return [edge(from), Math.max(Math.min(edge(to), next - dots(1)) - edge(from), dots(1))];
  });
}

/**
 * @param {CanvasRenderingContext2D} context
 * @param {string} colour
 */
function hatch(context, colour) {
  const { width, height } = context.canvas;
  context.strokeStyle = colour;
  context.beginPath();
  for (let x = 0; x < width + height; x += dots(HATCH_PITCH)) {
    context.moveTo(x, 0);
    context.lineTo(x - height, height);
  }
  context.stroke();
}

/**
 * One CPU fills a lane, or its own peak if that is more. On a quiet host, the highest peak does.
 * @param {View} view
 * @param {Clock} clock
 * @param {Lanes} lanes
 * @param {Cpus} cpus
 * @param {number} width
 */
export function paintCpuLanes({ model, state }, clock, lanes, { spans, cpusOf, peaks }, width) {
  const context = freshCanvas("lanes", width, lanes.lanes.length * CPU_LANE_HEIGHT);
  const theme = readTheme();
  const edge = (/** @type {number} */ time) => dots(width * fractionOf(clock, time));
  hatch(context, theme("rule-strong"));
  context.beginPath();
  for (const [x, length] of sampledParts(clock, edge)) {
    context.rect(x, 0, length, context.canvas.height);
  }
  context.clip();
  context.clearRect(0, 0, context.canvas.width, context.canvas.height);
  const height = dots(CPU_LANE_HEIGHT - CPU_LANE_GAP);
  lanes.lanes.forEach((lane, index) => {
    const floor = dots(index * CPU_LANE_HEIGHT) + height;
    const full = Math.max(peaks[index], Math.min(1, Math.max(...peaks)));
    context.globalAlpha = 1;
    context.fillStyle = theme("well");
    context.fillRect(0, floor - height, dots(width), height);
    const isChosen = state.process < 0 || state.process === model.threads[lane.thread]?.process;
    context.globalAlpha = isChosen ? 1 : 0.25;
    spans.forEach(({ from, to }, column) => {
      const length = Math.max(edge(to) - edge(from), dots(1));
      let [level, low] = [0, 0];
      bandsAt(lanes, lane, column).forEach((weight, band) => {
        if (!weight) return;
        level += cpusOf(weight, column) / full;
        const high = Math.max(1, Math.round(Math.min(level, 1) * height));
        context.fillStyle = theme(lanes.bands[band].colour);
        context.fillRect(edge(from), floor - high, length, high - low);
        low = high;
      });
    });
  });
}
