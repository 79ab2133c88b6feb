// The attested receipts and the witness policies that decide for both checkers. The Go tests read the same files.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";

import { utf8 } from "../static/verify/bytes.js";
import { isMet, parsePolicy } from "../static/verify/policy.js";
import { checkProof } from "../static/verify/proof.js";
import { checkReceipt } from "../static/verify/receipt.js";
import { Report } from "../static/verify/report.js";
import { checkFile, enterTrust, inRepository, launch, openChecker, screenshot } from "./harness.js";

/** @import { TrustTexts } from "../static/verify/requirements.js" */
/** @typedef {{outcome: string, says: string}} Verdict */

/** @param {string} path */
const read = (path) => readFileSync(inRepository(`internal/format/${path}`), "utf8");

const GOLDEN = read("receipt/testdata/attested/receipt.json");
const PARTS = JSON.parse(read("receipt/testdata/attested/parts.json"));
/** @type {(Verdict & {name: string, browser?: Verdict, trust: TrustTexts, receipt: object, find?: string, put?: string})[]} */
const ATTESTED = read("receipt/testdata/attested/vectors.ndjson").trimEnd().split("\n")
  .map((line) => JSON.parse(line, (_, value) => (typeof value === "string" && /^@[0-9a-f]{8}$/.test(value) ? PARTS[value] : value)));
/** @param {(typeof ATTESTED)[number]} vector */
const textOf = ({ receipt, find = "", put = "" }) => JSON.stringify(receipt).replace(find, put);
/** @param {string} wanted */
const named = (wanted) => ATTESTED.filter(({ name }) => name === wanted)[0];
const EVERYONE = named("everyone vouches").trust;

/** @type {import("playwright-core").Browser} */
let browser;
before(async () => {
  browser = await launch();
});
after(() => browser.close());

/** @param {import("playwright-core").Page} page @param {string} receipt @param {TrustTexts} trust */
async function check(page, receipt, trust) {
  await enterTrust(page, trust);
  return checkFile(page, receipt);
}

test("each attested vector gets the command's verdict, for the command's reason", async (t) => {
  const page = await openChecker(t, browser);
  const wrong = [];
  for (const vector of ATTESTED) {
    const want = vector.browser ?? vector;
    const [got] = await check(page, textOf(vector), vector.trust);
    const sentence = await page.locator(".report > :last-child").textContent() ?? "";
    const reasons = await page.locator(`.report li.${want.outcome} .detail`).allTextContents();
    const says = got === "passed" ? sentence === want.says : sentence.startsWith("Trust: nobody vouches") && reasons.some((reason) => reason.includes(want.says.replaceAll("`", "")));
    if (got !== want.outcome || !says) wrong.push(`${vector.name}: ${await page.locator(".report").innerText()}`);
  }
  assert.deepEqual(wrong, []);
});

test("the golden receipt passes for all but an authority, and a change of any field clears the verdict", async (t) => {
  const page = await openChecker(t, browser);
  assert.deepEqual(await check(page, GOLDEN, EVERYONE), ["unchecked", "Timestamp"]);
  assert.equal(await page.locator(".trust").textContent(), "Trust: nobody vouches for evidence that has not passed; it was checked against the operator's pinned key.");
  assert.equal(await page.locator("dd").count(), 0, "what is not proven is not shown");
  // Without a key, the policy's log line is the pinned key.
  assert.deepEqual(await check(page, GOLDEN, { ...EVERYONE, keys: "", authorities: "" }), ["passed"]);
  assert.match(await page.locator('[data-check="Register"]').innerText(), /timestamps are left unchecked/);
  await screenshot(page, "checker-attested");
  await page.getByLabel("Kept head").fill("x");
  assert.equal(await page.locator(".report").count(), 0);
});

test("a field that cannot be read is named, and never counts as blank", async () => {
  const [{ segment: start }, { segment: handover }] = JSON.parse(GOLDEN).register.steps;
  /** @type {[Partial<TrustTexts>, RegExp][]} */
  const cases = [
    [{ head: start.head + handover.head }, /paste one whole file/],
    [{ auditors: "PRIVATE+KEY+acme+00000000+c2VjcmV0" }, /private key, which must stay secret; paste its public key$/],
    [{ policy: `${"#".repeat(64 << 10)}\nquorum none\n` }, /more than 65536 bytes/],
    [{ auditors: "x".repeat((1 << 20) + 1) }, /over 1 MiB/],
    [{ keys: "", policy: "quorum none\n" }, /no public key was given/],
  ];
  for (const [fields, cause] of cases) {
    const { report } = await checkReceipt(utf8(GOLDEN), { keys: EVERYONE.keys, ...fields });
    assert.equal(report.outcome, "unchecked");
    assert.match(report.checks.find((one) => one.outcome === "unchecked")?.detail ?? "", cause);
    assert.equal(report.trustSentence, "Trust: nobody vouches for evidence that has not passed.");
  }
});

test("with only the chain of keys, a retired key counts for the very head of its handover", async () => {
  const outcomes = {
    "the old key's head at its handover": "passed", "the new key's head with the old key pinned": "passed",
    "the old key is pinned": "failed", "the old key's head past its handover with the old key pinned": "failed",
    "the old key's head has settled more than at its handover": "failed", "the handover is dropped, and the old key signs on": "failed",
  };
  for (const [name, want] of Object.entries(outcomes)) {
    const [report, { checkpoint, profile, head, register }] = [new Report(), JSON.parse(textOf(named(name)))];
    await checkProof(report, { checkpoint, profile, head, chain: register.steps }, named(name).trust.keys, { policy: { logs: [], witnesses: [] }, auditors: [], timestamp: false });
    assert.equal(report.outcome, want, name);
  }
});

test("each policy vector is read as the command reads it", async () => {
  const { accepted, refused } = JSON.parse(read("policy/testdata/policies.json"));
  assert(accepted.length > 0 && refused.length > 0);
  for (const { name, text, ...want } of accepted) {
    const { logs, witnesses, quorum } = await parsePolicy(text);
    const meets = (/** @type {string[]} */ names) => !quorum || isMet(quorum, names);
    assert.deepEqual({
      logs: logs.map(({ line }) => line), witnesses: witnesses.map((witness) => ({ ...witness, key: witness.key.line })), needsWitnesses: quorum !== undefined,
      met: want.met.filter(meets), unmet: want.unmet.filter((/** @type {string[]} */ names) => !meets(names)),
    }, want, name);
  }
  for (const { name, text, line, phrase } of refused) {
    const start = line > 0 ? `line ${line} of the policy: ` : "the policy ";
    await assert.rejects(parsePolicy(text), (/** @type {Error} */ { message }) => message.startsWith(start) && message.includes(phrase) && message.includes("; "), name);
  }
});
