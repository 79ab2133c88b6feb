// The offline checker in Firefox. Puppeteer drives it, since Playwright needs a build of its own.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";
import puppeteer from "puppeteer-core";

import { inRepository, program, Site } from "./harness.js";

const browser = await puppeteer.launch({
  browser: "firefox", executablePath: program("firefox-esr", "firefox"), args: ["--offline"], timeout: 90_000,
  extraPrefsFirefox: { "network.dns.disabled": true, "network.captive-portal-service.enabled": false, "network.connectivity-service.enabled": false, "dom.push.connection.enabled": false },
});
after(() => browser.close());

/** @param {string} path below internal/format */
const read = (path) => readFileSync(inRepository(`internal/format/${path}`), "utf8");

test("the checker passes a true receipt and statement in Firefox, and no altered one", async () => {
  const [page, site] = [await browser.newPage(), new Site()];
  /** @type {unknown[]} */
  const errors = [];
  page.on("pageerror", (error) => errors.push(error));

  /** Returns the outcome, with the names of the checks that did not pass. @param {string} content @param {string} key */
  async function check(content, key) {
    const file = join(site.dir, "evidence.json");
    writeFileSync(file, content);
    await page.goto(pathToFileURL(inRepository("docs/receipt-checker.html")).href);
    await (await page.$("input"))?.uploadFile(file);
    await page.$eval("textarea", (field, text) => (field.value = text), key);
    await page.click("button");
    await page.waitForSelector(".report");
    return page.$eval(".report", (report) => [report.getAttribute("data-outcome"), ...[...report.querySelectorAll("li:not(.passed) strong")].map((name) => name.textContent)]);
  }

  const [receipt, receiptKey] = [read("receipt/testdata/receipt.json"), read("receipt/testdata/signer.pub")];
  assert.deepEqual(await check(receipt, receiptKey), ["passed"]);
  assert.deepEqual(await check(receipt.replace(/(?<=temperature\\":)-?\d/, "9"), receiptKey), ["failed", "Record"]);

  const vector = JSON.parse(read("statement/testdata/vectors.ndjson").split("\n")[0]);
  const statement = JSON.stringify(vector.statement);
  assert.deepEqual(await check(statement, await site.run("keygen")), ["failed", "Signature"]);
  assert.deepEqual(await check(statement.replace('"temperature"', '"humidity"'), vector.key), ["failed", "Form"]);
  assert.deepEqual(await check(statement, vector.key), ["passed"]);
  assert.equal(`PASSED: ${await page.$eval(".certificate h2", (heading) => heading.textContent)}`, vector.text.split("\n")[0]);
  assert.deepEqual(errors, []);
});
