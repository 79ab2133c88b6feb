// Judges what an excerpt of the register has shown by the verifier's requirements.

import { compareAsUtf8 } from "./bytes.js";
import { SIGNER_TYPE } from "./keys.js";
import { isMet } from "./policy.js";
import { printable } from "./phrases.js";
import { demand, Failure } from "./report.js";

/** @import { Shown } from "./excerpt.js" */
/** @import { RegisterHead } from "./head.js" */
/** @import { Key } from "./keys.js" */
/** @import { Rule, Witness } from "./policy.js" */
/** @import { Register } from "./register.js" */
/** @import { Report, Voucher } from "./report.js" */
/** @import { Requirements } from "./requirements.js" */
/** @typedef {{keptHead: string, timestamp: string}} Advice The flags that put a kept head into this kind of proof, and the command that checks its timestamps. */

/** @param {number} seconds since 1970 */
const timeAt = (seconds) => `${new Date(seconds * 1000).toISOString().slice(0, 19)}Z`;

/** Finds the latest time since which a quorum has cosigned. @param {Rule} quorum @param {Witness[]} witnesses @param {Shown} shown @returns {Voucher} */
function vouchingQuorum(quorum, witnesses, { cosignatures }) {
  /** @type {string[]} */
  const names = [];
  for (const { kind, key, seconds } of cosignatures) {
    const witness = witnesses.find((listed) => kind === "witness" && listed.key.line === key.line);
    if (!witness || names.includes(witness.name)) continue;
    names.push(witness.name);
    if (!isMet(quorum, names)) continue;
    names.sort(compareAsUtf8);
    return { assurance: "witnessed", who: `${names.length > 1 ? "witnesses" : "witness"} ${printable(names.join(" and "))}`, asOf: timeAt(seconds) };
  }
  throw new Failure(`the quorum of witnesses vouches for none of this: ${names.length > 0 ? `only ${names.join(" and ")} cosigned it` : "no witness of the policy has cosigned it"}`);
}

/** @param {Key} auditor @param {Shown} shown @returns {Voucher} */
function vouchingAuditor(auditor, { cosignatures }) {
  const cosigned = cosignatures.find(({ kind, key }) => kind === "auditor" && key.line === auditor.line);
  demand(cosigned, `auditor ${auditor.name} vouches for none of this: there is no cosignature by that key`);
  return { assurance: "audited", who: `auditor ${printable(auditor.name)}`, asOf: timeAt(cosigned.seconds) };
}

/** Without this, an operator could show a second register under another origin. @param {Key[]} logs @param {Register} register */
function checkLogLines(logs, { origin, named }) {
  demand(logs.some(({ type, name, identity }) => type === SIGNER_TYPE && name === origin && named.has(identity)), `no log line of the policy names this register, whose origin is ${origin}`);
  return `the policy names ${origin}`;
}

/** @param {RegisterHead} kept @param {Register} register @param {Advice} advice */
function checkKeptHead(kept, register, advice) {
  const own = register.at(kept.size)?.head;
  demand(kept.origin === register.origin && (!own || own.root === kept.root), `its register is not the one whose head of size ${kept.size} was kept`);
  demand(own, `it does not show that its register has the kept head of size ${kept.size}; ask for one that was made with ${advice.keptHead}`);
  return `the register has your head of size ${kept.size}`;
}

/** Never returns, since no token is read here. @param {Shown} shown @param {Advice} advice @returns {never} */
function leaveTimestampUnchecked({ tokens }, advice) {
  demand(tokens > 0, "the timestamp authority vouches for none of this: there is no timestamp");
  throw new Error(`timestamps are not checked here; use ${advice.timestamp}`);
}

/** Reports whether the requirements can be met without a register. @param {Requirements} required */
export const requiresNobody = ({ policy, auditors, head, timestamp }) => !policy.quorum && policy.logs.length === 0 && auditors.length === 0 && !head && !timestamp;

/**
 * Adds a check to report for each requirement, and those who vouch.
 * @param {Report} report @param {Shown} shown @param {Requirements} required @param {Advice} advice
 */
export async function judge(report, shown, { policy: { logs, witnesses, quorum }, auditors, head, timestamp }, advice) {
  const note = (/** @type {Voucher} */ voucher) => {
    report.vouchers.push(voucher);
    return `${voucher.who} cosigned, as of ${voucher.asOf}`;
  };
  report.summaryTime = `${shown.summary.entry.time.slice(0, 19)}Z`;
  if (logs.length > 0) await report.run("Origin", () => checkLogLines(logs, shown.register));
  if (quorum) await report.run("Witnesses", () => note(vouchingQuorum(quorum, witnesses, shown)));
  if (timestamp) await report.run("Timestamp", () => leaveTimestampUnchecked(shown, advice));
  for (const auditor of auditors) await report.run("Auditor", () => note(vouchingAuditor(auditor, shown)));
  if (head) await report.run("Kept head", () => checkKeptHead(head, shown.register, advice));
}
