// Words a certificate as `epochseal verify` does. The vectors of statements hold the two to the same text.

import { claimsAnything } from "./claims.js";
import { plainDecimal } from "./decimal.js";
import { counted, printable, wordLength, wordName, wordTime } from "./phrases.js";
import { NANOS_PER_MILLI, spellInstant } from "./record.js";

/** @import { Certificate } from "./certificate.js" */
/** @import { Statement } from "./statement-form.js" */
/** @import { Certified } from "./statement.js" */

/** @param {Certificate["figures"]} figures */
const wordLongestGap = ({ longestGapMillis }) => wordLength(BigInt(longestGapMillis) * NANOS_PER_MILLI);

/** Words the bounds at their own offsets, unless no clock has such offsets. They could then make the period look days longer. @param {Statement} statement */
function wordBounds({ bounds }) {
  const hoursAhead = bounds.map(({ text }) => (Date.parse(`${text.slice(0, 19)}Z`) - Date.parse(text)) / 3_600_000);
  const [least, most] = [Math.min(...hoursAhead), Math.max(...hoursAhead)];
  const inUTC = least < -12 || most > 14 || Math.round(60 * (most - least)) > 120;
  return bounds.map(({ text, instant }) => wordTime(inUTC ? spellInstant(instant) : text));
}

/** @param {string} time */
const wordSecond = (time) => wordTime(time.replace(/\.\d+/, ""));

/**
 * Returns the parts of the sentence that a statement has shown. The names are apart, so that they can be shown as names.
 * @param {Certified} certified @returns {(string | {name: string})[]}
 */
export function wordClaim({ statement, certificate: { figures, periodUnfinished }, knownBy }) {
  const { field, station, claims } = statement;
  const [subject, bounds] = [[{ name: wordName(field) }, " of station ", { name: wordName(station) }], wordBounds(statement)];
  const period = linesThatApply([
    `from ${bounds[0]} up to ${bounds.at(-1)}`,
    figures.excluded > 0 && `apart from ${counted(figures.excluded, "value")} that corrections exclude`,
    periodUnfinished && `as far as was known at ${wordSecond(knownBy)}, when THE PERIOD HAD NOT YET ENDED`,
  ]).join(", ");
  if (!claimsAnything(claims)) return ["These are the figures for ", ...subject, ` ${period}.`];
  const claimed = [claims.between && `stayed between ${claims.between.map(plainDecimal).join(" and ")}`, claims.maxGap && `had no gap over ${wordLength(claims.maxGap)}`];
  return ["The ", ...subject, ` ${claimed.filter(Boolean).join(" and ")} ${period}.`];
}

/** @param {unknown[]} lines */
const linesThatApply = (lines) => lines.filter((line) => typeof line === "string");

/** @param {Certificate} certificate */
export function wordFigures({ figures, withRecords }) {
  const { count, records, min, max, mean, sum, first, last, conflicts } = figures;
  return linesThatApply([
    `${counted(count, "value")} in ${counted(records, "record")}`,
    count > 0 && `Minimum ${min}, maximum ${max}, mean ${mean}, sum ${sum}`,
    first && last && `First at ${wordTime(first)}, last at ${wordTime(last)}`,
    `Longest gap ${wordLongestGap(figures)}`,
    conflicts > 0 && `${conflicts} values share their instant with another, and all of them count`,
    withRecords && "The statement holds all of these records, and they give these figures",
  ]);
}

export const ROW_HEADINGS = ["From", "Values", "Minimum", "Maximum", "Mean", "Sum", "Longest gap", "Excluded"];

/** Returns each row's cells. @param {Certificate} certificate @param {Statement} statement */
export function wordRows({ rows = [] }, statement) {
  const starts = wordBounds(statement);
  return rows.map(({ figures }, i) => {
    const { count, min = "-", max = "-", mean = "-", sum = "-", excluded } = figures;
    return [starts[i], String(count), min, max, mean, sum, wordLongestGap(figures), String(excluded)];
  });
}

/** @param {Certified} certified */
export function wordAbsent({ certificate: { pipeline, figures, absent, corrections = [] }, knownBy }) {
  const markers = absent.missingMarkers.length > 0 ? printable(absent.missingMarkers.join(", ")) : "none";
  return linesThatApply([
    `Values that corrections exclude: ${figures.excluded}`,
    ...corrections.map(({ excluded, entry, by, reason }) => `Of those, ${excluded} by entry ${entry}, which the operator ascribes to ${printable(by)}: ${printable(reason)}`),
    `Records in which the field is absent, no plain number, or a marker of a missing value (${markers}): ${absent.withoutValue}`,
    figures.removed > 0 && `Slots of 15 minutes whose records were removed: ${figures.removed}`,
    `In all of pipeline ${pipeline}: ${counted(absent.gaps, "gap")} in the source, ${counted(absent.rejects, "rejected record")}, ${counted(absent.mappings, "mapping")}, ${counted(absent.erasures, "erasure")}`,
    absent.predecessor && `Records of pipeline ${absent.predecessor}, which this one continues`,
    `Records that were sealed after ${wordSecond(knownBy)}`,
    "Records that were held back before sealing, which only a comparison with the source can show",
  ]);
}

/** @param {Certificate} certificate */
export const wordBasis = ({ trust }) => linesThatApply([
  trust.includes("audited") ? "Audited: an auditor has found that these figures follow from the sealed records" : "Signed: these figures are the operator's word, which a full audit can disprove",
  trust.includes("witnessed") && "Witnessed: this is the only history that the witnesses had seen by their time",
]);
