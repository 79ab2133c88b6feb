// What a statement that holds has shown, with the members that `epochseal verify --json` gives it.

import { plainDecimal, spellTotals } from "./decimal.js";
import { joinFigures, longestGapWithin, NO_FIGURES } from "./figures.js";
import { NANOS_PER_MILLI, parseInstant, spellInstant } from "./record.js";

/** @import { Shown } from "./excerpt.js" */
/** @import { Figures } from "./figures.js" */
/** @import { PlacedNode } from "./index-root.js" */
/** @import { Bound } from "./period.js" */
/** @import { Voucher } from "./report.js" */
/** @import { Statement } from "./statement-form.js" */
/** @import { AppliedCorrection } from "./statement-records.js" */
/** @typedef {ReturnType<typeof certify>} Certificate */

/** Returns the figures of the whole period. @param {PlacedNode[]} nodes */
export function totalOf(nodes) {
  const total = nodes.map(({ figures }) => figures).reduce(joinFigures);
  if (!Number.isSafeInteger(total.records)) throw new Error("it counts more records than a browser can add up exactly; use `epochseal verify`");
  return total;
}

/** Returns a stretch of time with its figures. The longest gap is rounded up. @param {Figures} figures @param {Bound} from @param {Bound} to */
function stretchOf(figures, from, to) {
  const { values, ...counts } = figures;
  return {
    from: spellInstant(from.instant), to: spellInstant(to.instant),
    figures: {
      ...counts, ...(values && { ...spellTotals(values, counts.count), first: spellInstant(values.first), last: spellInstant(values.last) }),
      longestGapMillis: Number((longestGapWithin(figures, from.instant, to.instant) + NANOS_PER_MILLI - 1n) / NANOS_PER_MILLI),
    },
  };
}

/** @param {Bound[]} bounds @param {PlacedNode[]} nodes */
function rowsOf(bounds, nodes) {
  const rows = bounds.slice(1).map(() => NO_FIGURES);
  for (const { row, figures } of nodes) rows[row] = joinFigures(rows[row], figures);
  return rows.map((figures, i) => stretchOf(figures, bounds[i], bounds[i + 1]));
}

/** @param {string} time */
const instantOf = (time) => parseInstant(time) ?? 0n;

/**
 * Returns the time after which nothing was sealed that is in the figures. The summary's is the operator's word, so a voucher's counts if it is earlier.
 * @param {Shown} shown @param {Voucher[]} vouchers
 */
export const knownByOf = ({ summary }, vouchers) => vouchers.reduce((time, { asOf }) => (instantOf(asOf) < instantOf(time) ? asOf : time), summary.entry.time);

/**
 * @param {Statement} statement @param {PlacedNode[]} nodes @param {Shown} shown @param {Voucher[]} vouchers
 * @param {AppliedCorrection[] | undefined} corrections if the statement has its records
 */
export function certify({ pipeline, station, field, from, to, bounds, claims }, nodes, shown, vouchers, corrections) {
  const { register, summary } = shown;
  const [total, { profile, continues }, { time, gaps, rejects, mappings, erasures }] = [totalOf(nodes), register.start, summary.entry];
  return {
    pipeline, origin: register.origin, station, field, ...stretchOf(total, from, to),
    claims: { between: claims.between?.map(plainDecimal), maxGapMillis: claims.maxGap && Number(claims.maxGap / NANOS_PER_MILLI), allowExcluded: claims.allowExcluded || undefined },
    rows: bounds.length > 2 ? rowsOf(bounds, nodes) : undefined,
    absent: { withoutValue: total.records - total.count - total.excluded, missingMarkers: profile.missing, gaps, rejects, mappings, erasures, predecessor: continues?.pipeline },
    summaryTime: time, periodUnfinished: instantOf(knownByOf(shown, vouchers)) < to.instant || undefined,
    withRecords: corrections && true, corrections: corrections?.length ? corrections : undefined,
    trust: ["signed", ...new Set(vouchers.map(({ assurance }) => assurance))],
  };
}
