// "Verify in this browser": fetches one revision's evidence and checks it.

import { h, showReport } from "../dom.js";
import { trustForm } from "../trust-form.js";
import { canonicalJson } from "../verify/json.js";
import { checkProof } from "../verify/proof.js";
import { demand, Failure, Report } from "../verify/report.js";
import { readRequirements } from "../verify/requirements.js";
import { checkPayload } from "../verify/window.js";
import { ApiError, get, request, tabSetting } from "./api.js";
import { card } from "./parts.js";

/** @import { Checkpoint } from "../verify/log.js" */
/** @import { TrustTexts } from "../verify/requirements.js" */
/** @import { Params } from "./api.js" */

/** The largest payload to verify, because all of it is held in memory. */
const MAX_PAYLOAD_BYTES = 128 << 20;

/** What the user has entered is kept for the other windows of this tab. */
const remembered = {
  keys: tabSetting("epochseal-keys"), policy: tabSetting("epochseal-policy"), auditors: tabSetting("epochseal-auditors"),
  head: tabSetting("epochseal-head"), authorities: tabSetting("epochseal-authorities"),
};

/** @param {unknown} error @returns {never} */
function rethrow(error) {
  throw error instanceof ApiError && error.status === 409 ? new Failure(error.message) : error;
}

/** @param {Params} revision @param {Checkpoint} shown @param {TrustTexts} trust */
async function verify(revision, shown, trust) {
  const report = new Report();
  const required = await readRequirements(report, trust);
  if (!required) return report;
  try {
    const proof = await get("proof", { ...revision, attested: "true", kept: required.head?.size }).catch(rethrow);
    const claim = await checkProof(report, proof, trust.keys, required);
    if (!claim) return report;
    demand(proof.checkpoint.text === canonicalJson(shown), "the proof is of another checkpoint than the one on this page");
    if (shown.payloadBytes > MAX_PAYLOAD_BYTES) throw new Error("the payload is over 128 MiB; check it with `epochseal verify`");
    const payload = await (await request("payload", revision).catch(rethrow)).arrayBuffer();
    await checkPayload(report, new Uint8Array(payload), claim.checkpoint, claim.profile);
  } catch (error) {
    await report.run("Evidence", () => Promise.reject(error));
  }
  return report;
}

/** @param {Params} revision @param {Checkpoint} checkpoint */
export function verifier(revision, checkpoint) {
  const result = h("div", { class: "stack", role: "status" });
  const fields = trustForm(remembered);
  fields.node.addEventListener("input", () => result.replaceChildren());
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const waiting = h("p", { class: "muted" }, "Verifying…");
    result.replaceChildren(waiting);
    const report = await verify(revision, checkpoint, fields.read());
    // The element is gone if the user changed a field in the meantime.
    if (!waiting.parentNode) return;
    result.replaceChildren(
      showReport(report, { passed: "This revision holds under your key.", failed: "This revision does not hold.", unchecked: "This revision could not be checked in full." }),
      h("p", { class: "muted small" }, "Not checked: the ledger, and whether a later revision or a handover of the key is withheld. The operator serves this script; to rely on nothing of theirs, run ",
        h("code", {}, "epochseal verify"), " or check a receipt with your own copy of the receipt checker."));
  };
  return card("Verify in this browser",
    h("form", { class: "stack", submit }, fields.node, h("button", { class: "primary" }, "Verify")), result);
}
