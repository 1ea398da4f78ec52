// Uses an SVG flame graph as a file, and as Ray's dashboard serves it. Exits with 0 if all works.
// Usage: node tests/browser/flamegraph_use.js FILE.svg
// The graph is that of tests/integration/test_browser.py, which has 100 samples.
import assert from "node:assert/strict";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { pathToFileURL } from "node:url";

import { launchBrowser, travel, watchForFaults } from "./browsers.js";

/** @import { Page } from "playwright-core" */

const file = process.argv[2] ?? "";

/**
 * @param {Page} page
 * @param {string} caption its start
 */
function boxOf(page, caption) {
  return page.locator("#frames g", { hasText: caption }).first().locator("rect");
}

/** @param {Page} page */
async function checkSearchFindsWhatTheGraphShows(page) {
  const counts = {
    "app.py:33": 40,
    "long (app.py:330)": 30,
    "long app.py:330": 30,
    "app.py:3": 0,
    "hog_(a|b)": 20,
    "[gil wait]": 30,
    "[sleep]": 0,
    "[gil wait]|[lock]": 30,
    "old (copy)": 15,
  };
  for (const [term, count] of Object.entries(counts)) {
    await page.locator("#search").fill(term);
    const expected = `Matched ${count}.00% (${count} samples)`;
    assert.equal(await page.locator("#matched").textContent(), expected, term);
  }
  await page.locator("#search").fill("hog_(a");
  assert.match((await page.locator("#matched").textContent()) ?? "", /not a valid pattern/);
  await page.keyboard.press("Escape");
}

/** @param {Page} page */
async function checkNames(page) {
  const labels = {
    load: ["load", "old (copy)/io.py:5"],
    "[worker": ["[worker: lib (v2)]", ""],
  };
  for (const [caption, label] of Object.entries(labels)) {
    await boxOf(page, caption).hover();
    assert.deepEqual((await page.locator("#tooltip div").allTextContents()).slice(0, 2), label);
  }
  assert.equal(await page.locator("#frames text", { hasText: /^Rep.*….*_7$/ }).count(), 1);
  assert.match((await boxOf(page, "[gil wait]").getAttribute("fill")) ?? "", /waiting/);
  assert.match((await page.locator("#facts").textContent()) ?? "", / s · wall/);
}

/** @param {Page} page */
async function checkBackUndoesEachStep(page) {
  const describe = async () => [
    await page.locator(".caller").count(),
    await page.$eval("input", (input) => input.value),
    await page.locator(".match").count(),
  ];
  await boxOf(page, "load").click();
  assert.ok(await page.locator("#reset").isVisible());
  await page.locator("#search").pressSequentially("hog");
  assert.deepEqual(await describe(), [2, "hog", 61]);
  await travel(page, -1);
  assert.deepEqual(await describe(), [2, "", 0]);
  await travel(page, -1);
  assert.deepEqual(await describe(), [0, "", 0]);
}

/** @param {Page} page */
async function checkTooltipGoesWithItsBox(page) {
  await boxOf(page, "long").click();
  const changes = [() => page.keyboard.press("Escape"), () => page.evaluate(() => scrollBy(0, 3))];
  for (const change of changes) {
    await boxOf(page, "long").hover({ position: { x: 9, y: 9 } });
    assert.ok(await page.locator("#tooltip").isVisible());
    await change();
    await page.locator("#tooltip").waitFor({ state: "hidden" });
  }
}

/** @param {Page} page */
async function checkDeepestBoxIsInReach(page) {
  const isHit = await page.$$eval("#frames rect", (boxes) => {
    const bottomOf = (/** @type {Element} */ box) => box.getBoundingClientRect().bottom;
    const deepest = boxes.reduce((a, b) => (bottomOf(a) > bottomOf(b) ? a : b));
    scrollBy(0, bottomOf(deepest));
    const { left, top } = deepest.getBoundingClientRect();
    return document.elementFromPoint(left + 5, top + 5) === deepest;
  });
  assert.ok(isHit, "the graph is cut off");
}

// Ray puts a style sheet in front of the file, and names no encoding.
const host = '<p>A warning</p><style>svg { width: 100%; height: 100%; }</style>\n';
const server = createServer((_, response) => {
  response.setHeader("Content-Type", "text/html");
  response.end(host + readFileSync(file, "utf8"));
});
await once(server.listen(0, "127.0.0.1"), "listening");
const { port } = /** @type {import("node:net").AddressInfo} */ (server.address());
const site = `http://127.0.0.1:${port}/`;

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1366, height: 650 } });
  const faults = watchForFaults(page, site);
  for (const url of [pathToFileURL(file).href, site]) {
    await page.goto(url);
    for (const check of [
      checkSearchFindsWhatTheGraphShows,
      checkNames,
      checkBackUndoesEachStep,
      checkTooltipGoesWithItsBox,
      checkDeepestBoxIsInReach,
    ]) {
      await check(page);
      assert.deepEqual(faults, [], check.name);
    }
  }
} finally {
  await browser.close();
  server.close();
}
