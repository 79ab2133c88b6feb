// Exact decimals.

/** @typedef {{units: bigint, places: number}} Decimal The value is units / 10^places. */
/** @typedef {{min: Decimal, max: Decimal, sum: Decimal}} Totals */

const MEAN_PLACES = 6;
const MAX_PLAIN_DECIMAL_LENGTH = 1000;

/** @param {string} text */
export function parseDecimal(text) {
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
export const difference = (a, b) => addDecimals(a, { units: -b.units, places: b.places }).units;

/** @param {bigint} n */
const magnitude = (n) => (n < 0n ? -n : n);

/** @param {Decimal} value */
export function plainDecimal({ units, places }) {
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

/** Returns undefined unless text is the one spelling of a number in plain decimal. @param {unknown} text */
export function parsePlainDecimal(text) {
  const value = typeof text === "string" && text.length <= MAX_PLAIN_DECIMAL_LENGTH ? parseDecimal(text) : undefined;
  return value && plainDecimal(value) === text ? value : undefined;
}

/** @param {Decimal} value @returns {Totals} */
export const totalsOf = (value) => ({ min: value, max: value, sum: value });

/** @param {Totals} a @param {Totals} b @returns {Totals} */
export const joinTotals = (a, b) => ({ min: difference(b.min, a.min) < 0n ? b.min : a.min, max: difference(b.max, a.max) > 0n ? b.max : a.max, sum: addDecimals(a.sum, b.sum) });

/** Returns the totals of count values and their mean, in plain decimal. @param {Totals} totals @param {number} count */
export const spellTotals = ({ min, max, sum }, count) => ({ max: plainDecimal(max), mean: plainDecimal(meanOf(sum, count)), min: plainDecimal(min), sum: plainDecimal(sum) });
