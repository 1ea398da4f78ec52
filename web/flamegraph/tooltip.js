// The tooltip, which goes as soon as its box has moved.
import { addHtml } from "./dom.js";

/** @import { FlameGraph } from "./graph.js" */

const TOOLTIP_GAP = 14;

/**
 * @param {FlameGraph} graph
 * @param {Element} overlay
 */
export function addTooltip(graph, overlay) {
  const tooltip = addHtml(overlay, "div", { id: "tooltip", hidden: true });
  const name = addHtml(tooltip, "div", { id: "tooltip-name" });
  const place = addHtml(tooltip, "div", { id: "tooltip-place" });
  const counts = addHtml(tooltip, "div", { id: "tooltip-counts" });
  let graphTop = 0;

  /** @param {MouseEvent} event */
  function follow({ clientX, clientY }) {
    const area = graph.svg.getBoundingClientRect();
    graphTop = area.top;
    const x = Math.min(clientX + TOOLTIP_GAP, area.right - tooltip.offsetWidth - TOOLTIP_GAP);
    const below = clientY + TOOLTIP_GAP;
    const fitsBelow = below + tooltip.offsetHeight < Math.min(area.bottom, window.innerHeight);
    const y = fitsBelow ? below : clientY - TOOLTIP_GAP - tooltip.offsetHeight;
    tooltip.style.left = `${x - area.left}px`;
    tooltip.style.top = `${y - area.top}px`;
  }

  graph.svg.addEventListener("mousemove", (event) => {
    const frame = graph.byBox.get(event.target);
    tooltip.hidden = !frame;
    if (!frame) return;
    name.textContent = frame.name;
    place.textContent = frame.place;
    const parts = [`total ${graph.describe(frame.totals)}`, `own ${graph.describe(frame.owns)}`];
    counts.textContent = frame.change ? [frame.change, ...parts].join("\n") : parts.join(" · ");
    follow(event);
  });
  const hide = () => (tooltip.hidden = true);
  graph.svg.addEventListener("mouseleave", hide);
  graph.addEventListener("draw", hide);
  // A scroll is reported late, so it may be one that came before the tooltip.
  const hideIfMoved = () => graph.svg.getBoundingClientRect().top !== graphTop && hide();
  addEventListener("scroll", hideIfMoved, true);
}
