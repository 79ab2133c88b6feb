// Components and formatting helpers that the views share.

import { h, sentence, verbatim } from "../dom.js";
import { encode, request } from "./api.js";

/** @import { Child } from "../dom.js" */
/** @import { Params, Status } from "./api.js" */
/** @typedef {Record<string, string | undefined>} Route What the address says after its "#". */
/** @typedef {{node: HTMLElement, title: string, refresh: (route: Route, status: Status, signal: AbortSignal) => Promise<unknown>}} View */

const DAY_MILLIS = 86_400_000;

/** @returns {Route} */
export const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** @param {Params} route */
export const href = (route) => `#${encode(route)}`;

/** Changes some members of the route in the URL. @param {Params} changes */
export function go(changes) {
  location.hash = href({ ...currentRoute(), ...changes });
}

/** A part of a view that is redrawn only when its data changes. A redraw keeps the focus. */
export class Region {
  #shown = "";

  /** @param {HTMLElement} node */
  constructor(node = h("div", { class: "stack" })) {
    this.node = node;
  }

  /** @param {unknown} data */
  shows = (data) => JSON.stringify(data) === this.#shown;

  /** @param {unknown} data @param {() => Child | Child[]} draw */
  show(data, draw) {
    if (this.shows(data)) return;
    this.#shown = JSON.stringify(data);
    const focused = this.node.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
    const scrolled = this.node.querySelector(".scroll")?.scrollLeft;
    this.node.replaceChildren(...h("div", {}, draw()).childNodes);
    if (scrolled) this.node.querySelector(".scroll")?.scrollTo(scrolled, 0);
    const again = focused && this.node.querySelector(`[data-key="${CSS.escape(focused)}"]`);
    if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  }
}

/** @param {number} n */
export const number = (n) => n.toLocaleString("en-US");

/** @param {number} n @param {string} noun */
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} value */
export const rounded = (value) => String(Number(value.toPrecision(Math.abs(value) < 1000 ? 5 : 10)));

/** Writes a time in UTC, with seconds only if it has any. @param {string | number} time */
export const clock = (time) => new Date(time).toISOString().replace("T", " ").replace(/(:00)?\.000Z$|Z$/, "");

/** @param {string | number} from @param {string | number} to */
export function span(from, to) {
  const [start, end] = [clock(from), clock(to)];
  const day = start.slice(0, 10);
  if (new Date(to).getTime() === Date.parse(day) + DAY_MILLIS) return `${start} – 24:00`;
  return `${start} – ${end.startsWith(day) ? end.slice(11) : end}`;
}

/** @param {number} millis */
export function duration(millis) {
  /** @type {[number, string][]} */
  const units = [[DAY_MILLIS, "d"], [3_600_000, "h"], [60_000, "min"], [1000, "s"]];
  const [size, name] = units.find(([size]) => millis > 0 && millis % size === 0) ?? [1, "ms"];
  return `${number(millis / size)} ${name}`;
}

/** @type {Record<string, [label: string, meaning: string]>} */
export const STATES = {
  open: ["open", "It holds records that are not sealed yet"],
  sealed: ["sealed", "It is in the signed log, and not yet known to be on the ledger"],
  anchored: ["anchored", "A head that covers it is confirmed on the ledger"],
  amended: ["amended", "Late records made a new revision"],
  conflict: ["shared instants", "Different records have the same time, as readings of different metrics may"],
};

/** @param {string} state */
export const badge = (state, label = STATES[state]?.[0] ?? state) => h("span", { class: `badge ${state}`, title: STATES[state]?.[1] }, label);

/** @param {"failed" | "unchecked" | "open"} tone @param {...Child} children */
export const notice = (tone, ...children) => h("p", { class: `notice ${tone}` }, ...children);

/** @param {unknown} error */
export const failure = (error) => notice("failed", sentence(error instanceof Error ? error.message : String(error)));

/** @param {Params} route @param {string} text */
export const link = (route, text) => h("a", { href: href(route), "data-key": href(route) }, verbatim(text));

/** A link that is shown disabled if it has no route, so that it keeps its place and the focus. @param {string} label @param {Params | false | undefined} route */
export function step(label, route) {
  return h("a", { class: "button", "data-key": label, ...(route ? { href: href(route) } : { role: "link", tabindex: -1, "aria-disabled": "true" }) }, label);
}

/** @param {string} title @param {...(Child | Child[])} children */
export const card = (title, ...children) => h("section", { class: "card stack", "aria-label": title }, h("h2", {}, title), ...children);

/** @param {Child[]} crumbs @param {Child} title @param {Child} below */
export function heading(crumbs, title, below) {
  return h("div", { class: "title" },
    crumbs.length > 0 && h("nav", { class: "crumbs", "aria-label": "Breadcrumb" }, crumbs.flatMap((crumb) => [crumb, " / "])),
    h("h1", { tabindex: -1 }, title), below);
}

/** @param {[title: string, style?: string][]} columns @param {(Child | Child[])[][]} rows */
export function table(columns, rows) {
  return h("div", { class: "scroll" }, h("table", {},
    h("thead", {}, h("tr", {}, columns.map(([title, style]) => h("th", { scope: "col", class: style }, title)))),
    h("tbody", {}, rows.map((cells) => h("tr", {}, cells.map((cell, i) => h("td", { class: columns[i][1] }, cell)))))));
}

/**
 * A button that saves an answer. A plain link could not send the token.
 * @param {string} label @param {"receipt" | "payload"} route @param {Params} params @param {string} name
 */
export function saveButton(label, route, params, name) {
  const button = h("button", { type: "button", "data-key": name, title: name }, label);
  button.addEventListener("click", async () => {
    button.closest("section")?.querySelector(":scope > .notice")?.remove();
    try {
      const url = URL.createObjectURL(await (await request(route, params)).blob());
      h("a", { href: url, download: name }).click();
      setTimeout(() => URL.revokeObjectURL(url), 60_000);
    } catch (error) {
      const message = failure(error);
      message.role = "alert";
      button.closest("section")?.firstChild?.after(message);
      message.scrollIntoView({ block: "nearest" });
    }
  });
  return button;
}
