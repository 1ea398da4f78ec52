// The one tooltip, which goes as soon as what it describes has moved.
import { byId } from "./dom.js";

/** @type {{anchor: Element, top: number} | null} */
let described = null;

export function hideTooltip() {
  byId("tooltip").hidden = true;
  described = null;
}

/** A scroll is reported late, so it may be one that came before the tooltip. */
function hideIfMoved() {
  if (described && described.anchor.getBoundingClientRect().top !== described.top) hideTooltip();
}

/**
 * Beside the pointer, and inside the window.
 * @param {Element} anchor which moves with what is described
 * @param {{clientX: number, clientY: number}} at
 * @param {Node[]} parts
 */
export function showTooltip(anchor, at, ...parts) {
  const tooltip = byId("tooltip");
  tooltip.replaceChildren(...parts);
  tooltip.hidden = false;
  const { clientWidth, clientHeight } = document.documentElement;
  const x = Math.min(at.clientX + 14, clientWidth - tooltip.offsetWidth - 8);
  const fitsBelow = at.clientY + 26 + tooltip.offsetHeight < clientHeight;
  const y = fitsBelow ? at.clientY + 20 : at.clientY - 12 - tooltip.offsetHeight;
  tooltip.style.translate = `${Math.max(0, Math.round(x))}px ${Math.max(0, Math.round(y))}px`;
  described = { anchor, top: anchor.getBoundingClientRect().top };
  addEventListener("scroll", hideIfMoved, true);
}
