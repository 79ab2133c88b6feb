// The offline checker in Firefox, which Playwright drives through WebDriver BiDi.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import { firefox } from "playwright-core";

import { checkFile, enterTrust, inRepository, program, screenshot, Site } from "./harness.js";

const browser = await firefox.launch({
  channel: "moz-firefox", executablePath: program("firefox-esr", "firefox"), args: ["--offline"],
  firefoxUserPrefs: { "network.dns.disabled": true, "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false, "dom.push.connection.enabled": false },
});
after(() => browser.close());

/** @param {string} path below internal/format */
const read = (path) => readFileSync(inRepository(`internal/format/${path}`), "utf8");

test("the checker passes a true receipt and statement in Firefox, and no altered one", async () => {
  // Firefox ESR lacks the command by which Playwright would emulate these.
  const page = await browser.newPage({ colorScheme: null, reducedMotion: null, forcedColors: null, contrast: null });
  /** @type {unknown[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));
  await page.goto(pathToFileURL(inRepository("docs/receipt-checker.html")).href);

  const receipt = read("receipt/testdata/receipt.json");
  await enterTrust(page, { keys: read("receipt/testdata/signer.pub") });
  assert.deepEqual(await checkFile(page, receipt), ["passed"]);
  assert.deepEqual(await checkFile(page, receipt.replace(/(?<=temperature\\":)\d/, "9")), ["failed", "Record"]);

  const vector = JSON.parse(read("statement/testdata/vectors.ndjson").split("\n")[0]);
  const statement = read("statement/testdata/statement.json");
  await enterTrust(page, { keys: await new Site().run("keygen") });
  assert.deepEqual(await checkFile(page, statement), ["failed", "Signature"]);
  await enterTrust(page, { keys: vector.key });
  assert.deepEqual(await checkFile(page, statement.replace('"field"', '"field ":1,"field"')), ["failed", "Form"]);
  assert.deepEqual(await checkFile(page, statement), ["passed"]);
  assert.equal(`PASSED: ${await page.locator(".certificate h2").textContent()}`, vector.text.split("\n")[0]);
  await screenshot(page, "firefox");
  assert.deepEqual(errors, []);
});
