// The waiting lines, each with who ended its waits.
import { CATEGORIES } from "./data.js";
import { goToLine } from "./details.js";
import { button, byId, element, fitted, meter, refill, swatch } from "./dom.js";
import { counted, duration, percent } from "./figures.js";
import { placeOf } from "./model.js";
import { ranked } from "./selection.js";

/** @import { Waits } from "./data.js" */
/** @import { View } from "./main.js" */
/** @import { Share } from "./selection.js" */
/** @import { Update } from "./state.js" */

const MOST_WAITING_LINES = 100;
const MOST_ENDERS = 4;
/** As PV_WAIT_NOTES_EXACT_TICKS. */
const EXACT_TICKS = 5;

/**
 * The page does not know when each wait fell, so a range of time gets its share of their count.
 * @param {View} view
 * @param {Waits} waits
 */
function sumWaits({ model, selection }, { totals, lines, enders }) {
  const byEnder = new Float64Array(enders.length);
  const byLine = new Float64Array(lines.length);
  const counts = new Float64Array(lines.length);
  selection.weights.forEach((weight, total) => {
    if (!weight) return;
    const ender = totals.ender[total] - 1;
    byEnder[ender] += weight;
    byLine[enders[ender].line] += weight;
    counts[enders[ender].line] += (totals.waits[total] * weight) / model.totals.count[total];
  });
  /** @type {Share[][]} */
  const endersByLine = lines.map(() => []);
  const isUnknown = (/** @type {Share} */ { id }) => Number(!enders[id].isKnown);
  for (const share of ranked(byEnder).sort((a, b) => isUnknown(a) - isUnknown(b))) {
    endersByLine[enders[share.id].line].push(share);
  }
  return { byLine, counts, endersByLine };
}

/**
 * @param {View} view
 * @param {number} weight
 * @param {number} count
 * @param {string} cause
 */
function spellWaiting({ model: { run }, state }, weight, count, cause) {
  const time = run.achievedRate ? duration(weight / run.achievedRate) : counted(weight, "sample");
  const about = state.range.length || weight / count < EXACT_TICKS ? "about " : "";
  return `waited ${time} ${count ? `in ${about}${counted(Math.ceil(count - 1e-6), "wait")}` : cause}`;
}

/**
 * @param {View} view
 * @param {Update} update
 */
export function showWaits(view, update) {
  const { waits, sites, functions } = view.model;
  const { whole, lens } = view.selection;
  byId("waits").hidden = lens.id !== "waits";
  if (!waits || lens.id !== "waits") return;
  const { byLine, counts, endersByLine } = sumWaits(view, waits);
  /** @type {(site: number, lens: string) => () => void} */
  const goTo = (site, shown) => () => {
    if (shown !== lens.id) update({ lens: shown, category: -1, label: -1, thread: -1, process: -1, zoom: [] });
    goToLine(update, sites.function[site], sites.line[site]);
  };
  /** @type {(share: Share, ofLine: number) => HTMLElement} */
  const enderOf = ({ id, weight }, ofLine) => {
    const { words, site, isKnown } = waits.enders[id];
    const share = weight < ofLine ? element("span.faint", ` ${percent(weight, ofLine)}`) : "";
    if (site === undefined || !sites.line[site]) {
      return element(isKnown ? "span" : "span.faint", words, share);
    }
    return button("button.link", goTo(site, "time"), words, share);
  };
  const rows = ranked(byLine)
    .slice(0, MOST_WAITING_LINES)
    .map(({ id, weight }) => {
      const { site, category, cause } = waits.lines[id];
      const func = functions[sites.function[site]];
      const where = button(
        "button.where",
        goTo(site, lens.id),
        element("span.name", fitted(func.name)),
        element("span.place", fitted(placeOf(func, sites.line[site]))),
      );
      const enders = endersByLine[id].slice(0, MOST_ENDERS).map((share) => enderOf(share, weight));
      const waiting = spellWaiting(view, weight, counts[id], cause);
      return element(
        "div",
        meter("b", percent(weight, whole), weight / whole),
        where,
        element("span.waited", swatch(CATEGORIES[category].colour), waiting),
        element("span.enders", ...enders),
      );
    });
  refill(byId("waits"), rows.length ? rows : [element("p.note", "No waits in these samples.")]);
}
