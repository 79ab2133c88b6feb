// "Verify in this browser": fetches one revision's evidence and checks it.

import { h, prose, sentence } from "../dom.js";
import { showReport } from "../report-view.js";
import { canonicalJson } from "../verify/json.js";
import { checkProof } from "../verify/proof.js";
import { demand, Failure, Report } from "../verify/report.js";
import { readRequirements } from "../verify/requirements.js";
import { checkPayload } from "../verify/window.js";
import { ApiError, bytesOf, get, getFile } from "./api.js";
import { card, code, notice, remark } from "./parts.js";
import { rememberedTrustForm } from "./trust.js";

/** @import { Bytes } from "../verify/bytes.js" */
/** @import { Checkpoint } from "../verify/log.js" */
/** @import { Outcome } from "../verify/report.js" */
/** @import { TrustTexts } from "../verify/requirements.js" */
/** @typedef {{station: string, at: string, log: string, revision: number}} RevisionName What the API's parameters call one revision. */
/** @typedef {{outcome: Outcome, payload: Bytes, checkpoint: Checkpoint, keys: string}} Checked The bytes that a verdict is about. */

/** The largest payload to verify, because all of it is held in memory. */
const MAX_PAYLOAD_BYTES = 128 << 20;
const HEADLINES = { passed: "This revision holds under your key.", failed: "This revision does not hold.", unchecked: "This revision could not be checked in full." };

/** Throws unless the proven checkpoint is the one on the page, and the one that the user chose. @param {string} proven @param {Checkpoint} shown @param {RevisionName} name */
function checkShown(proven, shown, { station, at, log, revision }) {
  demand(proven === canonicalJson(shown), "the proof is of another checkpoint than the one on this page");
  const named = shown.station === station && Date.parse(shown.windowStart) === Date.parse(at) && `${shown.topic}/${shown.partition}` === log && shown.revision === revision;
  demand(named, "the checkpoint is of another station, window, part or revision than the one that you chose");
  return "this page shows that very checkpoint";
}

/** @param {RevisionName} name @param {Checkpoint} shown @param {TrustTexts} trust @returns {Promise<{report: Report, payload?: Bytes, damage?: string}>} */
async function verify(name, shown, trust) {
  const report = new Report();
  const required = await readRequirements(report, trust);
  if (!required) return { report };
  try {
    const proof = await get("proof", { ...name, attested: "true", kept: required.head?.size });
    const claim = await checkProof(report, proof, trust.keys, required);
    if (!claim) return { report };
    if (!(await report.run("Page", () => checkShown(proof.checkpoint.text, shown, name)))) return { report };
    if (shown.payloadBytes > MAX_PAYLOAD_BYTES) throw new Error("the payload is over 128 MiB; check it with `epochseal verify`");
    const payload = await bytesOf(await getFile("payload", name));
    await checkPayload(report, payload, claim.checkpoint, claim.profile);
    return { report, payload, damage: proof.damage };
  } catch (error) {
    const damaged = error instanceof ApiError && error.status === 409;
    await report.run("Archive", () => Promise.reject(damaged ? new Failure(error.message) : error));
    return { report };
  }
}

/**
 * @param {RevisionName} name @param {Checkpoint} checkpoint
 * @param {(checked: Checked | undefined) => void} onVerdict is called before a verdict is shown, and when it is withdrawn
 */
export function verifier(name, checkpoint, onVerdict) {
  const [result, fields] = [h("div", { class: "stack", role: "status" }), rememberedTrustForm()];
  const withdraw = () => {
    result.replaceChildren();
    onVerdict(undefined);
  };
  const submit = async (/** @type {Event} */ event) => {
    event.preventDefault();
    const [waiting, trust] = [h("p", { class: "muted" }, "Verifying…"), fields.read()];
    withdraw();
    result.append(waiting);
    const { report, payload, damage } = await verify(name, checkpoint, trust);
    // The element is gone if the user changed a field or the revision in the meantime.
    if (!waiting.isConnected) return;
    onVerdict(payload && { outcome: report.outcome, payload, checkpoint, keys: trust.keys });
    result.replaceChildren(h("div", { class: "stack" },
      showReport(report, HEADLINES),
      damage && notice("unchecked", "A later part of this log is damaged, so the check went by the head that was signed with this revision. ", prose(sentence(damage))),
      remark("The verdict covers the aggregates, the checkpoint and the records on this page. ",
        "Not checked: the ledger, corrections, and whether a later revision or a handover of the key is withheld. ",
        "The operator serves this script; to rely on nothing of theirs, run ", code("epochseal verify"), " or check a receipt with your own copy of the offline checker.")));
  };
  return card("Verify in this browser", h("form", { class: "stack", submit, input: withdraw }, fields.node, h("button", { class: "primary" }, "Verify")), result);
}
