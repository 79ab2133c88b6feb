// Shows a statement that holds as a certificate.

import { facts, h, verbatim } from "./dom.js";
import { ROW_HEADINGS, wordAbsent, wordBasis, wordClaim, wordFigures, wordRows } from "./verify/certificate-words.js";
import { counted } from "./verify/phrases.js";

/** @import { Child } from "./dom.js" */
/** @import { Certified } from "./verify/statement.js" */

/** The days of a month leave room on one page for the rest. More rows follow the certificate, on pages of their own. */
const MAX_ROWS_INSIDE = 31;

/** @param {string} title @param {string[]} lines @param {Child} [more] */
const certificateSection = (title, lines, more) => h("section", {}, h("h3", {}, title), h("ul", {}, lines.map((line) => h("li", {}, verbatim(line)))), more);

/** @param {string[][]} rows */
function rowTable(rows) {
  return h("div", { class: "rows", role: "region", "aria-label": "Rows", tabindex: 0 }, h("table", {},
    h("thead", {}, h("tr", {}, ROW_HEADINGS.map((heading) => h("th", { scope: "col" }, heading)))),
    h("tbody", {}, rows.map(([from, ...cells]) => h("tr", {}, h("th", { scope: "row" }, from), cells.map((cell) => h("td", {}, cell)))))));
}

/**
 * Returns the certificate, and its appendix if it has one.
 * @param {Certified} certified @param {string} trustSentence @param {string} fileHash in hex @param {string} keyLabel says where the key came from
 */
export function showCertificate(certified, trustSentence, fileHash, keyLabel = "Pinned key") {
  const { statement, certificate, key } = certified;
  const rows = wordRows(certificate, statement);
  const inside = rows.length <= MAX_ROWS_INSIDE;
  const page = h("article", { class: "certificate" },
    h("header", {},
      h("p", { class: "seal" }, "Passed"),
      h("h2", {}, wordClaim(certified).map((part) => (typeof part === "string" ? part : h("span", { class: "name" }, verbatim(part.name)))))),
    certificateSection("Figures", wordFigures(certificate), rows.length > 0 && (inside ? rowTable(rows) : h("p", { class: "muted" }, `The figures of ${counted(rows.length, "row")} follow this certificate.`))),
    certificateSection("What could be absent", wordAbsent(certified)),
    certificateSection("What this rests on", wordBasis(certificate), h("p", { class: "vouched" }, verbatim(trustSentence))),
    h("footer", {},
      facts([[keyLabel, h("code", {}, verbatim(key.line))], ["Register", h("code", {}, verbatim(certificate.origin))], ["File's SHA-256", h("code", {}, fileHash)]]),
      h("p", { class: "muted" }, "A copy of this page proves nothing by itself. Anyone who has the file can check it again, with epochseal's offline checker or ", h("code", {}, "epochseal verify"), ".")));
  return inside ? [page] : [page, h("section", { class: "appendix card" },
    h("h2", {}, "The rows of the statement"), h("p", { class: "muted" }, "File's SHA-256: ", h("code", {}, fileHash)), rowTable(rows))];
}
