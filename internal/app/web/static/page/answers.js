// The types of the API's answers, as far as the page uses them.

/** @import { Aggregates, Anchor, Checkpoint, Profile } from "../verify/log.js" */
/** @typedef {{windows: number, records: number, amended: number, inConflict: number}} Totals */
/** @typedef {{kind: string, severity: "warning" | "failed", what: string, fix: string, cause?: string}} Problem */
/**
 * @typedef {Totals & {
 *   pipeline: string, profile?: Profile, furtherAggregates?: string[], indexedFields: string[], loaded: boolean, change: string, summaryTime?: string,
 *   stations: number, open?: number, corrected: number, rejects: Record<string, number>, pendingRejects?: number, gaps: number, keys: string[],
 *   logs: {log: string, entries: number, anchored: number, settled: number, problem?: string}[],
 *   ledger: {kind: string, name?: string, read: boolean, notice?: string, problem?: string},
 *   health: {state: "ok" | "checking" | "warning" | "failed", sealing: boolean, problems: Problem[]},
 *   coverage: {entries: number, anchored: number, witnessed: number, timestamped: number, audited: number},
 *   attesters: {kind: string, name: string, entries: number, time?: string}[],
 * }} Status
 */
/** @typedef {Totals & {station: string, unanchored: number, from?: string, to?: string, logs: string[]}} Station */
/** @typedef {{log: string, windowStart: string, windowEnd: string, revision: number}} Place */
/** @typedef {Place & {records: number}} OpenWindow */
/** @typedef {{entry: number, time: string, reason: string, by: string}} Correction */
/** @typedef {{aggregates: Aggregates, excluded: number, corrections: (Correction & {excluded: number})[]}} Corrected */
/** @typedef {Place & {index: number, recordCount: number, conflicts: number, states: string[], removed?: number, corrected?: Corrected}} Revision */
/** @typedef {{entry: number, kind: "expiry" | "erasure", time: string, reason: string, from: string, to: string}} Removal */
/** @typedef {{count: number, min: number, mean: number, max: number}} Values */
/** @typedef {{start: string, windows: number, valued: number, values?: Values, corrected?: {valued: number, values?: Values, excluded: number}}} Point */
/** @typedef {{records: number, count: number, min?: string, mean?: string, max?: string, sum?: string, longestGapMillis?: number, excluded: number, removed: number}} Figures */
/** @typedef {{kind: "out-of-range" | "gap" | "excluded", time: string, until?: string, value?: string}} Breach */
/** @typedef {{reasons: string[], breaches: Breach[], summaryTime: string}} Refusal */
/** @typedef {{log: string, offset: number, reason: string, explanation: string, pending: boolean, text?: string, base64?: string, length: number}} Reject */
/** @typedef {{time: string, fields: string[], records: {text: string, log: string, revision: number}[], ordered: boolean}} ConflictPair */
/**
 * @typedef {object} Answers
 * @property {Status} status
 * @property {{stations: (Station & {open: number, corrected: number})[], total: number, skipped: number}} stations
 * @property {{
 *   station: Station, total: number, skipped: number, open: OpenWindow[], openTotal: number, windows: (Revision & {parts: number, values: Record<string, Values>})[],
 * }} windows
 * @property {{
 *   from: string, to: string, stepMillis: number, points: Point[], corrections?: (Correction & {from: string, to: string})[], removals?: Removal[], correctionsProblem?: string,
 * }} series
 * @property {{from?: string, to?: string, figures: Figures, unfinished: boolean, summaryTime?: string}} period
 * @property {{parts: {log: string, revisions: Revision[]}[], open: OpenWindow[], corrected?: Corrected, removals?: Removal[], correctionsProblem?: string}} window
 * @property {{checkpoint: Checkpoint, origin: string, index: number, payloadPath: string, payloadOffset: number, anchor?: Anchor}} checkpoint
 * @property {{recordCount: number, conflicts: number, merkleRoot: string, aggregates: Aggregates}} union
 * @property {{records: string[], next?: number, stored?: "moved" | "altered"}} records
 * @property {{pairs: ConflictPair[], total: number}} conflicts
 * @property {{records: {index: number, by: {entry: number, field?: string}[]}[], total: number}} excluded
 * @property {{rejects: Reject[], total: number, pending: number, removed?: number, problem?: string}} rejects
 * @property {{gaps: {log: string, offsetStart: number, offsetEnd: number, reason: string}[], total: number}} gaps
 * @property {import("../verify/proof.js").Proof} proof
 */

export {};
