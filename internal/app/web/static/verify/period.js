// A statement's period, and the places in the index's tree that cover it.

import { NANOS_PER_SECOND, parseInstant } from "./record.js";

/** @typedef {{height: number, first: number, end: number}} Place A node covers the slots from first up to end. */
/** @typedef {{text: string, instant: bigint, slot: number}} Bound A time between two slots, and the slot that begins there. */

const SLOT_NANOS = 900n * NANOS_PER_SECOND;
const SLOT_OF_1970 = 2 ** 27;

/** @param {number} height @param {number} first @returns {Place} */
const placeAt = (height, first) => ({ height, first, end: first + 2 ** height });

export const TOP_PLACE = placeAt(29, 0);

/** Returns the earlier and the later child. @param {Place} place */
export const childrenOf = ({ height, first, end }) => [placeAt(height - 1, first), placeAt(height - 1, (first + end) / 2)];

/** @param {number} slot */
export const startOfSlot = (slot) => BigInt(slot - SLOT_OF_1970) * SLOT_NANOS;

/** Returns undefined unless text is the one spelling of a time between two slots. @param {unknown} text @returns {Bound | undefined} */
export function parseBound(text) {
  const match = typeof text === "string" && /^(?!0000)([-\dT:]{19})(?:Z|([-+])(?!00:00)([01]\d|2[0-3]):([0-5]\d))$/.exec(text);
  const local = match ? parseInstant(`${match[1]}Z`) : undefined;
  if (!match || local === undefined) return undefined;
  const [, , sign, hours = "0", minutes = "0"] = match;
  const offset = BigInt(Number(hours) * 3600 + Number(minutes) * 60) * NANOS_PER_SECOND;
  const instant = sign === "-" ? local + offset : local - offset;
  return instant % SLOT_NANOS === 0n ? { text, instant, slot: Number(instant / SLOT_NANOS) + SLOT_OF_1970 } : undefined;
}

/** Returns the fewest places below place that cover exactly the slots from first up to end, in order. @param {number} first @param {number} end @returns {Place[]} */
export function coverOf(first, end, place = TOP_PLACE) {
  if (place.end <= first || end <= place.first) return [];
  return first <= place.first && place.end <= end ? [place] : childrenOf(place).flatMap((child) => coverOf(first, end, child));
}
