// Holds the figures on a report's first screen to those that `pitviper report` printed.
// Usage: node report_figures.js REPORT.html EXPECTED.json
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

import { launchBrowser, watchForFaults } from "./browsers.js";

/** @typedef {{lines: string[], functions: string[][]}} Tab */

const [file = "", figures = ""] = process.argv.slice(2);
/** @type {{tabs: Record<string, Tab>, split: string[], idle: string, process: string}} */
const expected = JSON.parse(readFileSync(figures, "utf8"));

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  const faults = watchForFaults(page);
  await page.goto(pathToFileURL(file).href);
  const textsOf = (/** @type {string} */ selector) => page.locator(selector).allTextContents();

  assert.deepEqual(await textsOf("#split button"), expected.split);
  assert.ok((await textsOf("#hot-notes"))[0]?.startsWith(expected.idle));
  assert.ok((await textsOf("#process option")).some((text) => text.includes(expected.process)));
  for (const [name, { lines, functions }] of Object.entries(expected.tabs)) {
    await page.locator("#lenses button", { hasText: name }).click();
    const rows = await textsOf("#hot button");
    assert.deepEqual(rows.slice(0, lines.length), lines);
    const table = await textsOf("#functions tbody tr");
    for (const parts of functions) {
      const isIt = (/** @type {string} */ row) => parts.every((part) => row.includes(part));
      assert.ok(table.some(isIt), `${parts} is not among ${table.join("\n")}`);
    }
  }
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
