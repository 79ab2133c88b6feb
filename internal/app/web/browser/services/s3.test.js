// The page of an archive on a real S3 server. services_test.go starts that, and then this.

import assert from "node:assert/strict";
import { after, test } from "node:test";

import { download, fortnight, launch, outcome, reading, see, seePulse, Site, verify, visit } from "../harness.js";
import { service } from "./control.js";

const [site, browser] = [new Site("--archive", await service("s3/location")), await launch()];
after(() => Promise.all([browser.close(), site.stop()]));

test("the page follows an archive on S3, verifies and states from it, and notices a pack that is deleted", async (t) => {
  await site.feed("seal", fortnight("harbor"));
  await site.run("index", "--fields", "temperature");
  const page = await visit(t, browser, `${await site.start("serve")}#station=harbor`);
  await seePulse(page, "All is well");
  await see(page, "1,872 values in");
  await site.feed("seal", [reading("harbor", 14 * 1440, 3)]);
  await see(page, "1,873 values in");
  await page.getByRole("button", { name: "Make the statement" }).click();
  assert.deepEqual(await outcome(page), ["passed"]);

  await page.getByRole("link", { name: "2024-01-14 22:00 – 24:00" }).click();
  await page.getByRole("button", { name: "Verify" }).waitFor();
  assert.deepEqual(await verify(page, site.key), ["passed"]);
  assert.equal(String(await download(page, page.getByRole("button", { name: "Download all records" }))), await site.run("cat", "--station", "harbor", "--at", "2024-01-14T22:00Z"));

  await service(`s3/delete?name=${await page.locator("details code").last().textContent()}`);
  await seePulse(page, "Failing");
  assert.deepEqual(await verify(page, site.key), ["failed", "Archive"]);
});
