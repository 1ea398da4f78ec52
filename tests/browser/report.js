// Opens HTML reports in a browser and uses them as a person would. Exits with 0 if all works.
// Usage: node tests/browser/report.js FOLDER
// It holds full.html, untimed.html and empty.html, of the scene "variety" in for_report.py.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";

import { launchBrowser, watchForFaults } from "./browsers.js";
import { countOf, readSamples } from "./report_samples.js";

/** @import { Locator, Page } from "playwright-core" */
/** @import { Sample } from "./report_samples.js" */

const HOSTILE = "</script><img src=x onerror=alert(1)>\"'&\\x1b[2J\\u202e蛇";
const [BLOCKS_OTHERS, SUSPENDED, SLEEP] = [4, 16, 7];
const ROW_HEIGHT = 22;

const folder = process.argv[2] ?? "";
const urlOf = (/** @type {string} */ name) => pathToFileURL(path.join(folder, name)).href;
const { samples: all, threadNames, grown } = readSamples(path.join(folder, "full.html"));
const samples = all.filter(({ state }) => !(state & SUSPENDED));
const recursing = samples.filter(({ names }) => names.includes("recurse"));

/** @param {string | null} text */
const samplesIn = (text) => Number(/([\d,]+) sample/.exec(text ?? "")?.[1]?.replaceAll(",", ""));
/** @param {Locator} found */
const samplesInTitle = async (found) => samplesIn(await found.first().getAttribute("title"));

/**
 * The header's count, the flame graph's root and the table must agree with the samples.
 * @param {Page} page
 * @param {Sample[]} expected
 */
async function checkShown(page, expected) {
  assert.equal(samplesIn(await page.locator("#shown").textContent()), countOf(expected));
  const titles = await page.$$eval("#rows td:first-child", (cells) =>
    cells.map((cell) => cell.getAttribute("title")),
  );
  const own = titles.reduce((sum, title) => sum + samplesIn(title), 0);
  assert.equal(own, countOf(expected.filter(({ names }) => names.length)));
  if (expected.length) assert.equal((await pointAt(page, 0)).samples, countOf(expected));
}

/**
 * The leftmost box of a row, which is its largest.
 * @param {Page} page
 * @param {number} level
 */
async function pointAt(page, level, x = 4) {
  await page.mouse.move(0, 0); // Firefox sends nothing for a move to where the pointer is
  await page.locator("#flame").hover({ position: { x, y: (level + 0.5) * ROW_HEIGHT } });
  const name = await page.locator("#tooltip .name").textContent();
  const figure = await page.locator("#tooltip .figure span").nth(1).textContent();
  return { name, samples: samplesIn(figure) };
}

/** @param {Page} page */
async function checkFunctions(page) {
  await checkShown(page, samples);
  const row = page.locator("#rows tr", { hasText: "recurse" }).filter({ hasNotText: "genexpr" });
  assert.equal(await samplesInTitle(row.locator("td").nth(1)), countOf(recursing));
  await row.click();
  const caller = page.locator("#callers button", { hasText: HOSTILE });
  assert.equal(await samplesInTitle(caller), countOf(recursing));

  const line = page.locator("#source .line", { hasText: "return recurse(depth - 1, kept)" });
  const number = Number(await line.locator(".number").textContent());
  const onLine = recursing.filter(({ names, lines }) =>
    lines.some((other, depth) => other === number && names[depth] === "recurse"),
  );
  assert.equal(await samplesInTitle(line), countOf(onLine));
  await page.locator("#source .fold").first().click();
  assert.match(await page.locator("#source").innerText(), /# <script>alert\(2\)<\/script>/);
  await caller.click();
  assert.equal(await page.locator("#subject h3").textContent(), HOSTILE);
  assert.equal(await page.locator("img, script").count(), 2, "a name became markup");

  await page.locator("th.name button").click();
  const names = await page.locator("#rows .name").allTextContents();
  assert.deepEqual(names, [...names].sort(new Intl.Collator("en").compare));
}

/** @param {Page} page */
async function checkFlame(page) {
  await page.selectOption("#thread", `${threadNames.indexOf("dozer")}`);
  const dozing = samples.filter(({ thread }) => threadNames[thread] === "dozer");
  await checkShown(page, dozing);
  await page.locator("#inverted").click();
  const asleep = countOf(dozing.filter(({ category }) => category === SLEEP));
  assert.deepEqual(await pointAt(page, 1), { name: "[sleep]", samples: asleep });
  assert.deepEqual(await pointAt(page, 2), { name: "doze", samples: asleep });
  await page.keyboard.press("i");
  await page.keyboard.press("Escape");

  const second = await pointAt(page, 1, 1150);
  assert.notEqual(second.name, (await pointAt(page, 1)).name);
  await page.locator("#flame").click({ position: { x: 1150, y: 1.5 * ROW_HEIGHT } });
  assert.deepEqual(await pointAt(page, 1), second, "the clicked box does not fill the width");
  await page.waitForURL(/zoom=/);
  await page.reload();
  assert.deepEqual(await pointAt(page, 1), second, "the address does not keep the zoom");

  await page.mouse.move(0, 0);
  for (const key of ["Escape", "f", "ArrowDown", "ArrowRight", "Enter"]) {
    await page.keyboard.press(key);
  }
  assert.deepEqual(await pointAt(page, 1), second, "the keyboard does not zoom");
  await page.keyboard.press("Escape");
}

/** @param {Page} page */
async function checkSearch(page) {
  for (const term of ["recurse", "^rec.*e$"]) {
    await page.keyboard.press("/");
    await page.keyboard.insertText(term);
    const share = parseFloat((await page.locator("#matched").textContent()) ?? "");
    assert.ok(Math.abs(share - (100 * countOf(recursing)) / countOf(samples)) <= 0.051);
    await page.keyboard.press("Escape");
  }
  await page.locator("#search").fill("(broken[");
  assert.equal(await page.locator("#matched").textContent(), "Not found, and not a valid pattern");
  await page.keyboard.press("Escape");
}

/** @param {Page} page */
async function checkFilters(page) {
  await page.locator("#plot").hover({ position: { x: 200, y: 30 } });
  await page.mouse.down();
  await page.locator("#plot").hover({ position: { x: 700, y: 30 } });
  await page.mouse.up();
  await page.waitForURL(/range=/);
  const [, from, to] = (/range=(\d+)\.(\d+)/.exec(page.url()) ?? []).map(Number);
  const inRange = samples.filter(({ bin }) => bin >= (from ?? 0) && bin < (to ?? 0));
  assert.ok(countOf(inRange) < countOf(samples));
  await checkShown(page, inRange);
  await page.keyboard.press("Escape");
  await page.keyboard.press("r");
  await page.keyboard.press("ArrowUp");
  assert.ok(await page.locator("#range").isVisible(), "the keyboard chooses no range");
  await page.locator("#range").click();

  await page.locator("#split button", { hasText: "Sleep" }).click();
  await checkShown(page, samples.filter(({ category }) => category === SLEEP));
  await page.getByRole("button", { name: "GIL holders" }).click();
  await checkShown(page, all.filter(({ state }) => state & BLOCKS_OTHERS));
  await page.getByRole("button", { name: "Memory growth" }).click();
  const growth = grown / 2 ** 20;
  const shown = /([\d.]+) MiB/.exec((await page.locator("#shown").textContent()) ?? "");
  assert.ok(Math.abs(Number(shown?.[1]) - growth) <= 0.5, `${shown} is not ${growth} MiB`);
  assert.match(await page.locator("#lane-names").innerText(), /Resident size\s+[\d.]+ MiB/);
  await page.waitForURL(/lens=memory/);
}

/** @param {Page} page */
async function checkAddresses(page) {
  const fields = "lens process thread category range zoom func sort grouping theme".split(" ");
  for (const value of ["__proto__", "999998.999999", "%zz<img src=x onerror=alert(3)>"]) {
    await page.goto(`${urlOf("full.html")}#${fields.map((name) => `${name}=${value}`).join("&")}`);
    await page.getByRole("button", { name: "Time", exact: true, pressed: true }).waitFor();
    await checkShown(page, samples);
  }
  await page.goto(`${urlOf("full.html")}#search=${encodeURIComponent("((.*)*)*!!")}&theme=dark`);
  await page.locator("[data-theme=dark] #matched", { hasText: "not run" }).waitFor();
}

/** @param {Page} page */
async function checkOtherProfiles(page) {
  await page.goto(urlOf("untimed.html"));
  assert.equal(samplesIn(await page.locator("#facts").textContent()), countOf(all));
  assert.ok(await page.locator("#timeline").isHidden());
  assert.equal((await pointAt(page, 0)).name, "all");
  await page.goto(urlOf("empty.html"));
  assert.match(await page.locator("#empty").innerText(), /No samples/);
}

/**
 * As a notebook shows it: narrow, and in a frame that has no address and no origin.
 * @param {Page} page
 */
async function checkInFrame(page) {
  await page.goto("about:blank");
  await page.setContent('<iframe sandbox="allow-scripts" width="380" height="700"></iframe>');
  const text = readFileSync(path.join(folder, "full.html"), "utf8");
  await page.$eval("iframe", (frame, html) => void (frame.srcdoc = html), text);
  const frame = page.frameLocator("iframe");
  await frame.locator("#inverted").click();
  await frame.locator("#inverted[aria-pressed=true]").waitFor();
  assert.ok(await frame.locator("html").evaluate((html) => html.scrollWidth <= html.clientWidth));
}

const browser = await launchBrowser();
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 1100 } });
  const faults = watchForFaults(page);
  await page.goto(urlOf("full.html"));
  const checks = [checkFunctions, checkFlame, checkSearch, checkFilters, checkAddresses];
  for (const check of [...checks, checkOtherProfiles, checkInFrame]) {
    await check(page);
    assert.deepEqual(faults, [], check.name);
  }
} finally {
  await browser.close();
}
