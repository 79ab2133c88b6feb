// The receipts that decide for both checkers. The Go tests read the same two files.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";

import { checkFile, inRepository, launch, openChecker } from "./harness.js";

/** @param {string} path */
const read = (path) => readFileSync(inRepository(path), "utf8");
/** @param {string} path */
const objectsOf = (path) => read(path).trimEnd().split("\n").map((line) => JSON.parse(line));

/** @type {Record<string, (text: string) => Buffer>} */
const ENCODINGS = {
  "": (text) => Buffer.from(text),
  "utf-8-bom": (text) => Buffer.from(`\ufeff${text}`),
  "utf-16le": (text) => Buffer.from(`\ufeff${text}`, "utf16le"),
  "utf-16be": (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

/** @type {import("playwright-core").Browser} */
let browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

/** @param {import("node:test").TestContext} t @param {{name: string, holds: boolean, buffer: Buffer}[]} cases */
async function checkAll(t, cases) {
  const page = await openChecker(t, browser);
  await page.getByLabel("Public key").fill(read("internal/format/receipt/testdata/signer.pub"));
  const wrong = [];
  for (const { name, holds, buffer } of cases) {
    if (((await checkFile(page, buffer))[0] === "passed") !== holds) wrong.push(name);
  }
  assert.deepEqual(wrong, []);
}

test("each variant of the golden receipt gets the command's verdict", (t) => {
  const golden = read("internal/format/receipt/testdata/receipt.json");
  return checkAll(t, objectsOf("internal/format/receipt/testdata/variants.ndjson").map((variant) => {
    const { find = "", put = "", signatures = 0, signatureBytes = 0, encoding = "" } = variant;
    const added = Array.from({ length: signatures }, (_, i) => `— w${i} ${Buffer.alloc(4 + signatureBytes).toString("base64")}\\n`);
    return { ...variant, buffer: ENCODINGS[encoding](golden.replace(find, put).replace('\\n",', `\\n${added.join("")}",`)) };
  }));
});

test("each lie's receipt gets the command's verdict", (t) =>
  checkAll(t, objectsOf("internal/test/e2e/lies/testdata/receipts.ndjson").map((lie) => ({ ...lie, buffer: Buffer.from(JSON.stringify(lie.receipt)) }))));
