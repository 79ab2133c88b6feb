// A page of one station's windows.

import { h } from "../dom.js";
import { badge, count, link, number, offsetPager, pager, remark, rounded, table } from "./parts.js";
import { removalBadge } from "./removals.js";
import { FIRST_PAGE, offsetIn } from "./route.js";
import { span, zone } from "./time.js";

/** @import { Answers, OpenWindow, Place } from "./answers.js" */
/** @import { Route } from "./route.js" */

export const PAGE_WINDOWS = 25;

/** The link keeps the route, for the way back. @param {Place} w @param {Route} route */
const windowLink = (w, route, log = "") => link({ ...route, at: w.windowStart, log }, span(w.windowStart, w.windowEnd));

/** @param {OpenWindow} w @param {Route} route */
const openRow = (w, route) => [windowLink(w, route), [badge("open"), w.revision > 0 && badge("amended", "being amended")], number(w.records), "", "", ""];

/** A corrected window has the values that count. @param {Answers["windows"]["windows"][number]} w @param {Route} route @param {string} field */
function sealedRow(w, route, field) {
  const byField = w.corrected?.aggregates ?? w.values;
  const values = Object.hasOwn(byField, field) && byField[field].count > 0 ? byField[field] : undefined;
  return [
    windowLink(w, route, w.parts > 1 ? w.log : ""),
    [...w.states.map((state) => badge(state)), w.corrected && badge("corrected"), !!w.removed && removalBadge("expiry"), w.parts > 1 && badge("parts", `part in ${w.log}`)],
    number(w.recordCount),
    ...(values ? [values.min, values.mean, values.max].map((value) => rounded(Number(value))) : ["–", "–", "–"]),
  ];
}

/** @param {Answers["windows"]} answer @param {Route} route */
function sealedPager({ windows, total, skipped }, route) {
  const [newer, older] = [skipped > 0, skipped + windows.length < total];
  const page = (/** @type {Route} */ cursor) => ({ ...route, ...FIRST_PAGE, ...cursor });
  return pager("windows", { skipped, shown: windows.length, total, size: PAGE_WINDOWS }, {
    Newest: newer && page({}),
    Newer: newer && windows.length > 0 && page(skipped > PAGE_WINDOWS ? { after: windows[0].windowStart } : {}),
    Older: older && windows.length > 0 && page({ before: windows.at(-1)?.windowStart }),
    Oldest: older && page({ after: "0000-01-01" }),
  });
}

/** Open windows lead the first page, and have pages of their own under their state. @param {Answers["windows"]} answer @param {Route} route @param {string} field */
export function windowList(answer, route, field) {
  const onlyOpen = route.state === "open";
  const open = onlyOpen || (answer.skipped === 0 && !route.state) ? answer.open : [];
  const rows = [...open.map((w) => openRow(w, route)), ...(onlyOpen ? [] : answer.windows.map((w) => sealedRow(w, route, field)))];
  return [
    !onlyOpen && open.length > 0 && open.length < answer.openTotal
      && remark(`Of the open windows, the newest ${number(open.length)} are listed here. `, link({ ...route, ...FIRST_PAGE, state: "open" }, `See all ${count(answer.openTotal, "open window")}`)),
    rows.length === 0 ? h("p", { class: "muted" }, "No window matches.")
      : table([[`Window (${zone()})`, "lead"], ["State", "badges"], ["Records", "number"], ["Minimum", "number"], ["Mean", "number"], ["Maximum", "number"]], rows),
    onlyOpen ? offsetPager("windows", { skipped: offsetIn(route.openOffset), shown: open.length, total: answer.openTotal, size: PAGE_WINDOWS }, route, "openOffset") : sealedPager(answer, route),
  ];
}
