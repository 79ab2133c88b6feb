// The pipeline and its stations.

import { facts, h, verbatim } from "../dom.js";
import { get } from "./api.js";
import { badge, card, clock, duration, heading, href, link, number, Region, step, table } from "./parts.js";

/** @import { Answers, Status } from "./api.js" */
/** @import { Route, View } from "./parts.js" */

/** @param {Status} status */
function tiles(status) {
  const sum = (/** @type {number[]} */ values) => values.reduce((a, b) => a + b, 0);
  /** @type {[string, number | undefined][]} */
  const figures = [
    ["Stations", status.stations], ["Sealed windows", status.windows], ["Records", status.records], ["Open windows", status.open],
    ["Amended", status.amended], ["With shared instants", status.inConflict], ["Rejects", sum(Object.values(status.rejects))],
  ];
  return [
    h("dl", { class: "tiles" }, figures.map(([name, n]) => n !== undefined && h("div", { class: "card" }, h("dt", {}, name), h("dd", {}, number(n))))),
    status.open === undefined && h("p", { class: "muted small" }, "This server reads only the archive, so it cannot see open windows. The page of ", h("code", {}, "epochseal run --http"), " shows them."),
  ];
}

/** @param {Answers["stations"]} answer @param {Route} route */
function stationTable({ stations, next }, { search, after }) {
  if (stations.length === 0) return h("p", { class: "muted" }, search ? "No station matches." : "Nothing is sealed yet.");
  return [
    table([["Station", "wide"], ["", "badges"], ["Windows", "number"], ["Records", "number optional"], ["From (UTC)", "optional"], ["To", "optional"]], stations.map((s) => [
      link({ station: s.station }, s.station),
      [
        s.open > 0 && badge("open", `${number(s.open)} open`),
        s.amended > 0 && badge("amended", `${number(s.amended)} amended`),
        s.inConflict > 0 && badge("conflict", `${number(s.inConflict)} with shared instants`),
        s.logs.length > 1 && badge("parts", `${s.logs.length} partitions`),
      ],
      number(s.windows), number(s.records), s.from && clock(s.from), s.to && clock(s.to),
    ])),
    (after || next) && h("nav", { class: "row", "aria-label": "Pages of stations" }, step("First", !!after && { search }), step("Next", !!next && { search, after: next })),
  ];
}

/** @param {Status} status */
function details({ profile, furtherAggregates = [], logs, ledger, rejects, keys }) {
  const list = (/** @type {string[]} */ items) => (items.length > 0 ? verbatim(items.join(", ")) : "none");
  return profile && h("div", { class: "columns" },
    card("Logs",
      table([["Topic and partition", "wide"], ["Entries", "number"], ["Anchored", "number"], ["Settled", "number"]],
        logs.map((log) => [log.log, number(log.entries), ledger.read ? number(log.anchored) : "?", number(log.settled)])),
      facts([
        ["Ledger", ledger.kind === "local" ? "local" : `MultiChain ${ledger.name ?? ""}`],
        ["Rejects", list(Object.entries(rejects).map(([reason, n]) => `${number(n)} ${reason}`))],
      ])),
    card("Profile", facts([
      ["Window", `${duration(profile.windowMillis)}, with ${duration(profile.graceMillis)} of grace`],
      ["Station and time", list([profile.stationField, profile.timeField])],
      ["Aggregated", list([...profile.aggregate, ...furtherAggregates.map((field) => `${field} (added later)`)])],
      ["Missing values", list(profile.missing)],
      ["Dropped", list(profile.drop)],
      ["Salted", profile.salt ? "yes" : "no"],
      ["Stated keys", keys.map((key) => h("div", {}, h("code", {}, key)))],
    ])));
}

/** @returns {View} */
export function overview() {
  const [figures, stations, more] = [new Region(), new Region(), new Region()];
  const search = h("input", { type: "search", placeholder: "Find a station", "aria-label": "Find a station" });
  search.addEventListener("input", () => location.replace(href({ search: search.value })));
  return {
    title: "Stations",
    node: h("div", { class: "stack" },
      heading([], "Stations", undefined), figures.node,
      h("section", { class: "card stack", "aria-label": "Stations" }, h("div", { class: "row" }, search), stations.node), more.node),
    async refresh(route, status, signal) {
      if (document.activeElement !== search) search.value = route.search ?? "";
      figures.show(status, () => tiles(status));
      const answer = await get("stations", { search: route.search, after: route.after }, signal);
      stations.show([answer, route], () => stationTable(answer, route));
      more.show([status.profile, status.furtherAggregates, status.logs, status.ledger, status.rejects, status.keys], () => details(status));
    },
  };
}
