// What the page shows is what was checked, and what was asked for.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, before, test } from "node:test";

import { checkFile, download, launch, openChecker, outcome, reading, see, seePulse, Site, verify, visit } from "./harness.js";

/** @import { Page } from "playwright-core" */

const [site, browser] = [new Site(), await launch()];
let url = "";
/** @param {string} station */
const windowOf = (station) => `#station=${station}&at=2024-01-01T00:00Z`;

before(async () => {
  await site.feed("seal", ["a", "b", "c"].flatMap((station, i) => [0, 10].map((minute) => ({ ...reading(station, minute, 11 + i + minute), humidity: 77 }))), "--aggregate", "temperature,humidity");
  await site.feed("seal", [reading("later", 0, 1), reading("later", 120, 2)]);
  await site.run("index", "--fields", "temperature");
  url = await site.start("serve");
});
after(() => Promise.all([browser.close(), site.stop()]));

/** Has the server seem to say something else on a route. @param {Page} page @param {string} route @param {string} text @param {string} lie */
const forge = (page, route, text, lie) => page.route(`**/api/v1/${route}?*`, async (request) => {
  const response = await request.fetch();
  await request.fulfill({ response, body: (await response.text()).replaceAll(text, lie) });
});

test("after a green verdict the table and the downloads are the verified bytes, whatever the server says next", async (t) => {
  const page = await visit(t, browser, url);
  await forge(page, "records", ":21,", ":99,");
  await page.goto(url + windowOf("a"));
  await see(page, '"temperature":99');
  await see(page, "has not verified them");

  assert.deepEqual(await verify(page, site.key), ["passed"]);
  assert.deepEqual((await page.locator("tbody code").allTextContents()).map((text) => JSON.parse(text).temperature), [11, 21]);
  await forge(page, "payload", ":21,", ":99,");
  assert.equal(String(await download(page, page.getByRole("button", { name: "Download all records" }))), await site.run("cat", "--station", "a", "--at", "2024-01-01"));
  await page.route("**/api/v1/receipt?*", (request) => request.continue({ url: request.request().url().replace("station=a", "station=b") }));
  await page.getByRole("button", { name: "Receipt" }).first().click();
  await see(page, "not of the verified record");

  assert.deepEqual(await verify(page, site.key), ["failed", "Payload hash", "Merkle root", "Aggregates"]);
  await see(page, "the bytes that failed the check");
});

test("another station's true evidence does not pass for this one's", async (t) => {
  const page = await visit(t, browser, url);
  await page.route(/api\/v1\/(checkpoint|proof|payload|records)/, (request) => request.continue({ url: request.request().url().replace("station=a", "station=b") }));
  await page.goto(url + windowOf("a"));
  assert.deepEqual(await verify(page, site.key), ["failed", "Page"]);
});

test("a checkpoint does not pass under another entry's number, another log's name or another window's address", async (t) => {
  for (const [text, lie] of [['"index":', '"index":1'], ["epochseal/weather/", "epochseal/other/"]]) {
    const page = await visit(t, browser, url);
    await forge(page, "checkpoint", text, lie);
    await page.goto(url + windowOf("a"));
    assert.deepEqual(await verify(page, site.key), ["failed", "Page"], lie);
  }
  const page = await visit(t, browser, url);
  await page.route("**/api/v1/window?*", (request) => request.continue({ url: `${url}api/v1/window?station=later&at=2024-01-01T02:00Z` }));
  const verdicts = { "2024-01-01T01:59:59.999Z": "failed", "2024-01-01T02": "passed", "2024-01-01T04:00Z": "failed", "2023-12-31 22:29-0530": "passed", "1704074400000": "passed" };
  for (const [at, verdict] of Object.entries(verdicts)) {
    await page.goto("about:blank");
    await page.goto(`${url}#station=later&at=${encodeURIComponent(at)}`);
    assert.equal((await verify(page, site.key))[0], verdict, at);
  }
});

test("marks of exclusion in a verified table are said to be the server's word", async (t) => {
  const page = await visit(t, browser, url);
  await forge(page, "window", '"open":[]', '"open":[],"corrected":{"aggregates":{},"excluded":1,"corrections":[]}');
  await page.route("**/api/v1/excluded?*", (request) => request.fulfill({ json: { records: [{ index: 1, by: [{ entry: 9 }] }], total: 1 } }));
  await page.goto(url + windowOf("a"));
  assert.deepEqual(await verify(page, site.key), ["passed"]);
  await see(page, "marked as excluded is the server's word");
});

test("a statement is held against the period in the address, and against the figures above it", async (t) => {
  /** Returns the outcome, and whether the page warns of other figures. @param {string} period @param {[string, string]} [lie] */
  async function state(period, lie) {
    const page = await visit(t, browser, url);
    if (lie) await forge(page, "period", ...lie);
    await page.goto(`${url}#station=a&field=temperature&${period}`);
    await page.locator(".figures").waitFor();
    await page.getByRole("button", { name: "Make the statement" }).click();
    return [...(await outcome(page)), await page.getByText("differ from the statement's").count()];
  }
  const day = "from=2024-01-01&to=2024-01-02&tz=Europe/Berlin";
  assert.deepEqual(await state(day), ["passed", 0]);
  assert.deepEqual(await state("from=2024-01-01&to=2200-01-01"), ["passed", 0]);
  assert.deepEqual(await state(day, ['"max":"21"', '"max":"12"']), ["passed", 1]);
  assert.deepEqual(await state(day, ["2023-12-31T23:00", "2024-01-01T00:00"]), ["failed", "Page", 0]);
  assert.deepEqual(await state(day, ["2024-01-01T23:00", "2024-01-01T00:15"]), ["failed", "Page", 0]);
});

test("no figure stays under a field, range or window that it is not of", async (t) => {
  const page = await visit(t, browser, `${url}#station=a&field=humidity`);
  const gone = () => page.locator(".chart .mean, tbody tr, .figures").first().waitFor({ state: "detached" });
  const humidity = () => page.locator(".figures dd", { hasText: "77" }).first().waitFor();
  await humidity();
  await page.getByLabel("From", { exact: true }).fill("yesterday");
  await page.getByRole("button", { name: "Apply" }).click();
  await see(page, "write a time such as");
  await gone();

  await page.getByRole("button", { name: "All time" }).click();
  await humidity();
  await page.context().setOffline(true);
  await seePulse(page, "Offline");
  await see(page, "What is shown is from");
  await page.getByLabel("Field").selectOption("temperature");
  await gone();
  assert.doesNotMatch(await page.locator("main").innerText(), /fetch|`/);

  await page.context().setOffline(false);
  await page.locator(".figures dd", { hasText: "21" }).waitFor();
  await page.locator("tbody a").click();
  assert.deepEqual(await verify(page, site.key), ["passed"]);
  await page.context().setOffline(true);
  assert.deepEqual(await verify(page, site.key), ["unchecked", "Archive"]);
  assert.match(await page.locator(".report").innerText(), /the server does not answer/);
});

test("an edit that changes a record's length fails its own window, and no other", async (t) => {
  const copy = site.copy(t);
  copy.tamper('"temperature":12,', '"temperature":12.125,');
  const page = await visit(t, browser, await copy.start("serve"));
  await see(page, "has lost or changed what was sealed");
  const verdicts = [];
  for (const station of ["a", "b", "c"]) {
    await page.goto(page.url().split("#")[0] + windowOf(station));
    await see(page, `"station":"${station}","temperature"`);
    verdicts.push((await verify(page, site.key))[0]);
  }
  assert.deepEqual(verdicts, ["passed", "failed", "passed"]);
  await see(page, "has moved these records");
});

test("damage in a later segment leaves earlier windows their verdict, and does not deny its own", async (t) => {
  const copy = site.copy(t);
  writeFileSync(copy.files("logs").at(-1) ?? "", "damaged\n");
  const address = await copy.start("serve");
  const page = await visit(t, browser, address + windowOf("a"));
  assert.deepEqual(await verify(page, site.key), ["passed"]);
  await see(page, "A later part of this log is damaged");
  await page.goto(address + windowOf("later"));
  await see(page, "It is not known whether this window exists");
  assert.doesNotMatch(await page.locator("main").innerText(), /`/);
});

test("the checker refuses in its headline a file that is no evidence", async (t) => {
  const page = await openChecker(t, browser);
  for (const content of ["station;time\n", '{"kind":"window"}', '{"kind":"receipt","vers']) {
    assert.deepEqual(await checkFile(page, content), ["unchecked", "Form"]);
    assert.equal(await page.locator(".verdict").innerText(), "This file is not a receipt or a statement.");
    assert.doesNotMatch(await page.locator("main").innerText(), /`/);
  }
});
