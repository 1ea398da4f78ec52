// The filters, the search box, and the flame graph's switches.
import { cutMiddle } from "../shared/shorten.js";
import { CATEGORIES } from "./data.js";
import { button, byId, element, refill } from "./dom.js";
import { counted, percent } from "./figures.js";
import { amount } from "./lenses.js";
import { containerName, processName, threadName } from "./model.js";
import { matchedWeight } from "./search.js";
import { ranked } from "./selection.js";
import { rangeName } from "./timeline.js";

/** @import { Grouping } from "./data.js" */
/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */
/** @import { Update } from "./state.js" */

/** A longer list is slow to open, and nobody reads it. The busiest come first. */
const MOST_OPTIONS = 1000;
const LONGEST_OPTION = 120;

/** @param {string} id */
function field(id) {
  return /** @type {HTMLSelectElement | HTMLInputElement} */ (byId(id));
}

/**
 * @param {string} id
 * @param {string} all the first option
 * @param {Float64Array} samples of each that can be chosen
 * @param {number} chosen
 * @param {(index: number) => string} nameOf
 */
function fillPicker(id, all, samples, chosen, nameOf) {
  const shares = ranked(samples);
  const whole = shares.reduce((sum, { weight }) => sum + weight, 0);
  const options = shares
    .filter((share, place) => place < MOST_OPTIONS || share.id === chosen)
    .map(({ id: index, weight }) => {
      const text = `${cutMiddle([...nameOf(index)], LONGEST_OPTION)} · ${percent(weight, whole)}`;
      return new Option(text, `${index}`);
    });
  field(id).replaceChildren(new Option(all, "-1"), ...options);
  field(id).value = `${chosen}`;
  field(id).hidden = shares.length < 2 && chosen < 0;
  field(id).classList.toggle("active", chosen >= 0);
}

/** @param {View} view */
export function showPickers({ model, state, selection }) {
  const { threads, processes, totals } = model;
  const { amounts } = selection.lens;
  const byThread = new Float64Array(threads.length);
  const byProcess = new Float64Array(processes.length);
  totals.thread.forEach((thread, total) => {
    const { process, tid } = threads[thread];
    byProcess[process] += amounts[total];
    if (thread === state.thread || (tid && (state.process < 0 || state.process === process))) {
      byThread[thread] += amounts[total];
    }
  });
  const areJoined = model.clock && !processes.some(({ pid }) => pid);
  const [one, several] = areJoined ? ["application", "applications"] : ["process", "processes"];
  const all = `All ${counted(processes.length, one, several)}`;
  fillPicker("process", all, byProcess, state.process, (id) => {
    const container = containerName(processes[id]);
    return `${container && `[${container}] `}${processName(processes[id])}`;
  });
  fillPicker("thread", "All threads", byThread, state.thread, (id) =>
    `${threadName(threads[id])} ${threads[id].tid || ""}`.trim(),
  );
}

/**
 * @param {string} id
 * @param {string} text empty to hide it
 */
function showChip(id, text) {
  byId(id).textContent = text;
  byId(id).hidden = !text;
}

/**
 * @param {View} view
 * @param {Update} update
 */
export function showControls({ model, lenses, state, selection, matches, problem }, update) {
  const tabs = lenses.map(({ id, name, meaning }) => {
    const choose = () => update({ lens: id, category: -1, zoom: [], func: -1 });
    const tab = button("button", choose, name);
    tab.title = meaning;
    tab.ariaPressed = String(id === state.lens);
    return tab;
  });
  refill(byId("lenses"), tabs);
  byId("lenses").hidden = lenses.length < 2;
  showChip("range", rangeName(model, state.range));
  showChip("category", CATEGORIES[state.category]?.name ?? "");
  byId("unzoom").hidden = !state.zoom.length;
  byId("lines").ariaPressed = String(state.lines);
  byId("inverted").ariaPressed = String(state.inverted);
  field("grouping").value = state.grouping;
  if (field("search").value !== state.search) field("search").value = state.search;

  const { whole, unfiltered, lens } = selection;
  const part = whole < unfiltered ? ` · ${percent(whole, unfiltered)} of all` : "";
  byId("shown").textContent = `Showing ${amount(model, lens, whole)}${part}`;
  const matched = matches && element("b", percent(matchedWeight(matches, selection), whole));
  byId("matched").replaceChildren(...(matched ? [matched, " matched"] : [problem].filter(Boolean)));
  byId("matched").classList.toggle("problem", problem !== "");
}

/**
 * @param {Model} model
 * @param {Update} update
 */
export function connectControls(model, update) {
  /** @type {(id: string, type: string, act: (value: string, isOn: boolean) => void) => void} */
  const on = (id, type, act) =>
    byId(id).addEventListener(type, () => act(field(id).value, byId(id).ariaPressed === "true"));
  on("process", "change", (value) => update({ process: Number(value), thread: -1 }));
  on("thread", "change", (value) => update({ thread: Number(value) }));
  on("label", "change", (value) => update({ label: Number(value) }));
  let typing = {};
  on("search", "focus", () => (typing = {}));
  on("search", "input", (search) => update({ search }, typing));
  on("range", "click", () => update({ range: [] }));
  on("category", "click", () => update({ category: -1 }));
  on("unzoom", "click", () => update({ zoom: [] }));
  on("lines", "click", (_, isOn) => update({ lines: !isOn, zoom: [] }));
  on("inverted", "click", (_, isOn) => update({ inverted: !isOn, zoom: [] }));
  on("grouping", "change", (value) =>
    update({ grouping: /** @type {Grouping} */ (value), zoom: [] }),
  );
  byId("grouping").hidden = model.threads.length < 2 && model.grouping === "none";
}
