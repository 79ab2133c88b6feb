// One station: a period's figures and chart, its statement and exports, and its windows.

import { h, verbatim } from "../dom.js";
import { get } from "./api.js";
import { Chart } from "./chart.js";
import { claimCard } from "./claim.js";
import { card, count, crumbs, heading, link, notice, setOptions, STATE_OPTIONS } from "./parts.js";
import { periodForm } from "./period-form.js";
import { periodFigures, showExports, showMarks } from "./period.js";
import { Region } from "./region.js";
import { currentRoute, FIRST_PAGE, go, href, offsetIn } from "./route.js";
import { clock, span, zone } from "./time.js";
import { PAGE_WINDOWS, windowList } from "./window-list.js";

/** @import { Answers, Station, Status } from "./answers.js" */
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
  const [marks, list] = [new Region(), new Region()];
  const chart = new Chart(
    (start) => location.assign(href({ ...currentRoute(), at: new Date(start).toISOString() })),
    (from, to) => go({ from: clock(from), to: clock(to), ...FIRST_PAGE }));
  const [form, claim] = [periodForm(), claimCard(chart)];
  const state = h("select", { "aria-label": "State", change: (event) => go({ state: event.target.value, ...FIRST_PAGE }) });
  const figures = periodFigures(claim.setSubject);
  /** The field and the range that are chosen. */
  let chosen = "";

  return {
    title: station,
    node: h("div", { class: "stack" },
      heading(above.node, verbatim(station), about.node),
      h("section", { class: "card stack", "aria-label": "Chart" }, form.node, chart.node, figures.node, marks.node),
      claim.node,
      card("Export", exports.node),
      h("section", { class: "card stack", "aria-label": "Windows" }, h("div", { class: "row spread" }, h("h2", {}, "Windows"), state), list.node)),
    turn(route, status) {
      const { all, field } = fieldsOf(route, status);
      const now = JSON.stringify([field, route.from, route.to, zone()]);
      if (now !== chosen) {
        claim.forget();
        figures.clear();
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
      const withoutChart = field ? "The field is not aggregated, so it has no chart" : "The profile aggregates no field";
      chart.show(series, status.profile?.windowMillis ?? 1, charted ? "The field has no values in this range" : withoutChart);
      marks.show([series.corrections, series.removals, series.correctionsProblem], () => showMarks(series, route));
      list.show([windows, field], () => windowList(windows, route, field));
      if (field) figures.follow({ ...range, field }, [series, charted || windows.station, status.corrected, status.summaryTime, status.loaded, status.health.state]);
    },
    clear() {
      for (const part of [chart, figures, marks, list]) part.clear();
    },
  };
}
