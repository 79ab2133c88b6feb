// Exact decimal aggregates.

import { difference, joinTotals, parseDecimal, spellTotals, totalsOf } from "./decimal.js";
import { fieldPath, valueAt } from "./record.js";

/** @import { Totals } from "./decimal.js" */

const MAX_NUMERIC_STRING = 40;

/** @param {unknown} value */
function countable(value) {
  // In a canonical record, a number's text is the one that ECMAScript writes.
  if (typeof value === "number") return parseDecimal(String(value));
  const numeric = typeof value === "string" && value.length <= MAX_NUMERIC_STRING && /^-?\d+(\.\d+)?$/.test(value);
  return numeric ? parseDecimal(value) : undefined;
}

/** Returns a function that gives a record's value in field, if that counts. @param {string} field @param {string[]} missing */
export function valueReader(field, missing) {
  const [path, markers] = [fieldPath(field), missing.flatMap((marker) => parseDecimal(marker) ?? [])];
  return (/** @type {unknown} */ record) => {
    const value = countable(valueAt(record, path));
    return value && markers.every((marker) => difference(value, marker) !== 0n) ? value : undefined;
  };
}

/** The aggregate of one field. */
export class Aggregate {
  count = 0;
  /** @type {Totals | undefined} */
  totals;

  /** @param {string} field @param {string[]} missing */
  constructor(field, missing) {
    this.read = valueReader(field, missing);
  }

  /** @param {unknown} record */
  add(record) {
    const value = this.read(record);
    if (!value) return;
    this.totals = this.totals ? joinTotals(this.totals, totalsOf(value)) : totalsOf(value);
    this.count++;
  }

  /** Returns the aggregate in the form that a checkpoint has. */
  result() {
    return { count: this.count, ...(this.totals && spellTotals(this.totals, this.count)) };
  }
}
