// Words a certificate as `epochseal verify` does. The vectors of statements hold the two to the same text.

import { claimsAnything } from "./claims.js";
import { plainDecimal } from "./decimal.js";
import { counted, printable, wordLength, wordTime } from "./phrases.js";
import { NANOS_PER_MILLI, parseInstant } from "./record.js";

/** @import { Certificate } from "./certificate.js" */
/** @import { Statement } from "./statement-form.js" */

/** @param {Certificate["figures"]} figures */
const wordLongestGap = ({ longestGapMillis }) => wordLength(BigInt(longestGapMillis) * NANOS_PER_MILLI);

/**
 * Returns the parts of the sentence that a statement asserts. The names are apart, so that they can be shown as names.
 * @param {Statement} statement @returns {(string | {name: string})[]}
 */
export function wordClaim({ field, station, from, to, claims }) {
  const subject = [{ name: printable(field) }, " of station ", { name: printable(station) }];
  const period = `from ${wordTime(from.text)} up to ${wordTime(to.text)}`;
  if (!claimsAnything(claims)) return ["These are the figures for ", ...subject, ` ${period}.`];
  const claimed = [claims.between && `stayed between ${claims.between.map(plainDecimal).join(" and ")}`, claims.maxGap && `had no gap over ${wordLength(claims.maxGap)}`];
  return ["The ", ...subject, ` ${claimed.filter(Boolean).join(" and ")} ${period}${claims.allowExcluded ? ", apart from values that corrections exclude" : ""}.`];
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

/** Returns each row's cells, with its start as the statement spells it. @param {Certificate} certificate @param {Statement} statement */
export const wordRows = ({ rows = [] }, { bounds }) => rows.map(({ figures }, i) => {
  const { count, min = "-", max = "-", mean = "-", sum = "-", excluded } = figures;
  return [wordTime(bounds[i].text), String(count), min, max, mean, sum, wordLongestGap(figures), String(excluded)];
});

/** @param {Certificate} certificate @param {Statement} statement */
export function wordAbsent({ pipeline, figures, absent, corrections = [], summaryTime }, { to }) {
  const markers = absent.missingMarkers.length > 0 ? printable(absent.missingMarkers.join(", ")) : "none";
  const unfinished = (parseInstant(summaryTime) ?? 0n) < to.instant ? ", when THE PERIOD HAD NOT YET ENDED" : "";
  return linesThatApply([
    `Values that corrections exclude: ${figures.excluded}`,
    ...corrections.map(({ excluded, entry, by, reason }) => `Of those, ${excluded} by entry ${entry}, which ${printable(by)} decided on: ${printable(reason)}`),
    `Records without a value that counts: ${absent.withoutValue} (markers of a missing value: ${markers})`,
    figures.removed > 0 && `Slots of 15 minutes whose records were removed: ${figures.removed}`,
    `In all of pipeline ${pipeline}: ${counted(absent.gaps, "gap")} in the source, ${counted(absent.rejects, "rejected record")}, ${counted(absent.mappings, "mapping")}, ${counted(absent.erasures, "erasure")}`,
    absent.predecessor && `Records of pipeline ${absent.predecessor}, which this one continues`,
    `Records that were sealed after ${wordTime(summaryTime.replace(/\.\d+/, ""))}${unfinished}`,
    "Records that were held back before sealing, which only a comparison with the source can show",
  ]);
}

/** @param {Certificate} certificate */
export const wordBasis = ({ trust }) => linesThatApply([
  trust.includes("audited") ? "Audited: an auditor has found that these figures follow from the sealed records" : "Signed: these figures are the operator's word, which a full audit can disprove",
  trust.includes("witnessed") && "Witnessed: this is the only history that the witnesses had seen by their time",
]);
