import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { checkFile, download, enterTrust, launch, openChecker, reading, screenshot, Site, verify, visit } from "./harness.js";

test("a salted pipeline's window, receipt and statement hold in the browser, which is never sent the secret", async (t) => {
  const site = new Site();
  await site.feed("seal", [reading("fridge", 0, 4), { ...reading("fridge", 10, 5), "~salt": "mine" }, { ...reading("fridge", 20, 6), é: 1 }], "--salt");
  await site.run("index", "--fields", "temperature");
  const statement = join(site.dir, "statement.json");
  await site.run("statement", "--station", "fridge", "--field", "temperature", "--from", "2024-01-01T00:00Z", "--to", "2024-01-01T01:00Z", "--with-records", "-o", statement);
  const [browser, url] = await Promise.all([launch(), site.start("serve")]);
  const [page, checker] = [await visit(t, browser, url), await openChecker(t, browser)];
  t.after(() => Promise.all([browser.close(), site.stop()]));
  /** @type {Promise<string>[]} */
  const answers = [];
  page.on("requestfinished", (request) => answers.push(request.response().then((response) => response?.text() ?? "").catch(() => "")));
  await page.reload();
  assert.match(await page.getByRole("region", { name: "Profile" }).innerText(), /Salted\s+yes/);

  await page.goto(`${url}#station=fridge&at=2024-01-01T00:00Z`);
  assert.deepEqual(await verify(page, site.key), ["passed"]);
  assert.equal(await page.locator("td code .muted").count(), 3, "each salt is set apart");
  await screenshot(page, "salted");
  const receipt = String(await download(page, page.getByRole("button", { name: "Attested" }).nth(1)));
  await enterTrust(checker, { keys: site.key });
  assert.deepEqual(await checkFile(checker, receipt), ["passed"]);
  assert.equal((await checkFile(checker, receipt.replace(/(~salt\\":\\")[0-9a-f]{32}/, `$1${"0".repeat(32)}`)))[0], "failed");
  assert.deepEqual(await checkFile(checker, readFileSync(statement)), ["passed"]);

  const { salt } = JSON.parse(await site.run("status", "--json"));
  const secret = readFileSync(join(site.dir, "archive", "weather", "salt", `${salt.secretSha256}.secret`), "utf8").trim();
  const received = (await Promise.all(answers)).join();
  assert(received.includes(salt.secretSha256) && !received.includes(secret));
});
