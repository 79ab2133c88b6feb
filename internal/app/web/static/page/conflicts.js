// Records that share an instant, and the pairs of them that disagree.

import { h, verbatim } from "../dom.js";
import { card, count, notice, offsetPager, remark } from "./parts.js";
import { recordsOf, recordText } from "./records.js";
import { offsetIn } from "./route.js";
import { clock } from "./time.js";

/** @import { Answers, ConflictPair } from "./answers.js" */
/** @import { Route } from "./route.js" */
/** @import { Checked } from "./verifier.js" */

export const PAGE_PAIRS = 10;

/** Canonical JSON as strings, as numbers and words, and as single marks. */
const TOKEN = /"(?:[^"\\]|\\.)*"|[^"{}[\],:]+|[^]/g;

/** Shows a record, and marks the values of the disputed fields as they are written. @param {string} text @param {string[]} fields */
function withMarks(text, fields) {
  /** The key in each open object, and undefined for an array. @type {(string | undefined)[]} */
  const path = [];
  const tokens = text.match(TOKEN) ?? [];
  const isDisputed = () => fields.some((field) => path.some((_, i) => path.slice(0, i + 1).join(".") === field));
  const parts = tokens.map((token, i) => {
    if (token === "{" || token === "[") path.push(undefined);
    else if (token === "}" || token === "]") path.pop();
    else if (tokens[i + 1] === ":") path[path.length - 1] = JSON.parse(token);
    else if (token !== ":" && token !== "," && isDisputed()) return h("mark", {}, verbatim(token));
    return token;
  });
  if (parts.every((part) => typeof part === "string")) return recordText(text);
  return h("code", {}, parts.map((part) => (typeof part === "string" && part.length > 1 ? verbatim(part) : part)));
}

/** @param {ConflictPair} pair */
function showPair({ time, fields, records, ordered }) {
  const [first, second] = records;
  const places = first.log === second.log ? records.map((r) => `revision ${r.revision}`) : records.map((r) => `part ${r.log}`);
  return h("div", { class: "pair" },
    h("p", {}, h("strong", {}, clock(time)), " · they differ in ", verbatim(fields.join(", ")), !ordered && h("span", { class: "muted" }, " · the archive does not tell which came later")),
    h("dl", { class: "facts" }, records.flatMap((record, i) => [
      h("dt", {}, ordered ? `${i === 0 ? "Earlier" : "Later"}, in ${places[i]}` : `In ${places[i]}`), h("dd", {}, withMarks(record.text, fields)),
    ])));
}

/** @param {number} shared how many records share an instant with the one before @param {Answers["conflicts"]} answer @param {Checked | undefined} checked @param {Route} route */
export function conflictCard(shared, { pairs, total }, checked, route) {
  const sharing = `${count(shared, "record shares", "records share")} an instant with the record before. All are kept and counted.`;
  if (total === 0) return notice("open", sharing, " The server finds that none contradicts another.");
  const verified = checked && new Set(recordsOf(checked));
  if (verified && !pairs.every(({ records }) => records.every(({ text }) => verified.has(text)))) {
    return notice("failed", "The server names conflicts between records that are not among those that were checked, so they are not shown.");
  }
  return card("Conflicts", remark(sharing, " In these pairs, one field has two values. The server tells which came later from the revisions."),
    pairs.map(showPair), offsetPager("conflicts", { skipped: offsetIn(route.pair), shown: pairs.length, total, size: PAGE_PAIRS }, route, "pair"));
}
