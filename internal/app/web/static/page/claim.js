// Makes a statement about the chosen period and checks it, or shows where its claim breaks.

import { showCertificate } from "../certificate-view.js";
import { h, sentence } from "../dom.js";
import { showReport, STATEMENT_HEADLINES } from "../report-view.js";
import { sha256, toHex } from "../verify/bytes.js";
import { difference, parsePlainDecimal } from "../verify/decimal.js";
import { checkEvidence } from "../verify/evidence.js";
import { NANOS_PER_MILLI } from "../verify/record.js";
import { demand, Report } from "../verify/report.js";
import { readRequirements } from "../verify/requirements.js";
import { ApiError, bytesOf, getFile } from "./api.js";
import { card, code, duration, failure, fileStem, link, notice, remark, saveButton, table } from "./parts.js";
import { currentRoute } from "./route.js";
import { clock, dayOf, toTheSecond, zone } from "./time.js";
import { rememberedTrustForm } from "./trust.js";

/** @import { Child } from "../dom.js" */
/** @import { TrustTexts } from "../verify/requirements.js" */
/** @import { Statement } from "../verify/statement-form.js" */
/** @import { Breach, Refusal, Status } from "./answers.js" */
/** @import { Chart } from "./chart.js" */
/** @typedef {{station: string, field: string, from: number, to: number}} Subject Its times are epoch milliseconds. */
/** @typedef {{between: string[], gapMillis?: number, allowExcluded: boolean, by: string}} Claim */

const GAP_UNITS = { minutes: 60_000, hours: 3_600_000, days: 86_400_000, seconds: 1000 };
const STATED_KEY = "Trust: the key came from this server, so this proves nothing against its operator.";

/** Writes a number as a statement does, if it was typed with a comma, a plus or spare zeros. @param {string} text */
function plainly(text) {
  const [, sign, whole, fraction = ""] = /^([-−+]?)0*(\d*)(?:[.,](\d*?)0*)?$/.exec(text.trim()) ?? [];
  const digits = `${whole || "0"}${fraction && `.${fraction}`}`;
  return `${sign && sign !== "+" && digits !== "0" ? "-" : ""}${digits}`;
}

/** The certificate has its own words, but a reader expects an answer to the question. @param {Statement | undefined} statement @param {Subject} subject @param {Claim} claim */
function checkAsAsked(statement, subject, { between, gapMillis, allowExcluded }) {
  demand(statement, "the server sent no statement");
  const { station, field, from, to, claims } = statement;
  const nanos = (/** @type {number | undefined} */ millis) => (millis === undefined ? undefined : BigInt(millis) * NANOS_PER_MILLI);
  const sameBounds = (claims.between ?? []).length === between.length && between.every((text, i) => {
    const [asked, stated] = [parsePlainDecimal(text), claims.between?.[i]];
    return asked && stated && difference(asked, stated) === 0n;
  });
  demand(station === subject.station && field === subject.field && from.instant === nanos(subject.from) && to.instant === nanos(subject.to), "the statement is about another station, field or period");
  demand(sameBounds && claims.maxGap === nanos(gapMillis) && claims.allowExcluded === allowExcluded, "the statement makes other claims than yours");
  return "it is about the station, field, period and claims that you chose";
}

/**
 * Without a key of the user's, it takes those that the server states, and says so.
 * @param {Subject} subject @param {Claim} claim @param {TrustTexts} trust @param {string[]} statedKeys @returns {Promise<Child[]>}
 */
async function makeStatement(subject, claim, trust, statedKeys) {
  // Reading the fields first keeps a private key that was pasted by mistake from being sent.
  const unread = new Report();
  const required = await readRequirements(unread, trust);
  if (!required) return [showReport(unread, STATEMENT_HEADLINES)];
  const file = await getFile("statement", {
    ...subject, timezone: zone(), between: claim.between.join(), maxGap: claim.gapMillis && `${claim.gapMillis}ms`, allowExcluded: String(claim.allowExcluded), by: claim.by,
    policy: trust.policy?.trim(), auditors: trust.auditors?.trim(), head: trust.head?.trim() && `${trust.head.trim()}\n`,
  });
  const [bytes, pinned] = [await bytesOf(file), trust.keys.trim() !== "" || required.policy.logs.length > 0];
  const verdict = await checkEvidence(bytes, pinned ? trust : { ...trust, keys: statedKeys.join("\n") });
  const { report } = verdict;
  const certified = verdict.kind === "statement" ? verdict.certified : undefined;
  if (report.outcome === "passed") await report.run("Page", () => checkAsAsked(certified?.statement, subject, claim));
  const holds = report.outcome === "passed" && certified;
  const trustSentence = pinned || !holds ? report.trustSentence : STATED_KEY;
  return [
    holds && !pinned && notice("unchecked", "You gave no key, so the statement was checked against the one that this server states. Its recipient needs the key from a source that they trust."),
    report.outcome !== "failed" && h("div", { class: "row" },
      saveButton("Download the statement", `statement-${fileStem(subject.station, subject.field, dayOf(subject.from))}.json`, () => file),
      holds && h("button", { type: "button", click: () => print() }, "Print the certificate")),
    ...(holds ? showCertificate(holds, trustSentence, toHex(await sha256(bytes)), pinned ? undefined : "The server's key") : []),
    showReport(report, { ...STATEMENT_HEADLINES, ...(!pinned && { passed: "The statement holds under the key that this server states." }) }, trustSentence),
  ];
}

/** @param {Breach} breach */
function wordBreach({ kind, time, until, value }) {
  if (kind === "gap") return `No value for ${duration(Date.parse(until ?? time) - Date.parse(time))}, until ${clock(until ?? time)}`;
  return kind === "excluded" ? `${value} is excluded by a correction` : `${value} is out of range`;
}

/** @param {Refusal} refusal @param {number} windowMillis */
function showRefusal({ reasons, breaches, summaryTime }, windowMillis) {
  /** A gap may begin where no window is, so it leads to the chart around it. @param {Breach} breach */
  const target = ({ time, until }) => (until ? { from: clock(Date.parse(time) - windowMillis), to: clock(Date.parse(until) + windowMillis) } : { at: time });
  return [
    h("p", { class: "verdict failed" }, "The claim is false, so there is no statement.", h("span", { class: "why" }, ` ${sentence(reasons.join("; "))}`)),
    breaches.length > 0 && table([[`Time (${zone()})`, "lead"], ["What breaks the claim", "wide"]],
      breaches.map((breach) => [link({ ...currentRoute(), ...target(breach) }, clock(breach.time)), wordBreach(breach)])),
    remark(breaches.length > 0 && "These are the first few of each kind, and the chart marks them. ",
      `That is by the summary of ${toTheSecond(summaryTime)} ${zone()}, which lacks what was sealed later.`),
  ];
}

function claimFields() {
  const decimal = { size: 7, pattern: "\\s*[\\-−+]?(\\d+([.,]\\d*)?|[.,]\\d+)\\s*", title: "A number, such as -2.5", autocomplete: "off" };
  const [low, high] = [h("input", decimal), h("input", decimal)];
  const gap = h("input", { size: 5, inputmode: "decimal", pattern: "\\s*(?=.*[1-9])\\d+([.,]\\d+)?\\s*", title: "A number above 0", autocomplete: "off" });
  const unit = h("select", {}, Object.entries(GAP_UNITS).map(([name, millis]) => h("option", { value: millis }, name)));
  const by = h("select", {}, [["", "None"], ["day", "By day"], ["month", "By month"]].map(([value, label]) => h("option", { value }, label)));
  const allowExcluded = h("input", { type: "checkbox" });
  const input = () => (low.required = high.required = low.value.trim() !== "" || high.value.trim() !== "");
  return {
    node: h("div", { class: "stack", input },
      h("div", { class: "row fields" }, h("label", { class: "long" }, "Lowest allowed", low), h("label", { class: "long" }, "Highest allowed", high),
        h("label", {}, "Longest gap", gap), h("label", {}, "Unit", unit), h("label", {}, "Rows", by)),
      h("label", { class: "check" }, allowExcluded, "Leave aside the values that corrections exclude; the statement says so")),
    /** @returns {Claim} */
    read: () => ({
      between: low.required ? [low, high].map(({ value }) => plainly(value)) : [], allowExcluded: allowExcluded.checked, by: by.value,
      gapMillis: gap.value.trim() ? Math.max(Math.round(Number(plainly(gap.value)) * Number(unit.value)), 1) : undefined,
    }),
  };
}

/** @param {Chart} chart */
export function claimCard(chart) {
  const [fields, trust, result, unavailable] = [claimFields(), rememberedTrustForm(), h("div", { class: "stack", role: "status" }), h("p", { class: "muted" })];
  /** @type {{subject?: Subject, status?: Status}} */
  const current = {};

  function forget() {
    result.replaceChildren();
    chart.showClaim();
  }

  async function submit(/** @type {Event} */ event) {
    event.preventDefault();
    const [{ subject, status }, claim, waiting] = [current, fields.read(), h("p", { class: "muted" }, "Making the statement…")];
    forget();
    if (!subject || !status) return result.append(notice("unchecked", "A statement needs a period whose figures are shown above."));
    result.append(waiting);
    /** @type {Breach[]} */
    let breaches = [];
    const shown = await makeStatement(subject, claim, trust.read(), status.keys).catch((error) => {
      if (!(error instanceof ApiError && error.status === 422)) return [failure(error)];
      const refusal = /** @type {Refusal} */ (error.body);
      ({ breaches } = refusal);
      return showRefusal(refusal, status.profile?.windowMillis ?? 0);
    });
    // The element is gone if the user changed a field or the period in the meantime.
    if (!waiting.parentNode) return;
    result.replaceChildren(...h("div", {}, shown).childNodes);
    chart.showClaim({ limits: claim.between.map(Number).filter(Number.isFinite), breaches });
  }

  const form = h("form", { class: "stack", submit, input: forget },
    remark("A statement is a small file that proves this period's figures to anyone, offline. It can also claim a range and a longest gap."),
    fields.node, h("details", { class: "requirements" }, h("summary", {}, "The key to check it with (optional)"), trust.node), h("button", { class: "primary" }, "Make the statement"));
  return {
    node: card("Statement", unavailable, form, result),
    forget,
    /** @param {string} field @param {Status} status */
    offer(field, status) {
      current.status = status;
      unavailable.hidden = status.indexedFields.includes(field);
      form.hidden = !unavailable.hidden;
      const command = `epochseal index --fields ${field || "NAME"}`;
      if (!unavailable.textContent?.includes(`${command}.`)) unavailable.replaceChildren("A statement needs this field in the index. The operator adds it with ", code(command), ".");
    },
    /** @param {Subject | undefined} subject */
    setSubject(subject) {
      current.subject = subject;
    },
  };
}
