// The overview tells the truth about a pipeline, and a live page stays usable.

import assert from "node:assert/strict";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { EMBEDDED, launch, reading, screenshot, see, seePulse, Site, visit } from "./harness.js";

/** @import { Page } from "playwright-core" */

const browser = await launch();
after(() => browser.close());

/** @param {Page} page @param {string} name */
const tile = (page, name) => page.locator(".tiles .card", { has: page.getByRole("link", { name, exact: true }) });

test("the overview shows who vouches, leads from each count to what it counts, and notices a lost pack and a hung server", async (t) => {
  const site = new Site();
  t.after(() => site.stop());
  await site.feed("seal", [...Array.from({ length: 60 }, (_, i) => reading(`s${i}`, 0, 1)), { station: "<b>no time</b>" }]);
  const [auditor, cosignature] = ["auditor.key", "cosignature.json"].map((name) => join(site.dir, name));
  await site.run("keygen", "--auditor", auditor);
  await site.run("verify", "--key", join(site.dir, "keys", "signer.pub"), "--cosign", auditor, "-o", cosignature);
  await site.run("attest", cosignature);
  await site.feed("seal", [reading("s7", 10, 2)]);
  const page = await visit(t, browser, await site.start("serve"));
  await see(page, "All that is sealed is anchored");
  assert.match(await tile(page, "Anchored").innerText(), /100%\s+65 of 65 entries, on a local ledger/);
  assert.match(await tile(page, "Audited").innerText(), /96%\s+63 of 65 entries/);
  assert.match(await tile(page, "Witnessed").innerText(), /0%/);

  for (const [button, place] of [["Next", "51–60 of 60 · page 2 of 2"], ["Previous", "1–50 of 60 · page 1 of 2"]]) {
    await page.getByRole("link", { name: button }).click();
    await see(page, place);
  }
  await tile(page, "Amended").click();
  await see(page, "1–1 of 1");
  await page.getByRole("link", { name: "1 amended" }).click();
  await page.getByRole("heading", { name: "s7" }).waitFor();
  await page.getByRole("link", { name: "Overview" }).click();
  await tile(page, "Rejects").click();
  assert.match(await page.locator("tbody tr", { hasText: "no-time" }).innerText(), /files\/0\s+60\s+The time field is absent, null or empty. \(no-time\)\s+{"station":"<b>no time<\/b>"}/);

  rmSync(site.files("packs")[0]);
  await seePulse(page, "Failing");
  assert.match(await page.locator("[data-problem]").innerText(), /has lost or changed what was sealed, in 1 file\. Run epochseal verify .* is missing/s);
  await screenshot(page, "failing");

  site.signal("SIGSTOP");
  await seePulse(page, "Offline");
  await see(page, "has not answered for 5 seconds");
  site.signal("SIGCONT");
  await seePulse(page, "Failing");
});

test("a live page lists every open window and pending reject, loses no window, and keeps clicks and focus", async (t) => {
  const site = new Site();
  t.after(() => site.stop());
  await site.feed("seal", [reading("other", 0, 1)]);
  const [running, beside] = [await site.start("run", ...EMBEDDED), await site.start("serve")];
  const page = await visit(t, browser, running);
  await see(page, "and the pipeline is running");
  // Records that go back in time leave all their windows open.
  await site.feed("produce", [...Array.from({ length: 30 }, (_, i) => reading("pier", (29 - i) * 120, i)), { station: "pier" }]);
  await tile(page, "Open windows").getByText("30").waitFor();
  await page.getByRole("link", { name: "pier", exact: true }).click();
  await page.getByRole("link", { name: "See all 30 open windows" }).click();
  await page.getByRole("link", { name: "Next" }).click();
  await see(page, "26–30 of 30");

  await page.goto(`${running}#station=pier`);
  const newest = page.getByRole("link", { name: "2024-01-03 10:00 – 12:00" });
  await newest.focus();
  const focused = await newest.elementHandle();
  await newest.evaluate((link) => new MutationObserver(() => link.isConnected || (document.title = "vanished")).observe(document.body, { childList: true, subtree: true }));
  await site.feed("produce", [reading("pier", 31 * 120, 1)]);
  await see(page, "1–25 of 30");
  assert.notEqual(await page.title(), "vanished");
  assert(await focused?.evaluate((link) => link === document.activeElement), "the same link has the focus");

  await newest.hover();
  await page.mouse.down();
  await Promise.all([site.feed("produce", [reading("pier", 33 * 120, 1)]), page.waitForResponse(/\/windows\?/)]);
  await page.mouse.up();
  await page.getByRole("heading", { name: "2024-01-03 10:00 – 12:00" }).waitFor();

  await page.goto(`${running}#view=rejects`);
  await page.locator("tbody tr", { hasText: '{"station":"pier"}' }).getByText("pending").waitFor();
  const other = await visit(t, browser, beside);
  await see(other, "and the pipeline is running");
  site.signal("SIGKILL", 1);
  await see(other, "The process that ran this pipeline has died");
});
