// Cuts source into lines, and marks Python's comments, strings and keywords.
import { element } from "./dom.js";

/** @typedef {{text: string, kind: string}} Token */
/** @typedef {{path: string, text?: string}} SourceFile */

const KEYWORDS = new Set(
  `and as assert async await break class continue def del elif else except finally for from global
   if import in is lambda nonlocal not or pass raise return try while with yield None True False
   cdef cpdef cimport`.split(/\s+/),
);
const LONGEST_LINE = 500;

/** @type {WeakMap<SourceFile, Token[][]>} */
const linesByFile = new WeakMap();

/**
 * Where the string that is open at `start` ends, or -1 if it goes on past this line.
 * @param {string} line
 * @param {number} start
 * @param {string} quote
 */
function endOfString(line, start, quote) {
  for (let at = start; at < line.length; at += line[at] === "\\" ? 2 : 1) {
    if (line.startsWith(quote, at)) return at + quote.length;
  }
  return quote.length === 3 ? -1 : line.length;
}

/**
 * @param {string} line
 * @param {{quote: string}} open the quote of a string that an earlier line began; is updated
 */
function tokenise(line, open) {
  /** @type {Token[]} */
  const tokens = [];
  const next = /#.*|"""|'''|["']|\w+|[^\w#"']+/y;
  for (let at = 0; at < line.length; at += tokens[tokens.length - 1].text.length) {
    next.lastIndex = at;
    const word = open.quote ? "" : (next.exec(line)?.[0] ?? line.slice(at));
    if (open.quote || /^["']/.test(word)) {
      const end = endOfString(line, at + word.length, (open.quote ||= word));
      if (end >= 0) open.quote = "";
      tokens.push({ text: line.slice(at, end < 0 ? line.length : end), kind: "string" });
    } else {
      const kind = word[0] === "#" ? "comment" : KEYWORDS.has(word) ? "keyword" : "";
      tokens.push({ text: word, kind });
    }
  }
  return tokens;
}

/**
 * Controls and direction marks are spelled out, as they could make a line read as another.
 * @param {string} line
 */
function visible(line) {
  return line.replace(/[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu, (mark) =>
    "\t\f".includes(mark) ? mark : `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

/**
 * None if the report lacks the file's text.
 * @param {SourceFile} file
 */
export function linesOf(file) {
  let lines = linesByFile.get(file);
  if (lines) return lines;
  const isPython = /\.(py[iwx]?|pxd|pxi)$|\/[^./]*$/.test(file.path);
  const open = { quote: "" };
  const texts = file.text ? file.text.replace(/\r?\n$/, "").split(/\r\n?|\n/) : [];
  lines = texts
    .map(visible)
    .map((text) => (isPython ? tokenise(text, open) : [{ text, kind: "" }]));
  linesByFile.set(file, lines);
  return lines;
}

/** @param {Token[]} tokens */
export function paintLine(tokens) {
  /** @type {(HTMLElement | string)[]} */
  const parts = [];
  let room = LONGEST_LINE;
  for (const { text, kind } of tokens) {
    const shown = text.length > room ? `${text.slice(0, room)}…` : text;
    parts.push(kind ? element(`span.${kind}`, shown) : shown);
    room -= text.length;
    if (room < 0) break;
  }
  return parts;
}
