// Reads a mapping entry, as far as a check of windows needs it. The browser decodes and maps nothing.

import { compareBytes, utf8 } from "./bytes.js";
import { absentOr, demandShape, isCount, isObject, isText, listOf, parseCanonical } from "./json.js";
import { fieldPath, isField, keptForSalt } from "./record.js";
import { demand } from "./report.js";

/** @import { Checkpoint, Profile } from "./log.js" */
/** @typedef {{firstOffset: number, converts: boolean, further: string[]}} Mapping */

const MAX_AGGREGATED_FIELDS = 256;
const MAX_MESSAGE_RECORDS = 10_000;
const MAX_PROGRAM_BYTES = 64 << 10;
const MAX_SCHEMA_BYTES = 1 << 20;

/** @param {unknown} value */
const isFilled = (value) => isText(value) && value !== "";
/** @param {unknown} value */
const isProgram = (value) => isText(value) && utf8(value).length <= MAX_PROGRAM_BYTES;
/** @param {(item: unknown) => boolean} fits */
const absentOrSome = (fits) => absentOr((value) => Array.isArray(value) && value.length > 0 && listOf(fits)(value));

/** Reports whether a log with this profile can aggregate these fields beyond the profile's. @param {string[]} further @param {Profile} profile */
function canAggregate(further, profile) {
  const dropped = profile.drop.map(fieldPath);
  /** @param {string[]} path */
  const isDropped = (path) => dropped.some((keys) => keys.every((key, i) => key === path[i]));
  return profile.aggregate.length + further.length <= MAX_AGGREGATED_FIELDS && further.every((field) =>
    isField(field) && !profile.aggregate.includes(field) && !isDropped(fieldPath(field)) && !(profile.salt !== undefined && keptForSalt(field)));
}

/** Returns the profile's aggregated fields, and then any further ones that the checkpoint has. @param {Checkpoint} checkpoint @param {Profile} profile */
export function aggregatedFields(checkpoint, profile) {
  const further = Object.keys(checkpoint.aggregates).filter((field) => !profile.aggregate.includes(field));
  return canAggregate(further, profile) ? [...profile.aggregate, ...further] : profile.aggregate;
}

/** @param {unknown} value */
function demandSchema(value) {
  demandShape(value, { type: isFilled, text: isText, references: absentOrSome(isObject), message: absentOr(isFilled) }, "the mapping's schema");
  const { text, message = "", references = [] } = /** @type {{text: string, message?: string, references?: {name: string, text: string}[]}} */ (value);
  for (const reference of references) demandShape(reference, { name: isText, text: isText }, "a reference of the mapping's schema");
  demand(utf8(text + message + references.map((reference) => reference.name + reference.text).join("")).length <= MAX_SCHEMA_BYTES, "the mapping's schema is too large");
}

/** @param {string} text @param {Profile} profile @returns {Mapping} */
export function parseMapping(text, profile) {
  const entry = parseCanonical(text, "the mapping");
  demand(entry.kind === "mapping" && isCount(entry.version) && entry.version !== 0, "a mapping is malformed");
  if (entry.version !== 1) throw new Error(`a mapping is of version ${entry.version}, which this checker does not know`);
  demandShape(entry, {
    kind: isText, version: isCount, firstOffset: isCount, decode: isFilled, precision: absentOr(isFilled), schema: absentOr(isObject),
    preset: absentOr(isObject), program: absentOr((program) => isFilled(program) && isProgram(program)), aggregate: absentOrSome(isText),
  }, "the mapping");
  if (entry.schema) demandSchema(entry.schema);
  if (entry.preset) demandShape(entry.preset, { name: isText, program: isProgram }, "the mapping's preset");
  const { firstOffset, aggregate: further = [] } = /** @type {{firstOffset: number, aggregate?: string[]}} */ (entry);
  demand(canAggregate(further, profile) && further.every((field, i) => i === 0 || compareBytes(utf8(further[i - 1]), utf8(field)) < 0),
    "the mapping's further fields to aggregate are out of order, or none that the profile allows");
  return { firstOffset, further, converts: entry.decode !== "json" || ["precision", "schema", "preset", "program"].some((member) => member in entry) };
}

/** Reports whether a checkpoint's offsets have room for its records. @param {Checkpoint} checkpoint @param {Mapping[]} mappings */
export function fitsOffsets({ offsetStart, offsetEnd, recordCount }, mappings) {
  const mostRecords = mappings.some(({ firstOffset, converts }) => converts && firstOffset <= offsetEnd) ? MAX_MESSAGE_RECORDS : 1;
  return Math.ceil(recordCount / mostRecords) <= offsetEnd - offsetStart + 1;
}

/** Reports whether a checkpoint has just the further fields of the mapping in force. @param {Checkpoint} checkpoint @param {Profile} profile @param {Mapping[]} all of the log so far */
export function hasMappedFields({ aggregates, offsetEnd }, profile, all) {
  const further = all.filter(({ firstOffset }) => firstOffset <= offsetEnd).at(-1)?.further ?? [];
  return Object.keys(aggregates).length === profile.aggregate.length + further.length && further.every((field) => Object.hasOwn(aggregates, field));
}
