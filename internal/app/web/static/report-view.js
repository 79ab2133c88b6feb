// Shows the outcome of a verification: what happened in a sentence, and then each check.

import { h, prose } from "./dom.js";

/** @import { Outcome, Report } from "./verify/report.js" */

export const STATEMENT_HEADLINES = { passed: "The statement holds under your key.", failed: "The statement does not hold.", unchecked: "The statement could not be checked in full." };

const MARKS = { passed: "✓", failed: "✗", unchecked: "?" };

/** What it means that a check fails, by its name. @type {Record<string, string | undefined>} */
const FAILURES = {
  "Form": "The file is damaged, or was edited.",
  "Register": "The signed history that it rests on is damaged, or does not cover it.",
  "Signature": "It was not signed by a key that your key vouches for.",
  "Log proof": "This window is not in the signed log.",
  "Payload hash": "These records are not the ones that were sealed.",
  "Merkle root": "The signed checkpoint is not that of these records.",
  "Records": "The records are not what the signed evidence says they are.",
  "Record": "This record is not one of those that were sealed.",
  "Aggregates": "The signed figures do not follow from the records.",
  "Figures": "These figures are not the ones that were signed.",
  "Claim": "What it claims is not true of the signed figures.",
  "Origin": "It is from another register than your policy names.",
  "Witnesses": "The witnesses that you require have not vouched for it.",
  "Auditor": "An auditor that you require has not vouched for it.",
  "Timestamp": "It lacks the timestamp that you require.",
  "Kept head": "It does not continue the history of which you kept a head.",
  "Requirements": "Only the operator vouches for it, and you require more.",
  "Archive": "The archive has lost or changed something that is needed to prove it.",
  "Page": "The server has shown something other than what it proves.",
};

/** @param {Report} report @param {Record<Outcome, string>} headlines */
export function showReport(report, headlines, trustSentence = report.trustSentence) {
  const why = FAILURES[report.checks.find(({ outcome }) => outcome === "failed")?.name ?? ""];
  return h("div", { class: `report ${report.outcome}`, "data-outcome": report.outcome },
    h("p", { class: "verdict" }, headlines[report.outcome], why && h("span", { class: "why" }, ` ${why}`)),
    h("ul", {}, report.checks.map((check) => h("li", { class: check.outcome, "data-check": check.name },
      h("span", { class: "mark", role: "img", "aria-label": check.outcome }, MARKS[check.outcome]),
      h("strong", {}, check.name),
      h("span", { class: "detail" }, prose(check.detail))))),
    h("p", { class: "trust" }, trustSentence));
}
