// Windows whose records the operator has given up. They are neither damaged nor verified.

import { h, verbatim } from "../dom.js";
import { badge, card, code, link, number, remark, table } from "./parts.js";
import { span, toTheSecond } from "./time.js";

/** @import { Removal } from "./answers.js" */
/** @import { Route } from "./route.js" */

const REMOVALS = {
  expiry: { state: "expired", meaning: "The records that were sealed by then are gone. Their checkpoint and its figures stay, but no record can be shown or verified." },
  erasure: { state: "erased", meaning: "The records that were sealed by then are gone, and so is their checkpoint." },
};

/** @param {Removal["kind"]} kind */
export const removalBadge = (kind) => badge("removed", REMOVALS[kind].state);

/** The reasons for the chart's marks. @param {Removal[]} removals @param {Route} route */
export const removalTable = (removals, route) => removals.length > 0 && table([["Removed windows", "lead"], ["", "badges"], ["Reason", "wide"], ["On"]],
  removals.map((r) => [link({ ...route, at: r.from }, span(r.from, r.to)), removalBadge(r.kind), verbatim(r.reason), toTheSecond(r.time)]));

/** @param {Removal[]} removals those of one window */
export const removalCard = (removals) => removals.length > 0 && card("Removal",
  ...removals.map(({ kind, entry, time, reason }) => h("p", {},
    `The operator ${REMOVALS[kind].state} this window on ${toTheSecond(time)}, by entry ${number(entry)} of the register: `, h("strong", {}, verbatim(reason)), `. ${REMOVALS[kind].meaning}`)),
  remark("That is what the server says. ", code("epochseal verify"), " checks that the removal is signed, and takes no more than it names."));
