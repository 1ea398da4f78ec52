// Uses the report's requests, slow calls and stalls. Usage: node report_episodes.js REPORT.html
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { launchBrowser, watchForFaults } from "./browsers.js";

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  const faults = watchForFaults(page);
  await page.goto(pathToFileURL(process.argv[2] ?? "").href);
  const textsOf = (/** @type {string} */ selector) => page.locator(selector).allTextContents();
  const subjects = {
    Requests: ["GET /orders", "GET /<b>\\x1b"],
    "Slow calls": ["orders (app.py:10)"],
    Stalls: ["rebuild (app.py:19)"],
  };
  assert.deepEqual(await textsOf("#episode-tabs button"), Object.keys(subjects));
  for (const [tab, expected] of Object.entries(subjects)) {
    await page.locator("#episode-tabs button", { hasText: tab }).click();
    assert.deepEqual(await textsOf("#episodes b"), expected);
    await page.locator("#episodes button").click();
    assert.deepEqual(await textsOf("#range"), ["1 s – 1.4 s"]);
    assert.match((await textsOf("#lane-names [aria-pressed=true]")).join(), /^main/);
    assert.match((await textsOf("#shown")).join(), /^Showing 40 samples/);
    await page.locator("#episodes [aria-pressed=true]").click();
    assert.match((await textsOf("#shown")).join(), /^Showing 400 samples/);
  }
  await page.reload();
  assert.deepEqual(await textsOf("#episode-tabs [aria-pressed=true]"), ["Stalls"]);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
