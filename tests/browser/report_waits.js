// Uses the report's tab of waits. Usage: node report_waits.js REPORT.html
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { launchBrowser, watchForFaults } from "./browsers.js";

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  const faults = watchForFaults(page);
  await page.goto(pathToFileURL(process.argv[2] ?? "").href);
  const textsOf = (/** @type {string} */ selector) => page.locator(selector).allTextContents();
  assert.ok(await page.locator("#waits").isHidden());

  await page.locator("#lenses button", { hasText: "Waits" }).click();
  assert.ok(await page.locator("#hot").isHidden());
  assert.deepEqual(await textsOf("#waits .where"), ["serveapp.py:21", "fetchapp.py:8"]);
  assert.deepEqual(await textsOf("#waits .waited"), [
    "waited 2.4 s on a lock",
    "waited 300 ms on a lock",
  ]);
  assert.deepEqual(await textsOf("#waits .enders > *"), [
    "ended by <b>refresh (app.py:15) in process 20 75.0%",
    "ended by a timer 25.0%",
    "ended by a timer",
  ]);

  await page.locator("#waits .enders button").click();
  assert.equal(await page.locator("#subject h3").textContent(), "<b>refresh");
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
