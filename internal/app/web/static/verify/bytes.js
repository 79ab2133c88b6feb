// Bytes and hashes. Everything in this folder is written from docs/format.md, and shares no
// code with the Go verifier.

/** @typedef {Uint8Array<ArrayBuffer>} Bytes */

/** @param {string} text @returns {Bytes} */
export const utf8 = (text) => new TextEncoder().encode(text);

/** @param {Bytes} bytes */
export const toHex = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");

/** @param {string} hex @returns {Bytes} */
export const fromHex = (hex) => Uint8Array.from(hex.match(/../g) ?? [], (pair) => parseInt(pair, 16));

/** @param {unknown} value @returns {value is string} */
export const isHash = (value) => typeof value === "string" && /^[0-9a-f]{64}$/.test(value);

/** Decodes padded base64. Returns no bytes for any other text. @param {string} text @returns {Bytes} */
export function fromBase64(text) {
  const valid = /^[A-Za-z0-9+/]*={0,2}$/.test(text) && text.length % 4 === 0;
  return Uint8Array.from(valid ? atob(text) : "", (character) => character.charCodeAt(0));
}

/** Like fromBase64, but takes only the one spelling whose spare bits are zero. @param {string} text @returns {Bytes} */
export const fromCanonicalBase64 = (text) => fromBase64(/(?:[^=]|[AQgw]==|[AEIMQUYcgkosw048]=)$/.test(text.slice(-3)) ? text : "");

/** Decodes UTF-8. Returns undefined for invalid bytes. @param {Bytes} bytes */
export function fromUtf8(bytes) {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(bytes);
  } catch {
    return undefined;
  }
}

/** Decodes a file that may have been saved behind a byte order mark, as UTF-8 or UTF-16. @param {Bytes} bytes */
export function fromSavedText(bytes) {
  const start = toHex(bytes.slice(0, 3));
  const encoding = { fffe: "utf-16le", feff: "utf-16be" }[start.slice(0, 4)];
  return encoding ? new TextDecoder(encoding).decode(bytes) : fromUtf8(bytes.subarray(start === "efbbbf" ? 3 : 0));
}

/** @param {Bytes} a @param {Bytes} b */
export function compareBytes(a, b) {
  const at = a.findIndex((byte, i) => byte !== b[i]);
  return at < 0 || at >= b.length ? a.length - b.length : a[at] - b[at];
}

/** @param {string} a @param {string} b */
export const compareAsUtf8 = (a, b) => compareBytes(utf8(a), utf8(b));

/** Hashes the parts, one after another. @param {...ArrayLike<number>} parts @returns {Promise<Bytes>} */
export async function sha256(...parts) {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((at, part) => (joined.set(part, at), at + part.length), 0);
  return new Uint8Array(await crypto.subtle.digest("SHA-256", joined));
}

/** Returns the hash of text in UTF-8, in hex. @param {string} text */
export const hashOfText = async (text) => toHex(await sha256(utf8(text)));
