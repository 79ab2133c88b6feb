// Whether a key that counts has signed a log's head: "Which keys count" in docs/format.md.

import { signaturesOf, signersOf } from "./note.js";
import { demand } from "./report.js";

/** @import { Head } from "./head.js" */
/** @import { Key } from "./keys.js" */
/** @import { KeySegment } from "./register.js" */
/** @import { LogState } from "./segment.js" */

/** Throws unless the pinned keys vouch for a chain up to its end. Returns the one that does. @param {KeySegment[]} chain @param {Key[]} pinned */
export function demandTrusted(chain, pinned) {
  const lastPinned = chain.findLastIndex(({ key }) => pinned.some(({ identity }) => identity === key.identity));
  demand(lastPinned >= 0, "no trusted key signed the register");
  const lost = chain.slice(lastPinned + 1).find(({ entry }) => entry.kind === "key" && entry.lost);
  demand(!lost, `the key was replaced without the outgoing key's signature; if the operator confirms that ${lost?.key.line} is the new key, pin that`);
  return pinned.filter(({ identity }) => identity === chain[lastPinned].key.identity)[0];
}

/** Returns, by each retired key's identity, the list of the entry that retired it. @param {KeySegment[]} chain @returns {Map<string, LogState[]>} */
const retirements = (chain) => new Map(chain.flatMap(({ earlierKeys, logs }, i) => (i === 0 ? earlierKeys : [chain[i - 1].key]).map(({ identity }) => [identity, logs])));

/**
 * Throws unless a key that counts signed head. Without a register, the chain is empty.
 * @param {Head} head @param {Key[]} pinned @param {KeySegment[]} chain
 * @param {"linked" | "unlinked" | "broken"} tie whether head is proven consistent with each step of that register, or damage prevents that proof
 */
export async function checkSignature(head, pinned, chain, tie) {
  if (chain.length > 0) demandTrusted(chain, pinned);
  const signers = await signersOf(head, [...pinned, ...chain.flatMap(({ earlierKeys, key }) => [...earlierKeys, key])]);
  const advice = chain.length === 0 ? "; if the key was rotated, ask for a proof that was made with --attested" : "";
  demand(signers.length > 0, `the head is not signed by a trusted key; it names ${signaturesOf(head).map(({ label }) => label).join(", ")}${advice}`);
  const retired = retirements(chain);
  const signer = signers.find(({ identity }) => {
    if (!retired.has(identity)) return true;
    const last = retired.get(identity)?.find(({ log }) => log === head.origin);
    if (!last) return false;
    return tie === "linked" ? head.size <= last.size && head.settled <= last.settled : head.size === last.size && head.root === last.root && head.settled === last.settled;
  });
  if (!signer && tie === "broken") throw new Error("the head is signed by a retired key, and damage later in the log hides whether that was before the handover");
  demand(signer, "the head is signed by a key that was retired before it");
  const when = retired.has(signer.identity) ? " before it was retired" : "";
  return `${signer.name}+${signer.id} signed the head${when}${pinned.includes(signer) ? "" : ", and the register ties that key to yours"}`;
}
