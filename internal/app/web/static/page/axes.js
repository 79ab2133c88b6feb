// Round values for a chart's axes.

import { instantOf, wallClock, wallTimeOf } from "./time.js";

const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const TIME_STEPS = [
  1, 10, 100, SECOND, 5 * SECOND, 15 * SECOND, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, 2 * DAY, 7 * DAY, 14 * DAY,
];
const MONTH_STEPS = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000, 12_000];

/** Returns a few round values that enclose low and high. @param {number} low @param {number} high */
export function valueTicks(low, high) {
  if (low === high) {
    const room = Math.max(10 ** Math.floor(Math.log10(Math.abs(low)) - 1), Number.isInteger(low) ? 1 : 0);
    [low, high] = [Math.max(low - room, -Number.MAX_VALUE), Math.min(high + room, Number.MAX_VALUE)];
  }
  // Divide before subtracting, because high - low may overflow a double.
  const least = Math.max(high / 4 - low / 4, Math.abs(high) * 1e-9) || 1;
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const first = Math.floor(low / step);
  const length = Math.max(Math.ceil(high / step) - first, 1) + 1;
  const ticks = Array.from({ length: Math.min(length, 8) }, (_, i) => Number(((first + i) * step).toPrecision(12)));
  return ticks.length > 1 && ticks.every(Number.isFinite) ? ticks : [Math.min(low, 0), Math.max(high, 0)];
}

/** Returns about `most` round readings of a clock in a range of them, with labels. @param {number} from @param {number} to @param {number} most @returns {[number, string][]} */
function wallTicks(from, to, most) {
  const least = (to - from) / most;
  const step = TIME_STEPS.find((millis) => millis >= least);
  /** @type {[number, string][]} */
  const ticks = [];
  if (step) {
    for (let t = Math.ceil(from / step) * step; t <= to; t += step) ticks.push([t, t % DAY === 0 ? wallClock(t).slice(0, 10) : wallClock(t).slice(11)]);
    return ticks;
  }
  const months = MONTH_STEPS.find((n) => n * 30 * DAY >= least) ?? 60_000;
  for (let month = Math.floor((new Date(from).getUTCFullYear() * 12) / months) * months; ; month += months) {
    const t = new Date(0).setUTCFullYear(0, month, 1);
    if (t > to) return ticks;
    if (t >= from) ticks.push([t, wallClock(t).slice(0, months < 12 ? 7 : 4)]);
  }
}

/** Returns about `most` times in a range that are round in the chosen zone, with labels. @param {number} from @param {number} to @param {number} most @returns {[number, string][]} */
export function timeTicks(from, to, most) {
  const start = wallTimeOf(from);
  return wallTicks(start, start + to - from, most).flatMap(([wall, label]) => (wallTimeOf(instantOf(wall)) === wall ? [[instantOf(wall), label]] : []));
}
