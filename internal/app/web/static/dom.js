// Builds elements. Strings only ever become text nodes and attribute values, never markup.

/** @import { Outcome, Report } from "./verify/report.js" */
/** @typedef {Node | string | number | false | undefined | null} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/**
 * An attribute that is a function listens for the event of that name.
 * @template {Element} E @param {E} element @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : String(value));
  }
  for (const child of children.flat()) {
    if (child || child === 0) element.append(child instanceof Node ? child : String(child));
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Attributes} attributes @param {...(Child | Child[])} children
 */
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** Shows untrusted text. Escapes the control characters that could disguise it. @param {string} text */
export function verbatim(text) {
  return h("bdi", {}, text.replace(/[\p{Cc}\p{Bidi_Control}\u200b\ufeff]/gu, (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`));
}

/** @param {[string, Child | Child[]][]} rows */
export const facts = (rows) => h("dl", { class: "facts" }, rows.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");

/** @param {Report} report @param {Record<Outcome, string>} headlines */
export function showReport(report, headlines) {
  const marks = { passed: "✓", failed: "✗", unchecked: "?" };
  return h("div", { class: `report ${report.outcome}`, "data-outcome": report.outcome },
    h("p", { class: "verdict" }, headlines[report.outcome]),
    h("ul", {}, report.checks.map((check) => h("li", { class: check.outcome, "data-check": check.name },
      h("span", { class: "mark", role: "img", "aria-label": check.outcome }, marks[check.outcome]),
      h("strong", {}, check.name),
      h("span", { class: "detail" }, verbatim(check.detail))))),
    h("p", { class: "trust" }, report.trustSentence));
}
