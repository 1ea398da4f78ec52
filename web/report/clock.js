// For a report on the agent's folder: when its intervals were, and times of the clock in the
// browser's time zone. Times are milliseconds since the epoch.
import { counted, duration } from "./figures.js";

/** @import { Coverage } from "./data.js" */

/** @typedef {{from: number, to: number}} Span */
/** @typedef {ReturnType<typeof buildClock>} Clock */

/** As in src/profile/model/coverage.c. */
const SHORTEST_GAP = 5;
const DAY_SECONDS = 86400;
const CLOCK_STEPS = [
  ...[1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 10800, 21600, 43200],
  ...[1, 2, 7, 14].map((days) => days * DAY_SECONDS),
];

const DAY = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });
const DATE = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const MINUTE = new Intl.DateTimeFormat("en-GB", { timeStyle: "short" });
const SECOND = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const WITH_ZONE = new Intl.DateTimeFormat("en-GB", { timeStyle: "long" });

/**
 * The stretches of time without a gap.
 * @param {Span[]} intervals by their starts
 */
function stretchesOf(intervals) {
  /** @type {Span[]} */
  const stretches = [];
  for (const { from, to } of intervals) {
    const last = stretches[stretches.length - 1];
    if (last && from - last.to < SHORTEST_GAP) last.to = Math.max(last.to, to);
    else stretches.push({ from, to });
  }
  return stretches;
}

/** @param {Span[]} intervals by their starts; at least one */
function measure(intervals) {
  const stretches = stretchesOf(intervals);
  const seconds = stretches.reduce((sum, { from, to }) => sum + to - from, 0) / 1000;
  return { from: stretches[0].from, to: stretches[stretches.length - 1].to, seconds, stretches };
}

/** @param {Coverage} coverage */
export function buildClock({ from, to, bin, unread }) {
  const intervals = from.map((start, at) => ({ from: start, to: to[at], bin: bin[at] }));
  const binCount = bin.reduce((a, b) => Math.max(a, b)) + 1;
  return { ...measure(intervals), intervals, binCount, unread };
}

/**
 * For each column that has intervals, their span and the seconds of it that were sampled.
 * @param {Clock} clock
 * @param {number} binsPerColumn
 */
export function columnSpans({ intervals }, binsPerColumn) {
  /** @type {Span[][]} */
  const columns = [];
  for (const each of intervals) (columns[Math.floor(each.bin / binsPerColumn)] ??= []).push(each);
  return columns.map(measure);
}

/**
 * That of the intervals in a range of bins, or null if they are all in a gap.
 * @param {Clock} clock
 * @param {number[]} bins
 */
export function spanOfBins({ intervals }, [first, end]) {
  const within = intervals.filter(({ bin }) => bin >= first && bin < end);
  return within.length ? measure(within) : null;
}

/**
 * The range of the bins whose intervals the span touches; empty in a gap.
 * @param {Clock} clock
 * @param {Span} span
 */
export function binsOfSpan({ intervals }, span) {
  const bins = intervals
    .filter(({ from, to }) => to > span.from && from < span.to)
    .map(({ bin }) => bin)
    .sort((a, b) => a - b);
  return bins.length ? [bins[0], bins[bins.length - 1] + 1] : [];
}

/**
 * How far along the timeline a time is, from 0 to 1.
 * @param {Clock} clock
 * @param {number} time
 */
export function fractionOf({ from, to }, time) {
  return (time - from) / (to - from || 1);
}

/**
 * @param {Span} span
 * @param {boolean} isFull with the year and the zone
 */
export function spanName({ from, to }, isFull = false) {
  const hasShift = new Date(from).getTimezoneOffset() !== new Date(to).getTimezoneOffset();
  const [first, last] = [from, to].map((time) => (isFull ? DATE : DAY).format(time));
  const start = (hasShift ? WITH_ZONE : SECOND).format(from);
  const end = (hasShift || isFull ? WITH_ZONE : SECOND).format(to);
  return `${first} ${start} – ${first === last ? "" : `${last} `}${end}`;
}

/** @param {Clock} clock */
export function gapsName({ from, to, seconds, stretches }) {
  const count = stretches.length - 1;
  const length = duration((to - from) / 1000 - seconds);
  return count ? `${counted(count, "gap")} of ${length}${count > 1 ? " in all" : ""}` : "";
}

/**
 * Round times of the local clock, with the day in place of midnight.
 * @param {Clock} clock
 * @param {number} least seconds between two
 */
export function clockTicks(clock, least) {
  const step =
    CLOCK_STEPS.find((each) => each >= least) ?? Math.ceil(least / DAY_SECONDS) * DAY_SECONDS;
  const localSeconds = (/** @type {number} */ time) =>
    time / 1000 - 60 * new Date(time).getTimezoneOffset();
  // A zone's offset can change on the way, but is always whole quarters of an hour.
  const stride = 1000 * (step < 1800 ? step : Math.max(900, step > 14 * DAY_SECONDS ? step : 0));
  const ticks = [];
  for (let time = Math.ceil(clock.from / stride) * stride; time < clock.to; time += stride) {
    const local = localSeconds(time);
    if (stride < 1000 * step && local % step) continue;
    const isDay = step >= DAY_SECONDS || local % DAY_SECONDS === 0;
    const text = (isDay ? DAY : step < 60 ? SECOND : MINUTE).format(time);
    ticks.push({ at: fractionOf(clock, time), text });
  }
  return ticks;
}
