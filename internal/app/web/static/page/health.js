// Whether all is well, and otherwise what is wrong and what to do.

import { h, prose, sentence } from "../dom.js";
import { count, notice } from "./parts.js";

/** @import { Problem, Status } from "./answers.js" */

/** The tone and the words that the page's header has in each state. @type {Record<Status["health"]["state"], ["passed" | "open" | "unchecked" | "failed", string]>} */
export const PULSES = { ok: ["passed", "All is well"], checking: ["open", "Checking"], warning: ["unchecked", "Needs attention"], failed: ["failed", "Failing"] };

/** @param {Problem} problem */
function showProblem({ kind, severity, what, fix, cause }) {
  return h("p", { class: `notice health ${PULSES[severity][0]}`, "data-problem": kind },
    h("strong", {}, prose(sentence(what))), " ", prose(sentence(fix)), cause && h("span", { class: "muted small" }, prose(sentence(cause))));
}

/** @param {Status} status */
function allIsWell({ health, coverage, windows }) {
  const waiting = coverage.entries - coverage.anchored;
  const sealed = windows === 0 ? "Nothing is sealed yet" : waiting > 0 ? `The newest ${count(waiting, "entry waits", "entries wait")} for the ledger` : "All that is sealed is anchored";
  return h("p", { class: "notice health passed" }, h("strong", {}, "All is well."), ` ${sealed}, and ${health.sealing ? "the pipeline is running" : "no pipeline is running in this data folder"}.`);
}

/** Away from the overview, only failures take room. @param {Status} status @param {boolean} inFull */
export function showHealth(status, inFull) {
  const { health, loaded, windows } = status;
  return [
    ...health.problems.filter(({ severity }) => inFull || severity === "failed").map(showProblem),
    !loaded && health.state !== "failed" && notice("open", `Reading the archive: ${count(windows, "window")} so far.`),
    inFull && loaded && health.state === "checking" && notice("open", "Checking the archive and the ledger."),
    inFull && health.state === "ok" && allIsWell(status),
  ];
}
