// Names, counts, times and lengths of time for people, in the words of the command.

import { fractionOf, NANOS_PER_SECOND } from "./record.js";

const UNPRINTABLE = /[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu;
/** @type {Record<string, string | undefined>} */
const SHORT_ESCAPES = { "\x07": "\\a", "\b": "\\b", "\t": "\\t", "\n": "\\n", "\v": "\\v", "\f": "\\f", "\r": "\\r" };

/** @param {string} character */
function escapeOf(character) {
  const code = Number(character.codePointAt(0));
  const [letter, digits] = code < 0x80 ? ["x", 2] : code <= 0xffff ? ["u", 4] : ["U", 8];
  return SHORT_ESCAPES[character] ?? `\\${letter}${code.toString(16).padStart(digits, "0")}`;
}

/** @param {string} text @param {RegExp} escaped */
const quoted = (text, escaped) => `"${text.replace(/["\\]/g, "\\$&").replace(escaped, escapeOf)}"`;

/** Quotes a text with a character that could disguise it. @param {string} text */
export const printable = (text) => (text.match(UNPRINTABLE) ? quoted(text, UNPRINTABLE) : text);

/** Words a station's or a field's name so that it reads neither as a part of a sentence nor as another name. @param {string} name */
export function wordName(name) {
  if (/^[A-Za-z0-9_.:/@+-]+$/.test(name)) return name;
  const [shown, spelled] = [quoted(name, UNPRINTABLE), quoted(name, /[^ -~]/gu)];
  return shown === spelled ? shown : `${shown} (spelled ${spelled})`;
}

/** Returns "1 value" or "4,032 values". @param {number | bigint} n @param {string} noun */
export const counted = (n, noun) => `${n.toLocaleString("en-US")} ${noun}${Number(n) === 1 ? "" : "s"}`;

/** Words a time at its own offset, without seconds if it has none. @param {string} time in RFC 3339 */
export const wordTime = (time) => time.replace("T", " ").replace(/(?::00)?(Z|[-+]\d\d:\d\d)$/, (_, offset) => ` ${offset === "Z" ? "UTC" : offset}`);

/** Words a length of time, as in "1 hour 25 minutes". @param {bigint} nanos */
export function wordLength(nanos) {
  const parts = [];
  for (const [unit, seconds] of Object.entries({ day: 86400n, hour: 3600n, minute: 60n })) {
    const length = seconds * NANOS_PER_SECOND;
    if (nanos >= length) parts.push(counted(nanos / length, unit));
    nanos %= length;
  }
  if (nanos > 0n || parts.length === 0) parts.push(`${nanos / NANOS_PER_SECOND}${fractionOf(nanos)} ${nanos === NANOS_PER_SECOND ? "second" : "seconds"}`);
  return parts.join(" ");
}
