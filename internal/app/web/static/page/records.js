// A window's records. Once there is a verdict, the table and the downloads are of the bytes that were checked.

import { h, verbatim } from "../dom.js";
import { canonicalJson } from "../verify/json.js";
import { checkReceipt } from "../verify/receipt.js";
import { NEWLINE } from "../verify/window.js";
import { bytesOf, getFile } from "./api.js";
import { badge, card, fileStem, notice, number, offsetPager, remark, saveButton, table } from "./parts.js";
import { offsetIn } from "./route.js";

/** @import { Bytes } from "../verify/bytes.js" */
/** @import { Answers } from "./answers.js" */
/** @import { Route } from "./route.js" */
/** @import { Checked, RevisionName } from "./verifier.js" */
/**
 * @typedef {object} Listed What the server says of a page of records.
 * @property {Answers["records"]} answer
 * @property {Answers["excluded"]["records"]} excluded
 * @property {number} total
 * @property {RevisionName} [name] none for the union of several parts
 */

export const PAGE_RECORDS = 50;

/** Yields the lines of a payload, which may be damaged. @param {Bytes} payload */
function* linesOf(payload) {
  for (let start = 0, end; start < payload.length; start = end + 1) {
    end = payload.indexOf(NEWLINE, start);
    if (end < 0) end = payload.length;
    yield payload.subarray(start, end);
  }
}

/** @type {WeakMap<Checked, string[]>} */
const decoded = new WeakMap();

/** @param {Checked} checked */
export function recordsOf(checked) {
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const records = decoded.get(checked) ?? Array.from(linesOf(checked.payload), (line) => decoder.decode(line));
  decoded.set(checked, records);
  return records;
}

/** Shows a record in full, with any salt in a fainter color. @param {string} text */
export const recordText = (text, style = "") =>
  h("code", { class: style }, text.split(/("~salt":"[0-9a-f]{32}")/).map((part, i) => (i % 2 ? h("span", { class: "muted" }, part) : verbatim(part))));

/** Says whose word the table is. @param {Answers["records"]["stored"]} stored @param {Checked | undefined} checked */
function provenance(stored, checked) {
  if (checked?.outcome === "passed") return notice("passed", "The table and the download are the bytes that this browser has verified.");
  if (checked) return notice(checked.outcome, `The table and the download are the bytes that ${checked.outcome === "failed" ? "failed the check" : "could not be checked in full"}.`);
  if (stored === "altered") return notice("failed", "These records are not the ones that were sealed: the server finds that their hash differs from the checkpoint's.");
  return remark("These are the records as the server gives them. This browser has not verified them.");
}

/**
 * A receipt is a new request, so after a verdict it must prove the very record that was verified.
 * @param {RevisionName} name @param {number} record @param {boolean} attested @param {Checked | undefined} checked
 */
async function loadReceipt(name, record, attested, checked) {
  const file = await getFile("receipt", { ...name, record, attested: String(attested) });
  if (checked?.outcome !== "passed") return file;
  const { report } = await checkReceipt(await bytesOf(file), { keys: checked.keys });
  const receipt = report.checks.some(({ name, outcome }) => name === "Record" && outcome === "passed") && JSON.parse(await file.text());
  if (receipt?.record?.text === recordsOf(checked)[record] && receipt.checkpoint.text === canonicalJson(checked.checkpoint)) return file;
  throw new Error("the server sent a receipt that is not of the verified record, so it was not saved");
}

/** @param {Listed} listed @param {Checked | undefined} checked @param {Route} route */
export function recordCard({ answer, excluded, total, name }, checked, route) {
  const skipped = offsetIn(route.offset);
  const records = checked ? recordsOf(checked).slice(skipped, skipped + PAGE_RECORDS) : answer.records;
  const stem = fileStem(name?.station, name?.at, `r${name?.revision}`);
  const rows = records.map((text, i) => {
    const [index, exclusions] = [skipped + i, excluded.find((record) => record.index === skipped + i)?.by ?? []];
    return [
      number(index),
      [
        recordText(text, exclusions.some(({ field }) => !field) ? "struck" : ""),
        ...exclusions.flatMap(({ entry, field }) => [" ", badge("corrected", `${field ? `${field} ` : ""}excluded by entry ${entry}`)]),
      ],
      name && saveButton("Receipt", `receipt-${stem}-${index}.json`, () => loadReceipt(name, index, false, checked)),
      name && saveButton("Attested", `attested-receipt-${stem}-${index}.json`, () => loadReceipt(name, index, true, checked)),
    ];
  });
  return card("Records",
    provenance(answer.stored, checked),
    answer.stored === "moved" && notice("unchecked", "An edit elsewhere in the pack has moved these records. The server found them, unchanged, by their hash."),
    table([["#", "number"], ["Canonical record", "wide"], [""], [""]], rows),
    name && saveButton("Download all records", `payload-${stem}.ndjson`, () => (checked ? new Blob([checked.payload]) : getFile("payload", name))),
    offsetPager("records", { skipped, shown: rows.length, total: checked ? recordsOf(checked).length : total, size: PAGE_RECORDS }, route));
}
