// Uses the timeline of the agent's folder, in the time zone of India.
// Usage: node report_folder.js REPORT.html
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { launchBrowser, settle, watchForFaults } from "./browsers.js";

const MINUTES = 100;
const LANE = 26;

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1600, height: 1000 } });
  const faults = watchForFaults(page);
  await page.goto(pathToFileURL(process.argv[2] ?? "").href);
  const textOf = async (/** @type {string} */ selector) =>
    (await page.locator(selector).textContent()) ?? "";
  assert.match(await textOf("#facts"), /26 Oct 2025 02:30:00 – 04:10:00 \S+1 gap of 20 min/);
  assert.deepEqual(await page.locator("#lane-names > *").allTextContents(), [
    "All2.00",
    "shop.py in shop-1/web2.00",
    "mailer.py0.25",
  ]);

  const box = await page.locator("#lanes").boundingBox();
  assert.ok(box);
  const xOf = (/** @type {number} */ minute) => box.x + (box.width * minute) / MINUTES;
  /** How many pixels of a lane's height have the colour of the program's own code. */
  const heightAt = (/** @type {number} */ minute, /** @type {number} */ lane) =>
    page.evaluate(
      ({ part, top, height }) => {
        const canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("lanes"));
        const { data } = /** @type {CanvasRenderingContext2D} */ (
          canvas.getContext("2d")
        ).getImageData(canvas.width * part, top, 1, height);
        return data.filter((red, at) => at % 4 === 0 && red > (data[at + 2] ?? 0) + 100).length;
      },
      { part: minute / MINUTES, top: lane * LANE, height: LANE },
    );
  const minutes = [39.8, 40.2, 59.8, 60.2, 90];
  const heights = (/** @type {number} */ lane) =>
    Promise.all(minutes.map((minute) => heightAt(minute, lane)));
  assert.deepEqual(await heights(1), [23, 0, 0, 6, 6]);
  assert.deepEqual(await heights(2), [0, 0, 0, 0, 6]);

  await page.mouse.move(xOf(50), box.y + LANE + 5);
  assert.equal(await textOf("#tooltip"), "Not sampled26 Oct 03:10:00 – 03:30:00");
  await page.mouse.move(xOf(70.5), box.y + LANE + 5);
  assert.match(await textOf("#tooltip"), /web26 Oct 03:40:00 – 03:41:00CPUs0\.50/);

  await page.mouse.move(xOf(50), box.y + 5);
  await page.mouse.down();
  await page.mouse.move(xOf(84.5), box.y + 5);
  await page.mouse.up();
  await settle(page);
  await page.reload();
  assert.equal(await textOf("#range"), "26 Oct 03:30:00 – 03:55:00");
  assert.match(await textOf("#shown"), /^Showing 9,075 samples/);
  const chosen = await page.locator("#window").boundingBox();
  assert.ok(chosen && Math.abs(chosen.x - xOf(60)) < 2);

  await page.locator("#lane-names button", { hasText: "mailer.py" }).click();
  assert.match(await textOf("#shown"), /^Showing 825 samples/);
  await page.keyboard.press("Escape");
  assert.match(await textOf("#shown"), /^Showing 69,300 samples/);
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
