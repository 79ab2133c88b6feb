// Decides a statement's claims from the figures of its period.

import { difference, plainDecimal } from "./decimal.js";
import { longestGapWithin } from "./figures.js";
import { counted, wordLength } from "./phrases.js";

/** @import { Figures } from "./figures.js" */
/** @import { Claims, Statement } from "./statement-form.js" */

/** @param {Claims} claims */
export const claimsAnything = (claims) => claims.between !== undefined || claims.maxGap !== undefined;

/** Returns each reason for which the claims are false. @param {Statement} statement @param {Figures} figures of the whole period */
export function refuteClaims({ claims, from, to }, figures) {
  if (!claimsAnything(claims)) return [];
  const [{ between: range, maxGap }, { values, removed, excluded }, reasons] = [claims, figures, /** @type {string[]} */ ([])];
  const gap = longestGapWithin(figures, from.instant, to.instant);
  if (!values) reasons.push("the period has no value");
  if (values && range && (difference(values.min, range[0]) < 0n || difference(values.max, range[1]) > 0n)) {
    reasons.push(`the values range from ${plainDecimal(values.min)} to ${plainDecimal(values.max)}, not only from ${range.map(plainDecimal).join(" to ")}`);
  }
  if (values && maxGap !== undefined && gap > maxGap) reasons.push(`the longest gap is ${wordLength(gap)}, which is over ${wordLength(maxGap)}`);
  if (removed > 0) reasons.push(`the records of ${counted(removed, "slot")} were removed`);
  if (excluded > 0 && !claims.allowExcluded) reasons.push(`corrections exclude ${counted(excluded, "value")}, which the claim does not allow`);
  return reasons;
}
