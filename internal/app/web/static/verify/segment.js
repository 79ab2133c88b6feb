// One segment of a register: a head, its last entry, and the list of logs that the entry names.

import { hashOfText, isHash } from "./bytes.js";
import { CORRECTION_SHAPE, demandCorrectedRecords, hidesIndexedFields, INDEX_SHAPE, isCorrectedList, isWords } from "./decision.js";
import { isPipelineName, parseOrigin, parseRegisterHead } from "./head.js";
import { absentOr, canonicalJson, demandShape, isCount, isObject, isPositive, isText, listOf, oneOf, parseCanonical } from "./json.js";
import { signerKey } from "./keys.js";
import { demandProfile } from "./log.js";
import { parseInstant } from "./record.js";
import { demandRemoved, REMOVAL_SHAPE } from "./removal.js";
import { demand } from "./report.js";
import { isPath, leadsToRoot } from "./tree.js";

/** @import { Corrected, Correction } from "./decision.js" */
/** @import { RegisterHead } from "./head.js" */
/** @import { Shape } from "./json.js" */
/** @import { Key } from "./keys.js" */
/** @import { Profile } from "./log.js" */
/** @import { Removal, Removed } from "./removal.js" */
/** @typedef {{log: string, segments: number, size: number, root: string, settled: number, offsetBase: number, gaps: number, rejects: number, mappings?: number}} LogState */
/** @typedef {{version: number, head: string, entry: string, frontier: string[], logs?: LogState[], records?: Corrected[], removed?: Removed}} StoredSegment */
/** @typedef {{kind: "start", origin: string, profile: Profile, key: string, earlierKeys: string[], continues?: {pipeline: string}}} Start */
/** @typedef {{kind: "summary", gaps: number, rejects: number, mappings: number, erasures: number, expiries?: number, index?: {root: string, file: string}}} Summary */
/**
 * @typedef {{pipeline: string, time: string, logs: string, keyEntry: number, decision?: number} & (
 *   Start | Summary | {kind: "key", key: string, lost: boolean} | {kind: "index", fields: string[], zk?: string[]} | Correction | Removal
 * )} Entry
 */
/**
 * @typedef {object} Segment
 * @property {RegisterHead} head
 * @property {Entry} entry
 * @property {LogState[]} logs none in the steps of a statement, which leave them out
 * @property {Corrected[]} records none unless the entry is a correction
 * @property {Key | undefined} key the one that signs from this entry on, if the entry names it
 * @property {Key[]} earlierKeys
 */

export const MAX_KEYS = 1000;

/** The members that each kind of entry has beside the common ones. @type {Map<unknown, Shape>} */
const ENTRY_SHAPES = new Map(/** @type {[string, Shape][]} */ ([
  ["start", { origin: isText, profile: isObject, key: isText, earlierKeys: listOf(isText, MAX_KEYS - 1), continues: absentOr(isObject) }],
  ["summary", { gaps: Number.isInteger, rejects: Number.isInteger, mappings: Number.isInteger, erasures: Number.isInteger, expiries: absentOr(isPositive), index: absentOr(isObject) }],
  ["key", { key: isText, lost: oneOf(true, false) }],
  ["index", INDEX_SHAPE],
  ["correction", CORRECTION_SHAPE],
  ["removal", REMOVAL_SHAPE],
]));

/** Throws unless value has the form of a StoredSegment. @param {unknown} value */
export function demandSegment(value) {
  demandShape(value, {
    version: isCount, head: isText, entry: isText, frontier: isPath, logs: absentOr(listOf(isObject)), records: absentOr(isCorrectedList), removed: absentOr(isObject),
  }, "a segment of the register");
  for (const state of /** @type {StoredSegment} */ (value).logs ?? []) {
    demandShape(state, {
      log: (origin) => parseOrigin(origin) !== undefined, segments: isCount, size: isCount, root: isHash,
      settled: isCount, offsetBase: isCount, gaps: isCount, rejects: isCount, mappings: absentOr(isPositive),
    }, "a log in the register");
  }
}

/** @param {string} text */
function parseEntry(text) {
  const members = parseCanonical(text, "its entry");
  demand(isPositive(members.version) && isText(members.kind), "its entry is malformed");
  const shape = members.version === 1 && ENTRY_SHAPES.get(members.kind);
  if (!shape) throw new Error(`this checker does not know an entry of kind ${JSON.stringify(members.kind.slice(0, 40))} and version ${members.version}; use a newer one`);
  demandShape(members, {
    version: isCount, kind: isText, pipeline: isPipelineName, time: (time) => parseInstant(time) !== undefined, logs: isHash, keyEntry: isCount,
    decision: absentOr(isPositive), ...shape,
  }, "its entry");
  const entry = /** @type {Entry} */ (members);
  if (entry.kind === "summary") demand([entry.gaps, entry.rejects, entry.mappings, entry.erasures].every(isCount), "one of its counts is negative, or larger than the format allows");
  if (entry.kind === "summary" && entry.index) demandShape(entry.index, { root: isHash, file: isHash }, "its entry's index");
  if (entry.kind === "index") demand(hidesIndexedFields(entry), "its fields for zero knowledge are none, or not among those that it indexes");
  if (entry.kind === "start") demandProfile(entry.profile);
  if (entry.kind === "start" && entry.continues) {
    demandShape(entry.continues, {
      pipeline: (name) => isPipelineName(name) && name !== entry.pipeline,
      reason: isWords,
    }, "its entry's predecessor");
    demand(entry.earlierKeys.length === 0, "its entry names both a predecessor and earlier keys");
  }
  return entry;
}

/** @param {string} line */
async function keyInEntry(line) {
  const key = await signerKey(line);
  demand(key, "its entry names a malformed key");
  return key;
}

/**
 * Throws unless the segment's head covers all of it. It checks no signature.
 * @param {StoredSegment} stored @param {boolean} withLogs whether it must have its list of logs, or must leave that out @returns {Promise<Segment>}
 */
export async function openSegment(stored, withLogs) {
  if (stored.version !== 1) throw new Error(`this checker does not know a segment of version ${stored.version}; use a newer one`);
  const head = parseRegisterHead(stored.head);
  demand(head, "its head is not a signed note of three lines: origin, size and root");
  // The full subtrees before the last leaf, from the smallest, are that leaf's audit path.
  const last = { text: stored.entry, index: head.size - 1, path: stored.frontier.toReversed() };
  demand(await leadsToRoot(last, head.size, head.root), "its entry does not give the root in its head");
  const entry = parseEntry(stored.entry);
  if (withLogs) demand(stored.logs && (await hashOfText(canonicalJson(stored.logs))) === entry.logs, "its list of logs is not the one that its entry names");
  else demand(!stored.logs, "it has a list of logs, which a statement leaves out");
  await demandCorrectedRecords(stored.records, entry.kind === "correction" ? entry.records : undefined);
  await demandRemoved(stored.removed, entry.kind === "removal" ? entry : undefined, stored.logs);
  return {
    head, entry, logs: stored.logs ?? [], records: stored.records ?? [],
    key: entry.kind === "start" || entry.kind === "key" ? await keyInEntry(entry.key) : undefined,
    earlierKeys: await Promise.all((entry.kind === "start" ? entry.earlierKeys : []).map(keyInEntry)),
  };
}
