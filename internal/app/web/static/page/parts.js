// Components and formatting helpers that the views share.

import { h, prose, sentence, verbatim } from "../dom.js";
import { wordLength } from "../verify/phrases.js";
import { NANOS_PER_MILLI } from "../verify/record.js";
import { ApiError } from "./api.js";
import { href } from "./route.js";

/** @import { Child } from "../dom.js" */
/** @import { Status } from "./answers.js" */
/** @import { Params } from "./api.js" */
/** @import { Route } from "./route.js" */
/**
 * @typedef {object} View
 * @property {HTMLElement} node
 * @property {string} title
 * @property {(route: Route, status: Status) => void} turn shows at once what follows from the route, such as the choices in forms
 * @property {(route: Route, status: Status, signal: AbortSignal) => Promise<unknown>} refresh loads and shows the rest
 * @property {() => void} clear removes all that was loaded
 */

/** @param {number} n */
export const number = (n) => n.toLocaleString("en-US");

/** @param {number} n @param {string} noun */
export const count = (n, noun, plural = `${noun}s`) => `${number(n)} ${n === 1 ? noun : plural}`;

/** @param {number} value */
export const rounded = (value) => String(Number(value.toPrecision(Math.abs(value) < 1000 ? 5 : 10)));

/** @param {number} millis */
export const duration = (millis) => wordLength(BigInt(millis) * NANOS_PER_MILLI);

/** @type {Record<string, [label: string, meaning: string]>} */
export const STATES = {
  open: ["open", "It holds records that are not sealed yet"],
  sealed: ["sealed", "It is in the signed log, and not yet known to be on the ledger"],
  anchored: ["anchored", "A head that covers it is confirmed on the ledger"],
  amended: ["amended", "Late records made a new revision"],
  conflict: ["shared instants", "Different records have the same time, as readings of different metrics may"],
  corrected: ["corrected", "A correction excludes some of what was sealed"],
};

/** The choices of a filter by state. @type {[string, string][]} */
export const STATE_OPTIONS = [["", "Any state"], ...Object.entries(STATES).map(([state, [label]]) => /** @type {[string, string]} */ ([state, state === "sealed" ? "sealed, not anchored" : label]))];

/** With a route, it is a link. @param {string} state @param {Params} [route] */
export function badge(state, label = STATES[state]?.[0] ?? state, route) {
  return h(route ? "a" : "span", { class: `badge ${state}`, title: STATES[state]?.[1], href: route && href(route), "data-key": route && href(route) }, label);
}

/** @param {"passed" | "failed" | "unchecked" | "open"} tone @param {...Child} children */
export const notice = (tone, ...children) => h("p", { class: `notice ${tone}` }, ...children);

/** What a removal has taken is gone, and not damaged. @param {unknown} error */
export const failure = (error) => notice(error instanceof ApiError && error.status === 410 ? "open" : "failed", prose(sentence(error instanceof Error ? error.message : String(error))));

/** @param {...Child} children */
export const remark = (...children) => h("p", { class: "muted small" }, ...children);

/** @param {string} text */
export const code = (text) => h("code", {}, verbatim(text));

/** @param {Params} route @param {string} text */
export const link = (route, text) => h("a", { href: href(route), "data-key": href(route) }, verbatim(text));

/** A link that is shown disabled if it has no route, so that it keeps its place and the focus. @param {string} label @param {Params | false | undefined} route */
export function step(label, route) {
  return h("a", { class: "button", "data-key": label, ...(route ? { href: href(route) } : { role: "link", tabindex: -1, "aria-disabled": "true" }) }, label);
}

/**
 * Says which part of a list is shown, and leads to the others.
 * @param {string} what @param {{skipped: number, shown: number, total: number, size: number}} page @param {Record<string, Params | false>} steps by their labels
 */
export function pager(what, { skipped, shown, total, size }, steps) {
  const before = Math.ceil(skipped / size);
  const pages = before + 1 + Math.ceil((total - skipped - shown) / size);
  return total > 0 && h("div", { class: "row spread" },
    h("span", { class: "muted small" }, shown > 0 && [
      h("span", {}, `${number(skipped + 1)}–${number(skipped + shown)} of ${number(total)}`), pages > 1 && ` · page ${number(before + 1)} of ${number(pages)}`,
    ]),
    shown < total && h("nav", { class: "row", "aria-label": `Pages of ${what}` }, Object.entries(steps).map(([label, route]) => step(label, route))));
}

/** A pager for a list whose offset is a member of the route. @param {string} what @param {Parameters<typeof pager>[1]} page @param {Route} route */
export function offsetPager(what, page, route, member = "offset") {
  const { skipped, shown, total, size } = page;
  const from = (/** @type {number} */ offset) => ({ ...route, [member]: Math.max(offset, 0) || undefined });
  const [last, more] = [Math.floor((total - 1) / size) * size, skipped + shown < total];
  return pager(what, page, {
    First: skipped > 0 && from(0), Previous: skipped > 0 && from(Math.min(skipped - size, last)), Next: more && from(skipped + shown), Last: more && from(Math.max(last, skipped + shown)),
  });
}

/** @param {string} title @param {...(Child | Child[])} children */
export const card = (title, ...children) => h("section", { class: "card stack", "aria-label": title, "data-key": title }, h("h2", {}, title), ...children);

/** @param {Child[]} links */
export const crumbs = (links) => h("nav", { class: "crumbs", "aria-label": "Breadcrumb" }, links.filter(Boolean).flatMap((crumb) => [crumb, " / "]));

/** @param {Child} above @param {Child} title @param {Child} [below] */
export const heading = (above, title, below) => h("div", { class: "title" }, above, h("h1", { tabindex: -1 }, title), below);

/** A redraw knows a row by the link in its first cell. @param {[title: string, style?: string][]} columns @param {(Child | Child[])[][]} rows */
export function table(columns, rows) {
  const keyOf = (/** @type {Child | Child[]} */ cell) => (cell instanceof HTMLAnchorElement ? `row ${cell.dataset.key}` : undefined);
  return h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([title, style]) => h("th", { scope: "col", class: style }, title)))),
    h("tbody", {}, rows.map((cells) => h("tr", { "data-key": keyOf(cells[0]) }, cells.map((cell, i) => h("td", { class: columns[i][1], "data-label": columns[i][0] }, cell)))))));
}

/** Leaves the options alone if they are the same, so that an open menu stays open. @param {HTMLSelectElement} select @param {string[][]} options each a value and a label */
export function setOptions(select, options, chosen = "") {
  if (select.dataset.shown === JSON.stringify([options, chosen]) && select.value === chosen) return;
  select.dataset.shown = JSON.stringify([options, chosen]);
  select.replaceChildren(...options.map(([value, label]) => h("option", { value }, label)));
  select.value = chosen;
}

/** @param {...(string | number | undefined)} parts */
export const fileStem = (...parts) => parts.filter((part) => part !== undefined && part !== "").join("-").replace(/[^\p{L}\p{N}-]+/gu, "_");

/**
 * A button that saves a file. A plain link could not send the token.
 * @param {string} label @param {string} name @param {() => Blob | Promise<Blob>} load
 */
export function saveButton(label, name, load) {
  const click = async (/** @type {{currentTarget: HTMLElement}} */ { currentTarget: button }) => {
    if (button.ariaDisabled) return;
    button.ariaDisabled = "true";
    button.closest("section")?.querySelector(':scope > [role="alert"]')?.remove();
    try {
      const url = URL.createObjectURL(await load());
      h("a", { href: url, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(url), 60_000);
    } catch (error) {
      const message = failure(error);
      message.role = "alert";
      button.closest("section")?.firstChild?.after(message);
      message.scrollIntoView({ block: "nearest" });
    }
    button.ariaDisabled = null;
  };
  return h("button", { type: "button", "data-key": name, title: name, click }, label);
}
