// The receipt checker's form.

import { facts, h, showReport, verbatim } from "./dom.js";
import { trustForm } from "./trust-form.js";
import { checkReceipt, MAX_RECEIPT_BYTES } from "./verify/receipt.js";

const fileInput = /** @type {HTMLInputElement} */ (document.getElementById("receipt"));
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
  const file = await fileInput.files?.[0]?.slice(0, MAX_RECEIPT_BYTES + 1).arrayBuffer().catch(() => undefined);
  const { report, proven } = await checkReceipt(new Uint8Array(file ?? new ArrayBuffer(0)), trustFields.read());
  if (asked !== formVersion) return;
  resultBox.append(showReport(report, {
    passed: "The receipt holds: this record was sealed under your key.",
    failed: "The receipt does not hold.",
    unchecked: "The receipt could not be checked in full.",
  }));
  if (proven) resultBox.append(showProven(proven));
});
