// Reads a statement, and refuses all but the one spelling of each value: "Statement" in docs/format.md.

import { fromCanonicalBase64, hashOfText, isHash, utf8 } from "./bytes.js";
import { difference, parsePlainDecimal } from "./decimal.js";
import { demandExcerpt } from "./excerpt.js";
import { NO_FIGURES } from "./figures.js";
import { absentOr, canonicalJson, demandShape, isCount, isObject, isPositive, isText, listOf, oneOf } from "./json.js";
import { demandOneReading, parseOrNothing } from "./outline.js";
import { parseBound } from "./period.js";
import { NANOS_PER_MILLI, parseInstant } from "./record.js";
import { demand, Failure } from "./report.js";

/** @import { Bytes } from "./bytes.js" */
/** @import { Decimal } from "./decimal.js" */
/** @import { Excerpt } from "./excerpt.js" */
/** @import { Figures, Values } from "./figures.js" */
/** @import { Outline } from "./outline.js" */
/** @import { Bound } from "./period.js" */
/** @typedef {{between?: Decimal[], maxGap?: bigint, allowExcluded: boolean}} Claims The gap is in nanoseconds. */
/** @typedef {{figures: Figures, salt?: Bytes, plain?: Bytes, circuit?: Bytes, children?: Bytes}} OpenedNode Only a zero-knowledge statement may have plain. */
/**
 * @typedef {object} Statement
 * @property {string} pipeline
 * @property {string} station
 * @property {string} field
 * @property {Bound} from
 * @property {Bound} to
 * @property {Bound[]} bounds from, the cuts and to
 * @property {Claims} claims
 * @property {OpenedNode[]} nodes
 * @property {Bytes[]} path
 * @property {Bytes[]} fieldPath
 * @property {Bytes[]} stationPath
 * @property {Excerpt} register
 * @property {string | undefined} bundle
 */

export const MAX_STATEMENT_BYTES = 128 << 20;
const MAX_PROOF_BYTES = 32 << 20;
const MAX_PROOF_COMMAS = 2 ** 20;
/** No statement with so few commas has more objects and lists. They take far more memory than their text. */
const MAX_PROOF_CONTAINERS = 2 * MAX_PROOF_COMMAS;
const MAX_CUTS = 3999;
const SALT_BYTES = 16;
const HASH_BYTES = 32;

/** @param {unknown} text */
function parseBase64Hash(text) {
  if (text === "") return new Uint8Array(HASH_BYTES);
  const hash = typeof text === "string" && text.length === 44 ? fromCanonicalBase64(text) : undefined;
  return hash?.length === HASH_BYTES && hash.some((byte) => byte !== 0) ? hash : undefined;
}

/** @param {unknown} text */
function parseSalt(text) {
  const salt = typeof text === "string" && text.length === 24 ? fromCanonicalBase64(text) : undefined;
  return salt?.length === SALT_BYTES ? salt : undefined;
}

/** Returns nanoseconds. @param {unknown} text */
function parseSeconds(text) {
  const seconds = parsePlainDecimal(text);
  return seconds && seconds.units >= 0n && seconds.places <= 9 ? seconds.units * 10n ** BigInt(9 - seconds.places) : undefined;
}

/** Returns what parse makes of a member, and throws if that is nothing. @template T @param {(value: unknown) => T | undefined} parse @param {unknown} value @param {string} what */
function parsedBy(parse, value, what) {
  const parsed = parse(value);
  demand(parsed !== undefined, `${what} is missing, or not spelled as the format requires`);
  return parsed;
}

/** @param {unknown} list @param {string} what */
const parseHashes = (list, what) => /** @type {unknown[]} */ (list).map((text) => parsedBy(parseBase64Hash, text, `a hash in ${what}`));

/** @param {unknown} value */
const isPair = (value) => Array.isArray(value) && value.length === 2;

const [optionalCount, optionalText] = [absentOr(isPositive), absentOr(isText)];
const NODE_SHAPE = {
  records: optionalCount, count: optionalCount, conflicts: optionalCount, excluded: optionalCount, removed: optionalCount, sum: optionalText, min: optionalText,
  max: optionalText, first: optionalText, last: optionalText, longestGap: optionalText, salt: optionalText, plain: optionalText, circuit: optionalText, children: optionalText,
};

/** @param {Record<string, unknown>} node @param {number} i @returns {OpenedNode} */
function parseNode(node, i) {
  demandShape(node, NODE_SHAPE, `node ${i}`);
  const { sum, min, max, first, last, longestGap, salt, plain, circuit, children, ...counts } = node;
  const its = (/** @type {string} */ member) => `the member ${member} of node ${i}`;
  /** A hash of zeros is left out. @param {unknown} text @param {string} member */
  const optionalHash = (text, member) => (text === undefined ? undefined : parsedBy(parseBase64Hash, text || undefined, its(member)));
  /** @type {Values | undefined} */
  const values = [sum, min, max, first, last, longestGap].every((member) => member === undefined) ? undefined : {
    sum: parsedBy(parsePlainDecimal, sum, its("sum")), min: parsedBy(parsePlainDecimal, min, its("min")), max: parsedBy(parsePlainDecimal, max, its("max")),
    first: parsedBy(parseInstant, first, its("first")), last: parsedBy(parseInstant, last, its("last")), longestGap: parsedBy(parseSeconds, longestGap, its("longestGap")),
  };
  return {
    figures: { ...NO_FIGURES, ...counts, values },
    salt: salt === undefined ? undefined : parsedBy(parseSalt, salt, its("salt")),
    plain: optionalHash(plain, "plain"), circuit: optionalHash(circuit, "circuit"), children: optionalHash(children, "children"),
  };
}

/** @param {unknown} value @returns {Claims} */
function parseClaims(value) {
  demandShape(value, { between: absentOr(isPair), maxGapMillis: optionalCount, allowExcluded: absentOr(oneOf(true)) }, "its member claims");
  const { between: texts, maxGapMillis, allowExcluded = false } = /** @type {{between?: unknown[], maxGapMillis?: number, allowExcluded?: true}} */ (value);
  const range = texts?.map((text) => parsedBy(parsePlainDecimal, text, "a bound of the claimed range"));
  demand(!range || difference(range[0], range[1]) <= 0n, "the claimed range has its greater bound first");
  return { between: range, maxGap: maxGapMillis === undefined ? undefined : BigInt(maxGapMillis) * NANOS_PER_MILLI, allowExcluded };
}

/** @param {unknown[]} times */
function parseBounds(times) {
  const bounds = times.map((time) => parsedBy(parseBound, time, "a time of the period, which must be on a quarter of an hour,"));
  demand(bounds.every(({ slot }, i) => i === 0 || bounds[i - 1].slot < slot), "the times of the period are not in order");
  return bounds;
}

/** @param {Record<string, unknown>} members @param {Outline} outline @returns {Statement} */
function parseMembers(members, outline) {
  demandShape(members, {
    kind: oneOf("statement"), version: oneOf(1), pipeline: isText, station: isText, field: isText, from: isText, to: isText,
    cuts: absentOr((cuts) => listOf(isText, MAX_CUTS)(cuts) && /** @type {string[]} */ (cuts).length > 0), claims: isObject,
    nodes: listOf(isObject), path: Array.isArray, fieldPath: Array.isArray, stationPath: Array.isArray,
    register: isObject, bundle: absentOr((bundle) => isText(bundle) && bundle !== ""), sha256: isHash,
  }, "it");
  demandExcerpt(members.register);
  const { pipeline, station, field, register, bundle, cuts = [], nodes } =
    /** @type {Pick<Statement, "pipeline" | "station" | "field" | "register" | "bundle"> & {cuts?: string[], nodes: Record<string, unknown>[]}} */ (members);
  const bounds = parseBounds([members.from, ...cuts, members.to]);
  const statement = {
    pipeline, station, field, register, bundle, bounds, from: bounds[0], to: bounds[bounds.length - 1], claims: parseClaims(members.claims), nodes: nodes.map(parseNode),
    path: parseHashes(members.path, "path"), fieldPath: parseHashes(members.fieldPath, "fieldPath"), stationPath: parseHashes(members.stationPath, "stationPath"),
  };
  demandOneReading(outline, members, "it");
  return statement;
}

/** @param {string} text @param {Outline} outline */
function isWithinBounds(text, { bundle: [start, end], containers }) {
  const proof = text.slice(0, start) + text.slice(end);
  return containers <= MAX_PROOF_CONTAINERS && utf8(text).length <= MAX_STATEMENT_BYTES && utf8(proof).length <= MAX_PROOF_BYTES
    && proof.split(",", MAX_PROOF_COMMAS + 2).length - 1 <= MAX_PROOF_COMMAS;
}

/** Throws unless text is a statement in form, whose checksum fits. @param {string} text @param {Outline} outline that of text */
export async function parseStatement(text, outline) {
  demand(isWithinBounds(text, outline), "the statement is larger than the format allows");
  const members = parseOrNothing(text);
  demand(isObject(members), "the statement is malformed or cut short; have the file sent again");
  if (isCount(members.version) && members.version > 1) throw new Error(`the statement is of version ${members.version}, which this checker does not know; use a newer one`);
  if (isObject(members.zk)) {
    throw new Error("this is a zero-knowledge statement, and a browser cannot check its proof; run `epochseal verify FILE --key signer.pub --zk-key NAME.verifying`");
  }
  let statement;
  try {
    statement = parseMembers(members, outline);
  } catch (error) {
    throw error instanceof Failure ? new Failure(`the statement is malformed: ${error.message}`) : error;
  }
  const { sha256: checksum, ...rest } = members;
  demand((await hashOfText(canonicalJson(rest))) === checksum, "the statement was edited, since its checksum does not match; ask for the file as it was made");
  return statement;
}
