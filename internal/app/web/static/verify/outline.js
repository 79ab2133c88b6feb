// What JSON.parse hides about a file that a verifier was handed: its weight, repeated members and the spelling of numbers.

import { isObject } from "./json.js";
import { demand } from "./report.js";

/**
 * @typedef {object} Outline
 * @property {unknown} kind that member of the outermost object, even if the text is cut short after it
 * @property {[number, number]} bundle where the string of that member starts and ends
 * @property {number} members how many all objects have
 * @property {number} containers how many objects and lists there are
 * @property {boolean} onlyIntegers whether no number has a point or an exponent
 */

/** The longest spelling of a name that is looked for: "statement" in quotes, with every letter escaped. */
const MAX_LABEL_LENGTH = 56;

/** @param {string} text */
export function parseOrNothing(text) {
  try {
    return /** @type {unknown} */ (JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Returns the place after the string that opens at start. @param {string} text @param {number} start */
function endOfString(text, start) {
  let at = start + 1;
  while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
  return at + 1;
}

/** Reads text once, and builds none of its values. Only kind means anything if text is not JSON. @param {string} text */
export function outlineOf(text) {
  /** @type {Outline} */
  const outline = { kind: undefined, bundle: [0, 0], members: 0, containers: 0, onlyIntegers: true };
  let [depth, isValue, name] = [0, false, /** @type {unknown} */ (undefined)];
  for (let at = 0, end; at < text.length; at = end) {
    const character = text[at];
    end = character === '"' ? endOfString(text, at) : at + 1;
    if (character === "{" || character === "[") {
      depth++;
      outline.containers++;
    } else if (character === "}" || character === "]") {
      depth--;
    } else if (character === ":" || character === ",") {
      isValue = character === ":";
      outline.members += Number(isValue);
    } else if (character === "." || character === "e" || character === "E") {
      outline.onlyIntegers &&= !/\d/.test(text[at - 1]);
    } else if (character === '"' && depth === 1) {
      const label = end - at <= MAX_LABEL_LENGTH ? labelOf(text.slice(at, end)) : undefined;
      if (!isValue) name = label;
      else if (name === "kind") outline.kind ??= label;
      else if (name === "bundle") outline.bundle = [at, end];
    }
  }
  return outline;
}

/** Undoes the escapes that can spell a word. It never throws, which would be slow in a file full of bad strings. @param {string} quoted */
const labelOf = (quoted) => quoted.slice(1, -1).replace(/\\u([0-9a-f]{4})/gi, (_, digits) => String.fromCharCode(parseInt(digits, 16)));

/** @param {unknown} value @returns {number} */
function countMembers(value) {
  const inside = typeof value === "object" && value !== null ? Object.values(value) : [];
  return inside.reduce((n, member) => n + countMembers(member), isObject(value) ? inside.length : 0);
}

/**
 * Refuses a text that others could read differently. JSON.parse keeps the last member of a name, but a person may read the first.
 * @param {Outline} outline @param {unknown} value what JSON.parse made of the text, whose shape has been checked @param {string} what
 */
export function demandOneReading(outline, value, what) {
  demand(outline.members === countMembers(value), `${what} has a member twice`);
  demand(outline.onlyIntegers, `a number in ${what} is not written as an integer`);
}
