// Checks that a checkpoint is in a signed log: steps 2 to 4 of a receipt in docs/format.md.

import { isHash, utf8 } from "./bytes.js";
import { absentOr, between, demandShape, isCount, isObject, isText, listOf, oneOf, parseCanonical } from "./json.js";
import { keptForSalt, NANOS_PER_MILLI, parseInstant } from "./record.js";
import { demand } from "./report.js";
import { isPath, leadsToRoot } from "./tree.js";

/** @import { Head } from "./head.js" */
/** @import { Leaf } from "./tree.js" */
/** @typedef {{ledger: string, txId: string, block: number, blockTime: string, headSize: number}} Anchor */
/** @typedef {{windowMillis: number, graceMillis: number, stationField: string, timeField: string, drop: string[], aggregate: string[], missing: string[], salt?: string}} Profile */
/** @typedef {Record<string, {count: number, min?: string, mean?: string, max?: string, sum?: string}>} Aggregates */
/**
 * @typedef {{
 *   topic: string, partition: number, station: string, windowStart: string, windowEnd: string, revision: number,
 *   offsetStart: number, offsetEnd: number, payloadBytes: number, payloadSha256: string,
 *   recordCount: number, conflicts: number, merkleRoot: string, aggregates: Aggregates,
 * }} Checkpoint
 */

const MAX_STATION_BYTES = 128;
const YEAR_MILLIS = 365 * 24 * 3600 * 1000;

/** @param {unknown} leaf @param {string} what */
export function demandLeaf(leaf, what) {
  demandShape(leaf, { text: isText, index: isCount, path: isPath }, what);
}

/** @param {unknown} value */
const isWholeSecond = (value) => isText(value) && !value.includes(".") && parseInstant(value) !== undefined;

/** @param {unknown} anchor */
export function demandAnchor(anchor) {
  demandShape(anchor, { ledger: oneOf("local", "multichain"), txId: isText, block: isCount, blockTime: isWholeSecond, headSize: isCount }, "the anchor");
}

/** @param {unknown} profile */
export function demandProfile(profile) {
  demandShape(profile, {
    windowMillis: between(1, YEAR_MILLIS), graceMillis: between(0, YEAR_MILLIS), stationField: isText, timeField: isText,
    stationFrom: oneOf("record", "key"), timeFrom: oneOf("record", "timestamp"), epochUnit: oneOf("s", "ms", "us", "ns"),
    timezone: isText, drop: listOf(isText), aggregate: listOf(isText), missing: listOf(isText), salt: absentOr(isHash),
  }, "the profile");
  const { salt, stationField, timeField, drop, aggregate } = /** @type {Profile} */ (profile);
  demand(salt === undefined || ![stationField, timeField, ...drop, ...aggregate].some(keptForSalt), "the profile names a field that is kept for the salt");
}

/** @param {string} text @param {Head} head */
function parseProfile(text, head) {
  const entry = parseCanonical(text, "entry 0");
  demand(entry.kind === "profile", "entry 0 is not a profile");
  if (entry.version !== 1 && entry.version !== 2) throw new Error(`the log is of version ${JSON.stringify(entry.version)}, which this checker does not know`);
  demandShape(entry, {
    kind: isText, version: isCount, firstOffset: isCount, profile: isObject,
    pipeline: oneOf(head.pipeline), topic: oneOf(head.topic), partition: oneOf(head.partition),
  }, "entry 0");
  demandProfile(entry.profile);
  const first = /** @type {{profile: Profile, firstOffset: number}} */ (entry);
  demand(entry.version === (first.profile.salt === undefined ? 1 : 2), `the profile's members are not those of version ${entry.version}`);
  return first;
}

/** @param {string} text @param {Head} head @param {Profile} profile */
function parseCheckpoint(text, head, profile) {
  const entry = parseCanonical(text, "the checkpoint");
  demandShape(entry, {
    kind: oneOf("window"), topic: oneOf(head.topic), partition: oneOf(head.partition),
    station: (station) => isText(station) && between(1, MAX_STATION_BYTES)(utf8(station).length),
    windowStart: isText, windowEnd: isText, revision: isCount, offsetStart: isCount, offsetEnd: between(Number(entry.offsetStart), Infinity),
    payloadBytes: between(1, Infinity), payloadSha256: isHash, recordCount: between(1, Infinity), conflicts: isCount, merkleRoot: isHash, aggregates: isObject,
  }, "the checkpoint");
  const [start, end] = [parseInstant(entry.windowStart), parseInstant(entry.windowEnd)];
  const length = BigInt(profile.windowMillis) * NANOS_PER_MILLI;
  demand(start !== undefined && start % length === 0n && end === start + length, "the checkpoint's bounds are not those of a window");
  return /** @type {Checkpoint} */ (entry);
}

/** Returns entry 0, and throws unless it is under head. @param {Leaf} leaf @param {Head} head */
export async function readProfileLeaf(leaf, head) {
  demandLeaf(leaf, "the profile's proof");
  demand(leaf.index === 0 && (await leadsToRoot(leaf, head.size, head.root)), "the profile is not entry 0 under the head");
  return parseProfile(leaf.text, head);
}

/** Returns a checkpoint, and throws unless it is under head. @param {Leaf} leaf @param {Head} head @param {Profile} profile */
export async function readCheckpointLeaf(leaf, head, profile) {
  demandLeaf(leaf, "the checkpoint's proof");
  demand(await leadsToRoot(leaf, head.size, head.root), "the checkpoint is not under the head");
  return parseCheckpoint(leaf.text, head, profile);
}

/** Returns the profile and the checkpoint, and throws unless both are under head. @param {{profile: Leaf, checkpoint: Leaf}} leaves @param {Head} head */
export async function readLeaves(leaves, head) {
  const { profile } = await readProfileLeaf(leaves.profile, head);
  return { profile, checkpoint: await readCheckpointLeaf(leaves.checkpoint, head, profile) };
}
