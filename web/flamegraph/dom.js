// Makes and finds elements. Names are untrusted, so they only ever become text nodes.

export const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";

/**
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
export function findElement(parent, selector, type) {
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
export function addHtml(parent, tag, properties) {
  const element = /** @type {HTMLElementTagNameMap[Tag]} */ (document.createElementNS(HTML, tag));
  Object.assign(element, properties);
  return parent.appendChild(element);
}
