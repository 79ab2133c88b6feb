// Requests to the API, which docs/openapi.yaml describes.

/** @import { Answers } from "./answers.js" */
/** @typedef {Record<string, string | number | undefined>} Params */

/** The server answers within a minute. A download may take ten. */
const [ANSWER_MILLIS, DOWNLOAD_MILLIS] = [65_000, 610_000];

/** A request that failed. Its status is 0 if no whole answer came. */
export class ApiError extends Error {
  /** @param {number} status @param {string} message @param {unknown} [body] */
  constructor(status, message, body) {
    super(message);
    this.status = status;
    this.body = body;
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

/** @param {Response} response */
async function refusalOf(response) {
  const body = await response.json().catch(() => undefined);
  if (typeof body?.error === "string") return new ApiError(response.status, body.error, body);
  return new ApiError(response.status, `the server cannot be reached: a proxy in front of it answers with status ${response.status}`);
}

/**
 * Throws only ApiError, in words for people.
 * @template Body @param {string} route @param {Params} params @param {(response: Response) => Promise<Body>} read @param {number} millis @param {AbortSignal} [signal]
 */
async function request(route, params, read, millis, signal) {
  const timeout = AbortSignal.timeout(millis);
  /** @type {Response | undefined} */
  let response;
  try {
    const headers = new Headers(token.get() ? { Authorization: `Bearer ${token.get()}` } : {});
    response = await fetch(`api/v1/${route}?${encode(params)}`, { headers, signal: AbortSignal.any(signal ? [signal, timeout] : [timeout]) });
    if (response.ok) return await read(response);
  } catch {
    if (timeout.aborted) throw new ApiError(0, `the server has not answered for ${millis / 1000} seconds`);
    throw new ApiError(0, response ? "the server's answer broke off; if that happens again, `epochseal verify` shows whether the archive is damaged" : "the server does not answer");
  }
  throw await refusalOf(response);
}

/**
 * @template {keyof Answers} Route
 * @param {Route} route @param {Params} params @param {AbortSignal} [signal] @returns {Promise<Answers[Route]>}
 */
export const get = (route, params, signal, millis = ANSWER_MILLIS) => request(route, params, (response) => response.json(), millis, signal);

/** @param {"payload" | "receipt" | "statement" | "export"} route @param {Params} params */
export const getFile = (route, params) => request(route, params, (response) => response.blob(), DOWNLOAD_MILLIS);

/** @param {Blob} file */
export const bytesOf = async (file) => new Uint8Array(await file.arrayBuffer());
