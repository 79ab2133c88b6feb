// Canonical records, and their place in a window.

import { utf8 } from "./bytes.js";
import { isObject, isText, MAX_DEPTH, parseCanonical } from "./json.js";
import { demand } from "./report.js";

/** @import { Checkpoint, Profile } from "./log.js" */

const MAX_RECORD_BYTES = 1 << 20;
const MAX_FIELD_NAME_BYTES = 1024;
const SALT_MEMBER = "~salt";
export const NANOS_PER_MILLI = 1_000_000n;
export const NANOS_PER_SECOND = 1_000_000_000n;

/** Returns the keys of a dotted path. @param {string} field */
export function fieldPath(field) {
  return (field.match(/(?:\\.|[^.\\])+/gs) ?? []).map((key) => key.replace(/\\(.)/gs, "$1"));
}

/** Reports whether value is a dotted path, as a profile would spell it. @param {unknown} value */
export function isField(value) {
  if (!isText(value) || utf8(value).length > MAX_FIELD_NAME_BYTES) return false;
  const keys = value.replace(/\\[.\\]/g, "_").split(".");
  return keys.length <= MAX_DEPTH && keys.every((key) => key !== "" && !key.includes("\\"));
}

/** Tells whether a salted profile cannot name the field. @param {string} field */
export const keptForSalt = (field) => field.startsWith(SALT_MEMBER);

/** @param {unknown} value @param {string[]} path @returns {unknown} */
export function valueAt(value, path) {
  return path.reduce((inside, key) => (isObject(inside) && Object.hasOwn(inside, key) ? inside[key] : undefined), value);
}

/** Returns nanoseconds since 1970, or undefined if text is not a canonical time. @param {unknown} text */
export function parseInstant(text) {
  const match = typeof text === "string" && /^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.(\d{0,8}[1-9]))?Z$/.exec(text);
  if (!match) return undefined;
  const millis = Date.parse(`${match[1]}Z`);
  // Compare the round trip, because Date accepts February 30 as a day in March.
  if (Number.isNaN(millis) || !new Date(millis).toISOString().startsWith(match[1])) return undefined;
  return BigInt(millis) * NANOS_PER_MILLI + BigInt((match[2] ?? "").padEnd(9, "0"));
}

/** Rounds down, also below zero. @param {bigint} dividend @param {bigint} divisor above zero */
export const floorDivide = (dividend, divisor) => dividend / divisor - (dividend % divisor < 0n ? 1n : 0n);

/** Returns the point and digits of a fraction of a second, if nanos has one. @param {bigint} nanos */
export const fractionOf = (nanos) => `.${String(nanos - floorDivide(nanos, NANOS_PER_SECOND) * NANOS_PER_SECOND).padStart(9, "0")}`.replace(/\.?0+$/, "");

/** The inverse of parseInstant. @param {bigint} instant */
export const spellInstant = (instant) => new Date(Number(floorDivide(instant, NANOS_PER_MILLI))).toISOString().replace(/\.\d+/, fractionOf(instant));

/**
 * Returns a function that throws unless a text is a canonical record of the checkpoint's window.
 * @param {Checkpoint} checkpoint @param {Profile} profile
 */
export function recordReader(checkpoint, profile) {
  const [station, time, dropped] = [fieldPath(profile.stationField), fieldPath(profile.timeField), profile.drop.map(fieldPath)];
  const [start, end] = [parseInstant(checkpoint.windowStart) ?? 0n, parseInstant(checkpoint.windowEnd) ?? 0n];
  return (/** @type {string} */ text, /** @type {string} */ what) => {
    demand(text.length * 3 <= MAX_RECORD_BYTES || utf8(text).length <= MAX_RECORD_BYTES, `${what} is over 1 MiB`);
    const record = parseCanonical(text, what);
    demand(dropped.every((path) => valueAt(record, path) === undefined), `${what} has a field that the profile drops`);
    // Only the archive's secret could tell whether the salt is the right one.
    const salt = valueAt(record, [SALT_MEMBER]);
    demand(profile.salt === undefined || (typeof salt === "string" && /^[0-9a-f]{32}$/.test(salt)), `${what} lacks its salt`);
    const [name, at] = [valueAt(record, station), valueAt(record, time)];
    demand((typeof name === "number" ? String(name) : name) === checkpoint.station, `${what} is of another station`);
    const instant = parseInstant(at);
    demand(instant !== undefined && !/^(0000|9999)/.test(String(at)), `${what} has no canonical time`);
    demand(start <= instant && instant < end, `${what} lies outside the window`);
    return { record, instant };
  };
}
