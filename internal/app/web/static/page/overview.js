// The pipeline and its stations.

import { facts, h, sentence, verbatim } from "../dom.js";
import { get } from "./api.js";
import { badge, card, code, count, duration, heading, link, number, offsetPager, remark, setOptions, STATE_OPTIONS, table } from "./parts.js";
import { Region } from "./region.js";
import { currentRoute, go, href, offsetIn } from "./route.js";
import { clock, toTheSecond, zone } from "./time.js";

/** @import { Child } from "../dom.js" */
/** @import { Answers, Status } from "./answers.js" */
/** @import { Params } from "./api.js" */
/** @import { View } from "./parts.js" */
/** @import { Route } from "./route.js" */

const PAGE_STATIONS = 50;
const SORT_OPTIONS = [
  ["", "By name"], ["silence", "Longest silent first"], ["windows", "Most windows"], ["records", "Most records"], ["open", "Most open"],
  ["sealed", "Most not anchored"], ["amended", "Most amended"], ["conflict", "Most shared instants"], ["corrected", "Most corrected"],
];
/** @type {Record<string, string>} */
const ATTESTER_KINDS = { witness: "Witness", auditor: "Auditor", timestamp: "Timestamp authority" };

/**
 * A figure that leads to a route, and to the section of the overview that has its details.
 * @param {string} name @param {string} figure @param {Params} route @param {string} section @param {...Child} below
 */
function tile(name, figure, route, section, ...below) {
  const click = () => document.querySelector(`section[aria-label="${section}"]`)?.scrollIntoView({ block: "start", behavior: "smooth" });
  return h("div", { class: "card", "data-key": `tile ${name}` },
    h("dt", {}, h("a", { href: href(route), "data-key": name, click }, name)), h("dd", {}, figure), below.some(Boolean) && h("dd", { class: "muted small" }, below));
}

/** @param {Status} status */
function countTiles(status) {
  const stations = (/** @type {string} */ name, /** @type {number} */ n, /** @type {Params} */ route) => tile(name, number(n), route, "Stations");
  const rejects = Object.values(status.rejects).reduce((a, b) => a + b, status.pendingRejects ?? 0);
  return h("dl", { class: "tiles" },
    stations("Stations", status.stations, {}), stations("Sealed windows", status.windows, { sort: "windows" }), stations("Records", status.records, { sort: "records" }),
    status.open !== undefined && stations("Open windows", status.open, { state: "open", sort: "open" }),
    stations("Amended", status.amended, { state: "amended", sort: "amended" }), stations("Shared instants", status.inConflict, { state: "conflict", sort: "conflict" }),
    status.corrected > 0 && stations("Corrected", status.corrected, { state: "corrected", sort: "corrected" }),
    tile("Rejects", number(rejects), { view: "rejects" }, "", !!status.pendingRejects && `${number(status.pendingRejects)} pending`),
    status.gaps > 0 && tile("Gaps", number(status.gaps), { view: "rejects" }, ""));
}

/** @param {Status} status @param {Route} route */
function coverageTiles({ coverage, attesters, ledger }, route) {
  /** A share is rounded down, so that 100% means all. @param {string} name @param {number} covered @param {Params} target @param {string} section */
  const share = (name, covered, target, section) => tile(name, `${Math.floor((100 * covered) / (coverage.entries || 1))}%`, target, section,
    `${number(covered)} of ${count(coverage.entries, "entry", "entries")}`, name === "Anchored" && ledger.kind === "local" && ", on a local ledger");
  /** @param {string} name @param {string} kind @param {number} covered */
  const attested = (name, kind, covered) => (attesters.some((a) => a.kind === kind)
    ? share(name, covered, route, "Who vouches")
    : kind !== "timestamp" && tile(name, "0%", route, "Who vouches", `no ${kind} has vouched`));
  return coverage.entries > 0 && h("dl", { class: "tiles" },
    ledger.read
      ? share("Anchored", coverage.anchored, { state: coverage.anchored < coverage.entries ? "sealed" : "anchored" }, "Stations")
      : tile("Anchored", "?", route, "Logs", "the ledger has not been read"),
    attested("Witnessed", "witness", coverage.witnessed), attested("Timestamped", "timestamp", coverage.timestamped), attested("Audited", "auditor", coverage.audited));
}

/** @param {Answers["stations"]} answer @param {Route} route */
function stationTable({ stations, total, skipped }, route) {
  const rows = stations.map((s) => {
    const inState = (/** @type {string} */ state, /** @type {number} */ n, /** @type {string} */ words) => n > 0 && badge(state, `${number(n)} ${words}`, { station: s.station, state });
    return [
      link({ station: s.station, state: route.state }, s.station),
      [
        inState("open", s.open, "open"), inState("sealed", s.unanchored, "not anchored"), inState("amended", s.amended, "amended"),
        inState("conflict", s.inConflict, "with shared instants"), inState("corrected", s.corrected, "corrected"), s.logs.length > 1 && badge("parts", `${s.logs.length} partitions`),
      ],
      number(s.windows), number(s.records), s.from && clock(s.from), s.to && clock(s.to),
    ];
  });
  return [
    rows.length > 0
      ? table([["Station", "wide"], ["", "badges"], ["Windows", "number"], ["Records", "number"], ["From", "optional"], [`To (${zone()})`]], rows)
      : h("p", { class: "muted" }, route.search || route.state || skipped > 0 ? "No station matches." : "Nothing is sealed yet."),
    offsetPager("stations", { skipped, shown: rows.length, total, size: PAGE_STATIONS }, route),
  ];
}

/** @param {Status} status */
function vouchers({ attesters, ledger, coverage }) {
  return card("Who vouches",
    attesters.length > 0
      ? table([["Name", "wide"], ["Role"], ["Entries", "number"], [`As of (${zone()})`]],
        attesters.map((a) => [verbatim(a.name), ATTESTER_KINDS[a.kind], `${number(a.entries)} of ${number(Math.max(coverage.entries, a.entries))}`, a.time && toTheSecond(a.time)]))
      : h("p", {}, "No witness, timestamp authority or auditor has attested this pipeline. ", ledger.notice && sentence(ledger.notice)),
    attesters.length > 0 && remark("These are the attestations in the archive. Only a check with their keys shows who made them."));
}

/** @param {Status} status */
function details(status) {
  const { profile, furtherAggregates = [], indexedFields, logs, ledger, keys } = status;
  const list = (/** @type {string[]} */ items) => (items.length > 0 ? verbatim(items.join(", ")) : "none");
  return profile && h("div", { class: "columns" },
    h("div", { class: "stack" }, vouchers(status), card("Logs",
      table([["Topic and partition", "wide"], ["Entries", "number"], ["Anchored", "number"], ["Settled", "number"]],
        logs.map((log) => [log.log, number(log.entries), ledger.read ? number(log.anchored) : "?", number(log.settled)])),
      facts([["Ledger", ledger.kind === "local" ? "local" : `MultiChain ${ledger.name ?? ""}`]]))),
    card("Profile", facts([
      ["Window", `${duration(profile.windowMillis)}, with ${duration(profile.graceMillis)} of grace`],
      ["Station and time", list([profile.stationField, profile.timeField])],
      ["Aggregated", list([...profile.aggregate, ...furtherAggregates.map((field) => `${field} (added later)`)])],
      ["Indexed", list(indexedFields)],
      ["Missing values", list(profile.missing)],
      ["Dropped", list(profile.drop)],
      ["Salted", profile.salt ? "yes" : "no"],
      ["Stated keys", keys.map((key) => h("div", {}, code(key)))],
    ])));
}

/** @returns {View} */
export function overview() {
  const [figures, stations, more] = [new Region(h("div", { class: "stack" })), new Region(), new Region(h("div", { class: "stack" }))];
  const search = h("input", {
    type: "search", placeholder: "Find a station", "aria-label": "Find a station",
    input: (event) => location.replace(href({ ...currentRoute(), search: event.target.value, offset: undefined })),
  });
  const [state, sort] = [["state", "State"], ["sort", "Order"]].map(([member, label]) =>
    h("select", { "aria-label": label, change: (event) => go({ [member]: event.target.value, offset: undefined }) }));
  return {
    title: "Overview",
    node: h("div", { class: "stack" },
      heading(undefined, "Overview"), figures.node,
      h("section", { class: "card stack", "aria-label": "Stations" }, h("div", { class: "row" }, search, state, sort), stations.node), more.node),
    turn(route, status) {
      if (document.activeElement !== search) search.value = route.search ?? "";
      setOptions(state, STATE_OPTIONS, route.state);
      setOptions(sort, SORT_OPTIONS, route.sort);
      figures.show(status, () => [
        coverageTiles(status, route), countTiles(status),
        status.open === undefined && remark("This server reads only the archive, so it cannot see open windows or pending rejects. The page of ", code("epochseal run --http"), " shows them."),
      ]);
      more.show(status, () => details(status));
    },
    async refresh(route, _, signal) {
      const answer = await get("stations", { search: route.search, state: route.state, sort: route.sort, after: route.after, offset: offsetIn(route.offset), limit: PAGE_STATIONS }, signal);
      stations.show(answer, () => stationTable(answer, route));
    },
    clear: stations.clear,
  };
}
