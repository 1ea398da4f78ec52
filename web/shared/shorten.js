// Cuts long names in the middle, since those of one kind often differ only at the end.
// src/format/flamegraph/svg_text.c does the same.

/**
 * How much of what is kept comes from the end.
 * @param {number} kept
 */
export function tailOf(kept) {
  return Math.floor((2 * kept) / 5);
}

/**
 * @param {string[]} letters
 * @param {number} kept how many of them
 */
export function cutMiddle(letters, kept) {
  if (letters.length <= kept) return letters.join("");
  const tail = letters.slice(letters.length - tailOf(kept));
  return [...letters.slice(0, kept - tail.length), "…", ...tail].join("");
}
