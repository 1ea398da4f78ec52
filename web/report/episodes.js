// Routes with their slowest requests, slow calls, and stalls. Choosing one shows its time alone.
import { button, byId, element, refill } from "./dom.js";

/** @import { Episode, ListingRow } from "./data.js" */
/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */
/** @import { Update } from "./state.js" */

const EPISODE_TABS = [
  { id: "requests", name: "Requests", meaning: "Each route's time, and its slowest requests" },
  { id: "slow", name: "Slow calls", meaning: "Calls that took far longer than is usual" },
  { id: "stalls", name: "Stalls", meaning: "What kept an event loop from polling" },
];

const NANOSECONDS = 1e9;

/**
 * Those that have something to show.
 * @param {Model} model
 */
export function episodeTabsOf({ episodes }) {
  return EPISODE_TABS.filter(({ id }) => episodes.views[id]);
}

/**
 * @param {Model} model
 * @param {Episode} episode
 */
function binsOf({ binSeconds, binCount }, { from, to }) {
  if (!binCount) return [];
  const width = Math.round(binSeconds * NANOSECONDS);
  const first = Math.min(Math.floor(from / width), binCount - 1);
  return [first, Math.min(Math.max(Math.ceil(to / width), first + 1), binCount)];
}

/**
 * @param {View} view
 * @param {Update} update
 * @param {ListingRow} row
 */
function listingRow({ model, lenses, state }, update, { role, lead, text, episode: index }) {
  const cells = [element(role === "heading" ? "b" : "span.lead", lead), element("span", text)];
  if (index === undefined) return element(`div.is-${role}`, ...cells);
  const episode = model.episodes.list[index];
  const range = binsOf(model, episode);
  const isChosen = state.thread === episode.thread && `${state.range}` === `${range}`;
  const lens = lenses.some(({ id }) => id === "time") ? "time" : state.lens;
  const others = { lens, process: -1, label: -1, category: -1, zoom: [], func: -1 };
  const choice = isChosen ? { range: [], thread: -1 } : { ...others, range, thread: episode.thread };
  const made = button("button", () => update(choice), ...cells);
  made.title = isChosen ? "Show the whole run" : "Show only this time on this thread";
  made.ariaPressed = String(isChosen);
  return made;
}

/**
 * @param {View} view
 * @param {Update} update
 */
export function showEpisodes(view, update) {
  const tabs = episodeTabsOf(view.model);
  byId("episodes-panel").hidden = !tabs.length;
  if (!tabs.length) return;
  const buttons = tabs.map(({ id, name, meaning }) => {
    const choose = () => {
      update({ episodes: id });
      byId("episodes").scrollTop = 0;
    };
    const tab = button("button", choose, name);
    tab.title = meaning;
    tab.ariaPressed = String(id === view.state.episodes);
    return tab;
  });
  refill(byId("episode-tabs"), buttons);
  const rows = view.model.episodes.views[view.state.episodes] ?? [];
  const notes = rows.filter(({ role }) => role === "note");
  byId("episode-notes").textContent = notes.map(({ text }) => text).join(" ");
  const shown = rows.slice(notes.length).map((row) => listingRow(view, update, row));
  refill(byId("episodes"), shown);
}
