// Times an HTML report, and prints each action's milliseconds as JSON. Each time lasts until the
// frame that shows the result has been painted.
// Usage: node bench/html_report.js FILE.html
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { launchBrowser, watchForFaults } from "../tests/browser/browsers.js";

const ROUNDS = 3;

/** Runs in the page, as soon as it has loaded. */
async function measure() {
  const painted = async () => {
    await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
    return performance.now();
  };
  const timed = async (/** @type {() => void} */ act) => {
    await new Promise((done) => setTimeout(done, 200));
    const start = performance.now();
    act();
    return (await painted()) - start;
  };
  const find = (/** @type {string} */ id) =>
    /** @type {HTMLInputElement} */ (document.getElementById(id));
  const open = [await painted()];

  // Down the widest boxes, which hold the most stacks, and out again.
  const { left, top } = find("flame").getBoundingClientRect();
  const zoom = [];
  for (const row of [3, 4, 5, 6]) {
    const at = { clientX: left + 2, clientY: top + 22 * row + 10 };
    find("flame").dispatchEvent(new MouseEvent("pointermove", at));
    if (find("tooltip").hidden) throw new Error(`no box starts row ${row}`);
    zoom.push(await timed(() => find("flame").dispatchEvent(new MouseEvent("click", at))));
  }
  zoom.push(await timed(() => find("unzoom").click()));

  const invert = [await timed(() => find("inverted").click())];
  find("search").value = "function_1";
  const search = [await timed(() => find("search").dispatchEvent(new Event("input")))];
  return { open, zoom, invert, search };
}

const browser = await launchBrowser();
try {
  /** @type {Record<string, number[]>} */
  const times = {};
  for (let round = 0; round < ROUNDS; round++) {
    const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
    const faults = watchForFaults(page);
    await page.goto(pathToFileURL(process.argv[2] ?? "").href);
    for (const [action, measured] of Object.entries(await page.evaluate(measure))) {
      (times[action] ??= []).push(...measured);
    }
    assert.deepEqual(faults, []);
    await page.close();
  }
  console.log(JSON.stringify(times));
} finally {
  await browser.close();
}
