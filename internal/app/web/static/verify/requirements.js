// Reads who must vouch for evidence, beside the operator.

import { utf8 } from "./bytes.js";
import { parseRegisterHead } from "./head.js";
import { parseCosignerKey, parseSignerKeys, SIGNER_TYPE } from "./keys.js";
import { parsePolicy } from "./policy.js";

/** @import { RegisterHead } from "./head.js" */
/** @import { Key } from "./keys.js" */
/** @import { Policy } from "./policy.js" */
/** @import { Report } from "./report.js" */
/**
 * What a verifier has entered, each as the text of the file that the command takes. A blank text requires nothing.
 * @typedef {object} TrustTexts
 * @property {string} keys as for --key
 * @property {string} [policy] as for --policy
 * @property {string} [auditors] as for --auditor
 * @property {string} [head] as for --head
 * @property {string} [authorities] as for --tsa-ca
 */
/** @typedef {{policy: Policy, auditors: Key[], head?: RegisterHead, timestamp: boolean}} Requirements */

const MAX_FIELD_BYTES = 1 << 20;

/** @param {string} text */
function parseAuditors(text) {
  return Promise.all([...new Set(text.match(/\S+/g))].map((line) => parseCosignerKey(line).catch((error) => {
    throw new Error(`that is not the line from an auditor.pub: ${error.message}`);
  })));
}

/** @param {string} text */
function parseKeptHead(text) {
  const head = parseRegisterHead(`${text.trim().replaceAll("\r\n", "\n")}\n`);
  // A second head would otherwise be taken for signatures, and so go unchecked.
  if (head?.signatureLines.trimEnd().split("\n").every((line) => line.startsWith("— "))) return head;
  throw new Error("the kept head is not one head of a register; paste one whole file that `epochseal verify --save-head` wrote");
}

/** @param {TrustTexts} texts @returns {Promise<Requirements>} */
async function parseRequirements({ keys, policy = "", auditors = "", head = "", authorities = "" }) {
  if ([keys, policy, auditors, head, authorities].some((text) => utf8(text).length > MAX_FIELD_BYTES)) throw new Error("a field holds over 1 MiB; check that you pasted the right file");
  const timestamp = authorities.trim() !== "";
  if (timestamp && !authorities.includes("-----BEGIN CERTIFICATE-----")) throw new Error("the timestamp authority has no certificate; paste its root certificate in PEM form");
  return {
    policy: policy.trim() ? await parsePolicy(policy) : { logs: [], witnesses: [] },
    auditors: await parseAuditors(auditors),
    head: head.trim() ? parseKeptHead(head) : undefined,
    timestamp,
  };
}

/** Returns undefined if a text cannot be read, which leaves the report unchecked. @param {Report} report @param {TrustTexts} texts */
export function readRequirements(report, texts) {
  return parseRequirements(texts).catch(async (error) => {
    await report.run("Requirements", () => Promise.reject(error));
    return undefined;
  });
}

/** Returns the keys in keyText, or if it has none, those of the policy's log lines. @param {string} keyText @param {Requirements} required */
export async function pinnedKeys(keyText, { policy }) {
  const pinned = keyText.trim() ? await parseSignerKeys(keyText) : policy.logs.filter(({ type }) => type === SIGNER_TYPE);
  if (pinned.length === 0) throw new Error("no public key was given, so anyone could have made this head");
  return pinned;
}
