// The format-v1 vectors in a real browser: on the page, and in the offline checker.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { checkFile, download, inRepository, launch, openChecker, screenshot, Site, VECTORS, verify, visit } from "./harness.js";

/** @param {string} name */
const linesOf = (name) => readFileSync(join(VECTORS, name), "utf8").trimEnd().split("\n");

const CHECKER = inRepository("docs/receipt-checker.html");
/** @type {import("../static/verify/log.js").Checkpoint[]} */
const checkpoints = linesOf("checkpoints.ndjson").map((line) => JSON.parse(line));
const site = new Site();
/** @type {import("playwright-core").Browser} */
let browser;
let url = "";

before(async () => {
  await site.run("seal", join(VECTORS, "input.ndjson"), "--station-field", "station", "--time-field", "time", "--aggregate", "temperature", "--drop", "received", "--missing=-999");
  [browser, url] = await Promise.all([launch(), site.start("serve")]);
});
after(() => Promise.all([browser.close(), site.stop()]));

/** @param {(typeof checkpoints)[number]} checkpoint */
const address = ({ station, windowStart, revision }) => new URLSearchParams({ station, at: windowStart, revision: String(revision) });

test("the page verifies every vector, and offers the committed checker", async (t) => {
  const page = await visit(t, browser, url);
  for (const checkpoint of checkpoints) {
    await page.goto(`${url}#${address(checkpoint)}`);
    await page.getByText(checkpoint.merkleRoot, { exact: true }).waitFor();
    assert.deepEqual(await verify(page, site.key), ["passed"]);
    assert.match(await page.locator('[data-check="Merkle root"]').innerText(), new RegExp(checkpoint.merkleRoot));
  }
  assert.deepEqual(await download(page, page.getByRole("link", { name: "Offline checker" })), readFileSync(CHECKER));
});

test("the checker, as a file and offline, proves every record of the vectors and no other", async (t) => {
  const page = await openChecker(t, browser);
  await page.getByLabel("Public key").fill(site.key);
  const proven = [];
  let receipt = "";
  for (const checkpoint of checkpoints) {
    for (let record = 0; record < checkpoint.recordCount; record++) {
      receipt = await (await fetch(`${url}api/v1/receipt?${address(checkpoint)}&record=${record}`)).text();
      assert.deepEqual(await checkFile(page, receipt), ["passed"]);
      proven.push(await page.locator("dd code").first().textContent());
    }
  }
  assert.deepEqual(proven, linesOf("payloads.ndjson"));
  await screenshot(page, "checker");
  assert.deepEqual(await checkFile(page, receipt.replace('temperature\\":3', 'temperature\\":4')), ["failed", "Record"]);
  assert.equal(await page.locator("dd").count(), 0, "what is not proven is not shown");
  assert.deepEqual(await checkFile(page, "station,time\n"), ["unchecked", "Form"]);
});
