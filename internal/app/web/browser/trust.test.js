// The page's own check of a pipeline whose key has changed, and for which others vouch.

import assert from "node:assert/strict";
import { cpSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { download, inRepository, launch, reading, screenshot, Site, verify, visit } from "./harness.js";

/** @import { Browser, Page } from "playwright-core" */
/** @import { TestContext } from "node:test" */

const LOG = "archive/weather/logs/files/0";
const ATTESTATIONS = "archive/weather/attestations";

/** It has sealed station early under the first key. */
const original = new Site();
/** @type {Browser} */
let browser;
before(async () => {
  [browser] = await Promise.all([launch(), original.feed("seal", [reading("early", 0, 1), reading("early", 10, 2)], "--aggregate", "temperature")]);
});
after(() => browser.close());

/** @param {TestContext} t */
async function copyWithNextKey(t) {
  const site = new Site();
  cpSync(original.dir, site.dir, { recursive: true });
  t.after(() => site.stop());
  const file = (/** @type {string} */ name) => join(site.dir, name);
  await site.run("keygen", "--signing-key", file("next.key"));
  return { site, file, text: (/** @type {string} */ name) => readFileSync(file(name), "utf8") };
}

/** @param {Page} page @param {string} url @param {string} station */
async function openWindow(page, url, station) {
  await page.goto(`${url}#station=${station}&at=2024-01-01T00:00Z`);
  await page.getByText(`"station":"${station}"`).last().waitFor();
  await page.getByRole("button", { name: "Verify" }).waitFor();
}

/** @param {Page} page */
const sentenceOf = (page) => page.locator(".trust").innerText();

test("either key verifies the windows of both, and those who are required must vouch", async (t) => {
  const { site, file, text } = await copyWithNextKey(t);
  const [next, pinned] = [["--signing-key", file("next.key")], ["--key", file("next.pub")]];
  await site.run("verify", "--key", file("keys/signer.pub"), "--save-head", file("kept.head"));
  await site.run("rotate-key", "--new-key", file("next.key"));
  await site.feed("seal", [reading("later", 0, 3)], ...next);
  for (const name of ["acme", "north"]) {
    await site.run("keygen", "--auditor", file(`${name}.key`), "--name", name);
    await site.run("verify", ...pinned, "--cosign", file(`${name}.key`), "-o", file(`${name}.json`));
    await site.run("attest", file(`${name}.json`));
  }
  // A witness's cosignature has the same form as an auditor's, so copies serve as those of witnesses.
  for (const folder of readdirSync(file(ATTESTATIONS))) cpSync(file(`${ATTESTATIONS}/${folder}`), file(`${ATTESTATIONS}/${folder.replace("auditor", "witness")}`), { recursive: true });
  await site.feed("seal", [reading("newest", 0, 4)], ...next);
  const required = { policy: `witness north ${text("north.pub")}quorum north\n`, auditors: text("acme.pub"), head: text("kept.head") };
  writeFileSync(file("policy.txt"), required.policy);
  const stranger = await new Site().run("keygen");

  const url = await site.start("serve");
  const page = await visit(t, browser, url);
  for (const station of ["early", "later", "newest"]) {
    await openWindow(page, url, station);
    assert.deepEqual(await verify(page, site.key), ["passed"]);
    assert.deepEqual(await verify(page, text("next.pub")), ["passed"]);
    assert.match(await sentenceOf(page), station === "newest" ? /alone, and nothing says as of when\.$/ : /alone, as of \S+ by the operator's own clock\.$/);
    assert.deepEqual(await verify(page, stranger), ["failed", "Signature"]);
    assert.deepEqual(await verify(page, site.key, required), station === "newest" ? ["failed", "Requirements"] : ["passed"]);
  }

  await openWindow(page, url, "early");
  assert.equal(await page.getByLabel("Kept head").inputValue(), required.head, "the tab remembers the fields");
  assert.deepEqual(await verify(page, text("next.pub"), required), ["passed"]);
  await screenshot(page, "window-attested");
  writeFileSync(file("receipt.json"), await download(page, page.getByRole("button", { name: "Attested" }).first()));
  const printed = await new Site().run("verify-receipt", file("receipt.json"), ...pinned, "--policy", file("policy.txt"), "--auditor", file("acme.pub"));
  assert.match(await sentenceOf(page), /on witness north as of .*, and on auditor acme as of /);
  assert.equal(await sentenceOf(page), printed.trimEnd().split("\n").at(-1));

  await site.run("keygen", "--auditor", file("absent.key"));
  const authorities = readFileSync(inRepository("internal/format/receipt/testdata/attested/tsa-root.pem"), "utf8");
  const [origin, size, ...rest] = required.head.split("\n");
  assert.deepEqual(await verify(page, site.key, { auditors: text("absent.pub") }), ["failed", "Auditor"]);
  assert.deepEqual(await verify(page, site.key, { authorities }), ["failed", "Timestamp"]);
  assert.deepEqual(await verify(page, site.key, { head: [origin, Number(size) + 1, ...rest].join("\n") }), ["failed", "Kept head"]);
  assert.deepEqual(await verify(page, site.key, { head: [origin, 99, ...rest].join("\n") }), ["failed", "Archive"]);
  assert.deepEqual(await verify(page, site.key, { auditors: text("acme.key") }), ["unchecked", "Requirements"]);
  assert.doesNotMatch(await page.evaluate(() => JSON.stringify({ ...sessionStorage })), /PRIVATE/);
});

test("what a thief seals with the retired key fails under either key", async (t) => {
  const [{ site, file, text }, thief] = [await copyWithNextKey(t), await copyWithNextKey(t)];
  await site.run("rotate-key", "--new-key", file("next.key"));
  await thief.site.feed("seal", [reading("stolen", 0, 666)]);
  rmSync(file(LOG), { recursive: true });
  cpSync(thief.file(LOG), file(LOG), { recursive: true });
  cpSync(thief.file("archive/weather/packs"), file("archive/weather/packs"), { recursive: true });
  const url = await site.start("serve");
  const page = await visit(t, browser, url);
  await openWindow(page, url, "stolen");
  for (const key of [site.key, text("next.pub")]) {
    assert.deepEqual(await verify(page, key), ["failed", "Signature"]);
    assert.match(await page.locator('[data-check="Signature"]').innerText(), /retired before it/);
  }
});

test("after a lost key, only its successor verifies", async (t) => {
  const { site, file, text } = await copyWithNextKey(t);
  await site.feed("seal", [reading("later", 0, 3)], "--signing-key", file("next.key"), "--replace-key", "--key", file("keys/signer.pub"));
  const url = await site.start("serve");
  const page = await visit(t, browser, url);
  for (const station of ["early", "later"]) {
    await openWindow(page, url, station);
    assert.deepEqual(await verify(page, text("next.pub")), ["passed"]);
    assert.deepEqual(await verify(page, site.key), ["failed", "Signature"]);
  }
});

test("without a register, the key alone verifies, and no requirement is met", async (t) => {
  const { site, file, text } = await copyWithNextKey(t);
  await site.run("verify", "--key", file("keys/signer.pub"), "--save-head", file("kept.head"));
  rmSync(file("archive/weather/register"), { recursive: true });
  const url = await site.start("serve");
  const page = await visit(t, browser, url);
  await openWindow(page, url, "early");
  assert.deepEqual(await verify(page, site.key), ["passed"]);
  assert.deepEqual(await verify(page, site.key, { head: text("kept.head") }), ["failed", "Requirements"]);
});
