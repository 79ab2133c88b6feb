// Redraws parts of the page without disturbing the user.

import { h, takeListeners } from "../dom.js";

/** @import { Child } from "../dom.js" */

/** A click follows its release within this time. A release can go unseen, so no press holds redraws for longer than the second. */
const [CLICK_MILLIS, LONGEST_PRESS_MILLIS] = [30, 3000];

/** The redraws that wait for the end of a press, since they could move its target away. @type {Map<Region, () => void> | undefined} */
let held;
let releaseTimer = 0;

/** @param {number} millis */
function releaseAfter(millis) {
  clearTimeout(releaseTimer);
  releaseTimer = window.setTimeout(() => {
    const redraws = [...(held?.values() ?? [])];
    held = undefined;
    for (const redraw of redraws) redraw();
  }, millis);
}

addEventListener("pointerdown", ({ target }) => {
  if (target instanceof HTMLSelectElement) return;
  held ??= new Map();
  releaseAfter(LONGEST_PRESS_MILLIS);
}, true);
for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => releaseAfter(CLICK_MILLIS), true);

/** Nodes of one kind can stand for each other. @param {Node} node */
const kindOf = (node) => `${node.nodeName} ${node instanceof Element ? (node.getAttribute("data-key") ?? node.className) : ""}`;

/** Makes node look and act like model, and keeps what it can of node's children. @param {Node} node @param {Node} model */
function patch(node, model) {
  if (!(node instanceof Element && model instanceof Element)) {
    if (node.nodeValue !== model.nodeValue) node.nodeValue = model.nodeValue;
    return;
  }
  // The user opens and closes details.
  for (const name of node.getAttributeNames()) if (!model.hasAttribute(name) && name !== "open") node.removeAttribute(name);
  for (const { name, value } of model.attributes) if (node.getAttribute(name) !== value) node.setAttribute(name, value);
  takeListeners(node, model);
  patchChildren(node, model);
}

/** No child that stays is moved, since that would take the focus from it. @param {Element} parent @param {Element} model */
function patchChildren(parent, model) {
  const old = [...parent.childNodes];
  for (const child of [...model.childNodes]) {
    const at = old.findIndex((node) => kindOf(node) === kindOf(child));
    if (at < 0) {
      parent.insertBefore(child, old[0] ?? null);
      continue;
    }
    for (const passed of old.splice(0, at)) passed.remove();
    patch(old.splice(0, 1)[0], child);
  }
  for (const rest of old) rest.remove();
}

/** A part of a view that is redrawn in place, and only when its data changes. */
export class Region {
  #shown = "";

  /** @param {HTMLElement} node */
  constructor(node = h("div", { class: "stack data" })) {
    this.node = node;
  }

  /** The address is a part of the data, since links and times depend on it. @param {unknown} data @param {() => Child | Child[]} draw */
  show(data, draw) {
    const shown = JSON.stringify([data, location.hash]);
    if (shown === this.#shown) return;
    this.#shown = shown;
    const model = h("div", {}, draw());
    if (held) held.set(this, () => this.#redraw(model));
    else this.#redraw(model);
  }

  /** Draws at once, even during a press, for what must not stay a moment longer. @param {unknown} data @param {() => Child | Child[]} draw */
  showNow(data, draw) {
    this.show(data, draw);
    held?.get(this)?.();
    held?.delete(this);
  }

  clear = () => this.showNow(undefined, () => undefined);

  /** @param {Element} model */
  #redraw(model) {
    const focused = this.node.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
    patchChildren(this.node, model);
    // The element is a new one if it has changed its place among the others.
    const again = focused && !this.node.contains(document.activeElement) && this.node.querySelector(`[data-key="${CSS.escape(focused)}"]`);
    if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  }
}
