// Exact decimal aggregates.

import { fieldPath, valueAt } from "./record.js";

/** @typedef {{units: bigint, places: number}} Decimal The value is units / 10^places. */

const MEAN_PLACES = 6;
const MAX_NUMERIC_STRING = 40;

/** @param {string} text */
function parseDecimal(text) {
  const match = /^([-+]?\d+)(?:\.(\d+))?(?:[eE]([-+]?\d{1,3}))?$/.exec(text);
  if (!match) return undefined;
  const [, whole, fraction = "", exponent = "0"] = match;
  const [units, places] = [BigInt(whole + fraction), fraction.length - Number(exponent)];
  return places < 0 ? { units: units * 10n ** BigInt(-places), places: 0 } : { units, places };
}

/** @param {Decimal} value @param {number} places at least value's */
const unitsAt = (value, places) => value.units * 10n ** BigInt(places - value.places);

/** @param {Decimal} a @param {Decimal} b @returns {Decimal} */
function addDecimals(a, b) {
  const places = Math.max(a.places, b.places);
  return { units: unitsAt(a, places) + unitsAt(b, places), places };
}

/** @param {Decimal} a @param {Decimal} b */
const difference = (a, b) => addDecimals(a, { units: -b.units, places: b.places }).units;

/** @param {bigint} n */
const magnitude = (n) => (n < 0n ? -n : n);

/** @param {Decimal} value */
function plainDecimal({ units, places }) {
  const digits = String(magnitude(units)).padStart(places + 1, "0");
  const point = digits.length - places;
  const fraction = digits.slice(point).replace(/0+$/, "");
  return (units < 0n ? "-" : "") + digits.slice(0, point) + (fraction && `.${fraction}`);
}

/** Rounds half to even. @param {Decimal} sum @param {number} count @returns {Decimal} */
function meanOf(sum, count) {
  const dividend = magnitude(sum.units) * 10n ** BigInt(MEAN_PLACES);
  const divisor = BigInt(count) * 10n ** BigInt(sum.places);
  const [below, twiceRest] = [dividend / divisor, (dividend % divisor) * 2n];
  const units = twiceRest > divisor || (twiceRest === divisor && below % 2n === 1n) ? below + 1n : below;
  return { units: sum.units < 0n ? -units : units, places: MEAN_PLACES };
}

/** @param {unknown} value */
function countable(value) {
  // In a canonical record, a number's text is the one that ECMAScript writes.
  if (typeof value === "number") return parseDecimal(String(value));
  const numeric = typeof value === "string" && value.length <= MAX_NUMERIC_STRING && /^-?\d+(\.\d+)?$/.test(value);
  return numeric ? parseDecimal(value) : undefined;
}

/** The aggregate of one field. */
export class Aggregate {
  count = 0;
  /** @type {{min: Decimal, max: Decimal, sum: Decimal} | undefined} */
  totals;

  /** @param {string} field @param {string[]} missing */
  constructor(field, missing) {
    this.path = fieldPath(field);
    this.markers = missing.flatMap((marker) => parseDecimal(marker) ?? []);
  }

  /** @param {unknown} record */
  add(record) {
    const value = countable(valueAt(record, this.path));
    if (!value || this.markers.some((marker) => difference(value, marker) === 0n)) return;
    const { min, max, sum } = this.totals ?? { min: value, max: value, sum: { units: 0n, places: 0 } };
    this.totals = { min: difference(value, min) < 0n ? value : min, max: difference(value, max) > 0n ? value : max, sum: addDecimals(sum, value) };
    this.count++;
  }

  /** Returns the aggregate in the form that a checkpoint has. */
  result() {
    if (!this.totals) return { count: 0 };
    const { min, max, sum } = this.totals;
    return { count: this.count, max: plainDecimal(max), mean: plainDecimal(meanOf(sum, this.count)), min: plainDecimal(min), sum: plainDecimal(sum) };
  }
}
