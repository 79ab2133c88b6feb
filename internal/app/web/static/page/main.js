// Chooses the view that the address names, and keeps it and the pipeline's health up to date.

import { h, prose, sentence } from "../dom.js";
import { ApiError, get, token } from "./api.js";
import { PULSES, showHealth } from "./health.js";
import { overview } from "./overview.js";
import { card, failure, notice, setOptions } from "./parts.js";
import { Region } from "./region.js";
import { rejectsView } from "./rejects.js";
import { currentRoute, go, href } from "./route.js";
import { stationView } from "./station.js";
import { toTheSecond, zone } from "./time.js";
import { windowView } from "./window.js";

/** @import { Status } from "./answers.js" */
/** @import { View } from "./parts.js" */

const POLL_MILLIS = 1500;
const CHECKING_POLL_MILLIS = 300;
/** The server answers for its status from memory, so one that takes longer hangs. */
const STATUS_MILLIS = 5000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

const notices = new Region(byId("notices"));
const zoneSelect = /** @type {HTMLSelectElement} */ (byId("zone"));

/** The last status and its time, and why the latest request for it has failed. @type {{status?: Status, time?: number, error?: unknown}} */
let server = {};
/**
 * The view on the page. Its data is that of loadedFor, and is up to date if nothing has changed since change.
 * @type {{name: string, view?: View, loadedFor?: string, change?: string, loading?: AbortController, error?: unknown}}
 */
let shown = { name: "" };
let polling = new AbortController();
let timer = 0;

/** @param {string} name @param {HTMLElement} node @param {string} title @param {View} [view] */
function present(name, node, title, view) {
  const first = shown.name === "";
  shown.loading?.abort();
  shown = { name, view };
  document.title = `${title} · epochseal`;
  byId("view").replaceChildren(node);
  if (!first) node.querySelector("h1")?.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function askForToken() {
  const input = h("input", { type: "password", required: true, pattern: "\\s*[!-~]+\\s*", title: "Printable ASCII without spaces", autocomplete: "off" });
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    token.set(input.value.trim());
    poll();
  };
  const form = h("form", { class: "row", submit }, h("label", { class: "long" }, "Token", input), h("button", { class: "primary" }, "Open the page"));
  server = {};
  notices.clear();
  pulse("unchecked", "Locked");
  present("token", card("This server needs a token", token.get() !== "" && notice("failed", "The server refused that token."), form), "Token");
  input.focus();
}

/** @param {string} tone @param {string} text */
function pulse(tone, text) {
  if (byId("pulse").textContent !== text) Object.assign(byId("pulse"), { className: tone, textContent: text });
}

/** Without an answer nothing is known of the pipeline's health, so that is not shown. */
function showNotices() {
  const { status, time, error } = server;
  if (error instanceof Error) {
    const age = time && shown.loadedFor ? ` What is shown is from ${toTheSecond(time)} ${zone()}.` : "";
    pulse("failed", "Offline");
    notices.show([error.message, age], () => notice("failed", prose(sentence(error.message)), ` This page keeps trying.${age}`));
  } else if (status) {
    const { station, view } = currentRoute();
    pulse(...PULSES[status.health.state]);
    notices.show([status, String(shown.error)], () => [...showHealth(status, !station && !view), shown.error !== undefined && failure(shown.error)]);
  }
}

/** Loads the view's data unless it is up to date. If that fails, no data stays that was loaded for another address. @param {Status} status */
async function refreshView(status) {
  const [mine, address] = [shown, location.hash || "#"];
  const change = JSON.stringify([address, status]);
  if (!mine.view || mine.loading || change === mine.change) return;
  const { signal } = (mine.loading = new AbortController());
  const error = await mine.view.refresh(currentRoute(), status, signal).then(() => undefined, (/** @type {unknown} */ thrown) => thrown);
  if (signal.aborted) return;
  if (error === undefined) {
    mine.loadedFor = address;
  } else if (mine.loadedFor !== address) {
    mine.view.clear();
    mine.loadedFor = undefined;
  }
  const worthRetrying = error !== undefined && !(error instanceof ApiError && error.status === 400);
  Object.assign(mine, { error, loading: undefined, change: worthRetrying ? undefined : change });
  mine.view.node.classList.remove("stale");
  showNotices();
}

/** @param {Status} status */
function showView(status) {
  const route = currentRoute();
  const { station, at } = route;
  const name = JSON.stringify([station, at, route.view]);
  if (name !== shown.name) {
    const view = station ? (at ? windowView(station, at) : stationView(station)) : route.view === "rejects" ? rejectsView() : overview();
    present(name, view.node, view.title, view);
  }
  shown.view?.turn(route, status);
  refreshView(status);
}

function showHeader() {
  const names = new Set(["UTC", new Intl.DateTimeFormat().resolvedOptions().timeZone, zone(), ...Intl.supportedValuesOf("timeZone")]);
  setOptions(zoneSelect, [...names].map((name) => [name, name.replaceAll("_", " ")]), zone());
  for (const id of ["home", "pulse"]) byId(id).setAttribute("href", href({}));
}

function navigate() {
  shown.loading?.abort();
  Object.assign(shown, { loading: undefined, change: undefined, error: undefined });
  shown.view?.node.classList.add("stale");
  showHeader();
  if (server.status) showView(server.status);
  showNotices();
}

async function poll() {
  clearTimeout(timer);
  polling.abort();
  const { signal } = (polling = new AbortController());
  const answer = await get("status", {}, signal, STATUS_MILLIS).then((status) => ({ status, time: Date.now(), error: undefined }), (/** @type {unknown} */ error) => ({ error }));
  if (signal.aborted) return;
  if (answer.error instanceof ApiError && answer.error.status === 401) return askForToken();
  server = { ...server, ...answer };
  if (!document.hidden) timer = window.setTimeout(poll, !server.error && server.status?.health.state === "checking" ? CHECKING_POLL_MILLIS : POLL_MILLIS);
  if (server.status && !server.error) {
    byId("pipeline").textContent = server.status.pipeline;
    showView(server.status);
  }
  showNotices();
}

zoneSelect.addEventListener("change", () => go({ tz: zoneSelect.value === "UTC" ? undefined : zoneSelect.value }));
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || shown.name === "token" || poll());
showHeader();
poll();
