// Checks that a payload is the one that a checkpoint commits to.

import { Aggregate } from "./aggregate.js";
import { compareBytes, fromUtf8, sha256, toHex } from "./bytes.js";
import { canonicalJson } from "./json.js";
import { aggregatedFields } from "./mapping.js";
import { recordReader } from "./record.js";
import { demand } from "./report.js";
import { treeRoot } from "./tree.js";

/** @import { Bytes } from "./bytes.js" */
/** @import { Checkpoint, Profile } from "./log.js" */
/** @import { Report } from "./report.js" */

export const NEWLINE = 10;
/** The number of records to check before yielding to the browser's event loop. */
const RECORDS_PER_TURN = 4096;

/** @param {Bytes} payload */
export function splitLines(payload) {
  demand(payload.at(-1) === NEWLINE, "the payload is empty or ends inside a record");
  const lines = [];
  for (let start = 0, end; start < payload.length; start = end + 1) {
    end = payload.indexOf(NEWLINE, start);
    lines.push(payload.subarray(start, end));
  }
  return lines;
}

/** @param {Bytes[]} lines @param {Checkpoint} checkpoint @param {Profile} profile */
async function readRecords(lines, checkpoint, profile) {
  const read = recordReader(checkpoint, profile);
  const fields = aggregatedFields(checkpoint, profile);
  const aggregates = fields.map((field) => new Aggregate(field, profile.missing));
  let [conflicts, before] = [0, 0n];
  for (const [i, line] of lines.entries()) {
    const [text, what] = [fromUtf8(line), `record ${i}`];
    demand(text !== undefined, `${what} is not UTF-8`);
    const { record, instant } = read(text, what);
    if (i > 0) {
      demand(instant > before || (instant === before && compareBytes(lines[i - 1], line) < 0), `${what} is repeated or out of order`);
      conflicts += Number(instant === before);
    }
    before = instant;
    for (const aggregate of aggregates) aggregate.add(record);
    if ((i + 1) % RECORDS_PER_TURN === 0) await new Promise((resume) => setTimeout(resume));
  }
  return { conflicts, aggregates: Object.fromEntries(aggregates.map((aggregate, i) => [fields[i], aggregate.result()])) };
}

/** @param {string} member @param {unknown} computed @param {unknown} stated */
function demandStated(member, computed, stated) {
  const [ours, theirs] = [canonicalJson(computed), canonicalJson(stated)];
  demand(ours === theirs, `the records give ${member} ${ours}, but the checkpoint states ${theirs}`);
}

/**
 * Adds the checks of payload to report.
 * @param {Report} report @param {Bytes} payload @param {Checkpoint} checkpoint @param {Profile} profile
 */
export async function checkPayload(report, payload, checkpoint, profile) {
  await report.run("Payload hash", async () => {
    demandStated("payloadBytes", payload.length, checkpoint.payloadBytes);
    demandStated("payloadSha256", toHex(await sha256(payload)), checkpoint.payloadSha256);
    return `${payload.length} bytes hash to ${checkpoint.payloadSha256}`;
  });
  await report.run("Merkle root", async () => {
    demandStated("merkleRoot", await treeRoot(splitLines(payload)), checkpoint.merkleRoot);
    return `recomputed as ${checkpoint.merkleRoot}`;
  });
  /** @type {unknown} */
  let aggregates;
  await report.run("Records", async () => {
    const lines = splitLines(payload);
    const found = await readRecords(lines, checkpoint, profile);
    aggregates = found.aggregates;
    demandStated("recordCount", lines.length, checkpoint.recordCount);
    demandStated("conflicts", found.conflicts, checkpoint.conflicts);
    return `${lines.length}, each canonical, of this window, distinct and in order`;
  });
  await report.run("Aggregates", () => {
    if (!aggregates) throw new Error("the records could not be read");
    demandStated("aggregates", aggregates, checkpoint.aggregates);
    const fields = aggregatedFields(checkpoint, profile);
    return fields.length > 0 ? `recomputed exactly for ${fields.join(", ")}` : "the profile has none, and none is stated";
  });
}
