// The statements that decide for both checkers. The Go tests write and read the same files.

import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";

import { utf8 } from "../static/verify/bytes.js";
import { checkEvidence } from "../static/verify/evidence.js";
import { canonicalJson } from "../static/verify/json.js";
import { checkFile, enterTrust, inRepository, launch, openChecker } from "./harness.js";

/** @typedef {{name: string, outcome: string, says: string, key: string, auditors?: string[], text?: string, certificate?: object, file: string}} Vector */

/** @param {string} name */
const read = (name) => readFileSync(inRepository(`internal/format/statement/testdata/${name}`), "utf8");
/** @param {string} name */
const linesOf = (name) => read(name).trimEnd().split("\n");

const STATEMENT_MEMBER = ',"statement":';
/** A statement is the last member of its line. It is cut out as text, since parsing would round its large numbers. @type {Vector[]} */
const VECTORS = ["vectors.ndjson", "edges.ndjson"].flatMap(linesOf)
  .map((line) => ({ ...JSON.parse(line), file: line.slice(line.indexOf(STATEMENT_MEMBER) + STATEMENT_MEMBER.length, -1) }));
/** @param {Vector} vector */
const trustOf = ({ key, auditors = [] }) => ({ keys: key, auditors: auditors.join("\n") });
const GOLDEN = read("statement.json");
const TRUST = { keys: VECTORS[0].key };

/** @type {import("playwright-core").Browser} */
let browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

/** Returns the lines of the certificate on the page, as the command would print them. @param {import("playwright-core").Page} page */
const certificateLines = (page) => page.locator(".certificate, .appendix").locator("h2, h3, li, tr, .vouched").evaluateAll((parts) => parts.map((part) => {
  if (part instanceof HTMLTableRowElement) return [...part.cells].map((cell) => cell.textContent).join("\t");
  return { H2: `PASSED: ${part.textContent}`, H3: `${part.textContent}:` }[part.tagName] ?? part.textContent;
}));

/** @param {string} text what the command prints */
const commandLines = (text) => text.split("\n").map((line) => line.trimStart().replace(/ {2,}/g, "\t"));

test("each vector gets the command's verdict for its reason, and the command's certificate word for word", async (t) => {
  const page = await openChecker(t, browser);
  const wrong = [];
  for (const vector of VECTORS) {
    await enterTrust(page, trustOf(vector));
    const [got] = await checkFile(page, vector.file);
    const lines = await certificateLines(page);
    const reasons = await page.locator(".report li:not(.passed) .detail").allTextContents();
    const says = vector.text ? lines.join("\n") === commandLines(vector.text).join("\n") : lines.length === 0 && reasons.some((reason) => reason.includes(vector.says));
    if (got !== vector.outcome || !says) wrong.push(`${vector.name}: want ${vector.outcome}, ${vector.text ?? vector.says}; got ${got}, ${[...lines, ...reasons].join("\n")}`);
  }
  assert.deepEqual(wrong, []);
});

test("each vector that holds gives the command's figures", async () => {
  for (const vector of VECTORS.filter(({ outcome }) => outcome === "passed")) {
    const verdict = await checkEvidence(utf8(vector.file), trustOf(vector));
    assert(verdict.kind === "statement" && verdict.certified, vector.name);
    // The browser has these two only in the sentence about trust.
    const want = { ...vector.certificate, asOf: undefined, vouchers: undefined };
    assert.deepEqual(JSON.parse(JSON.stringify(verdict.certified.certificate)), JSON.parse(JSON.stringify(want)), vector.name);
  }
});

test("each spelling gets the command's verdict, whichever checksum it has", async (t) => {
  const page = await openChecker(t, browser);
  await enterTrust(page, TRUST);
  const wrong = [];
  for (const { name, outcome, find, put, checksums } of linesOf("spellings.ndjson").map((line) => JSON.parse(line))) {
    for (const checksum of checksums) {
      const [got] = await checkFile(page, GOLDEN.replace(find, () => put).replace(checksums[0], checksum));
      if (got !== outcome) wrong.push(`${name}: ${await page.locator(".report").innerText()}`);
    }
  }
  assert.deepEqual(wrong, []);
});

test("a statement holds however it was saved, and fails if it was damaged", async (t) => {
  const page = await openChecker(t, browser);
  await enterTrust(page, TRUST);
  const saved = `\ufeff${JSON.stringify(JSON.parse(canonicalJson(JSON.parse(GOLDEN))), null, 2).replaceAll("\n", "\r\n")}`;
  for (const file of [saved, Buffer.from(saved, "utf16le"), Buffer.from(saved, "utf16le").swap16()]) assert.deepEqual(await checkFile(page, file), ["passed"]);
  for (const file of [GOLDEN.slice(0, GOLDEN.length / 2), Buffer.from(GOLDEN.replace("fridge", "fridgé"), "latin1")]) {
    assert.deepEqual(await checkFile(page, file), ["failed", "Form"]);
    assert.match(await page.locator(".report").innerText(), /malformed or cut short/);
  }
});

test("a statement that is too large or too deep is refused", async (t) => {
  const page = await openChecker(t, browser);
  await enterTrust(page, TRUST);
  const nested = (/** @type {number} */ depth) => "[".repeat(depth) + "]".repeat(depth);
  for (const [put, says] of /** @type {const} */ ([
    ['"",'.repeat(2 ** 20), /larger than the format allows/],
    [" ".repeat(32 << 20), /larger than the format allows/],
    [`${nested(2 ** 21)},`, /larger than the format allows/],
    [`${nested(2 ** 17)},`, /a hash in path is missing, or not spelled/],
  ])) {
    assert.deepEqual(await checkFile(page, GOLDEN.replace('"path":[', `"path":[${put}`)), ["failed", "Form"]);
    assert.match(await page.locator(".report").innerText(), says);
  }
});

/** Makes the checksum of an edited statement fit, as a forger would. @param {string} text */
function mend(text) {
  try {
    const { sha256, ...rest } = JSON.parse(text);
    return text.replace(sha256, createHash("sha256").update(canonicalJson(rest)).digest("hex"));
  } catch {
    return text;
  }
}

// Claims are not signed. Whoever mends the checksum can have any that are true, and nothing else.
test("no edit changes the meaning and passes", async () => {
  const meaningOf = async (/** @type {string} */ text) => {
    const verdict = await checkEvidence(utf8(text), TRUST);
    return verdict.kind === "statement" && verdict.certified && { ...verdict.certified.certificate, claims: undefined };
  };
  const want = await meaningOf(GOLDEN);
  assert(want && want.figures.count > 0);
  assert.deepEqual(await meaningOf(mend(GOLDEN.replace('["2","8"]', '["1","9"]'))), want);
  for (let i = 0; i < GOLDEN.length - 1; i += 5) {
    const edited = GOLDEN.slice(0, i) + String.fromCharCode(GOLDEN.charCodeAt(i) ^ 1) + GOLDEN.slice(i + 1);
    assert(!(await meaningOf(edited)), `it passes with character ${i} changed`);
    assert.deepEqual((await meaningOf(mend(edited))) || want, want, `the certificate with character ${i} changed`);
  }
});
