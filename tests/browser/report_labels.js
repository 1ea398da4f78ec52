// Uses the report's picker of labels. Usage: node report_labels.js REPORT.html
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { launchBrowser, watchForFaults } from "./browsers.js";

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  const faults = watchForFaults(page);
  await page.goto(pathToFileURL(process.argv[2] ?? "").href);
  const textsOf = (/** @type {string} */ selector) => page.locator(selector).allTextContents();
  assert.deepEqual(await textsOf("#label option"), [
    "All labels",
    "GET /users/{id} · 50.0%",
    "POST /orders · 30.0%",
    "GET /</script><b>;x\\x0a\\x1b[31m · 5.0%",
    "7 · 70.0%",
    "17 · 10.0%",
  ]);

  await page.locator("#label").selectOption({ label: "POST /orders · 30.0%" });
  await page.reload();
  assert.match((await page.locator("#shown").textContent()) ?? "", /^Showing 30 samples/);
  assert.deepEqual(await textsOf("#hot .where"), ["queryapp.py:9"]);

  await page.keyboard.press("Escape");
  assert.equal(await page.locator("#label").inputValue(), "-1");
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
