// Signed heads and public keys.

import { fromBase64, sha256, toHex, utf8 } from "./bytes.js";
import { isCount } from "./json.js";
import { demand } from "./report.js";

/** @import { Bytes } from "./bytes.js" */
/**
 * @typedef {object} Head
 * @property {string} pipeline
 * @property {string} topic
 * @property {number} partition
 * @property {number} size
 * @property {string} root in hex
 * @property {string} signed the text that the signatures cover
 * @property {{key: string, signature: Bytes}[]} signatures by the key's name, "+" and id
 */

const MAX_HEAD_BYTES = 128 << 10;
const MAX_SIGNATURES = 100;
const MAX_PARTITION = 2 ** 31 - 1;
const HEAD_FORM = /^(epochseal\/([a-z0-9-]{1,64})\/(?!\.\.?\/)([\w.-]{1,249})\/(0|[1-9]\d*)\n([1-9]\d*)\n([A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=)\nsettled (0|[1-9]\d*)\n)\n((?:— [^\p{White_Space}+]+ \S+\n)+)$/u;

/** Reads a head without checking its signature. @param {string} note @returns {Head} */
export function parseHead(note) {
  const match = utf8(note).length <= MAX_HEAD_BYTES && HEAD_FORM.exec(note);
  demand(match, "the head is malformed");
  const [, signed, pipeline, topic, partition, size, root, settled, lines] = match;
  const plain = [...lines].every((character) => character >= " " || character === "\n");
  demand(plain && [size, settled].map(Number).every(isCount) && Number(partition) <= MAX_PARTITION, "the head is malformed");
  const signatures = lines.trimEnd().split("\n").map((line) => {
    const [, name, encoded] = line.split(" ");
    const bytes = fromBase64(encoded);
    demand(bytes.length > 4, "a signature of the head is malformed");
    return { key: `${name}+${toHex(bytes.slice(0, 4))}`, signature: bytes.slice(4) };
  });
  demand(signatures.length <= MAX_SIGNATURES, `the head has over ${MAX_SIGNATURES} signatures`);
  return { pipeline, topic, partition: Number(partition), size: Number(size), root: toHex(fromBase64(root)), signed, signatures };
}

/** Parses a public key. A bad key leaves the evidence unchecked, not failed. @param {string} line */
async function parseKey(line) {
  if (line.startsWith("PRIVATE+KEY+")) throw new Error("that is a private key, which must stay secret; paste signer.pub");
  const [, name, id, encoded = ""] = /^([^+]+)\+([0-9a-f]{8})\+(.+)$/.exec(line) ?? [];
  const bytes = fromBase64(encoded);
  if (bytes.length !== 33 || bytes[0] !== 1 || toHex((await sha256(utf8(`${name}\n`), bytes)).slice(0, 4)) !== id) {
    throw new Error("that is not a public key; paste the whole line from signer.pub");
  }
  const key = await crypto.subtle.importKey("raw", bytes.slice(1), "Ed25519", false, ["verify"]).catch(() => {
    throw new Error("this browser cannot check Ed25519 signatures; use a newer one");
  });
  return { label: `${name}+${id}`, key };
}

/** Throws unless one of the keys signed head. keyText has one key per line. @param {Head} head @param {string} keyText */
export async function checkSignature(head, keyText) {
  const keys = await Promise.all((keyText.match(/\S+/g) ?? []).map(parseKey));
  if (keys.length === 0) throw new Error("no public key was given, so anyone could have made this head");
  let signer = "";
  for (const { label, key } of keys) {
    // Only a key's first signature counts.
    const signature = head.signatures.find((claim) => claim.key === label)?.signature;
    if (signature) {
      demand(await crypto.subtle.verify("Ed25519", key, signature, utf8(head.signed)), `the signature by ${label} does not hold`);
      signer = label;
    }
  }
  demand(signer, `the head is not signed by your key; it names ${head.signatures.map((claim) => claim.key).join(", ")}`);
  return `${signer} signed the head`;
}
