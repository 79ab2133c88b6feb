// Expired and erased windows are marked, and are neither damaged nor verified.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, test } from "node:test";

import { demandSegment, openSegment } from "../static/verify/segment.js";
import { fortnight, inRepository, launch, outcome, screenshot, see, seePulse, Site, verify, visit } from "./harness.js";

const [site, browser] = [new Site(), await launch()];
after(() => Promise.all([browser.close(), site.stop()]));

test("an open page follows an expiry, an erasure and a compaction, and what is left still verifies", async (t) => {
  await site.feed("seal", fortnight("harbor"));
  await site.run("index", "--fields", "temperature");
  const url = await site.start("serve");
  const page = await visit(t, browser, `${url}#station=harbor&at=2024-01-01T00:00Z`);
  assert.deepEqual(await verify(page, site.key), ["passed"]);
  await page.locator("#pulse").evaluate((pulse) => new MutationObserver(() => pulse.textContent === "Failing" && (document.body.dataset.failed = "yes")).observe(pulse, { childList: true }));

  await site.run("expire", "--before", "2024-01-03", "--reason", "kept for <i>long</i> enough", "--yes");
  await see(page, "The operator expired this window on");
  assert.equal(await page.locator(".report, .notice.failed, tbody code").count(), 0, "the verdict and the records are gone, and nothing is damaged");
  await page.getByRole("region", { name: "Aggregates" }).waitFor();
  await screenshot(page, "expired");

  await site.run("erase", "--station", "harbor", "--from", "2024-01-10", "--to", "2024-01-11", "--reason", "request 7", "--yes");
  await site.run("compact");
  await page.getByRole("link", { name: "harbor" }).click();
  await page.getByRole("cell", { name: "request 7" }).waitFor();
  await page.getByRole("cell", { name: "kept for <i>long</i> enough" }).waitFor();
  await see(page, "The records of 3 days in this period were removed");
  assert.equal(await page.locator(".chart path.removed").count(), 2);
  await page.getByRole("button", { name: "Make the statement" }).click();
  assert.deepEqual(await outcome(page), ["passed"]);
  assert.match(await page.locator(".certificate").innerText(), /were removed: 288.*1 erasure/s);
  await screenshot(page, "removed");

  await page.getByRole("link", { name: "2024-01-10 00:00 – 24:00" }).click();
  await see(page, "The operator erased this window on");
  await page.goto(`${url}#station=harbor&at=2024-01-11T00:00Z`);
  await see(page, '"time":"2024-01-11T00:00:00Z"');
  assert.deepEqual(await verify(page, site.key), ["passed"]);
  await seePulse(page, "All is well");
  assert.equal(await page.locator("body").getAttribute("data-failed"), null);
});

test("the golden removals are read, and not with another list or none", async () => {
  for (const name of ["expiry", "erasure"]) {
    const stored = JSON.parse(readFileSync(inRepository(`internal/format/register/testdata/${name}.segment`), "utf8"));
    demandSegment(stored);
    assert.equal((await openSegment(stored, true)).entry.kind, "removal");
    assert.equal((await openSegment({ ...stored, logs: undefined }, false)).entry.kind, "removal");
    for (const removed of [undefined, { ...stored.removed, logs: [{ log: stored.logs[0].log, rejects: [[1, 2]] }] }, { ...stored.removed, more: 1 }]) {
      await assert.rejects(openSegment({ ...stored, removed }, true), /what is removed/);
    }
  }
});
