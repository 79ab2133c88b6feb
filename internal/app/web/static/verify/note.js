// The signatures of signed notes.

import { fromBase64, toHex } from "./bytes.js";
import { idUnder, signatureHolds } from "./keys.js";
import { demand } from "./report.js";

/** @import { Key } from "./keys.js" */
/** @typedef {{signed: string, signatureLines: string}} Note The text that signatures cover, and what follows the empty line. */

const MAX_SIGNATURES = 100;

/** @param {Note} note */
export function signaturesOf({ signatureLines }) {
  const plain = [...signatureLines].every((character) => character >= " " || character === "\n");
  demand(plain && signatureLines.endsWith("\n"), "the head is malformed");
  const lines = signatureLines.slice(0, -1).split("\n");
  demand(lines.length <= MAX_SIGNATURES, `the head has over ${MAX_SIGNATURES} signatures`);
  return lines.map((line) => {
    const [, name, encoded = ""] = /^— ([^\p{White_Space}+]+) (\S+)$/u.exec(line) ?? [];
    const bytes = fromBase64(encoded);
    demand(bytes.length > 4, "a signature of the head is malformed");
    const id = toHex(bytes.slice(0, 4));
    return { name, id, label: `${name}+${id}`, signature: bytes.slice(4) };
  });
}

/**
 * Returns those of the keys that signed note, under whatever name. Throws if a line names one of them and does not hold.
 * @param {Note} note @param {Key[]} keys
 */
export async function signersOf(note, keys) {
  const [signers, seen] = [/** @type {Key[]} */ ([]), new Set()];
  for (const { name, id, label, signature } of signaturesOf(note)) {
    // Only a key's first signature under each name counts.
    if (seen.has(label)) continue;
    seen.add(label);
    const key = keys[(await Promise.all(keys.map((candidate) => idUnder(candidate, name)))).indexOf(id)];
    if (!key) continue;
    demand(await signatureHolds(key, signature, note.signed), `the signature by ${label} does not hold`);
    signers.push(key);
  }
  return signers;
}
