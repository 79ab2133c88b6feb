// One station: its chart and its windows.

import { h, verbatim } from "../dom.js";
import { get } from "./api.js";
import { Chart } from "./chart.js";
import { badge, clock, count, go, heading, href, link, notice, number, Region, rounded, span, STATES, step, table } from "./parts.js";

/** @import { Answers, Station, Status } from "./api.js" */
/** @import { Route, View } from "./parts.js" */

const PAGE_WINDOWS = 25;
const FIRST_PAGE = { before: undefined, after: undefined };

/** @param {Station} station @param {Status} status */
function summary({ windows, records, from, to, logs }, status) {
  return [
    h("p", { class: "muted" }, from && to ? `${count(windows, "window")} with ${count(records, "record")}, ${span(from, to)} UTC` : "Nothing of this station is sealed.",
      status.open === undefined && " · Open windows cannot be seen from this server"),
    logs.length > 1 && notice("unchecked", `This station has records in ${logs.join(", ")}. Each seals its own part of a window; open a window to see its parts and their union.`),
  ];
}

/** @param {Answers["windows"]} answer @param {Route} route @param {string} field */
function windowTable({ windows, open, total, skipped }, route, field) {
  const { station } = route;
  const name = (/** @type {{windowStart: string, windowEnd: string}} */ w, /** @type {string} */ log = "") =>
    link({ station, at: w.windowStart, log }, span(w.windowStart, w.windowEnd));
  const openRows = (skipped > 0 || route.state ? [] : open).map((w) => [
    name(w), [badge("open"), w.revision > 0 && badge("amended", "being amended")], number(w.records), "", "", "",
  ]);
  const rows = windows.map((w) => {
    const values = Object.hasOwn(w.values, field) ? w.values[field] : undefined;
    return [
      name(w, w.parts > 1 ? w.log : ""), [...w.states.map((state) => badge(state)), w.parts > 1 && badge("parts", `part in ${w.log}`)], number(w.recordCount),
      ...(values ? [values.min, values.mean, values.max].map(rounded) : ["–", "–", "–"]),
    ];
  });
  const [newer, older] = [skipped > 0, skipped + windows.length < total];
  const page = (/** @type {Route} */ cursor) => ({ ...route, ...FIRST_PAGE, ...cursor });
  return [
    rows.length + openRows.length === 0 ? h("p", { class: "muted" }, "No window matches.") : table(
      [["Window (UTC)"], ["State", "badges"], ["Records", "number"], ["Minimum", "number optional"], ["Mean", "number optional"], ["Maximum", "number optional"]],
      [...openRows, ...rows]),
    total > 0 && h("div", { class: "row spread" },
      h("span", { class: "muted small" }, windows.length > 0 && `${number(skipped + 1)}–${number(skipped + windows.length)} of ${number(total)}`),
      h("nav", { class: "row", "aria-label": "Pages of windows" },
        step("Newest", newer && page({})),
        step("Newer", newer && windows.length > 0 && page({ after: windows[0].windowStart })),
        step("Older", older && windows.length > 0 && page({ before: windows.at(-1)?.windowStart })),
        step("Oldest", older && page({ after: "0000-01-01" })))),
  ];
}

/** The form that chooses the field and the range. */
function rangeForm() {
  const field = h("select", { change: (event) => go({ field: event.target.value }) });
  const [from, to] = ["first window", "last window"].map((placeholder) => h("input", { size: 16, placeholder, title: "A date or time, such as 2024-01-31 06:00" }));
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    go({ from: from.value.trim(), to: to.value.trim(), ...FIRST_PAGE });
  };
  const options = new Region(field);
  let range = "";
  return {
    node: h("form", { class: "row", submit },
      h("label", {}, "Field", field), h("label", {}, "From (UTC)", from), h("label", {}, "To", to), h("button", {}, "Apply"),
      h("button", { type: "button", click: () => go({ from: undefined, to: undefined, ...FIRST_PAGE }) }, "All time")),
    /** Updates the form. A live update does not overwrite what the user is typing. @param {Route} route @param {string[]} fields @param {string} chosen */
    show(route, fields, chosen) {
      options.show([fields, chosen], () => fields.map((name) => h("option", { value: name, selected: name === chosen }, name)));
      field.disabled = fields.length === 0;
      const wanted = [route.from ?? "", route.to ?? ""];
      if (String(wanted) !== range) [from.value, to.value] = wanted;
      range = String(wanted);
    },
  };
}

/** @param {string} station @returns {View} */
export function stationView(station) {
  const [about, list, form] = [new Region(), new Region(), rangeForm()];
  const chart = new Chart(
    (start) => location.assign(href({ station, at: new Date(start).toISOString() })),
    (from, to) => go({ from: clock(from), to: clock(to), ...FIRST_PAGE }));
  const state = h("select", { "aria-label": "State", change: (event) => go({ state: event.target.value, ...FIRST_PAGE }) },
    h("option", { value: "" }, "Any state"), Object.entries(STATES).map(([value, [label]]) => value !== "open" && h("option", { value }, label)));
  return {
    title: station,
    node: h("div", { class: "stack" },
      heading([link({}, "Stations")], verbatim(station), about.node),
      h("section", { class: "card stack", "aria-label": "Chart" }, form.node, chart.node),
      h("section", { class: "card stack", "aria-label": "Windows" }, h("div", { class: "row spread" }, h("h2", {}, "Windows"), state), list.node)),
    async refresh(route, status, signal) {
      const fields = [...(status.profile?.aggregate ?? []), ...(status.furtherAggregates ?? [])];
      const field = route.field && fields.includes(route.field) ? route.field : (fields[0] ?? "");
      const range = { station, from: route.from, to: route.to };
      form.show(route, fields, field);
      state.value = route.state ?? "";
      const [windows, series] = await Promise.all([
        get("windows", { ...range, state: route.state, before: route.before, after: route.after, limit: PAGE_WINDOWS }, signal),
        get("series", { ...range, field, points: chart.capacity() }, signal),
      ]);
      about.show(windows.station, () => summary(windows.station, status));
      chart.show(series, field, status.profile?.windowMillis ?? 1);
      list.show([windows, route, field], () => windowTable(windows, route, field));
    },
  };
}
