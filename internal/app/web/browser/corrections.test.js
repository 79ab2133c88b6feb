import assert from "node:assert/strict";
import { after, test } from "node:test";

import { launch, reading, screenshot, see, Site, visit } from "./harness.js";

const [site, browser] = [new Site(), await launch()];
after(() => Promise.all([browser.close(), site.stop()]));

test("an open window's page follows a correction and its undoing, and shows the reason as text", async (t) => {
  await site.feed("seal", [reading("fridge", 0, 4), reading("fridge", 10, 5), reading("fridge", 20, 90)]);
  const url = await site.start("serve");
  const page = await visit(t, browser, `${url}#station=fridge&at=2024-01-01T00:00Z`);
  /** @param {string} text */
  const cell = (text) => page.getByRole("cell", { name: text, exact: true });
  await cell("33").waitFor();

  const reason = "<img src=x onerror=alert(1)>";
  await site.run("correct", "--station", "fridge", "--at", "2024-01-01T00:20Z", "--reason", reason, "--by", "the lab");
  await Promise.all([reason, "the lab", "4.5"].map((text) => cell(text).waitFor()));
  assert.equal(await cell("33").count(), 1, "the sealed mean stays");
  assert.match(await page.locator("tr", { hasText: "excluded by entry 2" }).locator(".struck").innerText(), /"temperature":90/);
  await screenshot(page, "corrected");

  const station = await visit(t, browser, `${url}#station=fridge`);
  await station.getByRole("cell", { name: reason }).waitFor();
  await station.locator(".chart").hover();
  await see(station, "max 5 · 1 value excluded; sealed were 4 to 90");
  assert.equal(await station.locator(".chart path.corrected").count(), 1);
  await see(station, "Corrections exclude 1 more");

  await site.run("correct", "--undo", "2", "--reason", "it was right");
  await page.getByText("Corrected values").waitFor({ state: "detached" });
  await station.locator(".chart path.corrected").waitFor({ state: "detached" });
});
