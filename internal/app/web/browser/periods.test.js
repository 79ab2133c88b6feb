// Figures, statements and exports of a period.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { download, enterTrust, launch, outcome, screenshot, see, Site, visit } from "./harness.js";

/** @import { Page } from "playwright-core" */

const [site, browser] = [new Site(), await launch()];
let url = "";

/** A reading every hour from February to the 4th of April, with one that is too warm and a silence in March. */
const READINGS = Array.from({ length: 64 * 24 }, (_, hour) => ({ station: "fridge", time: new Date(Date.UTC(2024, 0, 31, hour)).toISOString(), temperature: 4 + (hour % 3), humidity: 50 }))
  .map((r) => (r.time.startsWith("2024-03-04T10") ? { ...r, temperature: 11.5 } : r)).filter(({ time }) => !/^2024-03-19T0[23]/.test(time));

before(async () => {
  await site.feed("seal", READINGS, "--aggregate", "temperature,humidity");
  await site.run("index", "--fields", "temperature");
  url = `${await site.start("serve")}#station=fridge&field=temperature`;
});
after(() => Promise.all([browser.close(), site.stop()]));

/** Waits for the figures of so many values, and returns them. @param {Page} page @param {string} values */
async function figures(page, values) {
  await see(page, new RegExp(`^${values} values in`));
  return page.locator(".figures dd").allTextContents();
}

/** @param {Page} page */
async function claimTwoToEight(page) {
  await page.getByLabel("Lowest allowed").fill("+2,0");
  await page.getByLabel("Highest allowed").fill("8");
  await page.getByLabel("Longest gap").fill("90");
  await page.getByRole("button", { name: "Make the statement" }).click();
}

test("a year, a month and a day have their figures in the chosen zone, and the way back from a window keeps them", async (t) => {
  const page = await visit(t, browser, url);
  await figures(page, "1,534");
  await page.getByLabel(/^Month/).selectOption("March");
  assert.deepEqual(await figures(page, "742"), ["4", "5.00876", "11.5", "3716.5", "3 hours"]);
  await page.getByLabel("Time zone").selectOption("Europe/Berlin");
  await figures(page, "741");
  await page.getByLabel(/^Day/).selectOption("31");
  assert.deepEqual(await figures(page, "23"), ["4", "5", "6", "115", "1 hour"], "the clocks go forward on that day");
  await page.getByRole("link", { name: "2024-03-31 06:00 – 08:00" }).click();
  await see(page, '"time":"2024-03-31T04:00:00Z"');
  await page.getByRole("link", { name: "fridge", exact: true }).click();
  await figures(page, "23");
  assert.equal(await page.getByLabel("Field").inputValue(), "temperature");
  await page.getByRole("button", { name: "Later period" }).click();
  await see(page, "24 sealed records, 2024-04-01 00:00 – 24:00 Europe/Berlin");
  await page.getByLabel(/^Month/).selectOption("All");
  await see(page, "2024-01-01 00:00 – 2025-01-01 00:00");

  await page.getByLabel("Field").selectOption("humidity");
  await see(page, "epochseal index --fields humidity");
});

test("a true claim gives a statement that the command passes, and a certificate that prints alone", async (t) => {
  const page = await visit(t, browser, `${url}&from=2024-02-01&to=2024-03-01&tz=Europe/Berlin`);
  await figures(page, "696");
  await claimTwoToEight(page);
  assert.deepEqual(await outcome(page), ["passed"]);
  assert.match(await page.locator(".certificate").innerText(), /proves nothing against its operator/);

  await page.getByText("The key to check it with").click();
  await enterTrust(page, { keys: site.key });
  await page.getByRole("button", { name: "Make the statement" }).click();
  await see(page, "The statement holds under your key");
  const file = join(site.dir, "february.json");
  writeFileSync(file, await download(page, page.getByRole("button", { name: "Download the statement" })));
  const sentence = await page.locator(".certificate h2").innerText();
  assert.match(sentence, /between 2 and 8 and had no gap over 1 hour 30 minutes from 2024-02-01 00:00 \+01:00 up to 2024-03-01 00:00 \+01:00/);
  assert((await site.run("verify", file, "--key", join(site.dir, "keys", "signer.pub"))).includes(`PASSED: ${sentence}`));
  await screenshot(page, "statement");

  assert.equal(String(await page.pdf({ format: "A4" })).match(/\/Type \/Page\b/g)?.length, 1);
  await page.emulateMedia({ media: "print" });
  assert.equal(await page.locator("body").innerText(), await page.locator(".certificate").innerText());
  await page.emulateMedia({ media: "screen" });

  await page.route("**/api/v1/statement?*", (request) => request.continue({ url: request.request().url().replace("between=2%2C8", "between=2%2C9") }), { times: 1 });
  await page.getByRole("button", { name: "Make the statement" }).click();
  assert.deepEqual(await outcome(page), ["failed", "Page"]);
  await enterTrust(page, { keys: await new Site().run("keygen") });
  await page.getByRole("button", { name: "Make the statement" }).click();
  assert.deepEqual(await outcome(page), ["failed", "Signature"]);
  assert.equal(await page.locator(".certificate").or(page.getByText("Download the statement")).count(), 0);
});

test("a statement is made from the summary that the required auditor has cosigned, and carries a kept head", async (t) => {
  const copy = site.copy(t);
  const [auditor, cosignature, head] = ["auditor", "cosignature.json", "kept.head"].map((name) => join(copy.dir, name));
  await copy.run("keygen", "--auditor", `${auditor}.key`);
  await copy.run("verify", "--key", join(copy.dir, "keys", "signer.pub"), "--cosign", `${auditor}.key`, "-o", cosignature, "--save-head", head);
  await copy.run("attest", cosignature);
  await copy.feed("seal", [{ ...READINGS[0], time: "2024-02-02T00:30:00Z", temperature: 7 }]);
  const page = await visit(t, browser, `${await copy.start("serve")}#station=fridge&field=temperature&from=2024-02-01&to=2024-03-01`);
  await figures(page, "697");
  await page.getByText("The key to check it with").click();
  await enterTrust(page, { keys: site.key, auditors: readFileSync(`${auditor}.pub`, "utf8"), head: readFileSync(head, "utf8") });
  await claimTwoToEight(page);
  assert.deepEqual(await outcome(page), ["passed"]);
  assert.match(await page.locator(".certificate").innerText(), /696 values.*and on auditor /s);
});

test("a false claim is shown on the chart, until the period changes", async (t) => {
  const page = await visit(t, browser, `${url}&from=2024-03-01&to=2024-04-01`);
  await figures(page, "742");
  await claimTwoToEight(page);
  await see(page, "The claim is false");
  assert.deepEqual(await page.getByRole("region", { name: "Statement" }).locator("td").allTextContents(),
    ["2024-03-04 10:00", "11.5 is out of range", "2024-03-19 01:00", "No value for 3 hours, until 2024-03-19 04:00"]);
  assert.deepEqual(await Promise.all([".limit", "circle.breach", "path.breach"].map((shape) => page.locator(`.chart ${shape}`).count())), [2, 1, 2]);
  await screenshot(page, "refused");
  await page.getByRole("button", { name: "Earlier period" }).click();
  await page.locator(".chart .limit").or(page.getByText("The claim is false")).first().waitFor({ state: "detached" });
});

test("an export of the period is that of the command", async (t) => {
  const page = await visit(t, browser, `${url}&from=2024-03-04&to=2024-03-05&tz=Asia/Tokyo`);
  for (const [format, label] of [["parquet", "Records as Parquet"], ["ndjson", "Records as NDJSON"], ["csv", "Windows as CSV"], ["prov", "Lineage as PROV-O"]]) {
    assert.equal(String(await download(page, page.getByRole("button", { name: label }))),
      await site.run("export", "--format", format, "--station", "fridge", "--from", "2024-03-03T15:00Z", "--to", "2024-03-04T15:00Z"));
  }
});
