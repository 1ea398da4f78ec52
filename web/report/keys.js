// The keys that work anywhere on the page.
import { NOT_RUN } from "../shared/matching.js";
import { byId } from "./dom.js";
import { hideTooltip } from "./tooltip.js";

/** @import { View } from "./main.js" */
/** @import { State, Update } from "./state.js" */
/** @import { Table } from "./table.js" */

/**
 * What Esc undoes next.
 * @param {State} state
 * @returns {Partial<State>}
 */
function stepBack(state) {
  if (state.search) return { search: "" };
  if (state.zoom.length) return { zoom: [] };
  return { range: [], category: -1, label: -1, thread: -1, process: -1, func: -1 };
}

/**
 * @param {() => View} current
 * @param {Update} update
 * @param {Table} table
 */
export function connectKeys(current, update, table) {
  /** @type {Map<string, () => void>} */
  const actions = new Map([
    ["/", () => byId("search").focus()],
    ["f", () => byId("flame").focus()],
    ["r", () => byId("plot").focus()],
    ["j", () => table.move(1)],
    ["k", () => table.move(-1)],
    ["i", () => byId("inverted").click()],
    ["l", () => byId("lines").click()],
    ["t", () => byId("theme").click()],
    ["?", () => byId("help").click()],
    ["Escape", () => update(stepBack(current().state))],
  ]);
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").matches("[open]")) return;
    const { target, key } = event;
    const isTyping = target instanceof HTMLInputElement;
    const { problem, state } = current();
    if (key === "Enter" && problem === NOT_RUN && (isTyping || target === document.body)) {
      update({ search: state.search });
    }
    if (isTyping && (key === "Escape" || key === "Enter")) target.blur();
    const act = isTyping && key !== "Escape" ? undefined : actions.get(key);
    if (!act) return;
    event.preventDefault();
    hideTooltip();
    act();
  });
}
