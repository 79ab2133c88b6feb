// An indexed pipeline of the real program: its statements on the screen and on paper, its receipts and its page.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { checkFile, enterTrust, launch, openChecker, reading, screenshot, Site, verify, visit } from "./harness.js";

const STATION = "fridge-7";
const site = new Site();
/** @param {string} name */
const file = (name) => join(site.dir, name);
/** @type {import("playwright-core").Browser} */
let browser;
/** @type {import("../static/verify/requirements.js").TrustTexts} */
let trust;

/** Generates a reading every hour of January and February. */
const winter = () => Array.from({ length: 60 * 24 }, (_, hour) => reading(STATION, hour * 60, Number((5 + 1.9 * Math.sin(hour / 5) * Math.cos(hour / 90)).toFixed(1))));

async function prepareSite() {
  await site.feed("seal", winter(), "--aggregate", "temperature", "--window", "24h", "--missing=-999");
  await site.run("index", "--fields", "temperature");
  await site.run("keygen", "--auditor", file("acme.key"), "--name", "acme");
  await site.run("verify", "--key", file("keys/signer.pub"), "--cosign", file("acme.key"), "-o", file("acme.json"));
  await site.run("attest", file("acme.json"));
  trust = { keys: site.key, auditors: readFileSync(file("acme.pub"), "utf8") };
}
before(async () => {
  [browser] = await Promise.all([launch(), prepareSite()]);
});
after(() => Promise.all([browser.close(), site.stop()]));

/** Returns a statement from the start of 2024, with a row for each day. @param {string} to @param {...string} args */
async function statementUpTo(to, ...args) {
  await site.run("statement", "--station", STATION, "--field", "temperature", "--from", "2024-01-01", "--to", to, "--timezone", "Europe/Berlin",
    "--between", "2,8", "--max-gap", "90m", "--by", "day", "-o", file(`${to}.json`), ...args);
  return readFileSync(file(`${to}.json`));
}

/** Prints the page, and keeps the file if SCREENSHOTS names a folder. @param {import("playwright-core").Page} page @param {string} name @param {string} format */
async function printedPages(page, name, format) {
  const pdf = await page.pdf({ format, path: process.env.SCREENSHOTS && join(process.env.SCREENSHOTS, `${name}-${format}.pdf`) });
  return pdf.toString("latin1").match(/\/Type \/Page\b/g)?.length;
}

test("the certificate of a month, with its days and its records, prints alone on one page", async (t) => {
  const [page, statement] = await Promise.all([openChecker(t, browser, { colorScheme: "dark" }), statementUpTo("2024-02-01", "--with-records")]);
  await enterTrust(page, trust);
  assert.deepEqual(await checkFile(page, statement), ["passed"]);
  const said = await site.run("verify", file("2024-02-01.json"), "--key", file("keys/signer.pub"), "--auditor", file("acme.pub"));
  for (const line of await page.locator(".certificate").locator("h2, li, .vouched").allTextContents()) assert(said.includes(line), `the command does not say: ${line}`);
  assert.equal(await page.locator(".certificate tbody tr").count(), 31);
  assert.deepEqual(await page.locator(".certificate dd").allTextContents(), [site.key.trim(), JSON.parse(JSON.parse(String(statement)).register.steps[0].segment.entry).origin,
    createHash("sha256").update(statement).digest("hex")]);
  await screenshot(page, "certificate");
  for (const format of ["A4", "Letter"]) assert.equal(await printedPages(page, "certificate", format), 1, format);
  await page.locator(".certificate li").last().evaluate((line) => line.after(...Array.from({ length: 5 }, () => line.cloneNode(true))));
  assert.equal(await printedPages(page, "longer", "Letter"), 1, "there is room for the lines of witnesses, conflicts and corrections");
  await page.emulateMedia({ media: "print" });
  assert.equal(await page.locator("main").innerText(), await page.locator(".certificate").innerText());
});

test("more rows follow the certificate on a page of their own, and fit a phone", async (t) => {
  const [page, statement] = await Promise.all([openChecker(t, browser, { viewport: { width: 375, height: 700 } }), statementUpTo("2024-03-01")]);
  await enterTrust(page, trust);
  assert.deepEqual(await checkFile(page, statement), ["passed"]);
  assert.deepEqual([await page.locator(".certificate tr").count(), await page.locator(".appendix tbody tr").count()], [0, 60]);
  await screenshot(page, "certificate-phone");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
  assert.equal(await printedPages(page, "appendix", "A4"), 2);

  await enterTrust(page, { keys: await new Site().run("keygen") });
  assert.equal(await page.locator(".certificate, .appendix").count(), 0, "a change of the form clears the certificate");
  assert.deepEqual(await checkFile(page, statement), ["failed", "Signature"]);
  assert.equal(await page.locator(".certificate, .appendix").count(), 0, "what does not hold has no certificate");
});

test("an attested receipt and a window of an indexed pipeline hold", async (t) => {
  const [checker, receipt] = await Promise.all([openChecker(t, browser), site.run("prove", "--station", STATION, "--at", "2024-01-01T06:00Z", "--attested")]);
  assert.match(receipt, /\\"decision\\":\d+.*\\"index\\":\{/);
  await enterTrust(checker, trust);
  assert.deepEqual(await checkFile(checker, receipt), ["passed"]);

  const page = await visit(t, browser, `${await site.start("serve")}#station=${STATION}&at=2024-01-01T00:00Z`);
  await page.getByRole("button", { name: "Verify" }).waitFor();
  assert.deepEqual(await verify(page, trust.keys, trust), ["passed"]);
});
