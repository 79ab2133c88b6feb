// The form that chooses a field and a period: a year, a month, a day or any range.

import { h } from "../dom.js";
import { setOptions } from "./parts.js";
import { FIRST_PAGE, go } from "./route.js";
import { boundsOf, dayOf, periodOf } from "./time.js";

/** @import { Station } from "./answers.js" */
/** @import { Route } from "./route.js" */

const MONTHS = Array.from({ length: 12 }, (_, month) => new Date(Date.UTC(2000, month)).toLocaleString("en-US", { month: "long", timeZone: "UTC" }));
const MAX_YEARS = 300;

/** @param {number[]} period as for boundsOf, or empty for all time */
const choose = (period) => go({ from: undefined, to: undefined, ...(period.length > 0 && boundsOf(period)), ...FIRST_PAGE });

/** @param {number} first @param {number} last */
const numbersFrom = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

export function periodForm() {
  /** @type {number[]} */
  let period = [];
  /** The years in which the station has windows, from the latest back. @type {number[]} */
  let years = [];
  let range = "";

  const field = h("select", { change: (event) => go({ field: event.target.value }) });
  const pick = (/** @type {Event} */ { target }) => {
    // Choosing a month or a day alone means that of the latest year, and of January.
    const values = [year, month, day].map((select) => Number(select.value));
    const depth = target === year && !values[0] ? 0 : target === month && !values[1] ? 1 : values.findLastIndex(Boolean) + 1;
    const [y, m, d] = [values[0] || (years[0] ?? new Date().getFullYear()), values[1] || 1, values[2]];
    choose([y, m, Math.min(d, new Date(y, m, 0).getDate())].slice(0, depth));
  };
  const [year, month, day] = Array.from({ length: 3 }, () => h("select", { change: pick }));
  const [earlier, later] = [-1, 1].map((by) => h("button", {
    type: "button", "aria-label": by < 0 ? "Earlier period" : "Later period", click: () => choose(period.with(-1, period[period.length - 1] + by)),
  }, by < 0 ? "‹" : "›"));
  const [from, to] = ["first window", "last window"].map((placeholder) => h("input", { size: 15, placeholder, title: "A date or time, such as 2024-01-31 06:00" }));
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    go({ from: from.value.trim(), to: to.value.trim(), ...FIRST_PAGE });
  };

  function showCalendar() {
    const [y, m, d] = period;
    const days = m ? new Date(y, m, 0).getDate() : 31;
    const any = ["", period.length === 0 && range !== "," ? "–" : "All"];
    const named = (/** @type {number} */ n) => [String(n), String(n)];
    setOptions(year, [any, ...[...new Set(y === undefined ? years : [y, ...years])].sort((a, b) => b - a).map(named)], String(y ?? ""));
    setOptions(month, [any, ...MONTHS.map((name, i) => [String(i + 1), name])], String(m ?? ""));
    setOptions(day, [any, ...numbersFrom(1, days).map(named)], String(d ?? ""));
    earlier.disabled = later.disabled = period.length === 0;
  }

  return {
    node: h("form", { class: "row spread", submit },
      h("div", { class: "row fields" }, h("label", { class: "whole" }, "Field", field), h("label", {}, "Year", year), h("label", {}, "Month", month), h("label", {}, "Day", day)),
      h("div", { class: "row fields" }, h("label", { class: "long" }, "From", from), h("label", { class: "long" }, "To", to), h("button", {}, "Apply"),
        h("button", { type: "button", click: () => choose([]) }, "All time"), earlier, later)),
    /** A live update does not overwrite what the user is typing. @param {Route} route @param {string[]} fields @param {string} chosen */
    show(route, fields, chosen) {
      setOptions(field, fields.map((name) => [name, name]), chosen);
      field.disabled = fields.length === 0;
      const wanted = [route.from ?? "", route.to ?? ""];
      if (String(wanted) !== range) [from.value, to.value] = wanted;
      [range, period] = [String(wanted), periodOf(route.from, route.to)];
      showCalendar();
    },
    /** @param {Station} station */
    offerYears({ from: start, to: end }) {
      const [first, last] = start && end ? [start, Date.parse(end) - 1].map((time) => Number(dayOf(time).slice(0, 4))) : [1, 0];
      years = numbersFrom(Math.max(first, last - MAX_YEARS), last).reverse();
      showCalendar();
    },
  };
}
