// Opens a flame graph in a browser and uses it as a person would. Exits with 0 if all works.
// Usage: node tests/browser/flamegraph.js FILE.svg SEARCH_TERM
// The term must be plain text that occurs in some frame's label. Of a differential graph, the
// counts of A are checked.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

import { launchBrowser, watchForFaults } from "./browsers.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {{label: string, samples: number}} Title */

const BOXES = "#frames > g > rect";
const CLICKABLE_WIDTH = 4;

/**
 * What the file says before its script has run, which the script's answers are held against.
 * @param {Page} page
 * @param {string} path
 * @returns {Promise<Title[]>}
 */
async function readTitles(page, path) {
  const titles = await page.evaluate((text) => {
    const picture = new DOMParser().parseFromString(text, "image/svg+xml");
    if (picture.querySelector("parsererror")) throw new Error("the file is not well formed");
    return [...picture.querySelectorAll("#frames title")].map((title) => title.textContent);
  }, readFileSync(path, "utf8"));
  assert.ok(titles.length > 1, "the graph has no frames");
  return titles.map((title) => {
    const [, label, samples] = /^(.*) \((\d+)(?: → \d+)? samples, [^(]+\)$/s.exec(title) ?? [];
    assert.ok(label !== undefined, `a title has another form: ${title}`);
    return { label, samples: Number(samples) };
  });
}

/**
 * The width of each box on the screen; 0 if it is hidden.
 * @param {Page} page
 */
function widths(page) {
  return page.$$eval(BOXES, (boxes) =>
    // Firefox's rectangle includes the outline of the box under the pointer.
    boxes.map((box) => box.getBoundingClientRect().width && Number(box.getAttribute("width"))),
  );
}

/**
 * The index of the narrowest box that can be clicked; the deepest, among equals.
 * @param {Page} page
 */
async function chooseBox(page) {
  const all = await widths(page);
  return all.lastIndexOf(Math.min(...all.filter((width) => width >= CLICKABLE_WIDTH)));
}

/**
 * @param {Page} page
 * @param {number} index
 * @param {Title} title
 */
async function checkTooltip(page, index, title) {
  const tooltip = page.locator("#tooltip");
  await page.locator(BOXES).nth(index).hover();
  assert.ok(await tooltip.isVisible(), "no tooltip is shown");
  const [name, place, counts] = await tooltip.locator("div").allTextContents();
  assert.equal(place ? `${name} (${place})` : name, title.label);
  assert.match(counts ?? "", new RegExp(`^total [\\d.]+% \\(${title.samples} sample`, "m"));
  await page.locator("#brand").hover();
  assert.ok(await tooltip.isHidden(), "the tooltip stays");
}

/**
 * @param {Page} page
 * @param {number} index
 * @param {() => Promise<void>} reset
 */
async function checkZoom(page, index, reset) {
  const before = await widths(page);
  await page.locator(BOXES).nth(index).click();
  const zoomed = await widths(page);
  assert.equal(zoomed[index]?.toFixed(6), before[0]?.toFixed(6), "the clicked frame does not fill the width");
  assert.ok(await page.locator(".caller").count(), "its callers are not set apart");
  await reset();
  assert.deepEqual(await widths(page), before, "reset does not restore the graph");
}

/**
 * @param {Page} page
 * @param {string} term
 * @param {Title[]} titles
 */
async function checkSearch(page, term, titles) {
  const [root, ...frames] = titles;
  const holders = frames.filter(({ label }) => label.includes(term));
  assert.ok(root && holders.length, `no frame holds ${term}`);

  await page.keyboard.press("/");
  await page.keyboard.insertText(term);
  assert.ok((await page.locator(".match").count()) >= holders.length, "a match is not marked");
  const status = (await page.locator("#matched").textContent()) ?? "";
  const matched = Number(/% \((\d+) sample/.exec(status)?.[1]);
  const least = Math.max(...holders.map(({ samples }) => samples));
  assert.ok(matched >= least && matched <= root.samples, `the share is wrong: ${status}`);

  await page.locator("#search").fill("(broken[");
  await page.keyboard.press("Escape");
  assert.equal(await page.locator(".match, .searching").count(), 0, "the search is not cleared");
}

const [file, term] = process.argv.slice(2);
assert.ok(file && term, "usage: flamegraph.js FILE.svg SEARCH_TERM");
const url = pathToFileURL(file).href;
const browser = await launchBrowser();
try {
  const page = await browser.newPage();
  const titles = await readTitles(page, file);
  const faults = watchForFaults(page);
  await page.goto(url);
  assert.deepEqual(faults, []);

  const index = await chooseBox(page);
  await checkTooltip(page, index, /** @type {Title} */ (titles[index]));
  await checkZoom(page, index, () => page.locator("#reset").click());
  await checkZoom(page, index, () => page.keyboard.press("Escape"));
  await checkSearch(page, term, titles);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
