// Adds zoom, search and tooltips to the picture that src/format/flamegraph/flame.c draws.
// It is embedded in a CDATA section. Names are untrusted, so they only ever become text nodes.
"use strict";

/**
 * @typedef {object} Frame
 * @property {SVGGElement} group
 * @property {SVGRectElement} box
 * @property {SVGTextElement} caption
 * @property {string} name
 * @property {string} place such as " (app.py:7)", or empty
 * @property {number} top
 * @property {string} mark follows its name, if there is room
 * @property {number} start the width of what is to its left
 * @property {number} width its samples, unless the group gives another
 * @property {number[]} totals its samples in each profile, of which a differential graph has two
 * @property {number[]} owns
 * @property {string} change between those two, or empty
 */

/** @typedef {{margin: number, inset: number, column: number, thinnest: number}} Metrics */

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";

// Captions are cut by the same rules as in src/format/flamegraph/svg_text.c.
const LEAST_NAME_COLUMNS = 3;
const LEAST_PLACE_COLUMNS = 7;
const FIRST_WIDE_CHARACTER = "\u3000";

const SIZES = { names: ["B", "KiB", "MiB", "GiB", "TiB"], step: 1024, digits: 1 };
const TIMES = { names: ["ns", "us", "ms", "s"], step: 1000, digits: 2 };

const LEAST_WIDTH = 640;
const TOOLTIP_GAP = 14;

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function findElement(parent, selector, type) {
  const element = parent.querySelector(selector);
  if (!(element instanceof type)) throw new Error(`the graph has no ${selector}`);
  return element;
}

/**
 * @template {"button" | "div" | "input" | "span"} Tag
 * @param {Element} parent
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} properties
 */
function addHtml(parent, tag, properties) {
  const element = /** @type {HTMLElementTagNameMap[Tag]} */ (document.createElementNS(HTML, tag));
  Object.assign(element, properties);
  return parent.appendChild(element);
}

/**
 * By the same rules as pv_values_format() in src/profile/model/values.c.
 * @param {number} amount
 * @param {string} unit "samples", "bytes", "number", or the nanoseconds in a unit of time
 */
function spell(amount, unit) {
  if (unit === "samples") return `${amount} ${amount === 1 ? "sample" : "samples"}`;
  if (unit === "number") return `${amount}`;
  const { names, step, digits } = unit === "bytes" ? SIZES : TIMES;
  let scaled = amount * (Number(unit) || 1);
  let power = 0;
  for (; scaled >= step && power + 1 < names.length; power++) scaled /= step;
  return `${scaled.toFixed(power ? digits : 0)} ${names[power]}`;
}

/**
 * Takes the group's title away, since the browser would show it on top of our tooltip.
 * @param {SVGGElement} group
 * @returns {Frame}
 */
function takeFrame(group) {
  const title = findElement(group, "title", SVGTitleElement);
  const [, text = "", counts = "", rest = ""] =
    /^(.*) \(([^(,]+), ([^(]*)\)$/s.exec(title.textContent) ?? [];
  const totals = ((group.dataset.total ?? counts).match(/\d+/g) ?? []).map(Number);
  const [, name = text, place = ""] = /^(?!thread \(|process \d)(.+)( \(.*\))$/s.exec(text) ?? [];
  title.remove();
  const box = findElement(group, "rect", SVGRectElement);
  return {
    group,
    box,
    caption: findElement(group, "text", SVGTextElement),
    name,
    place,
    top: Number(box.getAttribute("y")),
    start: Number(group.dataset.start),
    mark: group.dataset.mark ?? "",
    width: Number(group.dataset.width ?? totals[0]),
    totals,
    owns: (group.dataset.own ?? "").split(" ").map(Number),
    change: totals.length > 1 ? rest : "",
  };
}

/** @param {string} text */
function columnsOf(text) {
  let columns = 0;
  for (const character of text) columns += character < FIRST_WIDE_CHARACTER ? 1 : 2;
  return columns;
}

/**
 * @param {string} text
 * @param {number} columns
 */
function fit(text, columns) {
  if (columnsOf(text) <= columns) return text;
  let used = 0;
  return [...text].filter((character) => (used += columnsOf(character)) < columns).join("") + "…";
}

/**
 * @param {Frame} frame
 * @param {number} columns
 */
function writeCaption({ caption, mark, name, place }, columns) {
  caption.textContent = columns < LEAST_NAME_COLUMNS ? "" : fit(name, columns);
  const left = columns - columnsOf(name);
  const faint = mark + place;
  if (faint && left >= LEAST_PLACE_COLUMNS) {
    caption.appendChild(document.createElementNS(SVG, "tspan")).textContent = fit(faint, left);
  }
}

/**
 * @param {Frame} frame
 * @param {number} x
 * @param {number} width
 * @param {Metrics} metrics
 */
function drawFrame(frame, x, width, metrics) {
  if (width < metrics.thinnest) {
    frame.group.setAttribute("display", "none");
    return;
  }
  frame.group.removeAttribute("display");
  frame.box.setAttribute("x", String(x));
  frame.box.setAttribute("width", String(width - Math.min(1, width / 4)));
  frame.caption.setAttribute("x", String(x + metrics.inset));
  writeCaption(frame, Math.floor((width - 2 * metrics.inset) / metrics.column));
}

/**
 * A term matches as plain text or as a regular expression, in which a capital makes case matter.
 * One in square brackets means a marker such as "[truncated]", not a set of characters.
 * @param {string} term
 * @returns {(text: string) => boolean}
 */
function matcherFor(term) {
  try {
    const pattern = new RegExp(term, term === term.toLowerCase() ? "i" : "");
    const isMarker = /^\[.*\]$/.test(term);
    return (text) => text.includes(term) || (!isMarker && pattern.test(text));
  } catch {
    return (text) => text.includes(term);
  }
}

class FlameGraph {
  /** @param {SVGSVGElement} svg */
  constructor(svg) {
    const layer = findElement(svg, "#frames", SVGGElement);
    const { margin, inset, column, thinnest, least } = layer.dataset;
    this.svg = svg;
    this.layer = layer;
    /** @type {Metrics} */
    this.metrics = {
      margin: Number(margin),
      inset: Number(inset),
      column: Number(column),
      thinnest: Number(thinnest),
    };
    this.isComplete = least === "1";
    /** In depth-first order, so a caller comes before all that it calls. */
    this.frames = [...layer.querySelectorAll("g")].map(takeFrame);
    /** @type {Map<unknown, Frame>} */
    this.byBox = new Map(this.frames.map((frame) => [frame.box, frame]));
    this.root = /** @type {Frame} */ (this.frames[0]);
    this.focus = this.root;
  }

  /** Fills the window's width with the frame in focus. */
  draw() {
    const { focus, metrics } = this;
    const width = this.svg.getBoundingClientRect().width;
    const scale = (width - 2 * metrics.margin) / focus.width;
    for (const frame of this.frames) {
      const left = Math.max(frame.start - focus.start, 0);
      const right = Math.min(frame.start + frame.width - focus.start, focus.width);
      frame.group.classList.toggle("caller", right > left && frame.top < focus.top);
      drawFrame(frame, metrics.margin + left * scale, (right - left) * scale, metrics);
    }
  }

  /**
   * Marks the frames that match, and gives the samples that hold at least one.
   * @param {string} term
   */
  search(term) {
    const matches = matcherFor(term);
    let samples = this.root.totals.map(() => 0);
    let countedUntil = 0;
    for (const frame of this.frames) {
      const isMatch = term !== "" && frame !== this.root && matches(frame.name + frame.place);
      frame.group.classList.toggle("match", isMatch);
      if (isMatch && frame.start >= countedUntil) {
        samples = samples.map((sum, side) => sum + (frame.totals[side] ?? 0));
        countedUntil = frame.start + frame.width;
      }
    }
    this.svg.classList.toggle("searching", term !== "");
    return samples;
  }

  /** @param {number[]} counts of samples, in each profile */
  describe(counts) {
    const shares = counts.map((samples, side) => {
      const percent = ((100 * samples) / (this.root.totals[side] ?? 0)).toFixed(2);
      return `${percent}% (${spell(samples, this.layer.dataset.unit ?? "")})`;
    });
    return shares.join(" → ");
  }
}

/**
 * @param {FlameGraph} graph
 * @param {Element} overlay
 */
function addControls(graph, overlay) {
  const controls = addHtml(overlay, "div", { id: "controls" });
  const matched = addHtml(controls, "span", { id: "matched", role: "status" });
  const reset = addHtml(controls, "button", { id: "reset", textContent: "Reset zoom" });
  const input = addHtml(controls, "input", {
    id: "search",
    ariaLabel: "Search",
    placeholder: "Search (press /)",
    spellcheck: false,
  });

  /** @param {Frame} frame */
  function zoom(frame) {
    graph.focus = frame;
    reset.hidden = frame === graph.root;
    graph.draw();
  }

  function search() {
    const share = graph.describe(graph.search(input.value));
    matched.textContent = input.value && `Matched ${graph.isComplete ? "" : "at least "}${share}`;
  }

  /** @param {KeyboardEvent} event */
  function pressKey(event) {
    const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (isFind || (event.key === "/" && event.target !== input)) {
      event.preventDefault();
      input.focus();
      input.select();
    } else if (event.key === "Escape" && input.value) {
      input.value = "";
      search();
    } else if (event.key === "Escape") {
      zoom(graph.root);
    }
  }

  graph.layer.addEventListener("click", (event) => {
    zoom(graph.byBox.get(event.target) ?? graph.focus);
  });
  reset.addEventListener("click", () => zoom(graph.root));
  input.addEventListener("input", search);
  window.addEventListener("keydown", pressKey);
  zoom(graph.root);
}

/**
 * @param {FlameGraph} graph
 * @param {Element} overlay
 */
function addTooltip(graph, overlay) {
  const tooltip = addHtml(overlay, "div", { id: "tooltip", hidden: true });
  const name = addHtml(tooltip, "div", { id: "tooltip-name" });
  const place = addHtml(tooltip, "div", { id: "tooltip-place" });
  const counts = addHtml(tooltip, "div", { id: "tooltip-counts" });

  /** @param {MouseEvent} event */
  function follow({ clientX, clientY }) {
    const area = graph.svg.getBoundingClientRect();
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
    place.textContent = frame.place.slice(" (".length, -")".length);
    const parts = [`total ${graph.describe(frame.totals)}`, `own ${graph.describe(frame.owns)}`];
    counts.textContent = frame.change ? [frame.change, ...parts].join("\n") : parts.join(" · ");
    follow(event);
  });
  graph.svg.addEventListener("mouseleave", () => (tooltip.hidden = true));
}

function main() {
  const svg = findElement(document, "svg", SVGSVGElement);
  const graph = new FlameGraph(svg);

  // A picture scales as a whole, but a page should use a wider window for more text.
  svg.removeAttribute("viewBox");
  svg.setAttribute("width", "100%");
  svg.style.minWidth = `${LEAST_WIDTH}px`;
  svg.classList.add("live");
  document.title = findElement(svg, "#command", SVGTextElement).textContent;

  const overlay = svg.appendChild(document.createElementNS(SVG, "foreignObject"));
  overlay.id = "overlay";
  overlay.setAttribute("width", "100%");
  overlay.setAttribute("height", "100%");
  addControls(graph, overlay);
  addTooltip(graph, overlay);
  window.addEventListener("resize", () => graph.draw());
}

main();
