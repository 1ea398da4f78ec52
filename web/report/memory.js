// What --memory has found besides stacks, and the margins of error of its lines.
import { byId, element, fitted } from "./dom.js";
import { quantity } from "./figures.js";
import { hottestSites, select } from "./selection.js";

/** @import { View } from "./main.js" */
/** @import { Model } from "./model.js" */

const TYPES = 6;
export const VARIANCE = "memory_variance";

/** @param {Model} model */
export function showMemory({ memory }) {
  if (!memory) return;
  const rows = memory.types.slice(0, TYPES).map(({ name, count, bytes }) => {
    const objects = `${count < 0 ? "" : "+"}${quantity(count, "count")}`;
    return element(
      "span",
      element("b", quantity(bytes, "bytes")),
      element("span.name", fitted(name)),
      element("span.faint", objects),
    );
  });
  const notes = [memory.limitation, memory.advice].filter(Boolean);
  byId("kill").textContent = memory.kill;
  byId("kill").hidden = !memory.kill;
  byId("types-title").textContent = memory.typesTitle || "Memory";
  byId("types").append(...rows);
  byId("memory-notes").textContent = notes.join(" ");
  byId("memory").hidden = false;
}

/**
 * By source line: the 95% margin of error of its growth, as pv_memory_margin() gives it.
 * @param {View} view
 */
export function marginsOf({ model, selection: { lens }, state }) {
  const variance = lens.id === "memory" && model.values.find(({ name }) => name === VARIANCE);
  const lines = variance ? hottestSites(model, select(model, { ...lens, ...variance }, state)) : [];
  return new Map(
    lines.map(({ id, weight }) => [model.sites.sourceLine[id], 2 * Math.sqrt(weight) * 1024]),
  );
}
