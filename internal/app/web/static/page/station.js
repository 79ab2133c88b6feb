// One station: a period's figures and chart, its statement and exports, and its windows.

import { h, verbatim } from "../dom.js";
import { ApiError, get } from "./api.js";
import { Chart } from "./chart.js";
import { claimCard } from "./claim.js";
import { card, count, crumbs, failure, heading, link, notice, setOptions, STATE_OPTIONS } from "./parts.js";
import { periodForm } from "./period-form.js";
import { showCorrections, showExports, showFigures } from "./period.js";
import { Region } from "./region.js";
import { currentRoute, FIRST_PAGE, go, href, offsetIn } from "./route.js";
import { clock, span, zone } from "./time.js";
import { PAGE_WINDOWS, windowList } from "./window-list.js";

/** @import { Answers, Station, Status } from "./answers.js" */
/** @import { Params } from "./api.js" */
/** @import { View } from "./parts.js" */
/** @import { Route } from "./route.js" */

/** @param {Station} station @param {Status} status */
function summary({ windows, records, from, to, logs }, status) {
  const nothing = status.logs.some((log) => log.problem) ? "Nothing of this station is in the part of the archive that can be read." : "Nothing of this station is sealed.";
  return [
    h("p", { class: "muted" }, from && to ? `${count(windows, "window")} with ${count(records, "record")}, ${span(from, to)} ${zone()}` : nothing,
      status.open === undefined && " · Open windows cannot be seen from this server"),
    logs.length > 1 && notice("unchecked", `This station has records in ${logs.join(", ")}. Each seals its own part of a window; open a window to see its parts and their union.`),
  ];
}

/** Only an aggregated field has a chart, but an indexed one has figures and statements too. @param {Route} route @param {Status} status */
function fieldsOf(route, { profile, furtherAggregates = [], indexedFields }) {
  const aggregated = [...(profile?.aggregate ?? []), ...furtherAggregates];
  const all = [...new Set([...aggregated, ...indexedFields])];
  const field = route.field && all.includes(route.field) ? route.field : (all[0] ?? "");
  return { all, field, charted: aggregated.includes(field) };
}

/** @param {string} station @returns {View} */
export function stationView(station) {
  const [above, about, exports] = [new Region(h("div")), new Region(h("div", { class: "stack" })), new Region(h("div", { class: "stack" }))];
  const [figures, corrections, list] = [new Region(), new Region(), new Region()];
  const chart = new Chart(
    (start) => location.assign(href({ ...currentRoute(), at: new Date(start).toISOString() })),
    (from, to) => go({ from: clock(from), to: clock(to), ...FIRST_PAGE }));
  const [form, claim] = [periodForm(), claimCard(chart)];
  const state = h("select", { "aria-label": "State", change: (event) => go({ state: event.target.value, ...FIRST_PAGE }) });
  /** The field and the range that are chosen, and what the figures were loaded for. */
  let [chosen, summedUp] = ["", ""];

  function forgetFigures() {
    summedUp = "";
    figures.clear();
    claim.setSubject(undefined);
  }

  /** Figures take the records, so they are loaded only when the series or the index has changed. @param {Params} range @param {string} field @param {unknown} version @param {AbortSignal} signal */
  async function loadFigures(range, field, version, signal) {
    const key = JSON.stringify([range, field, version]);
    if (!field || key === summedUp) return;
    try {
      const period = await get("period", { ...range, field }, signal);
      figures.show(period, () => showFigures(period));
      claim.setSubject(period.from && period.to ? { station, field, from: Date.parse(period.from), to: Date.parse(period.to) } : undefined);
      summedUp = key;
    } catch (error) {
      if (!(error instanceof ApiError) || error.status === 0) throw error;
      figures.show(error.message, () => failure(`the period has no figures: ${error.message}`));
      claim.setSubject(undefined);
    }
  }

  return {
    title: station,
    node: h("div", { class: "stack" },
      heading(above.node, verbatim(station), about.node),
      h("section", { class: "card stack", "aria-label": "Chart" }, form.node, chart.node, figures.node, corrections.node),
      claim.node,
      card("Export", exports.node),
      h("section", { class: "card stack", "aria-label": "Windows" }, h("div", { class: "row spread" }, h("h2", {}, "Windows"), state), list.node)),
    turn(route, status) {
      const { all, field } = fieldsOf(route, status);
      const now = JSON.stringify([field, route.from, route.to, zone()]);
      if (now !== chosen) {
        claim.forget();
        forgetFigures();
      }
      chosen = now;
      above.show(null, () => crumbs([link({}, "Overview")]));
      form.show(route, all, field);
      claim.offer(field, status);
      exports.show(null, () => showExports(route));
      setOptions(state, STATE_OPTIONS, route.state);
    },
    async refresh(route, status, signal) {
      const { field, charted } = fieldsOf(route, status);
      const range = { station, from: route.from, to: route.to, timezone: zone() };
      const page = { state: route.state === "open" ? undefined : route.state, before: route.before, after: route.after, openOffset: offsetIn(route.openOffset), limit: PAGE_WINDOWS };
      /** @type {[Answers["windows"], Answers["series"]]} */
      const [windows, series] = await Promise.all([
        get("windows", { ...range, ...page }, signal), get("series", { ...range, field: charted ? field : undefined, points: chart.capacity() }, signal),
      ]);
      about.show(windows.station, () => summary(windows.station, status));
      form.offerYears(windows.station);
      chart.show(series, status.profile?.windowMillis ?? 1, charted ? "The field has no values in this range" : field ? "The field is not aggregated, so it has no chart" : "The profile aggregates no field");
      corrections.show([series.corrections, series.correctionsProblem], () => showCorrections(series, route));
      list.show([windows, field], () => windowList(windows, route, field));
      this.node.classList.remove("stale");
      await loadFigures(range, field, [series, windows.station, status.corrected, status.summaryTime], signal);
    },
    clear() {
      for (const part of [chart, corrections, list]) part.clear();
      forgetFigures();
    },
  };
}
