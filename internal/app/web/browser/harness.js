// Runs the real program on generated data, and opens its page in headless Chromium.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

/** @import { BrowserContextOptions, Page } from "playwright-core" */
/** @import { TestContext } from "node:test" */
/** @import { TrustTexts } from "../static/verify/requirements.js" */

/** @param {string} path from the top of the repository */
export const inRepository = (path) => fileURLToPath(new URL(`../../../../${path}`, import.meta.url));

export const VECTORS = inRepository("internal/format/testdata/format-v1");
const PROGRAM = inRepository("bin/epochseal");
const PATIENCE_MILLIS = 30_000;
const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !name.startsWith("EPOCHSEAL_")));

const scratch = mkdtempSync(join(tmpdir(), "epochseal-web-"));
process.on("exit", () => rmSync(scratch, { recursive: true, force: true }));

/** A data folder. */
export class Site {
  dir = mkdtempSync(join(scratch, "site-"));
  /** @type {import("node:child_process").ChildProcess[]} */
  #servers = [];

  /** @param {...string} flags that every command gets */
  constructor(...flags) {
    this.flags = ["--dir", this.dir, ...flags];
  }

  /** Returns a copy that is stopped when the test ends. @param {TestContext} t */
  copy(t) {
    const site = new Site();
    cpSync(this.dir, site.dir, { recursive: true });
    t.after(() => site.stop());
    return site;
  }

  /** Lists the files in a folder of the archive, such as "logs" or "packs", in order. @param {string} folder */
  files(folder) {
    const top = join(this.dir, "archive", "weather", folder);
    return readdirSync(top, { recursive: true, encoding: "utf8" }).filter((name) => name.includes(".")).sort().map((name) => join(top, name));
  }

  /** Replaces a text in the packs that have it. @param {string} text @param {string} replacement */
  tamper(text, replacement) {
    const packs = this.files("packs").filter((pack) => readFileSync(pack, "utf8").includes(text));
    assert(packs.length > 0, `no pack has ${text}`);
    for (const pack of packs) writeFileSync(pack, readFileSync(pack, "utf8").replace(text, replacement));
  }

  /** @param {...string} args */
  async run(...args) {
    return (await promisify(execFile)(PROGRAM, [...this.flags, ...args], { env })).stdout;
  }

  /** @param {"seal" | "produce"} command @param {unknown[]} records @param {...string} args */
  feed(command, records, ...args) {
    const file = join(mkdtempSync(join(scratch, "input-")), "records.ndjson");
    writeFileSync(file, records.map((record) => `${JSON.stringify(record)}\n`).join(""));
    return this.run(command, file, ...args);
  }

  get key() {
    return readFileSync(join(this.dir, "keys", "signer.pub"), "utf8");
  }

  /** Starts a command that serves the page, and returns its address. @param {...string} args @returns {Promise<string>} */
  start(...args) {
    const server = spawn(PROGRAM, [...this.flags, "--http", "127.0.0.1:0", ...args], { env });
    this.#servers.push(server);
    let output = "";
    return new Promise((resolve, reject) => {
      for (const stream of [server.stdout, server.stderr]) {
        stream.on("data", (text) => {
          const url = /http:\/\/127\.0\.0\.1:\d+\//.exec((output += text));
          if (url) resolve(url[0]);
        });
      }
      server.on("error", reject).on("exit", () => reject(new Error(output)));
    });
  }

  /** Sends a signal to the servers that this site has started, or to the first so many. @param {NodeJS.Signals} signal */
  signal(signal, most = Infinity) {
    for (const server of this.#servers.slice(0, most)) server.kill(signal);
  }

  async stop() {
    this.signal("SIGCONT");
    await Promise.all(this.#servers.splice(0).map((server) => server.kill() && once(server, "exit")));
  }
}

/** @param {string} station @param {number} minute from the start of 2024 @param {number} temperature */
export const reading = (station, minute, temperature) => ({ station, time: new Date(Date.UTC(2024, 0, 1, 0, minute)).toISOString(), temperature });

/** Generates a reading every ten minutes for two weeks, with an outage on the sixth day. @param {string} station */
export function fortnight(station) {
  return Array.from({ length: 14 * 144 }, (_, i) => {
    const temperature = 4 - 4 * Math.cos((i / 144) * 2 * Math.PI) + 3.5 * Math.sin(i / 260 + station.length) + Math.sin(i * 1.7) * Math.cos(i / 9);
    return reading(station, i * 10, Number(temperature.toFixed(1)));
  }).filter((_, i) => i < 5 * 144 || i >= 6 * 144);
}

/** Returns the first of these programs that is on PATH. @param {...string} names */
export function program(...names) {
  const path = (process.env.PATH ?? "").split(delimiter).flatMap((dir) => names.map((name) => join(dir, name))).find(existsSync);
  assert(path, `these tests need ${names[0]} on PATH`);
  return path;
}

/** @param {...string} flags further ones for Chromium */
export async function launch(...flags) {
  return chromium.launch({
    executablePath: program("chromium", "chromium-browser", "google-chrome"),
    chromiumSandbox: process.getuid?.() !== 0,
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync", ...flags],
  });
}

/**
 * Opens a page that fails the test if a script throws, breaks the policy or asks another server.
 * @param {TestContext} t @param {import("playwright-core").Browser} browser @param {string} url @param {BrowserContextOptions} [options]
 */
export async function visit(t, browser, url, options) {
  const page = await browser.newPage({ viewport: { width: 1100, height: 800 }, ...options });
  page.setDefaultTimeout(PATIENCE_MILLIS);
  /** @type {string[]} */
  const problems = [];
  const home = url.split("#")[0];
  page.on("pageerror", (error) => problems.push(String(error)));
  page.on("dialog", (dialog) => (problems.push("a script opened a dialog"), dialog.dismiss()));
  page.on("console", (message) => message.type() === "error" && !message.text().startsWith("Failed to load") && problems.push(message.text()));
  page.on("request", (request) => request.url().replace(/^blob:/, "").startsWith(home) || problems.push(`it asked for ${request.url()}`));
  t.after(async () => {
    await page.close();
    assert.deepEqual(problems, []);
  });
  await page.goto(url);
  return page;
}

/** @param {Page} page @param {string | RegExp} text */
export const see = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();

/** Waits until the header has this word for the pipeline's health. @param {Page} page @param {string} word */
export const seePulse = (page, word) => page.locator("#pulse", { hasText: word }).waitFor();

/** The flags with which `run` embeds its servers on free ports, and seals only at boundaries. */
export const EMBEDDED = ["--kafka-listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0", "--idle", "1h"];

/** Waits for a report, and returns its outcome with the names of the checks that did not pass. @param {Page} page */
export async function outcome(page) {
  const overall = await page.locator(".report").getAttribute("data-outcome");
  return [overall, ...(await page.locator(".report li:not(.passed) strong").allTextContents())];
}

/** Fills in every field that says whom the verifier trusts. @param {Page} page @param {TrustTexts} trust */
export async function enterTrust(page, { keys, policy = "", auditors = "", head = "", authorities = "" }) {
  const fields = { "Public key": keys, "Witness policy": policy, "Auditors' keys": auditors, "Kept head": head, "Timestamp authorities": authorities };
  for (const [label, text] of Object.entries(fields)) {
    const field = page.getByLabel(label);
    if ((await field.inputValue()) === text) continue;
    if (!(await field.isVisible())) await page.getByText("Who else must vouch").click();
    await field.fill(text);
  }
}

/** Opens the committed checker as a file, with no network. @param {TestContext} t @param {import("playwright-core").Browser} browser @param {BrowserContextOptions} [options] */
export const openChecker = (t, browser, options) => visit(t, browser, pathToFileURL(inRepository("docs/receipt-checker.html")).href, { offline: true, ...options });

/** Has the checker check a file. @param {Page} page @param {string | Buffer} content */
export async function checkFile(page, content) {
  await page.getByLabel("Statement or receipt").setInputFiles({ name: "evidence.json", mimeType: "application/json", buffer: Buffer.from(content) });
  await page.getByRole("button", { name: "Check the file" }).click();
  return outcome(page);
}

/** @param {Page} page @param {string} keys @param {Omit<TrustTexts, "keys">} [required] */
export async function verify(page, keys, required) {
  await enterTrust(page, { keys, ...required });
  await page.getByRole("button", { name: "Verify" }).click();
  return outcome(page);
}

/** @param {Page} page @param {import("playwright-core").Locator} control */
export async function download(page, control) {
  const [file] = await Promise.all([page.waitForEvent("download"), control.click()]);
  return readFileSync(await file.path());
}

/** Saves a picture if SCREENSHOTS names a folder. @param {Page} page @param {string} name @param {number} height at most */
export async function screenshot(page, name, height = 3000) {
  const clip = { x: 0, y: 0, width: page.viewportSize()?.width ?? 0, height };
  if (process.env.SCREENSHOTS) await page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`), fullPage: true, clip });
}
