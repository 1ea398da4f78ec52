// Starts the system's Chromium, and hears what goes wrong in its pages.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import path from "node:path";

import { chromium } from "playwright-core";

export function launchChromium() {
  const executablePath = (process.env.PATH ?? "")
    .split(path.delimiter)
    .flatMap((directory) => ["chromium", "chromium-browser"].map((n) => path.join(directory, n)))
    .find(existsSync);
  assert.ok(executablePath, "chromium is not on PATH");
  return chromium.launch({ executablePath });
}

/**
 * A list that grows by each error, refusal by the page's policy, dialog and use of the network.
 * @param {import("playwright-core").Page} page
 */
export function watchForFaults(page) {
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  page.on("request", (request) => {
    if (!/^(file|data):/.test(request.url())) faults.push(request.url());
  });
  page.on("dialog", (dialog) => {
    faults.push(`a dialog opened: ${dialog.message()}`);
    return dialog.dismiss();
  });
  return faults;
}
