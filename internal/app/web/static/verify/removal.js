// The register's entries of kind removal: "Removals" in docs/format.md.

import { hashOfText, isHash } from "./bytes.js";
import { isWords } from "./decision.js";
import { parseOrigin, precedesLog } from "./head.js";
import { absentOr, canonicalJson, demandShape, isCount, isObject, isPositive, listOf } from "./json.js";
import { NANOS_PER_MILLI, parseInstant } from "./record.js";
import { demand } from "./report.js";

/** @import { LogId } from "./head.js" */
/** @import { Shape } from "./json.js" */
/** @import { LogState } from "./segment.js" */
/** @typedef {{kind: "removal", before?: string, reason: string, damaged?: number, removed: string}} Removal An expiry has before, and an erasure does not. */
/** @typedef {{log: string, rejects?: number[][], windows?: {index: number}[], imports?: {index: number}[]}} RemovedOfLog */
/** @typedef {{station?: string, salt?: string, logs: RemovedOfLog[]}} Removed */

const MAX_REMOVED = 50_000;
const MALFORMED_REMOVED = "its list of what is removed is malformed, or not the one that its entry names";

/** @param {unknown} time */
const isWholeMillis = (time) => (parseInstant(time) ?? 1n) % NANOS_PER_MILLI === 0n;

/** A member that would be empty or zero is left out. @param {(item: unknown) => boolean} fits */
const someOf = (fits) => absentOr((value) => listOf(fits)(value) && /** @type {unknown[]} */ (value).length > 0);
/** @param {unknown} value */
const isGivenHash = (value) => isHash(value) && /[^0]/.test(String(value));

/** @type {Shape} */
export const REMOVAL_SHAPE = {
  before: absentOr((time) => isWholeMillis(time) && time !== "0001-01-01T00:00:00Z"), reason: isWords, damaged: absentOr(isPositive), removed: isHash,
};

/** @param {RemovedOfLog} listed @param {boolean} erases @param {number} size that of the log */
function demandRemovedOfLog(listed, erases, size) {
  const ofErasure = erases ? someOf(isObject) : (/** @type {unknown} */ value) => value === undefined;
  demandShape(listed, {
    log: (origin) => parseOrigin(origin) !== undefined, windows: ofErasure, imports: ofErasure, rejects: someOf((run) => listOf(isCount)(run) && /** @type {number[]} */ (run).length === 2),
  }, "a log in its list of what is removed");
  const { windows = [], imports = [], rejects = [] } = listed;
  for (const item of windows) demandShape(item, { index: isCount, windowStart: (time) => isWholeMillis(time) && !String(time).startsWith("9999"), offsetEnd: isCount }, "an erased window");
  for (const item of imports) demandShape(item, { index: isCount, sha256: isHash, member: Number.isSafeInteger, firstOffset: isCount }, "an erased import");
  for (const runs of [rejects, ...[windows, imports].map((items) => items.map(({ index }) => [index, index]))]) {
    demand(runs.every(([first, last], i) => (runs[i - 1]?.[1] ?? 0) < first && first <= last && last < size), MALFORMED_REMOVED);
  }
  return windows.length + imports.length + rejects.length;
}

/**
 * Throws unless a segment has the list that its removal names, and no list otherwise.
 * @param {Removed | undefined} removed @param {Removal | undefined} removal @param {LogState[] | undefined} logs none in the steps of a statement
 */
export async function demandRemoved(removed, removal, logs) {
  if (!removed && !removal) return;
  demand(removed && removal, MALFORMED_REMOVED);
  const erases = removal.before === undefined;
  demandShape(removed, { station: erases ? isGivenHash : (value) => value === undefined, salt: absentOr(isGivenHash), logs: listOf(isObject) }, "its list of what is removed");
  const sizeOf = (/** @type {string} */ origin) => (logs ? (logs.find(({ log }) => log === origin)?.size ?? 0) : Infinity);
  const items = removed.logs.reduce((sum, listed) => sum + demandRemovedOfLog(listed, erases, sizeOf(listed.log)), 0);
  const ids = removed.logs.map(({ log }) => /** @type {LogId} */ (parseOrigin(log)));
  demand(items <= MAX_REMOVED && ids.every((id, i) => i === 0 || precedesLog(ids[i - 1], id)) && (await hashOfText(canonicalJson(removed))) === removal.removed, MALFORMED_REMOVED);
}
