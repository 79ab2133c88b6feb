// The figures of the chosen period, the corrections in it, and its exports.

import { h, prose, sentence, verbatim } from "../dom.js";
import { getFile } from "./api.js";
import { code, count, duration, fileStem, link, notice, number, remark, saveButton, table } from "./parts.js";
import { span, toTheSecond, zone } from "./time.js";

/** @import { Answers } from "./answers.js" */
/** @import { Route } from "./route.js" */

const EXPORTS = [
  { format: "parquet", label: "Records as Parquet", ending: "parquet" },
  { format: "ndjson", label: "Records as NDJSON", ending: "ndjson" },
  { format: "csv", label: "Windows as CSV", ending: "csv" },
  { format: "prov", label: "Lineage as PROV-O", ending: "jsonld" },
];

/** @param {Answers["period"]} period */
export function showFigures({ from, to, figures, unfinished, summaryTime }) {
  if (!from || !to) return undefined;
  const { min, mean, max, sum, longestGapMillis, excluded } = figures;
  const shown = { "Minimum": min, "Mean": mean, "Maximum": max, "Total": sum, "Longest gap": longestGapMillis && duration(longestGapMillis) };
  return [
    h("dl", { class: "tiles figures", "aria-label": "Figures" }, Object.entries(shown).map(([name, figure]) => h("div", {}, h("dt", {}, name), h("dd", {}, figure ?? "–")))),
    remark(`${count(figures.count, "value")} in ${count(figures.records, "sealed record")}, ${span(from, to)} ${zone()}.`,
      excluded > 0 && ` Corrections exclude ${number(excluded)} more.`, unfinished && " The period has not ended, so this is its part so far.",
      summaryTime && ` These figures are from the index, as of ${toTheSecond(summaryTime)}.`, " The time before the first value and after the last counts as a gap."),
  ];
}

/** The reasons for the chart's marks. @param {Answers["series"]} series @param {Route} route */
export function showCorrections({ corrections = [], correctionsProblem }, route) {
  return [
    !!correctionsProblem && notice("failed", "The chart may show values that are excluded. ", prose(sentence(correctionsProblem))),
    corrections.length > 0 && table([["Corrected windows", "lead"], ["Reason", "wide"], ["Decided by"], ["On"]],
      corrections.map((c) => [link({ ...route, at: c.from }, span(c.from, c.to)), verbatim(c.reason), verbatim(c.by), toTheSecond(c.time)])),
  ];
}

/** @param {Route} route */
export function showExports({ station, from, to }) {
  return [
    h("div", { class: "row" }, EXPORTS.map(({ format, label, ending }) =>
      saveButton(label, `${fileStem(station, from, to)}.${ending}`, () => getFile("export", { format, station, from, to, timezone: zone() })))),
    remark("An export has all fields of the windows that overlap the period, as the server gives them. For a verified one, run ", code("epochseal export --key signer.pub"), "."),
  ];
}
