// Chooses the view that the URL names, and keeps it up to date.

import { h, sentence } from "../dom.js";
import { ApiError, get, token } from "./api.js";
import { overview } from "./overview.js";
import { card, count, currentRoute, failure, notice, Region } from "./parts.js";
import { stationView } from "./station.js";
import { windowView } from "./window.js";

/** @import { Status } from "./api.js" */
/** @import { View } from "./parts.js" */

const POLL_MILLIS = 1500;
const LOADING_POLL_MILLIS = 300;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const notices = new Region(byId("notices"));

/** @type {{name: string, view?: View, change?: string}} */
let shown = { name: "" };
let updating = new AbortController();
let timer = 0;

/** @param {string} name @param {HTMLElement} node @param {string} title @param {View} [view] */
function present(name, node, title, view) {
  const first = shown.name === "";
  shown = { name, view };
  document.title = `${title} · epochseal`;
  byId("view").replaceChildren(node);
  if (!first) node.querySelector("h1")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function askForToken() {
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", autocomplete: "off" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    token.set(input.value.trim());
    update();
  };
  const form = h("form", { class: "row", submit }, h("label", {}, "Token", input), h("button", { class: "primary" }, "Open the page"));
  present("token", card("This server needs a token", token.get() !== "" && notice("failed", "The server refused that token."), form), "Token");
  input.focus();
}

/** @param {Status} status */
function statusNotices({ problem, loaded, windows, logs, ledger }) {
  return [
    problem && notice("failed", `The archive cannot be read, so this page may be behind: ${problem}`),
    !problem && !loaded && notice("open", `Reading the archive: ${count(windows, "window")} so far.`),
    ...logs.map((log) => log.problem && notice("failed", `Log ${log.log} is shown only in part, or does not hold: ${log.problem}`)),
    ledger.problem && notice("unchecked", `The ledger cannot be read, so anchored windows may show as sealed: ${ledger.problem}`),
    ledger.notice && notice("unchecked", sentence(ledger.notice)),
  ];
}

/** @param {"passed" | "failed" | "unchecked"} tone @param {string} text */
function pulse(tone, text) {
  if (byId("pulse").textContent !== text) Object.assign(byId("pulse"), { className: tone, textContent: text });
}

/** @param {Status} status @param {AbortSignal} signal */
async function refreshView(status, signal) {
  const route = currentRoute();
  const { station, at } = route;
  const name = JSON.stringify([station, at]);
  if (name !== shown.name) {
    const view = !station ? overview() : at ? windowView(station, at) : stationView(station);
    present(name, view.node, view.title, view);
  }
  const change = JSON.stringify([route, status]);
  if (change === shown.change) return;
  shown.change = undefined;
  await shown.view?.refresh(route, status, signal);
  if (!signal.aborted) shown.change = change;
}

async function update() {
  clearTimeout(timer);
  updating.abort();
  const { signal } = (updating = new AbortController());
  /** @type {Status | undefined} */
  let status;
  /** @type {unknown} */
  let refreshError;
  try {
    status = await get("status", {}, signal);
    byId("pipeline").textContent = status.pipeline;
    pulse("passed", "Live");
    await refreshView(status, signal);
  } catch (error) {
    refreshError = error;
  }
  if (signal.aborted) return;
  if (refreshError instanceof ApiError && refreshError.status === 401) {
    pulse("unchecked", "Locked");
    askForToken();
    return;
  }
  if (!status) {
    pulse("failed", "Offline");
    refreshError = "the server does not answer; this page keeps trying";
  }
  const all = [refreshError !== undefined && failure(refreshError), ...(status ? statusNotices(status) : [])];
  notices.show(all.map((node) => node && node.textContent), () => all);
  if (!document.hidden) timer = window.setTimeout(update, status?.loaded === false ? LOADING_POLL_MILLIS : POLL_MILLIS);
}

addEventListener("hashchange", update);
document.addEventListener("visibilitychange", () => document.hidden || shown.name === "token" || update());
update();
