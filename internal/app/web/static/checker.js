// The offline checker's form.

import { showCertificate } from "./certificate-view.js";
import { facts, h, verbatim } from "./dom.js";
import { showReport, STATEMENT_HEADLINES } from "./report-view.js";
import { trustForm } from "./trust-form.js";
import { sha256, toHex } from "./verify/bytes.js";
import { checkEvidence, ENOUGH_FILE_BYTES } from "./verify/evidence.js";
import { NOT_EVIDENCE } from "./verify/receipt.js";

/** @import { Bytes } from "./verify/bytes.js" */
/** @import { checkReceipt } from "./verify/receipt.js" */

const fileInput = /** @type {HTMLInputElement} */ (document.getElementById("evidence"));
const trustFields = trustForm();
const resultBox = /** @type {HTMLElement} */ (document.getElementById("result"));
/** Increases with each change of the form, so that a stale result is never shown. */
let formVersion = 0;

/** @param {NonNullable<Awaited<ReturnType<typeof checkReceipt>>["proven"]>} proven */
function showProven({ record, checkpoint, anchor }) {
  return h("div", { class: "stack" },
    facts([
      ["Record", h("code", {}, verbatim(record))],
      ["Station", verbatim(checkpoint.station)],
      ["Window", `${checkpoint.windowStart} to ${checkpoint.windowEnd}, revision ${checkpoint.revision}`],
      ["Claimed anchor", anchor ? ["transaction ", h("code", {}, verbatim(anchor.txId)), ` in block ${anchor.block} (${anchor.ledger})`] : "none yet"],
    ]),
    h("p", { class: "muted" }, "Not checked: whether a later revision exists, and whether the ledger holds this head. Only the ledger can tell."),
    anchor?.ledger === "local" && h("p", { class: "muted" }, "A local ledger is a file that the operator can rewrite, so it gives no independent trust."));
}

const HEADLINES = {
  receipt: { passed: "The receipt holds: this record was sealed under your key.", failed: "The receipt does not hold.", unchecked: "The receipt could not be checked in full." },
  statement: STATEMENT_HEADLINES,
};

/** @param {Bytes} file @returns {Promise<HTMLElement[]>} */
async function showVerdict(file) {
  const verdict = await checkEvidence(file, trustFields.read());
  const headlines = verdict.report.checks.some(({ detail }) => detail === NOT_EVIDENCE) ? { ...HEADLINES.receipt, unchecked: "This file is not a receipt or a statement." } : HEADLINES[verdict.kind];
  const checks = h("div", { class: "card stack" }, showReport(verdict.report, headlines), verdict.kind === "receipt" && verdict.proven && showProven(verdict.proven));
  if (verdict.kind === "receipt" || !verdict.certified) return [checks];
  return [...showCertificate(verdict.certified, verdict.report.trustSentence, toHex(await sha256(file))), h("button", { click: () => print() }, "Print the certificate"), checks];
}

function clearResult() {
  formVersion++;
  resultBox.replaceChildren();
}

document.getElementById("trust")?.replaceWith(trustFields.node);
document.forms[0].addEventListener("input", clearResult);
document.forms[0].addEventListener("submit", async (event) => {
  event.preventDefault();
  clearResult();
  const asked = formVersion;
  resultBox.append(h("p", { class: "muted" }, "Checking…"));
  const file = await fileInput.files?.[0]?.slice(0, ENOUGH_FILE_BYTES).arrayBuffer().catch(() => undefined);
  const shown = await showVerdict(new Uint8Array(file ?? new ArrayBuffer(0)));
  if (asked !== formVersion) return;
  resultBox.replaceChildren(...shown);
  resultBox.scrollIntoView({ block: "nearest" });
});
