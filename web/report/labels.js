// The labels of samples, and their picker.
import { cutMiddle } from "../shared/shorten.js";
import { byId } from "./dom.js";
import { percent } from "./figures.js";

/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */

/** Of one key, the largest first. A trace's id has a value for each request. */
const MOST_VALUES = 500;
const LONGEST_VALUE = 100;

/**
 * @param {Model} model
 * @param {number} total
 * @param {number} pair -1 for any
 */
export function hasLabel({ labels }, total, pair) {
  return pair < 0 || labels?.sets[labels.totals[total]].includes(pair);
}

/** @param {View} view */
export function showLabelPicker({ model: { labels, totals }, state, selection: { lens } }) {
  const picker = /** @type {HTMLSelectElement} */ (byId("label"));
  picker.hidden = !labels;
  if (!labels) return;
  const weights = new Float64Array(labels.pairs.length);
  let whole = 0;
  labels.totals.forEach((set, total) => {
    const weight = lens.takes(totals.state[total]) ? lens.amounts[total] : 0;
    whole += weight;
    for (const pair of labels.sets[set]) weights[pair] += weight;
  });
  /** @type {Map<string, HTMLOptGroupElement>} */
  const groups = new Map();
  const shown = [...weights.keys()].filter((pair) => weights[pair] || pair === state.label);
  for (const pair of shown.sort((a, b) => weights[b] - weights[a])) {
    const { key, value } = labels.pairs[pair];
    const group = groups.get(key) ?? document.createElement("optgroup");
    groups.set(key, Object.assign(group, { label: key }));
    if (group.children.length >= MOST_VALUES && pair !== state.label) continue;
    const text = `${cutMiddle([...value], LONGEST_VALUE)} · ${percent(weights[pair], whole)}`;
    group.append(new Option(text, `${pair}`));
  }
  const [first = ""] = groups.keys();
  const all = groups.size === 1 && first === "request" ? "All requests" : "All labels";
  const ordered = [...groups].sort(([a], [b]) => Number(b === "request") - Number(a === "request"));
  picker.replaceChildren(new Option(all, "-1"), ...ordered.map(([, group]) => group));
  picker.value = `${state.label}`;
  picker.classList.toggle("active", state.label >= 0);
}
