// What a window's checkpoint, its union and its corrections state.

import { facts, h, prose, sentence, verbatim } from "../dom.js";
import { canonicalJson } from "../verify/json.js";
import { card, code, count, notice, number, table } from "./parts.js";
import { clock, toTheSecond, zone } from "./time.js";

/** @import { Aggregates } from "../verify/log.js" */
/** @import { Answers, Status } from "./answers.js" */

/** @param {Aggregates} aggregates */
function aggregateTable(aggregates, title = "Aggregates") {
  const rows = Object.entries(aggregates).map(([field, a]) => [verbatim(field), number(a.count), ...[a.min, a.mean, a.max, a.sum].map((value) => value ?? "–")]);
  return rows.length > 0 && card(title, table([["Field", "lead"], ["Count", "number"], ["Minimum", "number"], ["Mean", "number"], ["Maximum", "number"], ["Sum", "number"]], rows));
}

/** @param {Answers["window"]} answer */
export function correctionCards({ corrected, correctionsProblem }) {
  return [
    !!correctionsProblem && notice("failed", "It is not known whether values are excluded. ", prose(sentence(correctionsProblem))),
    corrected && card("Corrections",
      h("p", { class: "muted" }, `Corrections exclude ${count(corrected.excluded, "value")} of the whole window, as the server computes it.`,
        " The checkpoint and the records still show all that was sealed."),
      table([["Entry", "number"], ["Reason", "wide"], ["Decided by"], ["On"], ["Values", "number"]],
        corrected.corrections.map((c) => [number(c.entry), verbatim(c.reason), verbatim(c.by), toTheSecond(c.time), number(c.excluded)]))),
    corrected && aggregateTable(corrected.aggregates, "Corrected values"),
  ];
}

/** @param {Answers["checkpoint"]} answer @param {Status["ledger"]} ledger */
export function checkpointCards({ checkpoint: c, origin, index, payloadPath, payloadOffset, anchor }, ledger) {
  return [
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
          ["Block", `${number(anchor.block)}, at ${clock(anchor.blockTime)} ${zone()}`],
          ["Head", `of size ${number(anchor.headSize)}`],
        ])
        : h("p", { class: "muted" }, ledger.read && !ledger.problem ? "No confirmed head covers this revision yet." : "Not known, since the ledger cannot be read."))),
  ];
}

/** @param {Answers["union"]} union */
export function unionCards({ recordCount, merkleRoot, aggregates }) {
  return [
    card("Union", h("p", { class: "muted" }, "The server computed this from the parts, and nothing commits to it. Choose a part for its checkpoint and receipts, and to verify it."),
      facts([["Records", number(recordCount)], ["Merkle root", code(merkleRoot)]])),
    aggregateTable(aggregates),
  ];
}
