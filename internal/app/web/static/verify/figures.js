// The figures of a run of slots: "Index" in docs/format.md.

import { utf8 } from "./bytes.js";
import { difference, joinTotals, plainDecimal } from "./decimal.js";
import { startOfSlot } from "./period.js";
import { NANOS_PER_SECOND } from "./record.js";

/** @import { Totals } from "./decimal.js" */
/** @import { Place } from "./period.js" */
/** @typedef {Totals & {first: bigint, last: bigint, longestGap: bigint}} Values Times and lengths of time are in nanoseconds. */
/** @typedef {{records: number, count: number, conflicts: number, excluded: number, removed: number, values?: Values}} Figures */

const MAX_NODE_COUNT = 2 ** 40 - 1;

/** @type {Figures} */
export const NO_FIGURES = { records: 0, count: 0, conflicts: 0, excluded: 0, removed: 0 };

/** @param {...bigint} lengths */
const longestOf = (...lengths) => lengths.reduce((a, b) => (a > b ? a : b));

/** @param {Values} a @param {Values} b @returns {Values} */
const joinValues = (a, b) => ({ ...joinTotals(a, b), first: a.first, last: b.last, longestGap: longestOf(a.longestGap, b.first - a.last, b.longestGap) });

/** Returns the figures of one run followed by another. @param {Figures} a @param {Figures} b @returns {Figures} */
export const joinFigures = (a, b) => ({
  records: a.records + b.records, count: a.count + b.count, conflicts: a.conflicts + b.conflicts, excluded: a.excluded + b.excluded, removed: a.removed + b.removed,
  values: a.values && b.values ? joinValues(a.values, b.values) : a.values ?? b.values,
});

/** Returns the longest time without a value in a period, whose two ends count too. @param {Figures} figures @param {bigint} from @param {bigint} to */
export const longestGapWithin = ({ values }, from, to) => (values ? longestOf(values.first - from, values.longestGap, to - values.last) : to - from);

/** Reports whether a node at place can have these figures. @param {Figures} figures @param {Place} place */
export function figuresFit({ records, count, conflicts, excluded, removed, values }, { first, end }) {
  if (records > MAX_NODE_COUNT || count + excluded > records || conflicts > count || removed > end - first) return false;
  if (!values) return count === 0;
  return count > 0 && difference(values.min, values.max) <= 0n && 0n <= values.longestGap && values.longestGap <= values.last - values.first
    && startOfSlot(first) <= values.first && values.last < startOfSlot(end);
}

/** @param {bigint} n @returns {number[]} */
const leb128 = (n) => (n < 128n ? [Number(n)] : [Number(n % 128n) + 128, ...leb128(n / 128n)]);

/** Returns the bytes to which a node commits. The figures must fit its place. @param {Figures} figures @param {Place} place */
export function figuresBytes({ records, count, conflicts, excluded, removed, values }, place) {
  const counts = [records, count, conflicts, excluded, removed].map(BigInt).flatMap(leb128);
  if (!values) return Uint8Array.from(counts);
  const start = startOfSlot(place.first);
  const lengths = [values.first - start, values.last - start, values.longestGap].flatMap((nanos) => [nanos / NANOS_PER_SECOND, nanos % NANOS_PER_SECOND]);
  return Uint8Array.from([...counts, ...lengths.flatMap(leb128), ...utf8([values.sum, values.min, values.max].map(plainDecimal).join(" "))]);
}
