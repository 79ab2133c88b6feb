import assert from "node:assert/strict";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";

import { download, EMBEDDED, fortnight, launch, reading, screenshot, see, Site, verify, visit } from "./harness.js";

/** @import { Browser } from "playwright-core" */

const ODD_NAMES = ["<script>alert(1)</script>", "..", "a/b", "a&at=1#%20+", "__proto__", "\u202eright"];
const AMENDED = "#station=harbor&at=2024-01-14T20:00Z";

const honest = new Site();
/** @type {Browser} */
let browser;
let url = "";

before(async () => {
  const crowd = Array.from({ length: 120 }, (_, i) => reading("crowded", i, i));
  [browser] = await Promise.all([launch(), (async () => {
    await honest.feed("seal", [...["harbor", "hilltop"].flatMap(fortnight), ...crowd, ...[...ODD_NAMES, "München"].map((name) => reading(name, 0, 1))], "--aggregate", "temperature");
    await honest.feed("seal", [reading("harbor", 13 * 1440 + 20 * 60 + 5, 2.5), reading("harbor", 13 * 1440 + 16 * 60, 3.25)]);
    url = await honest.start("serve");
  })()]);
});
after(() => Promise.all([browser.close(), honest.stop()]));

test("an auditor goes from the stations to a verified window and its receipt", async (t) => {
  const page = await visit(t, browser, url);
  await see(page, "gives no independent trust");
  await see(page, "cannot see open windows");
  await page.getByRole("link", { name: "hilltop" }).waitFor();
  await screenshot(page, "stations");
  await page.getByLabel("Find a station").fill("HARB");
  await page.getByRole("link", { name: "hilltop" }).waitFor({ state: "detached" });
  await page.getByRole("link", { name: "harbor" }).click();

  await see(page, "1–25 of 156");
  await page.locator(".badge.anchored").first().waitFor();
  assert.equal(await page.locator(".chart .mean").count(), 2, "the line breaks at the outage");
  assert.equal(await page.locator(".chart .gap").count(), 1);
  await screenshot(page, "station", 940);
  for (const [button, range] of [["Older", "26–50"], ["Oldest", "132–156"], ["Newer", "107–131"], ["Newest", "1–25"]]) {
    await page.getByRole("link", { name: button, exact: true }).click();
    await see(page, `${range} of 156`);
    if (button === "Older") await see(page, "page 2 of 7");
  }
  const { x = 0, y = 0 } = (await page.locator(".chart").scrollIntoViewIfNeeded().then(() => page.locator(".chart").boundingBox())) ?? {};
  await page.mouse.move(x + 100, y + 100);
  await page.mouse.down();
  await page.mouse.move(x + 160, y + 100);
  await page.mouse.up();
  await see(page, /^1–1(\d) of 1\1$/);
  await page.getByRole("button", { name: "All time" }).click();
  await see(page, "1–25 of 156");
  await page.getByLabel("State", { exact: true }).selectOption("conflict");
  await see(page, "1–1 of 1");
  assert.match(await page.locator("tbody tr").innerText(), /2024-01-14 16:00 – 18:00\s+anchored\s*amended\s*shared instants\s+13/);

  await page.locator("tbody tr a").first().click();
  await see(page, "1 record shares an instant with the record before.");
  assert.match(await page.locator(".pair").innerText(), /they differ in temperature\s+Earlier, in revision 0\s.*\sLater, in revision 1\s.*"temperature":3.25/);
  assert.equal(await page.locator(".pair mark").last().textContent(), "3.25");

  await page.goto(url + AMENDED);
  assert.match(await page.getByRole("region", { name: "Transaction" }).innerText(), /[0-9a-f]{64}/);
  assert.deepEqual(await verify(page, ""), ["unchecked", "Signature"]);
  assert.deepEqual(await verify(page, honest.key), ["passed"]);
  await screenshot(page, "window");
  const receipt = join(honest.dir, "receipt.json");
  writeFileSync(receipt, await download(page, page.getByRole("button", { name: "Receipt" }).nth(1)));
  assert.match(await honest.run("verify-receipt", receipt, "--key", join(honest.dir, "keys", "signer.pub")), /2024-01-14T20:05:00Z/);

  await page.getByRole("link", { name: "Revision 0 · 12 records" }).click();
  await see(page, "not the latest revision");
  assert.equal(await page.locator(".report").count(), 0, "the verdict was on another revision");
  assert.deepEqual(await verify(page, honest.key), ["passed"]);
  assert.deepEqual(await verify(page, await new Site().run("keygen")), ["failed", "Signature"]);
});

test("a tampered archive fails", async (t) => {
  const site = honest.copy(t);
  site.tamper('2.5,"time":"2024-01-14T20:05', '2.6,"time":"2024-01-14T20:05');
  const tampered = await site.start("serve");
  const page = await visit(t, browser, tampered + AMENDED, { colorScheme: "dark" });
  assert.deepEqual(await verify(page, site.key), ["failed", "Payload hash", "Merkle root", "Aggregates"]);
  assert.match(await page.locator(".verdict").innerText(), /^This revision does not hold.\s+These records are not the ones that were sealed.$/);
  await page.getByRole("button", { name: "Receipt" }).first().click();
  await see(page, "does not give the checkpoint's root");
  await screenshot(page, "tampered-dark");

  await site.stop();
  await see(page, "Offline");
  rmSync(site.files("logs").at(-1) ?? "");
  await see(await visit(t, browser, await site.start("serve")), /ledger holds a head of \d+ entries, but the archive has/);
});

test("search ignores spaces and accents, and a constant value has a plain axis", async (t) => {
  const page = await visit(t, browser, url);
  for (const typed of ["munchen", "Mu\u0308nchen ", " MÜN"]) {
    await page.getByLabel("Find a station").fill("nowhere");
    await see(page, "No station matches");
    await page.getByLabel("Find a station").fill(typed);
    await see(page, "1–1 of 1");
  }
  await page.getByRole("link", { name: "München" }).click();
  await page.locator(".chart .mean").waitFor({ state: "attached" });
  assert.deepEqual(await page.locator('.chart text[text-anchor="end"]').allTextContents(), ["0", "0.5", "1", "1.5", "2"]);
});

test("a station's name is only text, and its links can be shared", async (t) => {
  const page = await visit(t, browser, url);
  for (const name of ODD_NAMES) {
    const shown = name.replace("\u202e", "\\u202e");
    await page.goto(`${url}#`);
    await page.locator("tbody a").getByText(shown, { exact: true }).click();
    await page.getByRole("link", { name: "2024-01-01 00:00 – 02:00" }).click();
    await page.getByText("Merkle root").waitFor();
    assert.equal(JSON.parse(await page.locator("tbody code").innerText()).station, name);
    assert.equal(await page.locator(".crumbs a").nth(1).textContent(), shown);
    assert.equal(await page.locator("main script").count(), 0);
  }
  await see(await visit(t, browser, page.url()), '"station":"\\u202eright","temperature"');
});

test("the keyboard reaches a window through the chart, and pages through its records", async (t) => {
  const page = await visit(t, browser, `${url}#station=crowded`);
  const tabTo = async (/** @type {import("playwright-core").Locator} */ target) => {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((node) => node === document.activeElement)); presses++) {
      assert(presses < 80, "Tab does not reach it");
      await page.keyboard.press("Tab");
    }
  };
  await see(page, "1–1 of 1");
  await tabTo(page.locator(".chart"));
  await page.keyboard.press("ArrowRight");
  await see(page, "min 0 · mean 59.5 · max 119");
  await page.keyboard.press("Enter");
  await see(page, '"temperature":49,');
  await page.getByRole("button", { name: "Download all records" }).focus();
  await tabTo(page.getByRole("link", { name: "Next" }));
  for (const last of [99, 119]) {
    await page.keyboard.press("Enter");
    await see(page, `"temperature":${last},`);
  }
});

test("a phone in dark mode needs no sideways scrolling, and zooms the chart by tapping", async (t) => {
  const page = await visit(t, browser, url, { viewport: { width: 375, height: 720 }, isMobile: true, hasTouch: true, colorScheme: "dark" });
  assert.equal(await page.evaluate(() => getComputedStyle(document.body).backgroundColor), "rgb(16, 21, 23)");
  for (const [name, hash, text] of [["stations", "#", "Stated keys"], ["window", AMENDED, "Payload hash"], ["station", "#station=harbor", "Each step is 2 windows"]]) {
    await page.goto(url + hash);
    await see(page, text);
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, name);
    await screenshot(page, `phone-${name}`);
  }
  const cut = await page.locator("tbody td.number").evaluateAll((cells) => cells.filter((cell) => !cell.checkVisibility() || cell.getBoundingClientRect().right > 360).length);
  assert.deepEqual([cut, await page.locator("tbody td.number").count()], [0, 100], "every figure of the list can be read");
  await page.locator(".chart").tap();
  await see(page, "2 of 2 windows");
  await page.locator(".chart").tap();
  await see(page, "1–2 of 2");
});

test("a token is asked for, and stays out of addresses", async (t) => {
  const page = await visit(t, browser, (await honest.start("serve", "--http-token", "open-sesame")) + AMENDED);
  await page.route("**/status?", (route) => route.abort(), { times: 1 });
  await page.reload();
  await see(page, "does not answer");
  page.on("request", (request) => assert.doesNotMatch(request.url(), /sesame/));
  for (const [token, then] of [["wrong", "refused that token"], ["open-sesame", "Merkle root"]]) {
    await page.getByLabel("Token", { exact: true }).fill(token);
    await page.keyboard.press("Enter");
    await see(page, then);
    assert.equal(await page.getByText("does not answer").count(), 0);
  }
  const payload = await download(page, page.getByRole("button", { name: "Download all records" }));
  assert.equal(String(payload), await honest.run("cat", "--station", "harbor", "--at", "2024-01-14T20:00Z"));
});

test("a running pipeline shows live how a window opens and seals, and its parts", async (t) => {
  const site = new Site();
  t.after(() => site.stop());
  await site.feed("seal", [reading("pier", 0, 1), reading("pier", 10, 2)], "--aggregate", "temperature");
  const running = await site.start("run", ...EMBEDDED);
  const page = await visit(t, browser, `${running}#station=pier`);
  await see(page, "1–1 of 1");
  await page.getByLabel("From", { exact: true }).fill("half typed");
  while (!(await fetch(`${running}readyz`)).ok) await page.waitForTimeout(100);

  await site.feed("produce", [reading("pier", 10, 2), reading("pier", 20, 6)]);
  await page.locator("tbody tr", { hasText: "00:00 – 02:00" }).locator(".badge.open").waitFor();
  await site.feed("produce", [reading("pier", 130, 3)]);
  await page.locator("tbody tr", { hasText: "02:00 – 04:00" }).locator(".badge.open").waitFor();
  await page.locator("tbody tr", { hasText: "part in weather/" }).locator(".badge.anchored").waitFor();
  await see(page, "Each seals its own part");
  assert.equal(await page.getByLabel("From", { exact: true }).inputValue(), "half typed");
  await screenshot(page, "live");

  await page.getByRole("link", { name: "00:00 – 02:00" }).first().click();
  assert.deepEqual(await verify(page, site.key), ["passed"]);
  await page.getByRole("link", { name: "Union of 2 parts" }).click();
  assert.match(await page.getByRole("region", { name: "Union" }).innerText(), /Records\s+3\s/);
  assert.match(await page.getByRole("region", { name: "Aggregates" }).innerText(), /temperature\s+3\s+1\s+3\s+6\s+9/);
  await screenshot(page, "union");
});
