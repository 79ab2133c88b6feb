// One window: its parts and revisions, and the evidence for the one that is chosen.

import { facts, h, verbatim } from "../dom.js";
import { canonicalJson } from "../verify/json.js";
import { ApiError, get } from "./api.js";
import { badge, card, clock, count, failure, heading, href, link, notice, number, Region, saveButton, span, step, table } from "./parts.js";
import { verifier } from "./verifier.js";

/** @import { Aggregates } from "../verify/log.js" */
/** @import { Answers, Params, Revision, Status } from "./api.js" */
/** @import { Route, View } from "./parts.js" */

const PAGE_RECORDS = 50;
/** How many revisions are listed on each side of the chosen one. */
const NEAR_REVISIONS = 10;

/** @param {string} text */
const code = (text) => h("code", {}, verbatim(text));

/** Shows a record in full, with any salt in a fainter color. @param {string} text */
const recordText = (text) =>
  h("code", {}, text.split(/("~salt":"[0-9a-f]{32}")/).map((part, i) => (i % 2 ? h("span", { class: "muted" }, part) : verbatim(part))));

/** Returns the revision that the route selects, or none for the union of several parts. @param {Answers["window"]["parts"]} parts @param {Route} route */
function chooseRevision(parts, { log, revision }) {
  if (parts.length === 0 || (parts.length > 1 && !log)) return undefined;
  const revisions = parts.find((part) => !log || part.log === log)?.revisions;
  const chosen = revision ? revisions?.find((r) => String(r.revision) === revision) : revisions?.at(-1);
  if (!chosen) throw new ApiError(404, "the window has no such part or revision");
  return chosen;
}

/** @param {Answers["window"]} answer @param {Revision | undefined} chosen @param {Params} place */
function choices({ parts, open }, chosen, place) {
  const revisions = parts.find((part) => part.log === chosen?.log)?.revisions ?? [];
  const tab = (/** @type {string} */ label, /** @type {Params} */ route, /** @type {boolean} */ current) =>
    h("a", { class: "button", href: href({ ...place, ...route }), "data-key": label, "aria-current": String(current) }, label);
  const near = revisions.filter((r) => r === revisions.at(-1) || Math.abs(r.revision - (chosen?.revision ?? 0)) <= NEAR_REVISIONS);
  return [
    ...open.map((w) => notice("open", `${count(w.records, "record")} in ${w.log} ${w.records === 1 ? "is" : "are"} not sealed yet${w.revision > 0 ? `, and will make revision ${w.revision} unless all are duplicates` : ""}.`)),
    parts.length > 1 && h("nav", { class: "row", "aria-label": "Parts" },
      tab(`Union of ${parts.length} parts`, {}, !chosen), parts.map(({ log }) => tab(log, { log }, log === chosen?.log))),
    chosen && revisions.length > 1 && h("nav", { class: "row", "aria-label": "Revisions" },
      near.map((r) => tab(`Revision ${r.revision} · ${count(r.recordCount, "record")}`, { log: r.log, revision: r.revision }, r === chosen))),
    chosen && chosen !== revisions.at(-1) && notice("unchecked", "This is not the latest revision."),
  ];
}

/** @param {Aggregates} aggregates */
function aggregateTable(aggregates, title = "Aggregates") {
  const rows = Object.entries(aggregates).map(([field, a]) => [verbatim(field), number(a.count), ...[a.min, a.mean, a.max, a.sum].map((value) => value ?? "–")]);
  return rows.length > 0 && card(title, table([["Field"], ["Count", "number"], ["Minimum", "number"], ["Mean", "number"], ["Maximum", "number"], ["Sum", "number"]], rows));
}

/**
 * Says what a checkpoint tells of records that share an instant. A field with more values than there are instants must have several at one.
 * @param {{recordCount: number, conflicts: number, aggregates: Aggregates}} content
 */
function sharedInstants({ recordCount, conflicts, aggregates }) {
  const repeated = Object.entries(aggregates).filter(([, a]) => a.count > recordCount - conflicts).map(([field]) => field);
  return conflicts > 0 && notice(repeated.length > 0 ? "unchecked" : "open",
    `${count(conflicts, "record")} ${conflicts === 1 ? "shares" : "share"} an instant with the record before. All are kept and counted.`,
    repeated.length > 0 && h("span", {}, " Some instant has more than one value of ", verbatim(repeated.join(", ")), "."));
}

/** @param {Answers["window"]} answer */
function corrections({ corrected, correctionsProblem }) {
  return [
    !!correctionsProblem && notice("failed", "It is not known whether values are excluded: ", verbatim(correctionsProblem)),
    corrected && card("Corrections",
      h("p", { class: "muted" }, `Corrections exclude ${count(corrected.excluded, "value")} of the whole window, as the server computes it. The checkpoint and the records still show all that was sealed.`),
      table([["Entry", "number"], ["Reason", "wide"], ["Decided by"], ["Values", "number"]],
        corrected.corrections.map((c) => [number(c.entry), verbatim(c.reason), verbatim(c.by), number(c.excluded)]))),
    corrected && aggregateTable(corrected.aggregates, "Corrected values"),
  ];
}

/** @param {Answers["checkpoint"]} answer @param {Status["ledger"]} ledger */
function evidence({ checkpoint: c, origin, index, payloadPath, payloadOffset, anchor }, ledger) {
  return [
    sharedInstants(c),
    aggregateTable(c.aggregates),
    h("div", { class: "columns" },
      card("Checkpoint", facts([
        ["Merkle root", code(c.merkleRoot)],
        ["Entry", `${number(index)} of ${origin}`],
        ["Revision", `${c.revision}, with ${count(c.recordCount, "record")} from offsets ${number(c.offsetStart)} to ${number(c.offsetEnd)}`],
        ["Payload hash", code(c.payloadSha256)],
      ]), h("details", { class: "small" }, h("summary", {}, "As it is logged"), code(canonicalJson(c)),
        h("p", { class: "muted" }, `The payload is ${count(c.payloadBytes, "byte")} from byte ${number(payloadOffset)} of `, code(payloadPath)))),
      card("Transaction", anchor
        ? facts([
          ["Id", code(anchor.txId)],
          ["Ledger", anchor.ledger === "local" ? "local, which gives no independent trust" : `MultiChain ${ledger.name ?? ""}`],
          ["Block", `${number(anchor.block)}, at ${clock(anchor.blockTime)} UTC`],
          ["Head", `of size ${number(anchor.headSize)}`],
        ])
        : h("p", { class: "muted" }, ledger.read && !ledger.problem ? "No confirmed head covers this revision yet." : "Not known, since the ledger cannot be read."))),
  ];
}

/** @param {Answers["union"]} union */
function unionEvidence({ recordCount, conflicts, merkleRoot, aggregates }) {
  return [
    card("Union", h("p", { class: "muted" }, "The server computed this from the parts, and nothing commits to it. Choose a part for its checkpoint and receipts, and to verify it."),
      facts([["Records", number(recordCount)], ["Merkle root", code(merkleRoot)]])),
    sharedInstants({ recordCount, conflicts, aggregates }),
    aggregateTable(aggregates),
  ];
}

/** @param {Answers["records"]} answer @param {number} offset @param {Route} route @param {Params} revision @param {Revision | undefined} chosen */
function recordTable({ records, next }, offset, route, revision, chosen) {
  const stem = `${route.station}-${chosen?.windowStart}-r${chosen?.revision}`.replace(/[^\p{L}\p{N}-]+/gu, "_");
  const page = (/** @type {number} */ first) => ({ ...route, offset: Math.max(first, 0) || undefined });
  return card("Records",
    table([["#", "number"], ["Canonical record", "wide"], [""], [""]], records.map((text, i) => [
      number(offset + i), recordText(text),
      chosen && saveButton("Receipt", "receipt", { ...revision, record: offset + i }, `receipt-${stem}-${offset + i}.json`),
      chosen && saveButton("Attested", "receipt", { ...revision, record: offset + i, attested: "true" }, `attested-receipt-${stem}-${offset + i}.json`),
    ])),
    h("div", { class: "row spread" },
      chosen && saveButton("Download all records", "payload", revision, `payload-${stem}.ndjson`),
      (offset > 0 || !!next) && h("nav", { class: "row", "aria-label": "Pages of records" },
        step("First", offset > 0 && page(0)), step("Previous", offset > 0 && page(offset - PAGE_RECORDS)), step("Next", !!next && page(next)),
        chosen && step("Last", !!next && page(Math.max(next, chosen.recordCount - PAGE_RECORDS))))));
}

/** @param {string} station @param {string} at @returns {View} */
export function windowView(station, at) {
  const [states, choosing, stated, verifying, listing] = Array.from({ length: 5 }, () => new Region());
  const title = h("span", {}, "Window");
  /** The key that each region has loaded. Committed data never changes, so it is fetched once. @type {Map<Region, string>} */
  const fetched = new Map();

  /** Loads a region. An error is shown in that region, and does not affect the others. @param {Region} region @param {unknown} key @param {() => Promise<void>} load */
  async function once(region, key, load) {
    if (fetched.get(region) === JSON.stringify(key)) return;
    fetched.delete(region);
    try {
      await load();
      fetched.set(region, JSON.stringify(key));
    } catch (error) {
      if (!(error instanceof ApiError && error.status === 409)) throw error;
      region.show(error.message, () => failure(error));
    }
  }

  return {
    title: `${station} ${at}`,
    node: h("div", { class: "stack" },
      heading([link({}, "Stations"), link({ station }, station)], title, states.node), choosing.node, stated.node, verifying.node, listing.node),
    async refresh(route, status, signal) {
      const answer = await get("window", { station, at }, signal);
      const latest = answer.parts.flatMap((part) => part.revisions.slice(-1));
      const { windowStart, windowEnd } = latest[0] ?? answer.open[0];
      const chosen = chooseRevision(answer.parts, route);
      const place = { station, at };
      const names = [...(answer.open.length > 0 ? ["open"] : []), ...new Set((chosen ? [chosen] : latest).flatMap((r) => r.states))];
      title.textContent = `${span(windowStart, windowEnd)} UTC`;
      states.show(names, () => h("p", {}, names.map((name) => badge(name))));
      choosing.show([answer, chosen], () => [...choices(answer, chosen, place), ...corrections(answer)]);
      if (latest.length === 0) return;

      const revision = { ...place, log: chosen?.log, revision: chosen?.revision };
      const offset = Number(route.offset ?? 0);
      // Clear the verdict, so that it is never shown beside another revision.
      if (!verifying.shows(revision)) verifying.show(null, () => undefined);
      await Promise.all([
        once(stated, [revision, chosen ?? latest, status.ledger], async () => {
          if (!chosen) {
            const union = await get("union", place, signal);
            return stated.show(union, () => unionEvidence(union));
          }
          const entry = await get("checkpoint", revision, signal);
          stated.show([entry, status.ledger], () => evidence(entry, status.ledger));
          verifying.show(revision, () => verifier(revision, entry.checkpoint));
        }),
        once(listing, [chosen ? revision : latest, route], async () => {
          const records = await get("records", { ...revision, offset, limit: PAGE_RECORDS }, signal);
          listing.show([records, revision, route], () => recordTable(records, offset, route, revision, chosen));
        }),
      ]);
    },
  };
}
