// Times in the zone that the address names. A wall time is what a clock there shows, in milliseconds as if that were UTC.

import { currentRoute } from "./route.js";

const [HOUR_MILLIS, DAY_MILLIS] = [3_600_000, 86_400_000];

/** @param {string} timeZone */
function offsetFormat(timeZone) {
  try {
    return new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  } catch {
    return undefined;
  }
}

/** @type {{hash?: string, name: string, format?: Intl.DateTimeFormat}} */
let chosen = { name: "UTC" };

/** The chosen zone's name, which is UTC if the address has none that the browser knows. */
export function zone() {
  if (chosen.hash !== location.hash) {
    const { tz } = currentRoute();
    const format = tz ? offsetFormat(tz) : undefined;
    chosen = { hash: location.hash, name: (format && tz) || "UTC", format };
  }
  return chosen.name;
}

/** Returns the offset from UTC, as in "+01:00". @param {number} instant */
const offsetText = (instant) => (zone() !== "UTC" && /GMT([-+][\d:]+)/.exec(chosen.format?.format(instant) ?? "")?.[1]) || "+00:00";

/** @param {number} instant */
function offsetAt(instant) {
  const text = offsetText(instant);
  const [hours, minutes, seconds = 0] = text.slice(1).split(":").map(Number);
  return (text[0] === "-" ? -1000 : 1000) * (hours * 3600 + minutes * 60 + seconds);
}

/** @param {number} instant */
export const wallTimeOf = (instant) => instant + offsetAt(instant);

/** Where clocks change, it returns one of the two instants, or one beside the missing hour. @param {number} wall */
export const instantOf = (wall) => wall - offsetAt(wall - offsetAt(wall));

/** The spellings of a time that the API takes, other than epoch milliseconds. */
const TYPED_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d?)(?::(\d\d)(?::(\d\d(?:[.,]\d+)?))?)?)?(Z|([-+])(\d\d):?(\d\d)?)?$/;

/** Reads a time from the address, so that a check need not take the server's word for it. Without an offset, millis is a wall time. @param {string} text */
export function readTime(text) {
  if (/^[-+]?\d+$/.test(text)) return { millis: Number(text), hasOffset: true };
  const match = TYPED_TIME.exec(text.trim().toUpperCase());
  if (!match) throw new Error("this browser cannot read a time in the address; write it as in 2024-01-01T06:00Z");
  const [, date, hours, minutes, seconds, offset, sign, offsetHours, offsetMinutes] = match;
  const millisOf = (h = "0", m = "0", s = "0") => Math.round(((Number(h) * 60 + Number(m)) * 60 + Number(s.replace(",", "."))) * 1000);
  return { millis: Date.parse(date) + millisOf(hours, minutes, seconds) - (sign === "-" ? -1 : 1) * millisOf(offsetHours, offsetMinutes), hasOffset: offset !== undefined };
}

/** Reports whether a time from the address names this instant in the chosen zone. A midnight that clocks skip names the start of its day. @param {string} text @param {number} instant */
export function namesInstant(text, instant) {
  const { millis, hasOffset } = readTime(text);
  return hasOffset ? millis === instant : millis === wallTimeOf(instant) || (wallTimeOf(instant - 1) < millis && millis < wallTimeOf(instant));
}

/** Writes a wall time, with seconds only if it has any. @param {number} wall */
export const wallClock = (wall) => new Date(wall).toISOString().replace("T", " ").replace(/(:00)?\.000Z$|Z$/, "");

/** Writes a time. Near a change of the clocks it has its offset, so that it names one instant. @param {string | number} time */
export function clock(time) {
  const instant = new Date(time).getTime();
  const nearChange = offsetAt(instant - HOUR_MILLIS) !== offsetAt(instant + HOUR_MILLIS);
  return wallClock(wallTimeOf(instant)) + (nearChange ? offsetText(instant) : "");
}

/** Writes the time of an event, whose milliseconds mean nothing to people. @param {string | number} time */
export const toTheSecond = (time) => clock(new Date(time).setUTCMilliseconds(0));

/** @param {string | number} time */
export const dayOf = (time) => clock(time).slice(0, 10);

/** @param {string | number} from @param {string | number} to */
export function span(from, to) {
  const [start, end, day] = [clock(from), clock(to), dayOf(from)];
  if (wallTimeOf(new Date(to).getTime()) === Date.parse(day) + DAY_MILLIS) return `${start} – 24:00`;
  return `${start} – ${end.startsWith(day) ? end.slice(11) : end}`;
}

/** Returns the dates that bound a year, a month or a day. Like Date, it takes a month or a day beyond the usual. @param {number[]} period the year, and any month and day from 1 */
export function boundsOf(period) {
  /** @param {number[]} date */
  const written = ([year, month = 1, day = 1]) => wallClock(new Date(0).setUTCFullYear(year, month - 1, day)).slice(0, 10);
  return { from: written(period), to: written(period.with(-1, period[period.length - 1] + 1)) };
}

/** The inverse of boundsOf. It returns an empty list for any other range. @param {string | undefined} from @param {string | undefined} to */
export function periodOf(from = "", to = "") {
  const date = /^\d{4}-\d\d-\d\d$/.test(from) ? from.split("-").map(Number) : [];
  return date.map((_, i) => date.slice(0, i + 1)).find((period) => boundsOf(period).from === from && boundsOf(period).to === to) ?? [];
}
