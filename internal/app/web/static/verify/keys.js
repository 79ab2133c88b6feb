// The public keys of operators and cosigners. A bad key leaves the evidence unchecked, not failed.

import { fromCanonicalBase64, sha256, toHex, utf8 } from "./bytes.js";

/** @import { Bytes } from "./bytes.js" */
/**
 * @typedef {object} Key
 * @property {string} line the whole key, as name+id+base64
 * @property {string} name
 * @property {string} id in hex
 * @property {number} type
 * @property {Bytes} bytes without the type
 * @property {string} identity the bytes in hex, which are the same under any name
 */

export const SIGNER_TYPE = 1;
export const COSIGNER_TYPE = 4;
export const MAX_NAME_BYTES = 255;
const ED25519_BYTES = 32;

/** @param {string} line */
export function refusePrivateKey(line) {
  if (line.startsWith("PRIVATE+KEY+")) throw new Error("that is a private key, which must stay secret; paste its public key");
}

/** Returns the parts of a key of any type without checking them, or undefined if line has another form. @param {string} line @returns {Key | undefined} */
export function splitKey(line) {
  const [, name, id, encoded = ""] = /^([^\p{White_Space}+]+)\+([0-9a-f]{8})\+(.+)$/u.exec(line) ?? [];
  const typed = fromCanonicalBase64(encoded);
  return typed.length < 2 ? undefined : { line, name, id, type: typed[0], bytes: typed.slice(1), identity: toHex(typed.slice(1)) };
}

/** Returns the id that key has under a name. @param {Key} key @param {string} name */
export const idUnder = async (key, name) => toHex((await sha256(utf8(`${name}\n`), [key.type], key.bytes)).slice(0, 4));

/** @param {Key} key */
const fitsItsId = async (key) => key.bytes.length === ED25519_BYTES && (await idUnder(key, key.name)) === key.id;

/** Returns an operator's key, or undefined if line is none. @param {string} line */
export async function signerKey(line) {
  const key = splitKey(line);
  return key?.type === SIGNER_TYPE && (await fitsItsId(key)) ? key : undefined;
}

/** Reads the operator's keys that a verifier gave, one to a line. @param {string} text */
export function parseSignerKeys(text) {
  return Promise.all((text.match(/\S+/g) ?? []).map(async (line) => {
    refusePrivateKey(line);
    const key = await signerKey(line);
    if (!key) throw new Error("that is not a public key; paste the whole line from signer.pub");
    return key;
  }));
}

/** Reads the key of a witness or an auditor. Its errors never repeat the line, which may be a secret. @param {string} line */
export async function parseCosignerKey(line) {
  refusePrivateKey(line);
  const key = splitKey(line);
  if (!key) throw new Error("the key does not have the form name+ID+base64; copy the cosigner's whole key");
  if (utf8(key.name).length > MAX_NAME_BYTES || /\p{Cc}/u.test(key.name)) throw new Error(`the key's name has a control character or more than ${MAX_NAME_BYTES} bytes; copy the cosigner's key again`);
  if (key.type !== COSIGNER_TYPE) throw new Error(`the key has type 0x${toHex(Uint8Array.of(key.type))}; ask the cosigner for an Ed25519 key of type 0x04`);
  if (!(await fitsItsId(key))) throw new Error("the key's ID does not fit its name and bytes; copy the cosigner's key again, and do not rename it");
  return key;
}

/** @param {Key} key @param {Bytes} signature @param {string} text */
export async function signatureHolds(key, signature, text) {
  const imported = await crypto.subtle.importKey("raw", key.bytes, "Ed25519", false, ["verify"]).catch(() => {
    throw new Error("this browser cannot check Ed25519 signatures; use a newer one");
  });
  return crypto.subtle.verify("Ed25519", imported, signature, utf8(text));
}
