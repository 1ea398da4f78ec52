// The keys that work anywhere on the page.
import { byId } from "./dom.js";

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
  return { range: [], category: -1, thread: -1, process: -1, func: -1 };
}

/**
 * @param {() => State} current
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
    ["Escape", () => update(stepBack(current()))],
  ]);
  document.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || byId("keys").matches("[open]")) return;
    const { target, key } = event;
    if (target instanceof HTMLInputElement && (key === "Escape" || key === "Enter")) target.blur();
    const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
    const act = isTyping && key !== "Escape" ? undefined : actions.get(key);
    if (!act) return;
    event.preventDefault();
    act();
  });
}
