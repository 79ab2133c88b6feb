// What is in no window: rejected records, and gaps in the source.

import { h, prose, sentence } from "../dom.js";
import { get } from "./api.js";
import { badge, card, code, count, crumbs, heading, link, notice, number, offsetPager, remark, setOptions, table } from "./parts.js";
import { Region } from "./region.js";
import { go, offsetIn } from "./route.js";

/** @import { Answers, Reject } from "./answers.js" */
/** @import { View } from "./parts.js" */
/** @import { Route } from "./route.js" */

const PAGE_ROWS = 25;
/** Longer content is folded away. */
const UNFOLDED_CHARACTERS = 240;

/** @type {Record<string, string | undefined>} */
const GAP_REASONS = {
  "retention": "Kafka deleted them before they were sealed",
  "topic-restarted": "The topic was recreated or truncated",
  "import-abandoned": "The import of a file was given up",
  "batch-too-large": "They were in a batch that was too large to read",
};

/** @param {Reject} reject */
function content({ text, base64, length }) {
  if (text === undefined && base64 === undefined) return h("span", { class: "muted" }, "no value");
  const bytes = text === undefined ? Uint8Array.from(atob(base64 ?? ""), (byte) => byte.charCodeAt(0)) : new TextEncoder().encode(text);
  const shown = text ?? Array.from(bytes, (byte) => (byte >= 32 && byte < 127 && byte !== 92 ? String.fromCharCode(byte) : `\\x${byte.toString(16).padStart(2, "0")}`)).join("");
  if (shown === "") return h("span", { class: "muted" }, "empty");
  if (shown.length <= UNFOLDED_CHARACTERS) return code(shown);
  return h("details", {}, h("summary", {}, code(`${shown.slice(0, UNFOLDED_CHARACTERS / 2)}…`)), code(shown),
    bytes.length < length && remark(`These are the first ${number(bytes.length)} of ${count(length, "byte")}.`));
}

/** @param {Answers["rejects"]} answer @param {Route} route */
function rejectTable({ rejects, total, removed, problem }, route) {
  const skipped = offsetIn(route.offset);
  return [
    problem && notice("failed", "Some rejects of this page cannot be shown. ", prose(sentence(problem))),
    !!removed && notice("open", `An expiry or an erasure has removed ${count(removed, "reject")}, which can no longer be shown.`),
    rejects.length > 0
      ? table([["Log"], ["Offset", "number"], ["", "badges"], ["Reason", "lead wrapped"], ["Content", "wide"]], rejects.map((r) => [
        r.log, number(r.offset), r.pending && badge("open", "pending"), [sentence(r.explanation), " ", h("span", { class: "muted" }, `(${r.reason})`)], content(r),
      ]))
      : !problem && !removed && h("p", { class: "muted" }, route.log || route.reason || skipped > 0 ? "No reject matches." : "No record has been rejected."),
    offsetPager("rejects", { skipped, shown: Math.max(Math.min(PAGE_ROWS, total - skipped), 0), total, size: PAGE_ROWS }, route),
  ];
}

/** @param {Answers["gaps"]} answer @param {Route} route */
function gapCard({ gaps, total }, route) {
  return total > 0 && card("Gaps", remark("The operator accepted these offsets of the source as lost. Nothing is known of their records."),
    table([["Log"], ["First offset", "number"], ["Last offset", "number"], ["Reason", "wide"]],
      gaps.map((gap) => [gap.log, number(gap.offsetStart), number(gap.offsetEnd), GAP_REASONS[gap.reason] ?? gap.reason])),
    offsetPager("gaps", { skipped: offsetIn(route.gap), shown: gaps.length, total, size: PAGE_ROWS }, route, "gap"));
}

/** @returns {View} */
export function rejectsView() {
  const [above, rejectList, gapList] = [new Region(h("div")), new Region(), new Region()];
  const [log, reason] = [["log", "Log"], ["reason", "Reason"]].map(([member, label]) =>
    h("select", { "aria-label": label, change: (event) => go({ [member]: event.target.value, offset: undefined }) }));
  return {
    title: "Rejects and gaps",
    node: h("div", { class: "stack" }, heading(above.node, "Rejects and gaps"), gapList.node,
      card("Rejects", remark("A record that fits no window is kept with its reason. A pending one is sealed with the next cut. The newest of each log come first."),
        h("div", { class: "row" }, log, reason), rejectList.node)),
    turn(route, status) {
      above.show(null, () => crumbs([link({}, "Overview")]));
      setOptions(log, [["", "Any log"], ...status.logs.map((l) => [l.log, l.log])], route.log);
      const reasons = new Set([...Object.keys(status.rejects), ...(route.reason ? [route.reason] : [])]);
      setOptions(reason, [["", "Any reason"], ...[...reasons].map((name) => [name, name])], route.reason);
    },
    async refresh(route, status, signal) {
      const [rejects, gaps] = await Promise.all([
        get("rejects", { log: route.log, reason: route.reason, offset: offsetIn(route.offset), limit: PAGE_ROWS }, signal),
        get("gaps", { offset: offsetIn(route.gap), limit: PAGE_ROWS }, signal),
      ]);
      rejectList.show(rejects, () => [...rejectTable(rejects, route), status.open === undefined && remark("Only the page of ", code("epochseal run --http"), " sees pending rejects.")]);
      gapList.show(gaps, () => gapCard(gaps, route));
    },
    clear() {
      rejectList.clear();
      gapList.clear();
    },
  };
}
