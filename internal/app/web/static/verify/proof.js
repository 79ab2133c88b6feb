// Checks that a checkpoint is in a signed log, and that all whom the verifier requires vouch for it.

import { coveredEntries, openExcerpt, removalCaveat, timestampCaveat } from "./excerpt.js";
import { parseHead } from "./head.js";
import { judge, requiresNobody } from "./judge.js";
import { readLeaves } from "./log.js";
import { demandSteps, Register } from "./register.js";
import { demand, Failure } from "./report.js";
import { pinnedKeys } from "./requirements.js";
import { checkSignature } from "./signature.js";

/** @import { Excerpt, Shown } from "./excerpt.js" */
/** @import { Head } from "./head.js" */
/** @import { Anchor, Checkpoint, Profile } from "./log.js" */
/** @import { KeySegment, Step } from "./register.js" */
/** @import { Report } from "./report.js" */
/** @import { Requirements } from "./requirements.js" */
/** @import { Leaf } from "./tree.js" */
/**
 * A receipt without its record. In place of register and links, the server gives chain if no summary covers the checkpoint yet.
 * With damage, it says that a later part of the log is damaged, so that it could not tie the head to the register.
 * @typedef {{checkpoint: Leaf, profile: Leaf, head: string, anchor?: Anchor, register?: Excerpt, links?: string[][], chain?: Step[], damage?: string}} Proof
 */

const RECEIPT_ADVICE = { keptHead: "--attested --head FILE", timestamp: "`epochseal verify-receipt --tsa-ca` on an attested receipt" };

/**
 * Adds the check of what proof has of the register, if anything. Returns undefined if that does not hold.
 * @param {Report} report @param {Proof} proof @returns {Promise<{chain: KeySegment[], shown?: Shown} | undefined>}
 */
async function checkRegister(report, { register: excerpt, links, chain: steps, head, checkpoint, damage }) {
  /** @type {{chain: KeySegment[], shown?: Shown} | undefined} */
  let found;
  if (excerpt !== undefined) {
    await report.run("Register", async () => {
      const logHead = parseHead(head);
      const shown = await openExcerpt(excerpt, new Register(logHead.pipeline));
      demand(checkpoint.index < (await coveredEntries(shown, links, logHead)), "the checkpoint is newer than the register's summary");
      found = { chain: shown.register.chain, shown };
      return `the summary in entry ${excerpt.summary - 1} of ${shown.register.origin} covers the checkpoint${timestampCaveat(excerpt)}${removalCaveat(shown)}`;
    });
  } else if (steps !== undefined) {
    await report.run("Register", async () => {
      demandSteps(steps);
      const register = await new Register(parseHead(head).pipeline).follow(steps);
      found = { chain: register.chain };
      return `the chain of keys of ${register.origin} holds${damage ? "" : "; the checkpoint is newer than its last attested summary"}`;
    });
  } else {
    found = { chain: [] };
  }
  return found;
}

/**
 * Adds the checks of proof to report. It returns what the proof claims if that can be read,
 * even under a bad signature, so that the records can still be checked against it.
 * @param {Report} report @param {Proof} proof @param {string} keyText @param {Requirements} required
 */
export async function checkProof(report, proof, keyText, required) {
  /** @type {{head: Head, profile: Profile, checkpoint: Checkpoint} | undefined} */
  let claim;
  const found = await checkRegister(report, proof);
  await report.run("Signature", async () => {
    const pinned = await pinnedKeys(keyText, required);
    report.keyPinned = true;
    if (!found) throw new Error("without a register that holds, it is not known which keys count");
    return checkSignature(parseHead(proof.head), pinned, found.chain, found.shown ? "linked" : proof.damage ? "broken" : "unlinked");
  });
  await report.run("Log proof", async () => {
    const head = parseHead(proof.head);
    claim = { head, ...(await readLeaves(proof, head)) };
    return `the checkpoint is entry ${proof.checkpoint.index} of the ${head.size} under the head of ${head.pipeline}/${head.topic}/${head.partition}`;
  });
  if (found?.shown) {
    await judge(report, found.shown, required, RECEIPT_ADVICE);
  } else if (found && proof.damage && !requiresNobody(required)) {
    await report.run("Requirements", () => Promise.reject(new Error("damage later in the log keeps this server from showing who else vouches for it")));
  } else if (found && !requiresNobody(required)) {
    await report.run("Requirements", () => Promise.reject(new Failure(found.chain.length > 0
      ? "no attested summary covers it yet, so only the operator vouches for it; try again once the next is written and attested"
      : "it carries nothing of the register, so only the operator vouches for it; ask for a proof that was made with --attested")));
  }
  return claim;
}
