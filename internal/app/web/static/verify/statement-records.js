// Holds the records in a statement against its figures. Those count every record of the station, so none can be left out.

import { valueReader } from "./aggregate.js";
import { openBundle } from "./bundle.js";
import { compareBytes, toHex, utf8 } from "./bytes.js";
import { totalsOf } from "./decimal.js";
import { correctedKey, exclusionsOf } from "./decision.js";
import { figuresBytes, joinFigures, NO_FIGURES } from "./figures.js";
import { idOfName } from "./index-root.js";
import { startOfSlot } from "./period.js";
import { isField, keptForSalt, recordReader, spellInstant } from "./record.js";
import { demand } from "./report.js";
import { leafHash } from "./tree.js";

/** @import { Revision } from "./bundle.js" */
/** @import { Decimal } from "./decimal.js" */
/** @import { Exclusion } from "./decision.js" */
/** @import { Shown } from "./excerpt.js" */
/** @import { Figures } from "./figures.js" */
/** @import { PlacedNode } from "./index-root.js" */
/** @import { Key } from "./keys.js" */
/** @import { Profile } from "./log.js" */
/** @import { Statement } from "./statement-form.js" */
/** @typedef {{instant: bigint, value: Decimal | undefined, excludedBy: Exclusion[]}} Reading One record, with its value if that would count. */
/** @typedef {{entry: number, time: string, reason: string, by: string, excluded: number}} AppliedCorrection */

/**
 * Returns the distinct records of the period, in order of time.
 * @param {Statement} statement @param {Revision[]} revisions @param {Profile} profile @param {Exclusion[]} exclusions
 */
async function readingsOf({ field, from, to }, revisions, profile, exclusions) {
  const valueOf = valueReader(field, profile.missing);
  /** @type {Map<string, Reading>} */
  const readings = new Map();
  for (const { checkpoint, records } of revisions) {
    const read = recordReader(checkpoint, profile);
    for (const text of records) {
      const { record, instant } = read(text, "a record");
      if (instant < from.instant || to.instant <= instant) continue;
      const value = valueOf(record);
      const key = value && exclusions.length > 0 && correctedKey({ time: spellInstant(instant), hash: toHex(await leafHash(utf8(text))) });
      readings.set(text, { instant, value, excludedBy: key ? exclusions.filter(({ records: listed }) => listed.has(key)) : [] });
    }
  }
  return [...readings.values()].sort((a, b) => Number(a.instant - b.instant));
}

/** @param {Reading[]} readings in order of time @returns {Figures} */
function tallyReadings(readings) {
  const values = readings.flatMap(({ instant, value, excludedBy }) => (value && excludedBy.length === 0 ? { ...totalsOf(value), first: instant, last: instant, longestGap: 0n } : []));
  const each = values.map((own, i) => ({ ...NO_FIGURES, count: 1, conflicts: Number(own.first === values[i - 1]?.first || own.first === values[i + 1]?.first), values: own }));
  return each.reduce(joinFigures, { ...NO_FIGURES, records: readings.length, excluded: readings.filter(({ excludedBy }) => excludedBy.length > 0).length });
}

/** @param {Reading[]} readings those of the period, in order of time @param {PlacedNode[]} nodes */
function demandFigures(readings, nodes) {
  let next = 0;
  for (const { place, figures } of nodes) {
    const [first, start, end] = [next, startOfSlot(place.first), startOfSlot(place.end)];
    while (next < readings.length && readings[next].instant < end) next++;
    demand(compareBytes(figuresBytes(tallyReadings(readings.slice(first, next)), place), figuresBytes(figures, place)) === 0,
      `the statement's records do not give its figures from ${spellInstant(start)} up to ${spellInstant(end)}, so some are left out or the index is false`);
  }
}

/**
 * Throws unless bundle holds, and gives the figures of every node. Returns the corrections that exclude values of the period.
 * @param {string} bundle @param {Statement} statement @param {PlacedNode[]} nodes @param {Shown} shown @param {Key[]} pinned @returns {Promise<AppliedCorrection[]>}
 */
export async function checkStatementRecords(bundle, statement, nodes, { register, summary }, pinned) {
  const { summary: own, revisions } = await openBundle(utf8(bundle), pinned);
  demand(own.head.signed === summary.head.signed, "its records are not those of its summary");
  demand(revisions.every(({ checkpoint }) => checkpoint.station === statement.station), "it has records of another station");
  demand(isField(statement.field), "its field is none that a record can have");
  demand(register.start.profile.salt === undefined || !keptForSalt(statement.field), "its field is kept for the salt");
  const station = toHex(await idOfName(statement.station));
  const exclusions = exclusionsOf(register.segments.filter(({ head }) => head.size < summary.head.size))
    .filter(({ entry }) => entry.station === station && (entry.field ?? statement.field) === statement.field);
  const readings = await readingsOf(statement, revisions, register.start.profile, exclusions);
  demandFigures(readings, nodes);
  const applied = readings.flatMap(({ excludedBy }) => excludedBy);
  return exclusions
    .map(({ index, entry: { time, reason, by } }) => ({ entry: index, time, reason, by, excluded: applied.filter((exclusion) => exclusion.index === index).length }))
    .filter(({ excluded }) => excluded > 0);
}
