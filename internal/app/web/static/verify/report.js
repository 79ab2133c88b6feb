// The outcome of a verification: a list of checks, none of which passes unless it ran.

/** @typedef {"passed" | "failed" | "unchecked"} Outcome */
/** @typedef {{name: string, outcome: Outcome, detail: string}} Check */

/** Thrown when the evidence is invalid. Any other error leaves the evidence unchecked. */
export class Failure extends Error {}

/** @param {unknown} condition @param {string} otherwise @returns {asserts condition} */
export function demand(condition, otherwise) {
  if (!condition) throw new Failure(otherwise);
}

export class Report {
  /** @type {Check[]} */
  checks = [];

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

  /** @returns {Outcome} */
  get outcome() {
    if (this.checks.some((check) => check.outcome === "failed")) return "failed";
    return this.checks.length > 0 && this.checks.every((check) => check.outcome === "passed") ? "passed" : "unchecked";
  }
}
