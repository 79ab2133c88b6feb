// The steps of an excerpt of the register: rules 1 to 5 of a register in docs/format.md.

import { parseOrigin, precedesLog } from "./head.js";
import { canonicalJson, demandShape, isObject } from "./json.js";
import { signersOf } from "./note.js";
import { demand } from "./report.js";
import { demandSegment, MAX_KEYS, openSegment } from "./segment.js";
import { areConsistent, isPath } from "./tree.js";

/** @import { LogId } from "./head.js" */
/** @import { Key } from "./keys.js" */
/** @import { LogState, Segment, Start, StoredSegment } from "./segment.js" */
/** @typedef {{segment: StoredSegment, path: string[]}} Step */
/** @typedef {Segment & {key: Key}} KeySegment The start, or a handover. */

export const MAX_STEPS = 1512;

/** Throws unless value has the form of a list of steps. @param {unknown} value */
export function demandSteps(value) {
  demand(Array.isArray(value) && value.length > 0, "the register's start is absent");
  demand(value.length <= MAX_STEPS, "the register has more steps than the format allows");
  for (const step of value) {
    demandShape(step, { segment: isObject, path: isPath }, "a step of the register");
    demandSegment(step.segment);
  }
}

/** @param {LogState[]} logs @param {string} pipeline */
function demandList(logs, pipeline) {
  const ids = logs.map(({ log }) => /** @type {LogId} */ (parseOrigin(log)));
  for (const [i, id] of ids.entries()) {
    demand(id.pipeline === pipeline && (i === 0 || precedesLog(ids[i - 1], id)), "its logs are repeated, out of order or of another pipeline");
    demand(logs[i].segments > 0 && logs[i].size > 0, `a number of log ${logs[i].log} is out of range`);
  }
}

/** @param {LogState[]} before @param {LogState[]} after */
function demandAdvance(before, after) {
  const states = new Map(after.map((state) => [state.log, state]));
  for (const was of before) {
    const now = states.get(was.log);
    const holds = now && /** @type {const} */ (["segments", "size", "settled", "gaps", "rejects", "mappings"]).every((member) => (now[member] ?? 0) >= (was[member] ?? 0))
      && (now.size > was.size || now.root === was.root) && (now.segments > was.segments || canonicalJson(now) === canonicalJson(was));
    demand(holds, `it drops log ${was.log}, or takes back what an earlier entry says of it`);
  }
}

/**
 * Reports whether the entry at index can name decision as the last before it. Entries that lie between two steps are not seen.
 * @param {number} decision or 0 for none @param {number} index @param {Segment | undefined} before the step before
 */
function fitsLastDecision(decision, index, before) {
  if (!before) return decision === 0;
  const { head, entry } = before;
  const known = ["index", "correction", "removal"].includes(entry.kind) ? head.size - 1 : entry.decision ?? 0;
  return decision === known || (head.size <= decision && decision < index);
}

/** A selection of a register's segments that keeps its rules. Signatures are checked against the keys that the register itself names. */
export class Register {
  /** @type {Segment[]} */
  segments = [];
  /** The start and each handover. @type {KeySegment[]} */
  chain = [];
  /** The identity of every key that has had a place in the chain. @type {Set<string>} */
  named = new Set();
  /** What the newest segment says of the pipeline's own logs. @type {LogState[]} */
  #logs = [];

  /** @param {string} pipeline @param {{withLogs: boolean}} form The steps of a statement leave out their lists of logs. */
  constructor(pipeline, { withLogs } = { withLogs: true }) {
    this.pipeline = pipeline;
    this.withLogs = withLogs;
  }

  get origin() {
    return this.segments[0].head.origin;
  }

  get start() {
    return /** @type {Start} */ (this.segments[0].entry);
  }

  /** Returns the segment whose head has this size, if it is among the steps. @param {number} size */
  at(size) {
    return this.segments.find(({ head }) => head.size === size);
  }

  /** Takes steps that have passed demandSteps. @param {Step[]} steps */
  async follow(steps) {
    for (const [i, { segment, path }] of steps.entries()) {
      try {
        await this.#take(await openSegment(segment, this.withLogs), path);
      } catch (error) {
        if (error instanceof Error) error.message = `step ${i} of the register: ${error.message}`;
        throw error;
      }
    }
    return this;
  }

  /** @param {Segment} segment @param {string[]} path */
  async #take(segment, path) {
    const { head, entry, logs, key, earlierKeys } = segment;
    const [newest, current] = [this.segments.at(-1)?.head, this.chain.at(-1)];
    if (newest) {
      demand(head.size > newest.size && (await areConsistent(newest, head, path)), `its head does not extend the register's head of size ${newest.size}`);
    } else {
      demand(path.length === 0, "the first step has a path");
      demand(head.size === 1, "it does not continue the register from its start");
    }
    const outgoing = entry.kind === "key" && entry.lost ? undefined : current?.key;
    for (const signer of [key, outgoing]) {
      demand(!signer || (await signersOf(head, [signer])).length > 0, "its head is not signed by the key that the register names for it");
    }
    this.#demandEntry(segment);
    const predecessor = entry.kind === "start" ? entry.continues?.pipeline : undefined;
    demandList(logs, predecessor ?? this.pipeline);
    demandAdvance(this.#logs, logs);
    this.#logs = predecessor ? [] : logs;
    this.segments.push(segment);
    if (!key) return;
    this.chain.push({ ...segment, key });
    for (const { identity } of [...earlierKeys, key]) {
      demand(!this.named.has(identity), "it names a key twice, or one that has signed before");
      this.named.add(identity);
    }
  }

  /** @param {Segment} segment */
  #demandEntry({ head, entry, logs }) {
    demand((entry.kind === "start") === (this.segments.length === 0), "entry 0, and no other, must be the start");
    demand(entry.pipeline === this.pipeline, `the entry is of pipeline ${entry.pipeline}`);
    demand(head.origin === (entry.kind === "start" ? entry.origin : this.origin), "its head has another origin than the start names");
    const keyEntry = (this.chain.at(-1)?.head.size ?? 1) - 1;
    demand(entry.keyEntry === keyEntry, `it says that entry ${entry.keyEntry} is the last to name a key, and that is entry ${keyEntry}`);
    demand(entry.kind !== "key" || this.chain.length < MAX_KEYS, "it hands over to more keys than the format allows");
    demand(fitsLastDecision(entry.decision ?? 0, head.size - 1, this.segments.at(-1)), `it says that entry ${entry.decision ?? 0} is the last of kind index, correction or removal, which is not so`);
    if (entry.kind !== "summary" || !this.withLogs) return;
    const sum = (/** @type {"gaps" | "rejects" | "mappings"} */ member) => logs.reduce((total, state) => total + (state[member] ?? 0), 0);
    demand(entry.gaps === sum("gaps") && entry.rejects === sum("rejects") && entry.mappings === sum("mappings") && entry.erasures + (entry.expiries ?? 0) <= (entry.decision ?? 0), "its counts are not the sums over its logs");
  }
}
