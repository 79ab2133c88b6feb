// Tests the verifier's rules with evidence that a dishonest signer could make.

import assert from "node:assert/strict";
import { createHash, generateKeyPairSync, sign } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { valueTicks } from "../static/page/axes.js";
import { Aggregate } from "../static/verify/aggregate.js";
import { utf8 } from "../static/verify/bytes.js";
import { canonicalJson } from "../static/verify/json.js";
import { checkReceipt } from "../static/verify/receipt.js";
import { Report } from "../static/verify/report.js";
import { areConsistent, leadsToRoot, treeRoot } from "../static/verify/tree.js";
import { checkPayload } from "../static/verify/window.js";
import { inRepository, VECTORS } from "./harness.js";

/** @import { Checkpoint } from "../static/verify/log.js" */

const GOLDEN = readFileSync(inRepository("internal/format/receipt/testdata/receipt.json"), "utf8");
const GOLDEN_KEY = readFileSync(inRepository("internal/format/receipt/testdata/signer.pub"), "utf8");
const PROFILE = { ...JSON.parse(JSON.parse(GOLDEN).profile.text).profile, drop: ["received"], missing: ["-999"] };

/** @param {string} name */
const linesOf = (name) => readFileSync(join(VECTORS, name), "utf8").trimEnd().split("\n");
/** @type {Checkpoint[]} */
const checkpoints = linesOf("checkpoints.ndjson").map((line) => JSON.parse(line));

/** @param {Report} report */
const complaints = (report) => report.checks.filter((check) => check.outcome !== "passed").map((check) => `${check.outcome}: ${check.detail}`).join("\n");

/** @param {string[]} lines @param {Checkpoint} checkpoint */
async function payloadComplaints(lines, checkpoint) {
  const report = new Report();
  await checkPayload(report, utf8(lines.map((line) => `${line}\n`).join("")), checkpoint, PROFILE);
  return complaints(report);
}

/** @param {...(Buffer | string)} parts */
const hash = (...parts) => parts.reduce((sum, part) => sum.update(part), createHash("sha256")).digest();

/** A reference implementation that follows RFC 6962 literally. @param {string[]} leaves @returns {Buffer} */
function referenceRoot(leaves) {
  const split = 2 ** Math.ceil(Math.log2(leaves.length) - 1);
  return leaves.length === 1 ? hash("\0", leaves[0]) : hash("\x01", referenceRoot(leaves.slice(0, split)), referenceRoot(leaves.slice(split)));
}

/** @param {string[]} leaves @param {number} index @returns {string[]} */
function referencePath(leaves, index) {
  if (leaves.length === 1) return [];
  const split = 2 ** Math.ceil(Math.log2(leaves.length) - 1);
  const [left, right] = [leaves.slice(0, split), leaves.slice(split)];
  return index < split ? [...referencePath(left, index), referenceRoot(right).toString("hex")] : [...referencePath(right, index - split), referenceRoot(left).toString("hex")];
}

/** Proves that leaves extend the first so many of them. @param {string[]} leaves @param {number} older @returns {string[]} */
function referenceConsistency(leaves, older, isOlderTree = true) {
  if (older === leaves.length) return isOlderTree ? [] : [referenceRoot(leaves).toString("hex")];
  const split = 2 ** Math.ceil(Math.log2(leaves.length) - 1);
  const [left, right] = [leaves.slice(0, split), leaves.slice(split)];
  return older <= split ? [...referenceConsistency(left, older, isOlderTree), referenceRoot(right).toString("hex")] : [...referenceConsistency(right, older - split, false), referenceRoot(left).toString("hex")];
}

/** @param {string[]} leaves @param {number} index */
const leafOf = (leaves, index) => ({ text: leaves[index], index, path: referencePath(leaves, index) });

test("each vector's payload gives its checkpoint, and no other value of any member", async () => {
  const payloads = linesOf("payloads.ndjson");
  for (const checkpoint of checkpoints) {
    const lines = payloads.splice(0, checkpoint.recordCount);
    assert.equal(await payloadComplaints(lines, checkpoint), "");
    const lies = { recordCount: 9, conflicts: 9, payloadBytes: 9, payloadSha256: "0".repeat(64), merkleRoot: "0".repeat(64), aggregates: {} };
    for (const [member, lie] of Object.entries(lies)) {
      assert.match(await payloadComplaints(lines, { ...checkpoint, [member]: lie }), new RegExp(`^failed: the records give ${member} [^\n]*$`));
    }
  }
  assert.deepEqual(payloads, []);
});

test("a payload that breaks a rule fails for that rule", async () => {
  const record = (/** @type {string} */ extra, time = "00:10:00") => `{${extra}"station":"tempelhof","time":"2024-01-01T${time}Z"}`;
  /** @type {[string[], RegExp][]} */
  const cases = [
    [[], /empty/],
    [["{"], /not JSON/],
    [[`\ufeff${record("")}`], /not JSON/],
    [[record(""), record("")], /record 1 is repeated/],
    [[record("", "00:10:00.5"), record("")], /out of order/],
    // By UTF-16 code units these two would be in order.
    [[record('"a":"😀",'), record('"a":"\uffff",')], /out of order/],
    [[record('"a":1.0,')], /canonical form/],
    [[record('"a":9007199254740993,')], /canonical form/],
    [[record('"a":1,"a":1,')], /canonical form/],
    [[record('"z":1,')], /canonical form/],
    [[record('"a":"\\ud800",')], /surrogate/],
    [[record(`"a":${"[".repeat(64)}${"]".repeat(64)},`)], /nested/],
    [[record(`"a":"${"é".repeat(1 << 19)}",`)], /over 1 MiB/],
    [[record('"received":null,')], /drops/],
    [[record("", "00:10:00.50")], /no canonical time/],
    [[record("", "24:00:00")], /no canonical time/],
    [[record("", "02:00:00")], /outside the window/],
    [[record("").replace("tempelhof", "tegel")], /another station/],
  ];
  for (const [lines, cause] of cases) assert.match(await payloadComplaints(lines, checkpoints[0]), cause);
  assert.doesNotMatch(await payloadComplaints([record(`"a":${"[".repeat(63)}${"]".repeat(63)},`)], checkpoints[0]), /nested/);
});

test("aggregates are exact", () => {
  const of = (/** @type {unknown[]} */ values) => {
    const aggregate = new Aggregate("a\\.b.c", ["-9.99e2", "n/a"]);
    for (const c of values) aggregate.add({ "a.b": { c } });
    return aggregate.result();
  };
  assert.deepEqual(of([0.1, 0.2, "00.70", null, "-999.0", "1e3", "n/a", [1], "1".repeat(41)]), { count: 3, max: "0.7", mean: "0.333333", min: "0.1", sum: "1" });
  assert.deepEqual([0.0000005, 0.0000015, -0.0000005, -0.0000035, 0.00000051].map((value) => of([value]).mean), ["0", "0.000002", "0", "-0.000004", "0.000001"]);
  assert.equal(of([1e21, 1e-7, -1e21]).sum, "0.0000001");
  assert.deepEqual(of(["-0.0"]), { count: 1, max: "0", mean: "0", min: "0", sum: "0" });
});

test("trees agree with the RFC's definitions", async () => {
  for (const size of [1, 2, 3, 4, 5, 6, 7, 8, 9, 13, 1024, 2049]) {
    const leaves = Array.from({ length: size }, (_, i) => `leaf ${i}`);
    const root = referenceRoot(leaves).toString("hex");
    assert.equal(await treeRoot(leaves.map(utf8)), root);
    for (let index = size > 13 ? size - 1 : 0; index < size; index++) {
      const leaf = leafOf(leaves, index);
      assert(await leadsToRoot(leaf, size, root));
      for (const wrong of [{ index: index + 1 }, { text: "other" }, { path: [...leaf.path, root] }]) assert(!(await leadsToRoot({ ...leaf, ...wrong }, size, root)));
    }
  }
});

test("consistency proofs agree with the RFC's definition, and no changed one holds", async () => {
  const leaves = Array.from({ length: 18 }, (_, i) => `leaf ${i}`);
  const treeOf = (/** @type {number} */ size) => ({ size, root: referenceRoot(leaves.slice(0, size)).toString("hex") });
  const other = "0".repeat(64);
  for (let size = 1; size <= leaves.length; size++) {
    for (let olderSize = 1; olderSize <= size; olderSize++) {
      const [older, newer, proof] = [treeOf(olderSize), treeOf(size), referenceConsistency(leaves.slice(0, size), olderSize)];
      assert((await areConsistent(older, newer, proof)) && (await areConsistent(newer, older, proof)), `${olderSize} to ${size}`);
      assert(!(await areConsistent({ ...older, root: other }, newer, proof)) && !(await areConsistent(older, { ...newer, root: other }, proof)));
      for (const wrong of [[...proof, other], ...proof.flatMap((_, i) => [proof.with(i, other), proof.slice(0, i)])]) assert(!(await areConsistent(older, newer, wrong)));
    }
  }
});

test("the golden receipt holds, and no altered one does", async () => {
  const check = async (/** @type {string} */ text, key = GOLDEN_KEY) => (await checkReceipt(utf8(text), { keys: key })).report;
  assert.equal((await check(GOLDEN)).outcome, "passed");
  const hashes = GOLDEN.slice(0, GOLDEN.indexOf('"anchor"')).match(/[0-9a-f]{64}/g) ?? [];
  const changes = [
    ...hashes.map((hex) => [hex, "0".repeat(64)]), ['"index": 3', '"index": 2'], ['"index": 2', '"index": 3'], ["settled 8", "settled 9"], ["+Yfh1DHj", "+Yfh1DHk"],
    ['"kind": "receipt"', '"kind": "receipt", "note": 1'], ['"kind": "receipt"', '"record": {"text": "forged"}, "kind": "receipt"'], ['"headSize": 5', '"headSize": 6'],
  ];
  for (const [from, to] of changes) assert.equal((await check(GOLDEN.replace(from, to))).outcome, "failed", from);
  assert.match(complaints(await check(GOLDEN.replace('"version": 1', '"version": 3'))), /^unchecked: .*version 3/);
  assert.match(complaints(await check(GOLDEN, GOLDEN_KEY.replace("f987", "f988"))), /^unchecked: that is not a public key/);
  assert.match(complaints(await check(GOLDEN, `PRIVATE+KEY+${GOLDEN_KEY}`)), /^unchecked: that is a private key/);
});

test("a signature does not make a false receipt hold", async () => {
  const { publicKey, privateKey } = generateKeyPairSync("ed25519");
  const key = Buffer.concat([Buffer.of(1), publicKey.export({ type: "spki", format: "der" }).subarray(-32)]);
  const id = hash("forger\n", key).subarray(0, 4);
  const golden = JSON.parse(GOLDEN);
  const signed = async (/** @type {object} */ inProfile, /** @type {object} */ inCheckpoint) => {
    const log = [{ ...JSON.parse(golden.profile.text), ...inProfile }, { ...JSON.parse(golden.checkpoint.text), ...inCheckpoint }].map((entry) => canonicalJson(entry));
    const text = `epochseal/weather/readings/0\n2\n${referenceRoot(log).toString("base64")}\nsettled 8\n`;
    const head = `${text}\n— forger ${Buffer.concat([id, sign(null, Buffer.from(text), privateKey)]).toString("base64")}\n`;
    const receipt = { ...golden, profile: leafOf(log, 0), checkpoint: leafOf(log, 1), head, anchor: undefined };
    return complaints((await checkReceipt(utf8(JSON.stringify(receipt)), { keys: `${GOLDEN_KEY}\nforger+${id.toString("hex")}+${key.toString("base64")}` })).report);
  };
  assert.equal(await signed({}, {}), "");
  assert.match(await signed({ version: 3 }, {}), /^unchecked: .*version 3/);
  const salted = { ...JSON.parse(golden.profile.text).profile, salt: "ab".repeat(32) };
  assert.match(await signed({ version: 2 }, {}), /^failed: .*not those of version 2/);
  assert.match(await signed({ profile: salted }, {}), /^failed: .*not those of version 1/);
  assert.match(await signed({ version: 2, profile: salted }, {}), /^failed: .*lacks its salt/);
  assert.match(await signed({ version: 2, profile: { ...salted, salt: "pending" } }, {}), /^failed: .*profile.*salt/);
  assert.match(await signed({ version: 2, profile: { ...salted, aggregate: ["~salt"] } }, {}), /^failed: .*kept for the salt/);
  assert.match(await signed({ pipeline: "other" }, {}), /^failed: .*pipeline/);
  assert.match(await signed({}, { partition: 1 }), /^failed: .*partition/);
  assert.match(await signed({}, { kind: "rejects" }), /^failed: .*kind/);
  assert.match(await signed({}, { windowEnd: "2024-01-01T04:00:00Z" }), /^failed: .*bounds/);
  assert.match(await signed({}, { windowStart: "2024-01-01T02:00:00Z", windowEnd: "2024-01-01T04:00:00Z" }), /^failed: .*outside the window/);
  assert.match(await signed({}, { station: "elsewhere" }), /^failed: .*another station/);
});

test("the chart's axis encloses any values", () => {
  for (const [low, high] of [[0, 0], [-3.2, 11.7], [1e21, 1e21], [2.5e-6, 2.5e-6], [-Number.MAX_VALUE, Number.MAX_VALUE], [0, 5e-324], [1013.2, 1013.3]]) {
    const ticks = valueTicks(low, high);
    assert(ticks.every(Number.isFinite) && ticks[0] <= low && high <= ticks[ticks.length - 1], `${low} to ${high}: ${ticks}`);
  }
});
