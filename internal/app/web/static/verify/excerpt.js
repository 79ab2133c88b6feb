// The excerpt of the register in an attested proof: "Attested proofs" in docs/format.md.

import { fromCanonicalBase64 } from "./bytes.js";
import { openCosignature } from "./cosignature.js";
import { absentOr, demandShape, isCount, isObject, isText, listOf, oneOf } from "./json.js";
import { demandSteps, MAX_STEPS } from "./register.js";
import { demand } from "./report.js";
import { areConsistent, isPath } from "./tree.js";

/** @import { Cosignature } from "./cosignature.js" */
/** @import { Head } from "./head.js" */
/** @import { Key } from "./keys.js" */
/** @import { Register, Step } from "./register.js" */
/** @import { Segment, Summary } from "./segment.js" */
/** @typedef {{kind: "witness" | "auditor" | "timestamp", size: number, cosignature?: Cosignature, token?: string}} Carried */
/** @typedef {{steps: Step[], summary: number, attestations: Carried[]}} Excerpt */
/**
 * What an excerpt that holds has shown.
 * @typedef {object} Shown
 * @property {Register} register
 * @property {Segment & {entry: Summary}} summary
 * @property {{kind: string, key: Key, seconds: number}[]} cosignatures those that cover the summary, the newest first
 * @property {number} tokens how many timestamps claim to cover the summary; none of them is checked
 */

/** The version of a receipt or bundle that has an excerpt. */
export const ATTESTED_VERSION = 2;
const MAX_ATTESTATIONS = 256;
const MAX_TOKEN_BYTES = 64 << 10;

export const isLinks = listOf(isPath, MAX_STEPS);

/** @param {unknown} value */
function isToken(value) {
  const bytes = isText(value) ? fromCanonicalBase64(value).length : 0;
  return bytes > 0 && bytes <= MAX_TOKEN_BYTES;
}

/** Throws unless value has the form of an Excerpt. @param {unknown} value */
export function demandExcerpt(value) {
  demandShape(value, { steps: Array.isArray, summary: isCount, attestations: Array.isArray }, "the register");
  const { steps, attestations } = /** @type {Excerpt} */ (value);
  demandSteps(steps);
  demand(attestations.length <= MAX_ATTESTATIONS, "the register has more attestations than the format allows");
  for (const carried of attestations) {
    demandShape(carried, { kind: oneOf("witness", "auditor", "timestamp"), size: isCount, cosignature: absentOr(isObject), token: absentOr(isToken) }, "an attestation");
    const isTimestamp = carried.kind === "timestamp";
    demand(isTimestamp === Boolean(carried.token) && isTimestamp === !carried.cosignature, "an attestation is malformed");
    if (carried.cosignature) demandShape(carried.cosignature, { kind: isText, version: isCount, key: isText, note: isText }, "a cosignature");
  }
}

/** @param {Carried[]} attestations @param {Register} register @param {number} summarySize */
async function openAttestations(attestations, register, summarySize) {
  const cosignatures = [];
  let tokens = 0;
  for (const { kind, size, cosignature } of attestations) {
    const head = register.at(size)?.head;
    demand(head, `an attestation is of a head of size ${size}, which is absent`);
    const opened = cosignature && (await openCosignature(cosignature, head));
    // Witnesses and authorities vouch for all that a head extends, and an auditor only for the summary that it recomputed.
    if (size < summarySize || (size > summarySize && kind === "auditor")) continue;
    if (opened) cosignatures.push({ kind, ...opened });
    else tokens++;
  }
  return { cosignatures: cosignatures.sort((a, b) => b.seconds - a.seconds), tokens };
}

/**
 * Throws unless head is consistent with each step's head of its log. A link to the summary alone would
 * let a later summary name a log that was sealed again.
 * @param {Segment[]} steps @param {string[][] | undefined} links @param {Head} head
 */
async function demandLinked(steps, links, head) {
  demand(links && isLinks(links) && links.length === steps.length, "it does not have one link for each step of the register");
  for (const [i, step] of steps.entries()) {
    const [named, entry] = [step.logs.find(({ log }) => log === head.origin), `entry ${step.head.size - 1} of the register`];
    if (named) demand(await areConsistent(head, named, links[i]), `its head is not consistent with the one in ${entry}`);
    else demand(links[i].length === 0, `it has a link to ${entry}, which lacks its log`);
  }
}

/**
 * Throws unless the excerpt holds by itself. It does not tie the register's keys to the verifier's.
 * @param {Excerpt} excerpt @param {Register} register an empty one, which takes the steps @returns {Promise<Shown>}
 */
export async function openExcerpt(excerpt, register) {
  demandExcerpt(excerpt);
  const summary = (await register.follow(excerpt.steps)).at(excerpt.summary);
  demand(summary?.entry.kind === "summary", `the register's head of size ${excerpt.summary} is absent, or does not end in a summary`);
  return { register, summary: { ...summary, entry: summary.entry }, ...(await openAttestations(excerpt.attestations, register, excerpt.summary)) };
}

/**
 * Throws unless the links tie head to every step. Returns how many of its log's entries the summary covers.
 * @param {Shown} shown @param {string[][] | undefined} links @param {Head} head
 */
export async function coveredEntries({ register, summary }, links, head) {
  await demandLinked(register.segments, links, head);
  const summed = summary.logs.find(({ log }) => log === head.origin);
  demand(summed, "the register's summary lacks its log");
  return summed.size;
}

/** Returns what a verdict must add about the excerpt's timestamps, if it has any. @param {Excerpt} excerpt */
export const timestampCaveat = ({ attestations }) => (attestations.some(({ token }) => token) ? "; its timestamps are left unchecked, and count for nothing here" : "");

/** Words to add where a receipt or bundle is of a pipeline that has removed records. @param {Shown} shown */
export function removalCaveat({ summary: { entry } }) {
  const removals = entry.kind === "summary" ? entry.erasures + (entry.expiries ?? 0) : 0;
  return removals > 0 ? "; the pipeline has removed records, so earlier ones of a window may be gone, and these sealed afresh" : "";
}
