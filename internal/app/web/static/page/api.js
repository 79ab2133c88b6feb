// The API, as docs/api.md describes it.

/** @import { Aggregates, Anchor, Checkpoint, Profile } from "../verify/log.js" */
/** @typedef {Record<string, string | number | undefined>} Params */
/** @typedef {{windows: number, records: number, amended: number, inConflict: number}} Totals */
/**
 * @typedef {Totals & {
 *   pipeline: string, profile?: Profile, furtherAggregates?: string[], loaded: boolean, problem?: string, change: string, stations: number, open?: number,
 *   rejects: Record<string, number>, keys: string[],
 *   logs: {log: string, entries: number, anchored: number, settled: number, problem?: string}[],
 *   ledger: {kind: string, name?: string, read: boolean, notice?: string, problem?: string},
 * }} Status
 */
/** @typedef {Totals & {station: string, from?: string, to?: string, logs: string[]}} Station */
/** @typedef {{log: string, windowStart: string, windowEnd: string, revision: number}} Place */
/** @typedef {Place & {records: number}} OpenWindow */
/** @typedef {Place & {index: number, recordCount: number, conflicts: number, states: string[]}} Revision */
/** @typedef {{count: number, min: number, mean: number, max: number}} Values */
/** @typedef {{start: string, windows: number, valued: number, values?: Values}} Point */
/** @typedef {{aggregates: Aggregates, excluded: number, corrections: {entry: number, reason: string, by: string, excluded: number}[]}} Corrected */
/**
 * @typedef {object} Answers
 * @property {Status} status
 * @property {{stations: (Station & {open: number})[], next?: string}} stations
 * @property {{station: Station, total: number, skipped: number, open: OpenWindow[], windows: (Revision & {parts: number, values: Record<string, Values>})[]}} windows
 * @property {{from: string, to: string, stepMillis: number, points: Point[]}} series
 * @property {{parts: {log: string, revisions: Revision[]}[], open: OpenWindow[], corrected?: Corrected, correctionsProblem?: string}} window
 * @property {{checkpoint: Checkpoint, origin: string, index: number, payloadPath: string, payloadOffset: number, anchor?: Anchor}} checkpoint
 * @property {{recordCount: number, conflicts: number, merkleRoot: string, aggregates: Aggregates}} union
 * @property {{records: string[], next?: number}} records
 * @property {import("../verify/proof.js").Proof} proof
 */

export class ApiError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Keeps a text in session storage, or only in memory if storage is forbidden. @param {string} name */
export function tabSetting(name) {
  let text = "";
  try {
    text = sessionStorage.getItem(name) ?? "";
  } catch { /* It starts empty. */ }
  return {
    get: () => text,
    set(/** @type {string} */ value) {
      text = value;
      try {
        sessionStorage.setItem(name, value);
      } catch { /* It is asked for again after a reload. */ }
    },
  };
}

export const token = tabSetting("epochseal-token");

/** Builds a query string, and omits empty parameters. @param {Params} params */
export function encode(params) {
  return String(new URLSearchParams(Object.entries(params).flatMap(([name, value]) => (value === undefined || value === "" ? [] : [[name, String(value)]]))));
}

/** @param {string} route @param {Params} params @param {AbortSignal} [signal] */
export async function request(route, params, signal) {
  const headers = new Headers(token.get() ? { Authorization: `Bearer ${token.get()}` } : {});
  const response = await fetch(`api/v1/${route}?${encode(params)}`, { headers, signal });
  if (response.ok) return response;
  const body = await response.json().catch(() => ({}));
  throw new ApiError(response.status, body.error ?? `the server answered with status ${response.status}`);
}

/**
 * @template {keyof Answers} Route
 * @param {Route} route @param {Params} params @param {AbortSignal} [signal] @returns {Promise<Answers[Route]>}
 */
export const get = async (route, params, signal) => (await request(route, params, signal)).json();
