// The timeline: choosing a thread or an application, and a range of time by dragging or with the
// keyboard.
import { binsOfSpan, fractionOf, spanName, spanOfBins } from "./clock.js";
import { CPU_LANE_HEIGHT, cpuFigure, measureCpus, paintCpuLanes } from "./cpu_lanes.js";
import { button, byId, element, fitted, refill, swatch } from "./dom.js";
import { counted, duration, percent, size } from "./figures.js";
import { bandsAt, fillLanes } from "./lanes.js";
import { processName } from "./model.js";
import { ranked } from "./selection.js";
import { laneHeight, paintAxis, paintThreadLanes } from "./timeline_paint.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

/** @import { Clock } from "./clock.js" */
/** @import { Cpus } from "./cpu_lanes.js" */
/** @import { Lane, Lanes } from "./lanes.js" */
/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */
/** @import { Share } from "./selection.js" */
/** @import { Update } from "./state.js" */

/** A pointer that moves less than this has clicked, which clears the range. */
const SHORTEST_DRAG = 3;

/**
 * How far each key moves the range's two ends, in parts of its length.
 * @type {Record<string, number[] | undefined>}
 */
const RANGE_MOVES = {
  ArrowLeft: [-0.5, -0.5],
  ArrowRight: [0.5, 0.5],
  ArrowUp: [0.25, -0.25],
  ArrowDown: [-0.5, 0.5],
};

/**
 * @param {Model} model
 * @param {number[]} bins
 */
export function rangeName({ binSeconds, clock }, bins) {
  if (clock && bins.length) {
    const span = spanOfBins(clock, bins);
    return span ? spanName(span) : "Not sampled";
  }
  return bins.map((bin) => duration(bin * binSeconds, binSeconds)).join(" – ");
}

/** @param {Model} model */
function timelineNote({ binSeconds, run, untimed, clock }) {
  if (clock) {
    const gaps = clock.stretches.length > 1 ? " Hatched time was not sampled." : "";
    const range = `Drag to choose a range, in steps of ${duration(binSeconds)}.`;
    return `${range} Each lane's figure is its peak, in CPUs.${gaps}`;
  }
  const isCoarse = binSeconds * run.rate > 1.5;
  const notes = [
    "Drag to choose a range.",
    run.engine && run.mode !== "wall" ? "Waits are gaps: --mode wall records them." : "",
    isCoarse ? `Times are kept to the nearest ${duration(binSeconds)}.` : "",
    untimed ? `Not on it, for want of a time: ${counted(untimed, "sample")}.` : "",
  ];
  return notes.join(" ");
}

/**
 * @param {Lanes} lanes
 * @param {Share[]} shares of the bands
 */
function shareRows({ bands }, shares) {
  const sum = shares.reduce((rest, { weight }) => rest + weight, 0);
  return shares.map(({ id, weight }) => {
    const { name, colour } = bands[id];
    return element("div.share", swatch(colour), name, element("b", percent(weight, sum)));
  });
}

export class Timeline {
  /** @type {Lanes | null} */
  lanes = null;
  /** @type {Cpus | null} */
  cpus = null;
  /** @type {number | null} */
  dragStart = null;
  plot = byId("plot");
  /** A drag, or a run of arrow keys. */
  gesture = {};

  /**
   * @param {() => View} current
   * @param {Update} update
   */
  constructor(current, update) {
    this.current = current;
    this.update = update;
    this.plot.addEventListener("pointerdown", (event) => {
      if (event.button !== 0) return;
      this.dragStart = event.clientX;
      this.gesture = {};
      this.plot.setPointerCapture(event.pointerId);
    });
    this.plot.addEventListener("pointermove", (event) => {
      if (this.dragStart === null) this.describe(event);
      else this.drag(this.dragStart, event.clientX);
    });
    this.plot.addEventListener("pointerup", (event) => {
      if (this.dragStart !== null) this.drag(this.dragStart, event.clientX);
    });
    this.plot.addEventListener("lostpointercapture", () => (this.dragStart = null));
    this.plot.addEventListener("focus", () => (this.gesture = {}));
    this.plot.addEventListener("pointerleave", hideTooltip);
    this.plot.addEventListener("keydown", (event) => this.press(event));
    new ResizeObserver(() => this.show()).observe(byId("timeline"));
  }

  show() {
    const view = this.current();
    byId("timeline-panel").hidden = !view.model.binCount;
    if (!view.model.binCount) return;
    byId("timeline-note").textContent = timelineNote(view.model);
    const { clock } = view.model;
    byId("timeline").classList.toggle("applications", clock !== null);
    const lanes = (this.lanes = fillLanes(view, this.plot.clientWidth));
    if (clock) this.showApplications(clock, lanes);
    else this.showThreads(lanes);
    if (this.plot.clientWidth) paintAxis(view.model, this.plot.clientWidth);
  }

  /**
   * @param {Clock} clock
   * @param {Lanes} lanes
   */
  showApplications(clock, lanes) {
    const view = this.current();
    const cpus = (this.cpus = measureCpus(view.model, clock, lanes));
    const names = lanes.lanes.map(({ name, thread }, index) => {
      const peak = element("span.faint", cpuFigure(cpus.peaks[index]));
      if (thread < 0) return element("div", element("span", name), peak);
      const { process } = view.model.threads[thread];
      const isChosen = view.state.process === process;
      const choose = () => this.update({ process: isChosen ? -1 : process, thread: -1 });
      const made = button("button", choose, fitted(name), peak);
      return Object.assign(made, { title: name, ariaPressed: String(isChosen) });
    });
    byId("timeline").style.setProperty("--lane", `${CPU_LANE_HEIGHT}px`);
    refill(byId("lane-names"), names);
    if (this.plot.clientWidth) paintCpuLanes(view, clock, lanes, cpus, this.plot.clientWidth);
  }

  /** @param {Lanes} lanes */
  showThreads(lanes) {
    const names = lanes.lanes.map((lane) => this.nameOf(lane));
    if (lanes.resident) {
      const peak = element("span.faint", size(Math.max(...lanes.resident)));
      names.unshift(element("div", element("span", "Resident size"), peak));
    }
    byId("timeline").style.setProperty("--lane", `${laneHeight(lanes)}px`);
    refill(byId("lane-names"), names);
    if (this.plot.clientWidth) paintThreadLanes(this.current(), lanes, this.plot.clientWidth);
  }

  showRange() {
    const { model, state } = this.current();
    const { clock } = model;
    const span = clock && spanOfBins(clock, state.range);
    const [from, to] = span
      ? [span.from, span.to].map((time) => 100 * fractionOf(clock, time))
      : state.range.map((bin) => (100 * bin) / model.binCount);
    const frame = byId("window");
    frame.hidden = !state.range.length;
    frame.style.inset = `0 ${100 - to}% 0 ${from}%`;
  }

  /** @param {Lane} lane */
  nameOf({ name, thread: id }) {
    if (id < 0) return element("div", element("span", name));
    const { model, state } = this.current();
    const { tid, process } = model.threads[id];
    const choose = () => this.update({ thread: state.thread === id ? -1 : id });
    const number = element("span.faint", `${tid || model.processes[process].pid}`);
    const made = button("button", choose, fitted(name), number);
    made.title = `${name}, of process ${processName(model.processes[process])}`;
    made.ariaPressed = String(state.thread === id);
    return made;
  }

  /** @param {number} clientX */
  fractionAt(clientX) {
    const { left, width } = this.plot.getBoundingClientRect();
    return Math.min(1, Math.max(0, (clientX - left) / width));
  }

  /** @param {number} clientX */
  binAt(clientX) {
    return this.fractionAt(clientX) * this.current().model.binCount;
  }

  /**
   * @param {Clock} clock
   * @param {number} left
   * @param {number} right
   */
  spanAt(clock, left, right) {
    const [from, to] = [left, right].map(
      (x) => clock.from + this.fractionAt(x) * (clock.to - clock.from),
    );
    return { from, to };
  }

  /**
   * @param {number} start
   * @param {number} end
   */
  drag(start, end) {
    const { clock } = this.current().model;
    const [left, right] = [Math.min(start, end), Math.max(start, end)];
    const [from, to] = clock
      ? binsOfSpan(clock, this.spanAt(clock, left, right))
      : [Math.floor(this.binAt(left)), Math.ceil(this.binAt(right))];
    const isClick = Math.abs(end - start) < SHORTEST_DRAG || from === to;
    this.update({ range: isClick ? [] : [from, to] }, this.gesture);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const moves = RANGE_MOVES[event.key];
    if (!moves || event.altKey || event.metaKey) return;
    event.preventDefault();
    const { model, state } = this.current();
    const [from = 0, to = model.binCount] = state.range;
    const [early, late] = moves.map(
      (part) => Math.sign(part) * Math.ceil(Math.abs(part) * (to - from)),
    );
    const length = Math.min(model.binCount, Math.max(1, to + late - from - early));
    const start = Math.min(model.binCount - length, Math.max(0, from + early));
    this.update({ range: length === model.binCount ? [] : [start, start + length] }, this.gesture);
  }

  /**
   * @param {PointerEvent} event
   * @param {Clock} clock
   * @param {Lanes} lanes
   * @param {Cpus} cpus
   */
  describeCpus(event, clock, lanes, { spans, cpusOf }) {
    const pixel = this.spanAt(clock, event.clientX - 0.5, event.clientX + 0.5);
    const [bin] = binsOfSpan(clock, pixel);
    if (bin === undefined) {
      const next = clock.stretches.findIndex(({ from }) => from >= pixel.to);
      if (next < 1) return hideTooltip();
      const gap = spanName({ from: clock.stretches[next - 1].to, to: clock.stretches[next].from });
      const title = element("div.name", "Not sampled");
      return showTooltip(this.plot, event, title, element("div.place", gap));
    }
    const column = Math.floor(bin / lanes.binsPerColumn);
    const below = event.clientY - byId("lanes").getBoundingClientRect().top;
    const lane = lanes.lanes[Math.floor(below / CPU_LANE_HEIGHT)];
    const shares = lane ? ranked(bandsAt(lanes, lane, column)) : [];
    const sum = shares.reduce((rest, { weight }) => rest + weight, 0);
    const used = element("div.share", "CPUs", element("b", cpuFigure(cpusOf(sum, column))));
    const when = element("div.place", spanName(spans[column]));
    const title = element("div.name", lane?.name ?? "");
    showTooltip(this.plot, event, title, when, ...(lane ? [used] : []), ...shareRows(lanes, shares));
  }

  /** @param {PointerEvent} event */
  describe(event) {
    const { lanes, cpus } = this;
    if (!lanes) return;
    const { model } = this.current();
    if (model.clock && cpus) return this.describeCpus(event, model.clock, lanes, cpus);
    const { binsPerColumn, resident } = lanes;
    const bin = Math.min(model.binCount - 1, this.binAt(event.clientX));
    const column = Math.floor(bin / binsPerColumn);
    const below = event.clientY - byId("lanes").getBoundingClientRect().top;
    const lane = lanes.lanes[Math.floor(below / laneHeight(lanes)) - Number(resident !== null)];
    const bins = [column * binsPerColumn, Math.min(model.binCount, (column + 1) * binsPerColumn)];
    const rows = shareRows(lanes, lane ? ranked(bandsAt(lanes, lane, column)) : []);
    if (resident) {
      const kibibytes = element("b", size(resident[column]));
      rows.push(element("div.share", swatch("memory"), "Resident size", kibibytes));
    }
    const title = element("div.name", lane?.name ?? "");
    showTooltip(this.plot, event, title, element("div.place", rangeName(model, bins)), ...rows);
  }
}
