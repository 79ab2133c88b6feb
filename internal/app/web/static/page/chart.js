// Minimum, mean and maximum over time. No line crosses a gap.

import { fill, h } from "../dom.js";
import { timeTicks, valueTicks } from "./axes.js";
import { count, number, rounded } from "./parts.js";
import { span } from "./time.js";

/** @import { Attributes, Child } from "../dom.js" */
/** @import { Answers, Breach, Point, Removal, Values } from "./answers.js" */
/** @typedef {Point & {from: number, to: number, sealed?: Values}} Step Its values are those that count, after corrections. */
/** @typedef {Step & {values: Values}} ValuedStep */
/** @typedef {{limits: number[], breaches: Breach[]}} Claimed The range that a statement claims, and where its claims break. */

const MARGIN = { top: 10, right: 8, bottom: 28 };
const PIXELS_PER_STEP = 2.5;
const LEAST_DRAG = 8;
/** What each style of shape means. The legend names those that are drawn. */
const LEGEND = { mean: "mean", band: "minimum to maximum", gap: "no values", corrected: "corrected", removed: "records removed", limit: "claimed range", breach: "breaks the claim" };

/** @param {string} tag @param {Attributes} attributes @param {...Child} children */
const svg = (tag, attributes, ...children) => fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Splits the steps that have values into runs without a gap. @param {Step[]} steps */
function runsOf(steps) {
  /** @type {ValuedStep[][]} */
  const runs = [];
  for (const { values, ...step } of steps) {
    if (!values) continue;
    if (runs.at(-1)?.at(-1)?.to !== step.from) runs.push([]);
    runs.at(-1)?.push({ ...step, values });
  }
  return runs;
}

export class Chart {
  #plot = svg("svg", { class: "chart", tabindex: 0, role: "application", "aria-label": "Chart. Arrow keys move along it, and Enter opens a window or zooms in." });
  #cursor = svg("rect", { class: "cursor", y: MARGIN.top });
  #readout = h("p", { class: "readout small", "aria-live": "polite" });
  #legend = h("p", { class: "row legend muted small" }, Object.entries(LEGEND).map(([style, meaning]) => h("span", { class: style }, meaning)));
  node = h("div", { class: "data" }, this.#plot, h("div", { class: "row spread" }, this.#readout, this.#legend));

  /** @type {Step[]} */
  #steps = [];
  #range = { from: 0, to: 1, windowMillis: 1, stepMillis: 1 };
  /** @type {Removal[]} */
  #removals = [];
  /** Why there may be nothing to draw. */
  #whyEmpty = "";
  /** @type {Claimed} */
  #claimed = { limits: [], breaches: [] };
  #box = { left: 0, right: 1, bottom: 1 };
  /** The start of the step under the cursor, and where a drag began. @type {number | undefined} */
  #chosen;
  /** @type {number | undefined} */
  #dragFrom;
  #open;
  #zoom;

  /** @param {(start: number) => void} open @param {(from: number, to: number) => void} zoom */
  constructor(open, zoom) {
    this.#open = open;
    this.#zoom = zoom;
    fill(this.#plot, {
      keydown: (event) => this.#key(event),
      pointerdown: (event) => this.#press(event),
      pointermove: (event) => this.#move(event),
      pointerup: (event) => this.#release(event),
      pointercancel: () => (this.#dragFrom = undefined),
    }, []);
    new ResizeObserver(() => this.#draw()).observe(this.#plot);
  }

  /** The number of steps that fit the chart's width. */
  capacity = () => Math.min(Math.max(Math.round(this.#plot.clientWidth / PIXELS_PER_STEP), 50), 1000);

  /** @param {Answers["series"]} series @param {number} windowMillis @param {string} withoutValues what to say if no window has any */
  show({ from, to, stepMillis, points, removals = [] }, windowMillis, withoutValues) {
    const end = Date.parse(to);
    this.#range = { from: Date.parse(from), to: end, windowMillis, stepMillis };
    this.#removals = removals;
    this.#whyEmpty = points.length > 0 ? withoutValues : removals.length > 0 ? "The windows of this range were erased" : "No window is sealed in this range";
    this.#steps = points.map((point) => ({
      ...point, from: Date.parse(point.start), to: Math.min(Date.parse(point.start) + stepMillis, end),
      ...(point.corrected && { valued: point.corrected.valued, values: point.corrected.values, sealed: point.values }),
    }));
    this.#draw();
  }

  clear() {
    [this.#steps, this.#whyEmpty] = [[], ""];
    this.#draw();
  }

  /** @param {Claimed} claimed */
  showClaim(claimed = { limits: [], breaches: [] }) {
    this.#claimed = claimed;
    this.#draw();
  }

  /** @param {number} time */
  #x(time) {
    const { from, to } = this.#range;
    return this.#box.left + ((time - from) / (to - from)) * (this.#box.right - this.#box.left);
  }

  /** @param {PointerEvent} event */
  #timeAt(event) {
    const share = (event.clientX - this.#plot.getBoundingClientRect().left - this.#box.left) / (this.#box.right - this.#box.left);
    return this.#range.from + Math.min(Math.max(share, 0), 1) * (this.#range.to - this.#range.from);
  }

  /** @param {number} from @param {number} to */
  #extent = (from, to) => ({ x: this.#x(from), width: Math.max(this.#x(to) - this.#x(from), 1) });

  #draw() {
    const shapes = this.#shapes();
    this.#plot.replaceChildren(...(shapes ?? [svg("text", { x: "50%", y: "50%", "text-anchor": "middle" }, this.#whyEmpty)]));
    for (const key of this.#legend.querySelectorAll("span")) key.hidden = !this.#plot.querySelector(`.${key.className}`);
    if (shapes) this.#choose(this.#steps.find((step) => step.from === this.#chosen));
    else this.#readout.textContent = "";
  }

  /** Returns undefined if there is nothing to draw. */
  #shapes() {
    const { clientWidth: width, clientHeight: height } = this.#plot;
    const runs = runsOf(this.#steps);
    const values = this.#steps.flatMap((step) => (step.values ? [step.values.min, step.values.max] : []));
    if (values.length === 0) values.push(...this.#steps.flatMap(({ sealed }) => (sealed ? [sealed.min, sealed.max] : [])));
    if (values.length === 0 || width === 0) return undefined;
    values.push(...this.#claimed.limits);
    const ticks = valueTicks(Math.min(...values), Math.max(...values));
    const [low, high] = [ticks[0], ticks[ticks.length - 1]];
    const { left, right, bottom } = (this.#box = {
      left: 12 + 7 * Math.max(...ticks.map((tick) => String(tick).length)), right: width - MARGIN.right, bottom: height - MARGIN.bottom,
    });
    const y = (/** @type {number} */ value) => bottom - ((value / 2 - low / 2) / (high / 2 - low / 2) || 0) * (bottom - MARGIN.top);
    this.#cursor.setAttribute("height", String(bottom - MARGIN.top));
    return [
      ...this.#gaps(runs),
      ...this.#removals.flatMap(({ from, to }) => this.#flag("removed", Date.parse(from), Date.parse(to))),
      ...this.#steps.flatMap((step) => (step.corrected ? this.#flag("corrected", step.from, step.to) : [])),
      ...ticks.flatMap((tick) => [
        svg("line", { class: "grid", x1: left, x2: right, y1: y(tick), y2: y(tick) }),
        svg("text", { x: left - 6, y: y(tick) + 4, "text-anchor": "end" }, String(tick)),
      ]),
      ...timeTicks(this.#range.from, this.#range.to, Math.max(width / 110, 2)).filter(([time]) => this.#x(time) > 30 && this.#x(time) < width - 30)
        .map(([time, label]) => svg("text", { x: this.#x(time), y: height - 6, "text-anchor": "middle" }, label)),
      ...runs.flatMap((run) => this.#lines(run, y)),
      ...this.#claimShapes(y),
      this.#cursor,
    ];
  }

  /** Shades a time, and sets a mark above it that shows however short that is. @param {string} style @param {number} from @param {number} to */
  #flag(style, from, to) {
    if (to < this.#range.from || from > this.#range.to) return [];
    const extent = this.#extent(Math.max(from, this.#range.from), Math.min(to, this.#range.to));
    return [
      svg("rect", { class: `${style} shade`, ...extent, y: MARGIN.top, height: this.#box.bottom - MARGIN.top }),
      svg("path", { class: style, d: `M${extent.x + extent.width / 2} ${MARGIN.top}l-4 -7h8z` }),
    ];
  }

  /** The server names only the first breaches, so every step that leaves the range is marked too. @param {(value: number) => number} y */
  #claimShapes(y) {
    const { limits, breaches } = this.#claimed;
    const outside = this.#steps.filter(({ values }) => values && (values.min < limits[0] || values.max > limits[1]));
    return [
      ...limits.map((limit) => svg("line", { class: "limit", x1: this.#box.left, x2: this.#box.right, y1: y(limit), y2: y(limit) })),
      ...outside.flatMap((step) => this.#flag("breach", step.from, step.to)),
      ...breaches.flatMap(({ kind, time, until, value }) => (kind === "out-of-range"
        ? svg("circle", { class: "breach", cx: this.#x(Date.parse(time)), cy: y(Number(value)), r: 3.5 })
        : this.#flag("breach", Date.parse(time), Date.parse(until ?? time)))),
    ];
  }

  /** Shades the periods without values, and marks each incomplete step below the plot. @param {ValuedStep[][]} runs */
  #gaps(runs) {
    const edges = [this.#range.from, ...runs.flatMap((run) => [run[0].from, run[run.length - 1].to]), this.#range.to];
    const mark = (/** @type {number} */ from, /** @type {number} */ to) => svg("rect", { class: "missing", ...this.#extent(from, to), y: this.#box.bottom + 2, height: 3 });
    const shapes = runs.flat().filter((step) => step.valued < this.#windowsIn(step)).map((step) => mark(step.from, step.to));
    for (let i = 0; i < edges.length; i += 2) {
      if (edges[i] >= edges[i + 1]) continue;
      shapes.push(svg("rect", { class: "gap", ...this.#extent(edges[i], edges[i + 1]), y: MARGIN.top, height: this.#box.bottom - MARGIN.top }), mark(edges[i], edges[i + 1]));
    }
    return shapes;
  }

  /** @param {ValuedStep[]} run @param {(value: number) => number} y */
  #lines(run, y) {
    const [first, last] = [run[0], run[run.length - 1]];
    /** Extends the line to both ends of the run, so that a single step is visible too. @param {"min" | "mean" | "max"} member */
    const points = (member) => [
      [this.#x(first.from), y(first.values[member])],
      ...run.map((step) => [this.#x((step.from + step.to) / 2), y(step.values[member])]),
      [Math.max(this.#x(last.to), this.#x(first.from) + 1), y(last.values[member])],
    ];
    return [
      svg("polygon", { class: "band", points: [...points("max"), ...points("min").reverse()].join(" ") }),
      svg("polyline", { class: "mean", points: points("mean").join(" ") }),
    ];
  }

  /** @param {Step} step */
  #windowsIn = (step) => (step.to - step.from) / this.#range.windowMillis;

  /** @param {Step | undefined} step */
  #choose(step) {
    this.#chosen = step?.from;
    fill(this.#cursor, step ? this.#extent(step.from, step.to) : { width: 0 }, []);
    const perStep = this.#range.stepMillis / this.#range.windowMillis;
    let text = perStep > 1 ? `Each step is ${count(perStep, "window")}. Choose one or drag to zoom in.` : "Choose a window to open it, or drag to zoom in.";
    if (step) {
      const { values: v, valued } = step;
      text = `${span(step.from, step.to)} · ${v ? `min ${rounded(v.min)} · mean ${rounded(v.mean)} · max ${rounded(v.max)}` : "no values"}`;
      if (perStep > 1) text += ` · ${number(valued)} of ${count(this.#windowsIn(step), "window")}`;
      if (this.#removals.some(({ from, to }) => Date.parse(from) < step.to && step.from < Date.parse(to))) text += " · records removed";
      if (step.corrected && step.sealed) text += ` · ${count(step.corrected.excluded, "value")} excluded; sealed were ${rounded(step.sealed.min)} to ${rounded(step.sealed.max)}`;
    }
    if (this.#readout.textContent !== text) this.#readout.textContent = text;
  }

  /** @param {Step | undefined} step */
  #enter(step) {
    if (step && this.#windowsIn(step) > 1) this.#zoom(step.from, step.to);
    else if (step) this.#open(step.from);
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const [at, last] = [this.#steps.findIndex((step) => step.from === this.#chosen), this.#steps.length - 1];
    const next = { ArrowLeft: at < 0 ? last : Math.max(at - 1, 0), ArrowRight: Math.min(at + 1, last), Home: 0, End: last }[event.key];
    if (event.key === "Enter") this.#enter(this.#steps[at]);
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    this.#choose(this.#steps[next]);
  }

  /** @param {PointerEvent} event */
  #nearest(event) {
    const time = this.#timeAt(event);
    const distance = (/** @type {Step} */ step) => Math.abs((step.from + step.to) / 2 - time);
    return this.#steps.reduce((best, step) => (distance(step) < distance(best) ? step : best), this.#steps[0]);
  }

  /** The range from the press to the pointer, if that is a drag. @param {PointerEvent} event */
  #dragged(event) {
    const [start, now] = [this.#dragFrom, this.#timeAt(event)];
    return start !== undefined && Math.abs(this.#x(now) - this.#x(start)) >= LEAST_DRAG ? [Math.min(start, now), Math.max(start, now)] : undefined;
  }

  /** @param {PointerEvent} event */
  #press(event) {
    if (event.button !== 0 || this.#steps.length === 0) return;
    this.#dragFrom = this.#timeAt(event);
    this.#plot.setPointerCapture(event.pointerId);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const range = this.#dragged(event);
    if (range) fill(this.#cursor, this.#extent(range[0], range[1]), []);
    else if (event.pointerType !== "touch" && this.#steps.length > 0) this.#choose(this.#nearest(event));
  }

  /** A touch screen has no hover, so the first tap only selects a step. @param {PointerEvent} event */
  #release(event) {
    if (this.#dragFrom === undefined) return;
    const [range, step, length] = [this.#dragged(event), this.#nearest(event), this.#range.windowMillis];
    this.#dragFrom = undefined;
    if (range) this.#zoom(Math.floor(range[0] / length) * length, Math.ceil(range[1] / length) * length);
    else if (step.from === this.#chosen) this.#enter(step);
    else this.#choose(step);
  }
}
