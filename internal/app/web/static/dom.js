// Builds elements. Strings only ever become text nodes and attribute values, never markup.

/** @typedef {Node | string | number | false | undefined | null} Child */
/** @typedef {Record<string, string | number | boolean | undefined | ((event: any) => unknown)>} Attributes */

/** The listeners of each element by their events, so that a redraw can replace them. @type {WeakMap<EventTarget, Record<string, (event: Event) => unknown>>} */
const listeners = new WeakMap();

/** @param {Event} event */
const dispatch = (event) => event.currentTarget && listeners.get(event.currentTarget)?.[event.type]?.(event);

/** Gives element the listeners that another was made with, in place of its own. @param {Element} element @param {Element} other */
export function takeListeners(element, other) {
  listeners.delete(element);
  fill(element, listeners.get(other) ?? {}, []);
}

/**
 * An attribute that is a function listens for the event of that name.
 * @template {Element} E @param {E} element @param {Attributes} attributes @param {(Child | Child[])[]} children
 */
export function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      listeners.set(element, { ...listeners.get(element), [name]: value });
      element.addEventListener(name, dispatch);
    } else if (value !== undefined && value !== false) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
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

/** Shows a message, in which commands stand between backticks. @param {string} text */
export const prose = (text) => h("span", {}, text.split(/`([^`]+)`/).map((part, i) => (i % 2 ? h("code", {}, verbatim(part)) : part && verbatim(part))));

/** @param {[string, Child | Child[]][]} rows */
export const facts = (rows) => h("dl", { class: "facts" }, rows.flatMap(([name, value]) => [h("dt", {}, name), h("dd", {}, value)]));

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (text.endsWith(".") ? "" : ".");
