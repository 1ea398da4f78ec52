// Makes and finds elements. Text only ever enters the page as text nodes.

const LONGEST_TAIL = 20;
/** There is room for this much everywhere, and a name that can be cut is slower to lay out. */
const LONGEST_UNCUT = 14;

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string} tag with any classes, as in "span.place"
 * @param {(Node | string)[]} children
 */
export function element(tag, ...children) {
  const [name, ...classes] = tag.split(".");
  const made = document.createElement(name);
  made.classList.add(...classes);
  made.append(...children);
  return made;
}

/**
 * @param {string} tag
 * @param {() => void} act
 * @param {(Node | string)[]} children
 */
export function button(tag, act, ...children) {
  const made = element(tag, ...children);
  made.addEventListener("click", act);
  return made;
}

/**
 * Replaces the children, and keeps the keyboard's focus at its place among them.
 * @param {HTMLElement} parent
 * @param {HTMLElement[]} children
 */
export function refill(parent, children) {
  const focused = [...parent.children].indexOf(/** @type {Element} */ (document.activeElement));
  parent.replaceChildren(...children);
  if (focused >= 0) children[Math.min(focused, children.length - 1)]?.focus();
}

/**
 * A name that is cut in the middle where it lacks room: see `.fitted` in base.css. A path keeps its
 * last part. The text is there once and whole, to be copied or found.
 * @param {string} text
 */
export function fitted(text) {
  if (text.length <= LONGEST_UNCUT) return element("span.short", text);
  const letters = [...text];
  const lastPart = letters.length - letters.lastIndexOf("/");
  const keepsPart = lastPart < letters.length && lastPart <= LONGEST_TAIL;
  const tail = keepsPart ? lastPart : Math.min(LONGEST_TAIL, Math.floor(letters.length / 3));
  const cut = element("span");
  cut.ariaHidden = "true";
  cut.dataset.head = letters.slice(0, letters.length - tail).join("");
  cut.dataset.tail = letters.slice(letters.length - tail).join("");
  return element("span.fitted", cut, element("span", text));
}

/** @param {string} colour */
export function swatch(colour) {
  return element(`i.swatch.${colour}`);
}

/**
 * A figure on a bar that is filled to `fraction`.
 * @param {string} tag
 * @param {string} text
 * @param {number} fraction
 */
export function meter(tag, text, fraction) {
  const made = element(`${tag}.meter`, text);
  made.style.setProperty("--fill", `${100 * fraction}%`);
  return made;
}

/**
 * Clears a canvas and gives it this size on the page. The context then counts device pixels, so
 * that edges at whole numbers are sharp.
 * @param {string} id
 * @param {number} width
 * @param {number} height
 */
export function freshCanvas(id, width, height) {
  const canvas = /** @type {HTMLCanvasElement} */ (byId(id));
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.width = `${canvas.width / devicePixelRatio}px`;
  canvas.style.height = `${canvas.height / devicePixelRatio}px`;
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

/** @param {number} length in the page's pixels */
export function dots(length) {
  return Math.round(length * devicePixelRatio);
}

/** Gives a reader of the style sheet's properties, which holds until the theme changes. */
export function readTheme() {
  const style = getComputedStyle(document.documentElement);
  /** @type {Record<string, string>} */
  const known = {};
  return (/** @type {string} */ name) => (known[name] ??= style.getPropertyValue(`--${name}`));
}
