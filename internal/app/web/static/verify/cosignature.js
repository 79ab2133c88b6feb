// The cosignatures of witnesses and auditors.

import { fromBase64, fromCanonicalBase64, toHex, utf8 } from "./bytes.js";
import { parseRegisterHead } from "./head.js";
import { canonicalJson } from "./json.js";
import { parseCosignerKey, signatureHolds } from "./keys.js";
import { demand } from "./report.js";

/** @import { RegisterHead } from "./head.js" */
/** @import { Key } from "./keys.js" */
/** @typedef {{kind: string, version: number, key: string, note: string}} Cosignature */

const MAX_COSIGNATURE_BYTES = 256 << 10;
const MAX_COSIGNATURE_LINES = 256;
/** The end of the year 9999, after which RFC 3339 has no time. */
const LAST_SECOND = 253402300799n;
/** A cosignature's bytes are the key's id, the time from TIME_AT, and the signature from SIGNATURE_AT. */
const [TIME_AT, SIGNATURE_AT, COSIGNED_BYTES] = [4, 12, 76];

/** Returns the earliest time, in seconds, at which key cosigned head. Each of the key's lines must hold. @param {Key} key @param {RegisterHead} head */
async function cosignedAt(key, head) {
  const [start, forged] = [`— ${key.name} `, `the cosignature of ${key.name} does not hold`];
  const lines = head.signatureLines.split("\n");
  demand(lines.length - 1 <= MAX_COSIGNATURE_LINES, `${forged}: there are more than ${MAX_COSIGNATURE_LINES} signature lines`);
  const times = [];
  for (const [i, line] of lines.entries()) {
    const encoded = line.slice(start.length);
    // The id is read from the first digits alone, so that a damaged line is still known as the key's.
    if (!line.startsWith(start) || !toHex(fromBase64(encoded.slice(0, 8))).startsWith(key.id)) continue;
    const bytes = fromCanonicalBase64(encoded);
    demand(bytes.length === COSIGNED_BYTES && i < lines.length - 1, `${forged}: its line is malformed`);
    const seconds = new DataView(bytes.buffer).getBigUint64(TIME_AT);
    demand(await signatureHolds(key, bytes.slice(SIGNATURE_AT), `cosignature/v1\ntime ${seconds}\n${head.signed}`), `${forged}: it was changed, or is for another head`);
    demand(seconds > 0n && seconds <= LAST_SECOND, `${forged}: its time, ${seconds} seconds after 1970, is impossible`);
    times.push(Number(seconds));
  }
  demand(times.length > 0, `${forged}: there is no cosignature by this key`);
  return Math.min(...times);
}

/** Throws unless stored is a cosignature of head under the key that it names. Whether that key counts is up to the verifier. @param {Cosignature} stored @param {RegisterHead} head */
export async function openCosignature(stored, head) {
  demand(stored.kind === "cosignature" && utf8(canonicalJson(stored)).length < MAX_COSIGNATURE_BYTES, "an attestation is not a cosignature");
  if (stored.version !== 1) throw new Error(`the cosignature is of version ${stored.version}, which this checker does not know; use a newer one`);
  const [key, cosigned] = [await parseCosignerKey(stored.key).catch(() => undefined), parseRegisterHead(stored.note)];
  demand(key && cosigned, "the cosignature is malformed");
  const seconds = await cosignedAt(key, cosigned);
  demand(cosigned.size === head.size, `the cosignature is of a head of size ${cosigned.size}, not ${head.size}`);
  demand(cosigned.signed === head.signed, `${key.name} cosigned another history: its head of size ${head.size} is not this register's`);
  return { key, seconds };
}
