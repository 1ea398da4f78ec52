// A snapshot of `pitviper heap`, whose frames are holders rather than functions.
import { byId } from "./dom.js";

/** @import { Model } from "./model.js" */

/** @param {Model} model */
export function isHeap({ values }) {
  return values.some(({ name }) => name === "heap_bytes");
}

/**
 * What a holder's path adds to that of the holder above it.
 * @param {string} name
 * @param {string} above
 */
export function lastStep(name, above) {
  const path = above.replace(/ <[^ ]*>$/, "");
  const rest = name.slice(path.length);
  return name.startsWith(path) && /^([.[]| -> )/.test(rest) ? rest.trimStart() : name;
}

/** Rewords the page, and hides what is about code. */
export function showAsHeap() {
  document.body.classList.add("heap");
  const [own, total, name] = byId("columns").querySelectorAll("th");
  own.title = "The objects at this path";
  total.title = "What would be freed with them";
  name.querySelector("button")?.replaceChildren("Holder");
  const [above, below] = byId("relatives").querySelectorAll("h2");
  above.textContent = "Held by";
  below.textContent = "Holds";
}
