// One window: its parts and revisions, and the evidence for the one that is chosen.

import { h } from "../dom.js";
import { ApiError, get } from "./api.js";
import { conflictCard, PAGE_PAIRS } from "./conflicts.js";
import { checkpointCards, correctionCards, unionCards } from "./evidence.js";
import { badge, count, crumbs, failure, heading, link, notice } from "./parts.js";
import { PAGE_RECORDS, recordCard } from "./records.js";
import { Region } from "./region.js";
import { removalBadge, removalCard } from "./removals.js";
import { FIRST_PAGE, href, offsetIn, stationRoute } from "./route.js";
import { boundsOf, dayOf, span, zone } from "./time.js";
import { verifier } from "./verifier.js";

/** @import { Checkpoint } from "../verify/log.js" */
/** @import { Answers, Revision, Status } from "./answers.js" */
/** @import { Params } from "./api.js" */
/** @import { View } from "./parts.js" */
/** @import { Listed } from "./records.js" */
/** @import { Route } from "./route.js" */
/** @import { Checked, RevisionName } from "./verifier.js" */

/** How many revisions are listed on each side of the chosen one. */
const NEAR_REVISIONS = 10;

/** A record that comes after an expiry starts its window afresh, as revision 0. Only the revisions from then on are offered. @param {Answers["window"]} answer */
function sinceLastStart(answer) {
  const parts = answer.parts.map(({ log, revisions }) => ({ log, revisions: revisions.slice(Math.max(revisions.findLastIndex((r) => r.revision === 0), 0)) }));
  const kept = parts.filter(({ revisions }) => !revisions.at(-1)?.removed);
  return { ...answer, parts, unitesParts: kept.length > 1, fallback: kept[0] ?? parts[0] };
}

/** Returns the revision that the route selects, or none for the union of several parts. @param {ReturnType<typeof sinceLastStart>} answer @param {Route} route */
function chooseRevision({ parts, unitesParts, fallback }, { log, revision }) {
  if (parts.length === 0 || (unitesParts && !log)) return undefined;
  const revisions = (log ? parts.find((part) => part.log === log) : fallback)?.revisions;
  const chosen = revision ? revisions?.find((r) => String(r.revision) === revision) : revisions?.at(-1);
  if (!chosen) throw new ApiError(404, "the server knows no such part or revision of this window");
  return chosen;
}

/** @param {ReturnType<typeof sinceLastStart>} answer @param {Revision | undefined} chosen @param {Route} route */
function choices({ parts, open, unitesParts }, chosen, route) {
  const revisions = parts.find((part) => part.log === chosen?.log)?.revisions ?? [];
  const tab = (/** @type {string} */ label, /** @type {Params} */ choice, /** @type {boolean} */ current) =>
    h("a", { class: "button", href: href({ ...stationRoute(route), at: route.at, ...choice }), "data-key": label, "aria-current": String(current) }, label);
  const near = revisions.filter((r) => r === revisions.at(-1) || Math.abs(r.revision - (chosen?.revision ?? 0)) <= NEAR_REVISIONS);
  return [
    ...open.map((w) => notice("open", `${count(w.records, "record")} in ${w.log} ${w.records === 1 ? "is" : "are"} not sealed yet`,
      w.revision > 0 && `, and will make revision ${w.revision} unless all are duplicates`, ".")),
    parts.length > 1 && h("nav", { class: "row", "aria-label": "Parts" },
      unitesParts && tab(`Union of ${parts.length} parts`, {}, !chosen), parts.map(({ log }) => tab(log, { log }, log === chosen?.log))),
    chosen && revisions.length > 1 && h("nav", { class: "row", "aria-label": "Revisions" },
      near.map((r) => tab(`Revision ${r.revision} · ${count(r.recordCount, "record")}`, { log: r.log, revision: r.revision }, r === chosen))),
    chosen && chosen !== revisions.at(-1) && notice("unchecked", "This is not the latest revision."),
  ];
}

/** @param {Answers["checkpoint"] | Answers["union"] | ApiError} evidence @param {Status["ledger"]} ledger */
function evidenceCards(evidence, ledger) {
  if (evidence instanceof ApiError) return failure(evidence);
  return "checkpoint" in evidence ? checkpointCards(evidence, ledger) : unionCards(evidence);
}

/** Leads back to the station as it was shown, and to the window's day. @param {Route} route @param {string} [start] */
function wayBack(route, start) {
  const back = stationRoute(route);
  const day = start && dayOf(start);
  return crumbs([link({}, "Overview"), link(back, route.station ?? ""), day && link({ ...back, ...FIRST_PAGE, state: undefined, ...boundsOf(day.split("-").map(Number)) }, day)]);
}

/** Returns an answer, or the server's refusal to give it because of damage or a removal. @template Answer @param {Promise<Answer>} request */
const orRefusal = (request) => request.catch((error) => (error instanceof ApiError && [409, 410].includes(error.status) ? error : Promise.reject(error)));

/** @param {string} station @param {string} at @returns {View} */
export function windowView(station, at) {
  const [above, title] = [new Region(h("div")), new Region(h("span"))];
  const [states, choosing, stated, conflicting, listing] = Array.from({ length: 5 }, () => new Region());
  const verifying = h("div", { class: "stack data" });
  /** Committed data never changes, so an answer is kept while its request stays the same. @type {Map<string, {key: string, answer: any}>} */
  const kept = new Map();
  /** What the verifier is about, and the bytes of its verdict. @type {{subject: string, checked?: Checked}} */
  let verdict = { subject: "" };
  /** Draws what depends on the verdict. */
  let showRecords = () => {};
  /** @type {string | undefined} */
  let start;

  /** @template {keyof Answers} Name @param {Name} name @param {Params} params @param {unknown} version @param {AbortSignal} signal @returns {Promise<Answers[Name] | ApiError>} */
  async function once(name, params, version, signal) {
    const key = JSON.stringify([params, version]);
    if (kept.get(name)?.key === key) return kept.get(name)?.answer;
    const answer = await orRefusal(get(name, params, signal));
    if (!(answer instanceof ApiError)) kept.set(name, { key, answer });
    return answer;
  }

  /** A verdict goes as soon as anything that it is about changes. @param {RevisionName} [name] @param {Checkpoint} [checkpoint] */
  function offerVerifier(name, checkpoint) {
    const subject = JSON.stringify([name, checkpoint]);
    if (subject === verdict.subject) return;
    verdict = { subject };
    verifying.replaceChildren();
    if (!name || !checkpoint) return;
    verifying.append(verifier(name, checkpoint, (checked) => {
      verdict.checked = checked;
      showRecords();
    }));
  }

  /** @param {Route} route @param {{windowStart: string, windowEnd: string}} place */
  function showPlace(route, { windowStart, windowEnd }) {
    start = windowStart;
    above.show(start, () => wayBack(route, start));
    title.show([windowStart, windowEnd], () => `${span(windowStart, windowEnd)} ${zone()}`);
  }

  /** @param {Listed | ApiError} listed @param {{shared: number, answer: Answers["conflicts"] | ApiError} | undefined} conflicts @param {Route} route */
  function drawRecords(listed, conflicts, route) {
    const { checked } = verdict;
    const show = checked ? "showNow" : "show";
    if (listed instanceof ApiError) listing[show](listed.message, () => failure(listed));
    else listing[show]([listed, checked?.outcome], () => recordCard(listed, checked, route));
    conflicting[show]([conflicts, checked?.outcome], () => conflicts && !(conflicts.answer instanceof ApiError) && conflictCard(conflicts.shared, conflicts.answer, checked, route));
  }

  return {
    title: `${station} ${at}`,
    node: h("div", { class: "stack" }, heading(above.node, title.node, states.node), choosing.node, stated.node, conflicting.node, verifying, listing.node),
    turn(route) {
      above.show(start, () => wayBack(route, start));
      if (!start) title.show(null, () => "Window");
    },
    async refresh(route, status, signal) {
      const answer = sinceLastStart(await get("window", { station, at }, signal));
      const [latest, chosen] = [answer.parts.flatMap((part) => part.revisions.slice(-1)), chooseRevision(answer, route)];
      const parts = chosen ? [chosen] : latest;
      const [hasRecords, removals] = [parts.some((r) => !r.removed), answer.removals ?? []];
      const name = chosen && { station, at: chosen.windowStart, log: chosen.log, revision: chosen.revision };
      const [params, version] = [name ?? { station, at }, [parts, answer.corrected, status.ledger, status.health.problems]];
      const page = { ...params, offset: offsetIn(route.offset), limit: PAGE_RECORDS };
      const [evidence, records, excluded] = parts.length === 0 ? [] : await Promise.all([
        once(name ? "checkpoint" : "union", params, version, signal),
        hasRecords && once("records", page, version, signal),
        hasRecords && answer.corrected && once("excluded", page, version, signal),
      ]);
      const checkpoint = evidence && "checkpoint" in evidence ? evidence.checkpoint : undefined;
      const content = checkpoint ?? (evidence && "recordCount" in evidence ? evidence : undefined);
      const pairs = { ...params, offset: offsetIn(route.pair), limit: PAGE_PAIRS };
      const conflicts = hasRecords && content?.conflicts ? { shared: content.conflicts, answer: await once("conflicts", pairs, version, signal) } : undefined;
      if (signal.aborted) return;

      const names = [...(answer.open.length > 0 ? ["open"] : []), ...new Set(parts.flatMap((r) => r.states)), ...(answer.corrected ? ["corrected"] : [])];
      offerVerifier(name, hasRecords ? checkpoint : undefined);
      showPlace(route, checkpoint ?? parts[0] ?? answer.open[0] ?? { windowStart: removals[0].from, windowEnd: removals[0].to });
      states.show([names, removals], () => h("p", {}, names.map((state) => badge(state)), removals.map(({ kind }) => removalBadge(kind))));
      choosing.show([answer, chosen], () => [removalCard(removals), ...choices(answer, chosen, route), ...correctionCards(answer)]);
      stated.show([evidence, String(evidence), status.ledger], () => evidence && evidenceCards(evidence, status.ledger));
      if (!records) {
        for (const region of [conflicting, listing]) region.clear();
        return;
      }
      const marks = excluded && !(excluded instanceof ApiError) ? excluded.records : [];
      showRecords = () => drawRecords(records instanceof ApiError ? records : { answer: records, excluded: marks, total: content?.recordCount ?? 0, name }, conflicts, route);
      showRecords();
    },
    clear() {
      offerVerifier();
      for (const region of [states, choosing, stated, conflicting, listing]) region.clear();
    },
  };
}
