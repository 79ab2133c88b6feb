import assert from "node:assert/strict";
import { test } from "node:test";

import { launch, reading, Site, verify, visit } from "./harness.js";

test("the page verifies batches from before and after a further aggregate, and charts that field", async (t) => {
  const site = new Site();
  /** @param {number} minute */
  const batch = (minute) => [{ readings: [0, 10].map((later) => ({ ...reading("fridge", minute + later, 4), humidity: 40 + later })) }];
  await site.feed("seal", batch(0), "--map", ".readings[]", "--aggregate", "temperature");
  await site.feed("seal", batch(240), "--map", ".readings[]", "--aggregate", "temperature,humidity", "--accept-change");
  const [browser, url] = await Promise.all([launch(), site.start("serve")]);
  const page = await visit(t, browser, `${url}#station=fridge&field=humidity`);
  t.after(() => Promise.all([browser.close(), site.stop()]));
  await page.locator("option", { hasText: "humidity" }).waitFor({ state: "attached" });
  assert.equal(await page.getByLabel("Field").inputValue(), "humidity");

  for (const [at, fields] of [["00:00", "temperature"], ["04:00", "temperature, humidity"]]) {
    await page.goto("about:blank");
    await page.goto(`${url}#station=fridge&at=2024-01-01T${at}Z`);
    assert.deepEqual(await verify(page, site.key), ["passed"]);
    assert.match(await page.locator('[data-check="Aggregates"]').innerText(), new RegExp(`exactly for ${fields}$`));
  }
});
