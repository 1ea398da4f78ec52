// Starts the system's Chromium or Firefox, and hears what goes wrong in its pages.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";

import { chromium, firefox } from "playwright-core";

/** @param {string[]} names */
function findProgram(...names) {
  const found = (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((directory) => names.map((name) => path.join(directory, name)))
    .find(existsSync);
  assert.ok(found, `${names[0]} is not on PATH`);
  return found;
}

/** The one that $PITVIPER_BROWSER names. The channel drives a stock Firefox, by WebDriver BiDi. */
export function launchBrowser() {
  return process.env.PITVIPER_BROWSER === "firefox-esr"
    ? firefox.launch({ channel: "moz-firefox", executablePath: findProgram("firefox-esr") })
    : chromium.launch({ executablePath: findProgram("chromium", "chromium-browser") });
}

/**
 * A list that grows by each error, refusal by the page's policy, dialog and use of the network.
 * @param {import("playwright-core").Page} page
 * @param {string} [site] the test's own server
 */
export function watchForFaults(page, site) {
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => {
    const url = request.url();
    if (!/^(file|data):/.test(url) && !(site && url.startsWith(site))) faults.push(url);
  });
  page.on("dialog", (dialog) => {
    faults.push(`a dialog opened: ${dialog.message()}`);
    return dialog.dismiss();
  });
  return faults;
}

/**
 * Lets the page write what it has yet to write to its history. Timers run in order, and this one
 * is longer than that of web/shared/steps.js.
 * @param {import("playwright-core").Page} page
 */
export function settle(page) {
  return page.evaluate(() => new Promise((done) => setTimeout(done, 101)));
}

/**
 * Presses Back or Forward, and waits until the page has heard of it.
 * @param {import("playwright-core").Page} page
 * @param {number} steps
 */
export async function travel(page, steps) {
  await settle(page);
  await page.evaluate(async (delta) => {
    history.go(delta);
    await new Promise((done) => addEventListener("popstate", done, { once: true }));
  }, steps);
}
