import assert from "node:assert/strict";
import { test } from "node:test";

import { launch, reading, screenshot, Site, visit } from "./harness.js";

test("an open window's page follows a correction and its undoing, and shows the reason as text", async (t) => {
  const site = new Site();
  await site.feed("seal", [reading("fridge", 0, 4), reading("fridge", 10, 5), reading("fridge", 20, 90)]);
  const [browser, url] = await Promise.all([launch(), site.start("serve")]);
  const page = await visit(t, browser, `${url}#station=fridge&at=2024-01-01T00:00Z`);
  t.after(() => Promise.all([browser.close(), site.stop()]));
  /** @param {string} text */
  const cell = (text) => page.getByRole("cell", { name: text, exact: true });
  await cell("33").waitFor();

  const reason = "<img src=x onerror=alert(1)>";
  await site.run("correct", "--station", "fridge", "--at", "2024-01-01T00:20Z", "--reason", reason, "--by", "the lab");
  await Promise.all([reason, "the lab", "4.5"].map((text) => cell(text).waitFor()));
  assert.equal(await cell("33").count(), 1, "the sealed mean stays");
  await screenshot(page, "corrected");

  await site.run("correct", "--undo", "2", "--reason", "it was right");
  await page.getByText("Corrected values").waitFor({ state: "detached" });
});
