// What a search finds, by the same rules in the HTML report and in the SVG flame graph.

/** @typedef {{name: string, place: string}} Label The place may end in a line: "app.py:33". */

export const NOT_RUN = "Pattern not run: press Enter";
const INVALID = "Not found, and not a valid pattern";

/** @param {Label} label */
function inFull({ name, place }) {
  return place ? `${name} (${place})` : name;
}

/**
 * Finds a label as any page or table spells it. A line's number counts only if it is whole.
 * @param {string} term
 * @param {boolean} ignoresCase
 * @returns {(label: Label) => boolean}
 */
function textTest(term, ignoresCase) {
  const ending = /:\d+$/.test(term) ? ")" : "";
  const holds = (/** @type {string} */ text, part = term + ending) =>
    (ignoresCase ? text.toLowerCase() : text).includes(part);
  return (label) =>
    holds(inFull(label)) ||
    (ending !== "" && holds(label.name, term)) ||
    (term.includes(" ") && holds(`${label.name} ${label.place}${ending}`));
}

/**
 * Square brackets that stand alone, as in "[sleep]" or "[sleep]|[lock]", name a marker. As a set
 * of characters they would match nearly everything. Here too a line's number is whole.
 * @param {string} term
 * @param {boolean} ignoresCase
 * @returns {((label: Label) => boolean) | null} null if the term is no regular expression
 */
function patternTest(term, ignoresCase) {
  const alternatives = term.includes("(") ? [term] : term.split("|");
  const source = alternatives
    .map((part) => part.replace(/^\[([^\]]*)\]$/, "\\[$1\\]").replace(/:\d+$/, "$&(?!\\d)"))
    .join("|");
  try {
    const pattern = new RegExp(source, ignoresCase ? "i" : "");
    return (label) => [label.name, label.place, inFull(label)].some((text) => pattern.test(text));
  } catch {
    return null;
  }
}

/**
 * A pattern can take years to match, but not one with a single repetition and no group.
 * @param {string} term
 */
function isHarmless(term) {
  return !/[({]/.test(term) && term.replace(/[^*+?]/g, "").length <= 1;
}

/**
 * The term is a regular expression only if no label holds it as text. A capital makes case matter.
 * @template {Label} Item
 * @param {Item[]} labels
 * @param {string} typed
 * @param {boolean} isTrusted false if someone else may have written it, as in an address
 * @returns {{found: Item[], problem: string}} with a problem, nothing was found because of it
 */
export function searchLabels(labels, typed, isTrusted) {
  const term = typed.replaceAll("\t", " ").trim();
  const ignoresCase = term === term.toLowerCase();
  const found = labels.filter(textTest(term, ignoresCase));
  if (found.length) return { found, problem: "" };
  const test = patternTest(term, ignoresCase);
  if (!test) return { found, problem: INVALID };
  if (!isTrusted && !isHarmless(term)) return { found, problem: NOT_RUN };
  return { found: labels.filter(test), problem: "" };
}
