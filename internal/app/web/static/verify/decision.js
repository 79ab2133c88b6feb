// The register's entries of kind index and correction: "Decisions" in docs/format.md.

import { compareAsUtf8, hashOfText, isHash, utf8 } from "./bytes.js";
import { absentOr, canonicalJson, isObject, isPositive, isText, listOf, oneOf } from "./json.js";
import { isField, parseInstant } from "./record.js";
import { demand } from "./report.js";

/** @import { Shape } from "./json.js" */
/** @import { Segment } from "./segment.js" */
/** @typedef {{time: string, hash: string}} Corrected A record, by its canonical time and its hash as a leaf. */
/** @typedef {{kind: "correction", station: string, field?: string, records: string, reason: string, by: string, undoes?: number}} Correction */
/** @typedef {{index: number, entry: Correction & {time: string}, records: Set<string>}} Exclusion A correction, and the keys of the records that it still excludes. */

const MAX_WORDS_BYTES = 1024;
const MAX_INDEXED_FIELDS = 256;
const MAX_CORRECTED = 50_000;

/** Reports whether value can be a reason, or name who decided. @param {unknown} value */
export const isWords = (value) => isText(value) && /\P{White_Space}/u.test(value) && utf8(value).length <= MAX_WORDS_BYTES;

/** @param {unknown} value */
const isFieldList = (value) => listOf(isField, MAX_INDEXED_FIELDS)(value) && /** @type {string[]} */ (value).every((field, i, all) => i === 0 || compareAsUtf8(all[i - 1], field) < 0);

/** @type {Shape} */
export const INDEX_SHAPE = { fields: isFieldList, zk: absentOr(isFieldList), secret: isHash };

/** Reports whether the fields for zero knowledge are some of those that are indexed. @param {{fields: string[], zk?: string[]}} index */
export const hidesIndexedFields = ({ fields, zk }) => !zk || (zk.length > 0 && zk.every((field) => fields.includes(field)));

/** @type {Shape} */
export const CORRECTION_SHAPE = {
  station: isHash, field: absentOr(isField), records: isHash, reason: isWords, by: isWords, undoes: absentOr(isPositive), superseded: absentOr(oneOf(true)),
};

/** @param {unknown} value */
const isCorrected = (value) => isObject(value) && Object.keys(value).length === 2 && isHash(value.hash) && parseInstant(value.time) !== undefined && !String(value.time).startsWith("0000");

export const isCorrectedList = listOf(isCorrected, MAX_CORRECTED);

/** @param {Corrected} a @param {Corrected} b */
const isListedBefore = (a, b) => (a.time === b.time ? a.hash < b.hash : (parseInstant(a.time) ?? 0n) < (parseInstant(b.time) ?? 0n));

/**
 * Throws unless a segment has the list of records that its entry names, and no list otherwise.
 * @param {Corrected[] | undefined} records @param {string | undefined} named the hash in a correction
 */
export async function demandCorrectedRecords(records, named) {
  if (!records && !named) return;
  const holds = records?.length && records.every((record, i) => i === 0 || isListedBefore(records[i - 1], record)) && (await hashOfText(canonicalJson(records))) === named;
  demand(holds, "its list of records is malformed, or not the one that its entry names");
}

/** @param {Corrected} record */
export const correctedKey = ({ time, hash }) => `${time} ${hash}`;

/** Returns what the corrections among segments exclude in the end. Throws if one undoes what it cannot. @param {Segment[]} segments */
export function exclusionsOf(segments) {
  /** @type {Map<number, Exclusion>} */
  const exclusions = new Map();
  for (const { head, entry, records } of segments) {
    if (entry.kind !== "correction") continue;
    const [index, keys] = [head.size - 1, records.map(correctedKey)];
    if (entry.undoes === undefined) {
      exclusions.set(index, { index, entry, records: new Set(keys) });
      continue;
    }
    const undone = exclusions.get(entry.undoes);
    demand(undone?.entry.station === entry.station && undone.entry.field === entry.field, `entry ${index} of the register undoes entry ${entry.undoes}, which is no correction of that station and field`);
    demand(keys.every((key) => undone.records.delete(key)), `entry ${index} of the register undoes the exclusion of a record that entry ${entry.undoes} does not exclude`);
  }
  return [...exclusions.values()];
}
