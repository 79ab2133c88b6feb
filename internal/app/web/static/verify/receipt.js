// Checks a receipt.

import { fromSavedText } from "./bytes.js";
import { ATTESTED_VERSION, demandExcerpt, isLinks } from "./excerpt.js";
import { demandShape, isCount, isObject, isText } from "./json.js";
import { demandAnchor, demandLeaf } from "./log.js";
import { demandOneReading, outlineOf, parseOrNothing } from "./outline.js";
import { checkProof } from "./proof.js";
import { recordReader } from "./record.js";
import { demand, Report } from "./report.js";
import { readRequirements } from "./requirements.js";
import { leadsToRoot } from "./tree.js";

/** @import { Bytes } from "./bytes.js" */
/** @import { Proof } from "./proof.js" */
/** @import { TrustTexts } from "./requirements.js" */
/** @import { Leaf } from "./tree.js" */
/** @typedef {Proof & {version: number, record: Leaf}} Receipt */

const MAX_RECEIPT_BYTES = 16 << 20;
export const NOT_EVIDENCE = "this is not a receipt or a statement; choose the JSON file from the page, from `epochseal prove` or from `epochseal statement`";

/** @param {Bytes} file */
function parseReceipt(file) {
  const text = (file.length <= MAX_RECEIPT_BYTES && fromSavedText(file)) || "";
  const receipt = parseOrNothing(text);
  if (!isObject(receipt) || receipt.kind !== "receipt") throw new Error(NOT_EVIDENCE);
  const attested = receipt.version === ATTESTED_VERSION;
  if (receipt.version !== 1 && !attested) throw new Error(`the receipt is of version ${JSON.stringify(receipt.version)}, which this checker does not know`);
  demandShape(receipt, {
    kind: isText, version: isCount, record: isObject, checkpoint: isObject, profile: isObject, head: isText, anchor: () => true,
    ...(attested && { register: isObject, links: isLinks }),
  }, "the receipt");
  if (attested) demandExcerpt(receipt.register);
  for (const member of ["record", "checkpoint", "profile"]) demandLeaf(receipt[member], `the receipt's ${member}`);
  if (receipt.anchor !== undefined) demandAnchor(receipt.anchor);
  demandOneReading(outlineOf(text), receipt, "the receipt");
  return /** @type {Receipt} */ (/** @type {unknown} */ (receipt));
}

/**
 * Checks a receipt for someone who trusts as the texts say. Returns what it proves only if it is valid.
 * @param {Bytes} file @param {TrustTexts} trust
 */
export async function checkReceipt(file, trust) {
  const report = new Report();
  const required = await readRequirements(report, trust);
  if (!required || !(await report.run("Form", () => `a receipt of version ${parseReceipt(file).version}`))) return { report };
  const receipt = parseReceipt(file);
  const claim = await checkProof(report, receipt, trust.keys, required);
  if (!claim) return { report };
  const { checkpoint, profile, head } = claim;
  await report.run("Record", async () => {
    demand(await leadsToRoot(receipt.record, checkpoint.recordCount, checkpoint.merkleRoot), "the record is not under the checkpoint's root");
    recordReader(checkpoint, profile)(receipt.record.text, "the record");
    demand(!receipt.anchor || receipt.anchor.headSize === head.size, "the anchor is that of another head");
    return `it is canonical, of this window, and leaf ${receipt.record.index} of the ${checkpoint.recordCount} under the checkpoint's root`;
  });
  return report.outcome === "passed" ? { report, proven: { record: receipt.record.text, checkpoint, anchor: receipt.anchor } } : { report };
}
