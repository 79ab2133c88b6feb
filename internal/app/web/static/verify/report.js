// The outcome of a verification: a list of checks, none of which passes unless it ran.

/** @typedef {"passed" | "failed" | "unchecked"} Outcome */
/** @typedef {{name: string, outcome: Outcome, detail: string}} Check */
/** @typedef {{assurance: "witnessed" | "audited", who: string, asOf: string}} Voucher An auditor, or a quorum of witnesses, as the trust sentence names it. */

/** Thrown when the evidence is invalid. Any other error leaves the evidence unchecked. */
export class Failure extends Error {}

/** @param {unknown} condition @param {string} otherwise @returns {asserts condition} */
export function demand(condition, otherwise) {
  if (!condition) throw new Failure(otherwise);
}

export class Report {
  /** @type {Check[]} */
  checks = [];
  /** Whether the verifier's keys were read. */
  keyPinned = false;
  /** The time of the summary that covers the evidence, by the operator's clock. @type {string | undefined} */
  summaryTime;
  /** Those who vouch beside the operator. @type {Voucher[]} */
  vouchers = [];

  /**
   * Runs a check and reports whether it passed. The check returns a description of what it found.
   * @param {string} name @param {() => string | Promise<string>} check
   */
  async run(name, check) {
    try {
      if (!globalThis.crypto?.subtle) throw new Error("browsers offer cryptography only over HTTPS, on localhost and to saved files");
      this.checks.push({ name, outcome: "passed", detail: await check() });
      return true;
    } catch (error) {
      const detail = error instanceof Error ? error.message : String(error);
      this.checks.push({ name, outcome: error instanceof Failure ? "failed" : "unchecked", detail });
      return false;
    }
  }

  /**
   * Runs a check on which later ones build. Returns what it found, or undefined if it did not pass.
   * @template Found @param {string} name @param {() => Promise<Found>} find @param {(found: Found) => string} describe
   */
  async obtain(name, find, describe) {
    /** @type {Found | undefined} */
    let found;
    return (await this.run(name, async () => describe((found = await find())))) ? found : undefined;
  }

  /** @returns {Outcome} */
  get outcome() {
    if (this.checks.some((check) => check.outcome === "failed")) return "failed";
    return this.checks.length > 0 && this.checks.every((check) => check.outcome === "passed") ? "passed" : "unchecked";
  }

  /** Says on whom the outcome rests, and as of when, in the words of `epochseal verify-receipt`. */
  get trustSentence() {
    const key = "the operator's pinned key";
    if (this.outcome !== "passed") return `Trust: nobody vouches for evidence that has not passed${this.keyPinned ? `; it was checked against ${key}` : ""}.`;
    const parties = [key, ...this.vouchers.map(({ who, asOf }) => `on ${who} as of ${asOf}`)];
    if (parties.length > 1) return `Trust: this rests on ${parties.slice(0, -1).join(", ")}, and ${parties.at(-1)}.`;
    return `Trust: this rests on ${key} alone, ${this.summaryTime ? `as of ${this.summaryTime} by the operator's own clock` : "and nothing says as of when"}.`;
  }
}
