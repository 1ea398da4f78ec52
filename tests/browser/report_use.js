// Searches, filters and goes back in an HTML report, in a low window. Exits with 0 if all works.
// Usage: node tests/browser/report_use.js FILE.html
// The report is that of tests/integration/test_browser.py, which has 300 samples.
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

import { launchBrowser, settle, travel, watchForFaults } from "./browsers.js";

/** @import { Page } from "playwright-core" */

const url = pathToFileURL(process.argv[2] ?? "").href;
const ROW_HEIGHT = 22;

const matched = (/** @type {Page} */ page) => page.locator("#matched").textContent();

/** @param {Page} page */
async function addressOf(page) {
  await settle(page);
  return page.evaluate(() => location.hash.slice(1));
}

/**
 * @param {Page} page
 * @param {string} hash
 */
async function open(page, hash = "") {
  await settle(page);
  await page.goto("about:blank");
  await page.goto(`${url}#${hash}`);
}

/**
 * The widest box of a row.
 * @param {number} level
 */
const boxAt = (level) => ({ position: { x: 9, y: (level + 0.5) * ROW_HEIGHT } });

/** @param {Page} page */
async function checkSearchFindsWhatThePageShows(page) {
  const shares = {
    "[sleep]": "16.3%",
    "[lock]": "25.0%",
    "[sleep]|[lock]": "41.3%",
    "[I/O]": "0%",
    "[gc]": "0%",
    "hog_[ab]": "25.0%",
    "app.py:33": "13.3%",
    " long app.py:330 ": "12.0%",
    "hog_a (app.py:381)": "8.0%",
    "hog_b\tapp.py:384": "17.0%",
    "app.py:3": "0%",
  };
  for (const [term, share] of Object.entries(shares)) {
    await page.locator("#search").fill(term);
    assert.equal(await matched(page), `${share} matched`, term);
  }
  await page.locator("#search").fill("[lock]");
  assert.deepEqual(await page.locator("#rows .name").allTextContents(), ["work"]);
  await page.selectOption("#grouping", "thread");
  await page.locator("#search").fill("MainThread");
  assert.equal(await matched(page), "33.3% matched");
}

/** @param {Page} page */
async function checkPatternIsRunOrSaysThatItWasNot(page) {
  const hash = `${new URLSearchParams({ search: "hog_(a|b)" })}`;
  await page.locator("#search").fill("hog_(a|b)");
  await settle(page);
  await page.reload();
  assert.equal(await matched(page), "25.0% matched");

  await open(page, hash);
  await page.keyboard.press("i");
  assert.equal(await matched(page), "Pattern not run: press Enter");
  assert.ok((await page.locator("#rows tr").count()) > 2, "it has emptied the table");
  await page.keyboard.press("Enter");
  assert.equal(await matched(page), "25.0% matched");
}

/** @param {Page} page */
async function checkHottestLineComesIntoSight(page) {
  await page.selectOption("#thread", "0");
  const numberInSight = () =>
    page.$eval("#source .marked", (row) => {
      const { left, top, height } = row.getBoundingClientRect();
      const isSeen = row.contains(document.elementFromPoint(left + 20, top + height / 2));
      return isSeen && row.querySelector(".number")?.textContent;
    });
  for (const line of ["33", "330", "330"]) {
    await page.locator("#hot button", { hasText: `step(${line})` }).click();
    assert.equal(await numberInSight(), line);
    await page.$eval("#source", (pane) => pane.scrollTo(0, 0));
    await page.evaluate(() => scrollTo(0, 0));
  }
}

/** @param {Page} page */
async function checkBackUndoesEachStep(page) {
  const describe = () =>
    page.evaluate(() => [
      document.querySelector("input")?.value,
      ...["shown", "unzoom", "range"].map((id) => {
        const part = document.getElementById(id);
        return !part?.hidden && part?.textContent;
      }),
    ]);
  const steps = [
    () => page.locator("#flame").click(boxAt(1)),
    () => page.locator("#search").pressSequentially("hog"),
    () => page.selectOption("#thread", "1"),
    async () => {
      await page.locator("#plot").hover({ position: { x: 100, y: 30 } });
      await page.mouse.down();
      for (const x of [400, 600, 800]) await page.mouse.move(x, 300);
      await page.mouse.up();
    },
  ];
  const views = [];
  for (const step of steps) {
    views.push(await describe());
    await step();
    assert.notDeepEqual(await describe(), views.at(-1));
  }
  await page.locator("#theme").click();
  for (const view of [...views].reverse()) {
    await travel(page, -1);
    assert.deepEqual(await describe(), view);
  }
  assert.equal(await page.locator("html").getAttribute("data-theme"), "dark");
  await travel(page, 1);
  assert.deepEqual(await describe(), views[1]);
}

/** @param {Page} page */
async function checkEmptiedChoicesAreCleared(page) {
  await page.locator("#flame").click(boxAt(1));
  await page.selectOption("#thread", "1");
  assert.match(await addressOf(page), /zoom=.*func=/, "what the filter leaves is cleared");
  await page.selectOption("#thread", "0");
  assert.equal(await addressOf(page), "thread=0");
  assert.ok(await page.locator("#unzoom").isHidden());
  assert.equal(await page.locator("#subject h3").textContent(), "long");
}

/** @param {Page} page */
async function checkLongNamesKeepTheirEnds(page) {
  const ends = await page.$$eval("#lane-names [data-tail]", (cuts) =>
    cuts.map((cut) => (cut.clientWidth ? cut.dataset.tail?.slice(-3) : "whole")),
  );
  assert.deepEqual(ends, ["whole", "0_0", "0_1"]);

  const painted = await page.evaluate(() => {
    /** @type {string[]} */
    const texts = [];
    CanvasRenderingContext2D.prototype.fillText = (/** @type {string} */ text) =>
      void texts.push(text);
    dispatchEvent(new Event("resize"));
    return texts;
  });
  assert.match(painted.find((text) => text.includes("…")) ?? "", /^Report.*….*_7$/);
}

/** @param {Page} page */
async function checkWaitingHasAColour(page) {
  for (const theme of ["light", "dark"]) {
    const chromas = await page.evaluate(() => {
      const canvas = document.querySelector("canvas#lanes");
      if (!(canvas instanceof HTMLCanvasElement)) return [];
      return [0.5, 0.8].map((down) => {
        const [x, y] = [0.9 * canvas.width, down * canvas.height];
        const rgb = canvas.getContext("2d")?.getImageData(x, y, 1, 1).data.slice(0, 3) ?? [];
        return Math.max(...rgb) - Math.min(...rgb);
      });
    });
    assert.ok(chromas.length && Math.min(...chromas) > 50, `waiting is grey in ${theme}`);
    await page.keyboard.press("t");
  }
}

/** @param {Page} page */
async function checkKeysWorkInAPicker(page) {
  await page.locator("#thread").focus();
  for (const key of ["t", "i"]) await page.keyboard.press(key);
  assert.equal(await addressOf(page), "inverted=true&theme=dark");
  await page.keyboard.press("/");
  assert.equal(await page.locator("#search:focus").count(), 1);
}

/** @param {Page} page */
async function checkTooltipGoesWithItsBox(page) {
  const changes = [
    () => page.keyboard.press("i"),
    () => travel(page, -1),
    () => page.evaluate(() => scrollBy(0, 5)),
  ];
  for (const [index, change] of changes.entries()) {
    await page.locator("#flame").hover({ position: { x: 9 + index, y: 1.5 * ROW_HEIGHT } });
    assert.ok(await page.locator("#tooltip").isVisible());
    await change();
    await page.locator("#tooltip").waitFor({ state: "hidden" });
  }
}

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1366, height: 650 } });
  const faults = watchForFaults(page);
  for (const check of [
    checkSearchFindsWhatThePageShows,
    checkPatternIsRunOrSaysThatItWasNot,
    checkHottestLineComesIntoSight,
    checkBackUndoesEachStep,
    checkEmptiedChoicesAreCleared,
    checkLongNamesKeepTheirEnds,
    checkWaitingHasAColour,
    checkKeysWorkInAPicker,
    checkTooltipGoesWithItsBox,
  ]) {
    await open(page);
    await check(page);
    assert.deepEqual(faults, [], check.name);
  }
} finally {
  await browser.close();
}
