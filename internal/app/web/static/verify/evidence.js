// Tells a statement from a receipt, and checks whichever a file is.

import { fromSavedText } from "./bytes.js";
import { outlineOf } from "./outline.js";
import { checkReceipt } from "./receipt.js";
import { MAX_STATEMENT_BYTES } from "./statement-form.js";
import { checkStatement } from "./statement.js";

/** @import { Bytes } from "./bytes.js" */
/** @import { TrustTexts } from "./requirements.js" */

/** So much of a file shows that it is too large, even in UTF-16. */
export const ENOUGH_FILE_BYTES = 2 * MAX_STATEMENT_BYTES + 4;

/** @param {Bytes} file @param {TrustTexts} trust */
export async function checkEvidence(file, trust) {
  const text = fromSavedText(file);
  // A statement with a byte that is not UTF-8 is a damaged statement, and not some other file.
  const outline = outlineOf(text ?? new TextDecoder().decode(file));
  return outline.kind === "statement"
    ? { kind: /** @type {const} */ ("statement"), ...(await checkStatement(text ?? "", outline, trust)) }
    : { kind: /** @type {const} */ ("receipt"), ...(await checkReceipt(file, trust)) };
}
