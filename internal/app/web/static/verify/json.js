// RFC 8785 text, and the shapes of JSON values.

import { demand, Failure } from "./report.js";

export const MAX_DEPTH = 64;

/** @param {unknown} value @returns {value is Record<string, unknown>} */
export const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

/** @param {unknown} value @returns {value is number} */
export const isCount = (value) => Number.isSafeInteger(value) && Number(value) >= 0;

/** @param {unknown} value */
export const isPositive = (value) => isCount(value) && value > 0;

/** @param {unknown} value @returns {value is string} */
export const isText = (value) => typeof value === "string" && value.isWellFormed();

/** @param {...unknown} allowed */
export const oneOf = (...allowed) => (/** @type {unknown} */ value) => allowed.includes(value);

/** @param {number} low @param {number} high */
export const between = (low, high) => (/** @type {unknown} */ value) => isCount(value) && low <= value && value <= high;

/** @param {(item: unknown) => boolean} fits @param {number} most */
export const listOf = (fits, most = Infinity) => (/** @type {unknown} */ value) => Array.isArray(value) && value.length <= most && value.every((item) => fits(item));

/** @param {(value: unknown) => boolean} fits */
export const absentOr = (fits) => (/** @type {unknown} */ value) => value === undefined || fits(value);

/** ECMAScript writes strings and numbers as RFC 8785 does. @param {unknown} value @returns {string} */
export function canonicalJson(value, depth = 1) {
  demand(typeof value !== "string" || isText(value), "a string has half of a surrogate pair");
  if (typeof value !== "object" || value === null) return JSON.stringify(value);
  demand(depth <= MAX_DEPTH, `values are nested over ${MAX_DEPTH} deep`);
  if (!isObject(value)) return `[${Object.values(value).map((item) => canonicalJson(item, depth + 1)).join(",")}]`;
  return `{${Object.keys(value).sort().map((key) => `${canonicalJson(key)}:${canonicalJson(value[key], depth + 1)}`).join(",")}}`;
}

/**
 * Reads an object in RFC 8785 form. Writing it again also exposes a repeated key, and an
 * integer that a double cannot hold.
 * @param {string} text @param {string} what
 */
export function parseCanonical(text, what) {
  /** @type {unknown} */
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    throw new Failure(`${what} is not JSON`);
  }
  demand(isObject(value) && canonicalJson(value) === text, `${what} is not an object in canonical form`);
  return value;
}

/** @typedef {Record<string, (value: unknown) => boolean>} Shape */

/** Throws unless value has exactly the members of shape, and each passes its test. @param {unknown} value @param {Shape} shape @param {string} what */
export function demandShape(value, shape, what) {
  demand(isObject(value), `${what} is not an object`);
  for (const key of Object.keys(value)) demand(Object.hasOwn(shape, key), `${what} has an unknown member ${JSON.stringify(key)}`);
  for (const [key, fits] of Object.entries(shape)) demand(fits(value[key]), `${what} has no valid ${key}`);
}
