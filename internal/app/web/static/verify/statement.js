// Checks a statement.

import { certify, knownByOf, totalOf } from "./certificate.js";
import { claimsAnything, refuteClaims } from "./claims.js";
import { openExcerpt, timestampCaveat } from "./excerpt.js";
import { indexRootOf, placeNodes } from "./index-root.js";
import { judge } from "./judge.js";
import { counted } from "./phrases.js";
import { Register } from "./register.js";
import { demand, Report } from "./report.js";
import { pinnedKeys, readRequirements } from "./requirements.js";
import { demandTrusted } from "./signature.js";
import { parseStatement } from "./statement-form.js";
import { checkStatementRecords } from "./statement-records.js";

/** @import { Certificate } from "./certificate.js" */
/** @import { Key } from "./keys.js" */
/** @import { Outline } from "./outline.js" */
/** @import { Requirements, TrustTexts } from "./requirements.js" */
/** @import { Statement } from "./statement-form.js" */
/** @typedef {{statement: Statement, certificate: Certificate, key: Key, knownBy: string}} Certified The key is the pinned one that vouches for the register. */

const STATEMENT_ADVICE = { keptHead: "--head FILE", timestamp: "`epochseal verify FILE --tsa-ca`" };

/**
 * Adds the checks of a statement to report. Each builds on those before it, so they end at the first that does not pass.
 * @param {Report} report @param {Statement} statement @param {string} keyText @param {Requirements} required @returns {Promise<Certified | undefined>}
 */
async function addStatementChecks(report, statement, keyText, required) {
  const { register: excerpt, bundle } = statement;
  const shown = await report.obtain("Register", () => openExcerpt(excerpt, new Register(statement.pipeline, { withLogs: false })),
    ({ register }) => `the summary is entry ${excerpt.summary - 1} of ${register.origin}${timestampCaveat(excerpt)}`);
  if (!shown) return undefined;

  const keys = await report.obtain("Signature", async () => {
    const pinned = await pinnedKeys(keyText, required);
    report.keyPinned = true;
    return { pinned, vouching: demandTrusted(shown.register.chain, pinned) };
  }, ({ vouching }) => `${vouching.name}+${vouching.id} vouches for the register's chain of keys, which signed the summary`);
  if (!keys) return undefined;

  const nodes = await report.obtain("Figures", async () => {
    const placed = placeNodes(statement);
    demand((await indexRootOf(statement, placed)) === shown.summary.entry.index?.root, "its figures are not those that the signed index has for that station, field and period");
    return placed;
  }, ({ length }) => `the signed index has them for the whole period, in ${counted(length, "node")}`);
  const isTrue = nodes && await report.run("Claim", () => {
    const reasons = refuteClaims(statement, totalOf(nodes));
    demand(reasons.length === 0, `the statement's claim is false: ${reasons.join("; ")}`);
    return claimsAnything(statement.claims) ? "it is true of the figures" : "there is none; the statement only gives figures";
  });
  if (!isTrue) return undefined;

  const corrections = bundle === undefined ? undefined
    : await report.obtain("Records", () => checkStatementRecords(bundle, statement, nodes, shown, keys.pinned), () => "they are as they were sealed, and give the figures of every node");
  await judge(report, shown, required, STATEMENT_ADVICE);
  if (report.outcome !== "passed") return undefined;
  return { statement, certificate: certify(statement, nodes, shown, report.vouchers, corrections), key: keys.vouching, knownBy: knownByOf(shown, report.vouchers) };
}

/**
 * Checks a statement for someone who trusts as the texts say. Returns what it shows only if it holds.
 * @param {string} text @param {Outline} outline that of text @param {TrustTexts} trust
 */
export async function checkStatement(text, outline, trust) {
  const report = new Report();
  const required = await readRequirements(report, trust);
  const statement = required && await report.obtain("Form", () => parseStatement(text, outline), () => "a statement of version 1, whose checksum matches");
  return { report, certified: statement && await addStatementChecks(report, statement, trust.keys, required) };
}
