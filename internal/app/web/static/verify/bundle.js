// Checks the attested bundle in a statement: "Bundle" in docs/format.md.

import { fromUtf8, hashOfText, isHash } from "./bytes.js";
import { ATTESTED_VERSION, coveredEntries, isLinks, openExcerpt } from "./excerpt.js";
import { isPipelineName, parseHead, precedesLog } from "./head.js";
import { absentOr, canonicalJson, demandShape, isObject, isText, listOf, oneOf, parseCanonical } from "./json.js";
import { demandAnchor, demandLeaf, readCheckpointLeaf, readProfileLeaf } from "./log.js";
import { fitsOffsets, hasMappedFields, parseMapping } from "./mapping.js";
import { Register } from "./register.js";
import { demand, Failure, Report } from "./report.js";
import { MAX_KEYS } from "./segment.js";
import { checkSignature, demandTrusted } from "./signature.js";
import { areConsistent, isPath, leadsToRoot } from "./tree.js";
import { checkPayload, NEWLINE, splitLines } from "./window.js";

/** @import { Bytes } from "./bytes.js" */
/** @import { Excerpt, Shown } from "./excerpt.js" */
/** @import { Head } from "./head.js" */
/** @import { Shape } from "./json.js" */
/** @import { Key } from "./keys.js" */
/** @import { Anchor, Checkpoint, Profile } from "./log.js" */
/** @import { Mapping } from "./mapping.js" */
/** @import { Leaf } from "./tree.js" */
/** @typedef {{head: string, path: string[], anchor: Anchor}} Anchored */
/** @typedef {{checkpoint: Checkpoint, records: string[]}} Revision */
/**
 * @typedef {object} BundledLog
 * @property {Head} head
 * @property {Profile} profile
 * @property {number} firstOffset
 * @property {number} covered how many of its entries the summary covers
 * @property {number} lastIndex that of the last entry read
 * @property {boolean} skipped whether the bundle lacks an entry before that one
 * @property {number} used the offset after the highest that an entry has used
 * @property {Mapping[]} mappings
 * @property {Map<string, Revision>} latest each window's latest revision so far
 */

const MAX_LINE_BYTES = 16 << 20;

/** The members that each kind of line has beside its kind. @type {Record<string, Shape>} */
const LINE_SHAPES = {
  bundle: { version: oneOf(ATTESTED_VERSION), pipeline: isPipelineName, keys: listOf(isText, MAX_KEYS), register: isObject },
  log: { head: isText, profile: isObject, links: isLinks, anchored: absentOr(isObject) },
  window: { checkpoint: isObject },
  mapping: { entry: isObject },
  end: { sha256: isHash },
};

/** Reads a bundle's lines and payloads in order. */
class BundleReader {
  #at = 0;
  /** The lines that were read, without the payloads. @type {string[]} */
  #lines = [];

  /** @param {Bytes} bytes */
  constructor(bytes) {
    this.bytes = bytes;
  }

  /** @param {number} length */
  take(length) {
    demand(length > 0 && length <= this.bytes.length - this.#at, "the bundle ends early");
    return this.bytes.subarray(this.#at, (this.#at += length));
  }

  /** @param {...string} kinds those that may stand here */
  line(...kinds) {
    const what = `the line at byte ${this.#at} of the bundle`;
    const bytes = this.take(this.bytes.indexOf(NEWLINE, this.#at) + 1 - this.#at);
    demand(bytes.length <= MAX_LINE_BYTES, `${what} is too long`);
    const text = fromUtf8(bytes) ?? "";
    const line = parseCanonical(text.slice(0, -1), what);
    demand(isText(line.kind) && kinds.includes(line.kind), `${what} is not of kind ${kinds.join(" or ")}`);
    demandShape(line, { kind: isText, ...LINE_SHAPES[line.kind] }, what);
    this.#lines.push(text);
    return line;
  }

  /** @param {unknown} checksum that in the line just read */
  async demandEnd(checksum) {
    demand(this.#at === this.bytes.length && (await hashOfText(this.#lines.slice(0, -1).join(""))) === checksum, "the bundle's checksum does not match, or bytes follow it");
  }
}

/** @param {Anchored} anchored @param {Head} head @param {Key[]} pinned @param {Register} register */
async function demandAnchored(anchored, head, pinned, register) {
  demandShape(anchored, { head: isText, path: isPath, anchor: isObject }, "the anchored head");
  demandAnchor(anchored.anchor);
  const older = parseHead(anchored.head);
  demand(older.origin === head.origin && older.size <= head.size && (await areConsistent(older, head, anchored.path)), "a log's head does not extend the one that is said to be anchored");
  demand(anchored.anchor.headSize === older.size, "the anchor is that of another head");
  await checkSignature(older, pinned, register.chain, "linked");
}

/** @param {Record<string, unknown>} members @param {BundledLog | undefined} before @param {Shown} shown @param {Key[]} pinned @returns {Promise<BundledLog>} */
async function openBundledLog(members, before, shown, pinned) {
  const [line, { register }] = [/** @type {{head: string, profile: Leaf, links: string[][], anchored?: Anchored}} */ (members), shown];
  const head = parseHead(line.head);
  demand(head.pipeline === register.pipeline && (!before || precedesLog(before.head, head)), "a log in the bundle is repeated, out of order or of another pipeline");
  const covered = await coveredEntries(shown, line.links, head);
  await checkSignature(head, pinned, register.chain, "linked");
  const { profile, firstOffset } = await readProfileLeaf(line.profile, head);
  demand(canonicalJson(profile) === canonicalJson(register.start.profile), `log ${head.origin} has another profile than the register's start`);
  if (line.anchored) await demandAnchored(line.anchored, head, pinned, register);
  return { head, profile, firstOffset, covered, lastIndex: 0, skipped: false, used: firstOffset, mappings: [], latest: new Map() };
}

/** @param {Bytes} payload @param {Checkpoint} checkpoint @param {Profile} profile */
async function sealedRecords(payload, checkpoint, profile) {
  const report = new Report();
  await checkPayload(report, payload, checkpoint, profile);
  const flaw = report.checks.find(({ outcome }) => outcome !== "passed");
  if (flaw?.outcome === "failed") throw new Failure(`the payload of the window from ${checkpoint.windowStart} is not the one that was sealed: ${flaw.detail}`);
  if (flaw) throw new Error(flaw.detail);
  return splitLines(payload).map((line) => String(fromUtf8(line)));
}

/** @param {Revision | undefined} before @param {Revision} revision */
function isNextRevision(before, { checkpoint, records }) {
  if (!before) return checkpoint.revision === 0;
  const [was, kept] = [before.checkpoint, new Set(records)];
  return checkpoint.revision === was.revision + 1 && checkpoint.offsetStart === was.offsetStart && checkpoint.offsetEnd > was.offsetEnd
    && records.length > before.records.length && before.records.every((record) => kept.has(record));
}

/** @param {BundledLog} log @param {Leaf} leaf @param {string} what */
function advanceTo(log, { index }, what) {
  demand(log.lastIndex < index && index < log.covered, `${what} is out of order, or newer than the register's summary`);
  log.skipped ||= index !== log.lastIndex + 1;
  log.lastIndex = index;
}

/** @param {BundledLog} log @param {Leaf} leaf */
async function addBundledMapping(log, leaf) {
  demandLeaf(leaf, "the mapping's proof");
  demand(await leadsToRoot(leaf, log.head.size, log.head.root), "a mapping is malformed, out of order, or not in the signed log");
  advanceTo(log, leaf, "a mapping");
  const mapping = parseMapping(leaf.text, log.profile);
  const reached = Math.max(log.used, log.mappings.at(-1)?.firstOffset ?? 0);
  demand(mapping.firstOffset >= reached, `a mapping is to hold from offset ${mapping.firstOffset}, though the log has come to ${reached}`);
  log.mappings.push(mapping);
}

/** @param {BundledLog} log @param {Leaf} leaf @param {BundleReader} reader at the window's payload */
async function addBundledWindow(log, leaf, reader) {
  const checkpoint = await readCheckpointLeaf(leaf, log.head, log.profile);
  const { station, windowStart, offsetStart, offsetEnd, payloadBytes } = checkpoint;
  const [what, key] = [`revision ${checkpoint.revision} of the window from ${windowStart}`, `${windowStart} ${station}`];
  advanceTo(log, leaf, what);
  demand(log.firstOffset <= offsetStart && fitsOffsets(checkpoint, log.mappings), `the records of ${what} do not fit its offsets`);
  demand(log.skipped || hasMappedFields(checkpoint, log.profile, log.mappings), `the aggregates of ${what} are not of the fields that its log names`);
  const revision = { checkpoint, records: await sealedRecords(reader.take(payloadBytes), checkpoint, log.profile) };
  demand(isNextRevision(log.latest.get(key), revision), `${what} does not follow from a revision before it`);
  log.latest.set(key, revision);
  log.used = Math.max(log.used, offsetEnd + 1);
}

/**
 * Throws unless an attested bundle holds. Returns its summary, and the latest revision of each window in each log.
 * @param {Bytes} bytes @param {Key[]} pinned
 */
export async function openBundle(bytes, pinned) {
  const reader = new BundleReader(bytes);
  const header = /** @type {{pipeline: string, register: Excerpt}} */ (reader.line("bundle"));
  const shown = await openExcerpt(header.register, new Register(header.pipeline));
  demandTrusted(shown.register.chain, pinned);
  /** @type {BundledLog[]} */
  const logs = [];
  let line = reader.line("log");
  for (; line.kind !== "end"; line = reader.line("log", "window", "mapping", "end")) {
    if (line.kind === "log") logs.push(await openBundledLog(line, logs.at(-1), shown, pinned));
    else if (line.kind === "mapping") await addBundledMapping(logs[logs.length - 1], /** @type {Leaf} */ (line.entry));
    else await addBundledWindow(logs[logs.length - 1], /** @type {Leaf} */ (line.checkpoint), reader);
  }
  await reader.demandEnd(line.sha256);
  const revisions = logs.flatMap(({ latest }) => [...latest.values()]);
  demand(revisions.length > 0, "the bundle holds no window");
  return { summary: shown.summary, revisions };
}
