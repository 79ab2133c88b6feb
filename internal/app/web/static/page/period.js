// The figures of the chosen period, the corrections and removals in it, and its exports.

import { h, prose, sentence, verbatim } from "../dom.js";
import { get, getFile } from "./api.js";
import { code, count, duration, failure, fileStem, link, notice, number, remark, saveButton, table } from "./parts.js";
import { Region } from "./region.js";
import { removalTable } from "./removals.js";
import { span, toTheSecond, zone } from "./time.js";

/** @import { Answers } from "./answers.js" */
/** @import { Params } from "./api.js" */
/** @import { Subject } from "./claim.js" */
/** @import { Route } from "./route.js" */

const RETRY_MILLIS = 15_000;
const SLOT_MILLIS = 15 * 60_000;
const EXPORTS = [
  { format: "parquet", label: "Records as Parquet", ending: "parquet" },
  { format: "ndjson", label: "Records as NDJSON", ending: "ndjson" },
  { format: "csv", label: "Windows as CSV", ending: "csv" },
  { format: "prov", label: "Lineage as PROV-O", ending: "jsonld" },
];

/** @param {Answers["period"]} period */
function showFigures({ from, to, figures, unfinished, summaryTime }) {
  if (!from || !to) return undefined;
  const { min, mean, max, sum, longestGapMillis, excluded, removed } = figures;
  const shown = { "Minimum": min, "Mean": mean, "Maximum": max, "Total": sum, "Longest gap": longestGapMillis && duration(longestGapMillis) };
  return [
    removed > 0 && notice("unchecked", `The records of ${duration(removed * SLOT_MILLIS)} in this period were removed. The figures leave that time out, and no claim holds over it.`),
    h("dl", { class: "tiles figures", "aria-label": "Figures" }, Object.entries(shown).map(([name, figure]) => h("div", {}, h("dt", {}, name), h("dd", {}, figure ?? "–")))),
    remark(`${count(figures.count, "value")} in ${count(figures.records, "sealed record")}, ${span(from, to)} ${zone()}.`,
      excluded > 0 && ` Corrections exclude ${number(excluded)} more.`, unfinished && " The period has not ended, so this is its part so far.",
      summaryTime && ` These figures are from the index, as of ${toTheSecond(summaryTime)}.`, " The time before the first value and after the last counts as a gap."),
  ];
}

/**
 * Figures can take long, so they load beside the rest of the view, one request at a time.
 * @param {(subject: Subject | undefined) => void} onPeriod is told the exact period whose figures are shown
 */
export function periodFigures(onPeriod) {
  const region = new Region();
  /** @type {{wanted?: {params: Params & {station: string, field: string}, key: string}, loaded?: string, loading?: AbortController}} */
  let state = {};
  let retrying = 0;

  function retry() {
    state.loaded = "an error";
    if (region.node.isConnected) load();
  }

  async function load() {
    const [mine, { wanted }] = [state, state];
    if (!wanted || mine.loading || wanted.key === mine.loaded) return;
    const { signal } = (mine.loading = new AbortController());
    if (!mine.loaded) region.show("waiting", () => remark("Summing up the period…"));
    const period = await get("period", wanted.params, signal).catch((/** @type {Error} */ error) => error);
    if (signal.aborted) return;
    Object.assign(mine, { loading: undefined, loaded: wanted.key });
    if (period instanceof Error) {
      region.show(period.message, () => failure(`the figures cannot be given: ${period.message}`));
      onPeriod(undefined);
      clearTimeout(retrying);
      retrying = window.setTimeout(retry, RETRY_MILLIS);
      return;
    }
    const { station, field } = wanted.params;
    region.show(period, () => showFigures(period));
    onPeriod(period.from && period.to ? { station, field, from: Date.parse(period.from), to: Date.parse(period.to), figures: period.figures } : undefined);
    load();
  }

  return {
    node: region.node,
    /** Loads the figures unless they are those of this version of the data. @param {Params & {station: string, field: string}} params @param {unknown} version */
    follow(params, version) {
      state.wanted = { params, key: JSON.stringify([params, version]) };
      load();
    },
    clear() {
      state.loading?.abort();
      clearTimeout(retrying);
      state = {};
      region.clear();
      onPeriod(undefined);
    },
  };
}

/** The reasons for the chart's marks. @param {Answers["series"]} series @param {Route} route */
export function showMarks({ corrections = [], removals = [], correctionsProblem }, route) {
  return [
    !!correctionsProblem && notice("failed", "The chart may show values that are excluded. ", prose(sentence(correctionsProblem))),
    corrections.length > 0 && table([["Corrected windows", "lead"], ["Reason", "wide"], ["Decided by"], ["On"]],
      corrections.map((c) => [link({ ...route, at: c.from }, span(c.from, c.to)), verbatim(c.reason), verbatim(c.by), toTheSecond(c.time)])),
    removalTable(removals, route),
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
