// Zoom and search, with their keys and their steps in the browser's history.
import { Steps } from "../shared/steps.js";
import { addHtml } from "./dom.js";

/** @import { FlameGraph, Frame } from "./graph.js" */

/**
 * Tells a frame from all others, and from those of another graph under the same address.
 * @param {Frame} frame
 */
function identityOf({ start, top, name }) {
  return `${start} ${top} ${name}`;
}

class Controls {
  /**
   * @param {FlameGraph} graph
   * @param {Element} overlay
   */
  constructor(graph, overlay) {
    const panel = addHtml(overlay, "div", { id: "controls" });
    this.graph = graph;
    this.matched = addHtml(panel, "span", { id: "matched", role: "status" });
    this.reset = addHtml(panel, "button", { id: "reset", textContent: "Reset zoom" });
    this.input = addHtml(panel, "input", {
      id: "search",
      ariaLabel: "Search",
      placeholder: "Search (press /)",
      spellcheck: false,
    });
    /** A page that inlines the graph owns the address, and shares the entry's state with it. */
    this.slot = `pitviper${document.querySelectorAll("svg.pitviper").length}`;
    this.steps = new Steps(() => this.restore());
  }

  /** @param {import("../shared/steps.js").Gesture} [gesture] */
  remember(gesture) {
    const view = { focus: identityOf(this.graph.focus), term: this.input.value };
    this.steps.take({ state: { ...history.state, [this.slot]: view } }, gesture);
  }

  restore() {
    const { focus, term = "" } = history.state?.[this.slot] ?? {};
    this.input.value = term;
    this.showSearch();
    this.showZoom(this.graph.frames.find((frame) => identityOf(frame) === focus));
  }

  showZoom(frame = this.graph.root) {
    this.graph.focus = frame;
    this.reset.hidden = frame === this.graph.root;
    this.graph.draw();
  }

  /** @param {Frame | undefined} frame */
  zoom(frame) {
    if (!frame || frame === this.graph.focus) return;
    this.showZoom(frame);
    this.remember();
  }

  showSearch() {
    const { graph } = this;
    const term = this.input.value.trim();
    const { samples, problem } = graph.search(term);
    const share = `Matched ${graph.isComplete ? "" : "at least "}${graph.describe(samples)}`;
    this.matched.textContent = term && (problem || share);
  }

  /** @param {KeyboardEvent} event */
  pressKey(event) {
    const { input } = this;
    const { target, key } = event;
    const isField = target instanceof HTMLElement && target.matches(":read-write");
    if (isField && target !== input) return;
    if ((key === "f" && (event.ctrlKey || event.metaKey)) || (key === "/" && !isField)) {
      event.preventDefault();
      input.focus();
      input.select();
    } else if (key === "Escape" && input.value) {
      input.value = "";
      this.showSearch();
      this.remember();
    } else if (key === "Escape") {
      this.zoom(this.graph.root);
    }
  }
}

/**
 * @param {FlameGraph} graph
 * @param {Element} overlay
 */
export function addControls(graph, overlay) {
  const controls = new Controls(graph, overlay);
  let typing = {};
  graph.layer.addEventListener("click", ({ target }) => controls.zoom(graph.byBox.get(target)));
  controls.reset.addEventListener("click", () => controls.zoom(graph.root));
  controls.input.addEventListener("focus", () => (typing = {}));
  controls.input.addEventListener("input", () => {
    controls.showSearch();
    controls.remember(typing);
  });
  addEventListener("keydown", (event) => controls.pressKey(event));
  controls.restore();
}
