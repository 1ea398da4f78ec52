// Adds zoom, search and tooltips to the picture that src/format/flamegraph/flame.c draws. The
// picture may be a document of its own, or a part of another's page.
import { addControls } from "./controls.js";
import { SVG, findElement } from "./dom.js";
import { FlameGraph } from "./graph.js";
import { addTooltip } from "./tooltip.js";

const LEAST_WIDTH = 640;

function main() {
  const svg = document.currentScript?.closest("svg");
  if (!svg) return;
  const graph = new FlameGraph(svg);

  // A picture scales as a whole, but a page should use a wider window for more text.
  svg.removeAttribute("viewBox");
  svg.setAttribute("width", "100%");
  // A page's style sheet outranks the attribute: Ray's dashboard sets a height of 100%.
  svg.style.height = `${svg.getAttribute("height")}px`;
  svg.style.minWidth = `${LEAST_WIDTH}px`;
  svg.classList.add("live");
  document.title ||= findElement(svg, "#command", SVGTextElement).textContent;

  const overlay = svg.appendChild(document.createElementNS(SVG, "foreignObject"));
  overlay.id = "overlay";
  overlay.setAttribute("width", "100%");
  overlay.setAttribute("height", "100%");
  addControls(graph, overlay);
  addTooltip(graph, overlay);
  addEventListener("resize", () => graph.draw());
}

main();
