// The heads of partition logs and of the register. Nothing here checks a signature.

import { fromBase64, toHex, utf8 } from "./bytes.js";
import { isCount, isText } from "./json.js";
import { demand } from "./report.js";

/** @import { Note } from "./note.js" */
/** @import { Tree } from "./tree.js" */
/** @typedef {{pipeline: string, topic: string, partition: number}} LogId */
/** @typedef {Note & Tree & {origin: string}} RegisterHead */
/** @typedef {RegisterHead & LogId & {settled: number}} Head */

const MAX_HEAD_BYTES = 128 << 10;
const MAX_PARTITION = 2 ** 31 - 1;
const HEAD_FORM = /^(([^\n]+)\n([1-9]\d*)\n([A-Za-z0-9+/]{42}[AEIMQUYcgkosw048]=)\n(?:settled (0|[1-9]\d*)\n)?)\n(.*)$/s;

/** @param {unknown} value */
export const isPipelineName = (value) => isText(value) && /^[a-z0-9-]{1,64}$/.test(value);

/** Returns the log that an origin names, or undefined. @param {unknown} origin @returns {LogId | undefined} */
export function parseOrigin(origin) {
  const [, pipeline, topic, partition] = (isText(origin) && /^epochseal\/([^/]+)\/(?!\.\.?\/)([\w.-]{1,249})\/(0|[1-9]\d*)$/.exec(origin)) || [];
  return isPipelineName(pipeline) && Number(partition) <= MAX_PARTITION ? { pipeline, topic, partition: Number(partition) } : undefined;
}

/** Reports whether a comes before b, by topic and then partition. @param {LogId} a @param {LogId} b */
export const precedesLog = (a, b) => a.topic < b.topic || (a.topic === b.topic && a.partition < b.partition);

/** Reads what both kinds of head have. Only that of a partition log has a settled offset. @param {string} note @returns {{common?: RegisterHead, settled?: string}} */
function splitHead(note) {
  const match = isText(note) && utf8(note).length <= MAX_HEAD_BYTES && HEAD_FORM.exec(note);
  if (!match || !isCount(Number(match[3]))) return {};
  const [, signed, origin, size, root, settled, signatureLines] = match;
  return { common: { origin, size: Number(size), root: toHex(fromBase64(root)), signed, signatureLines }, settled };
}

/** @param {string} note @returns {Head} */
export function parseHead(note) {
  const { common, settled } = splitHead(note);
  const log = parseOrigin(common?.origin);
  demand(common && log && isCount(Number(settled)), "the head is malformed");
  return { ...common, ...log, settled: Number(settled) };
}

/** Returns undefined if note is no head of a register. @param {string} note @returns {RegisterHead | undefined} */
export function parseRegisterHead(note) {
  const { common, settled } = splitHead(note);
  return common && settled === undefined && /^[!-*,-~]{1,128}$/.test(common.origin) ? common : undefined;
}
