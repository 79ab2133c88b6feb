// The address, which holds all that the page shows.

import { encode } from "./api.js";

/** @import { Params } from "./api.js" */
/** @typedef {Record<string, string | undefined>} Route What the address says after its "#". */

/** @returns {Route} */
export const currentRoute = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

/** Every address keeps the time zone. @param {Params} route */
export const href = (route) => `#${encode({ ...route, tz: "tz" in route ? route.tz : currentRoute().tz })}`;

/** Changes some members of the route in the address. @param {Params} changes */
export function go(changes) {
  location.hash = href({ ...currentRoute(), ...changes });
}

/** Takes a list of windows back to its first page. */
export const FIRST_PAGE = { before: undefined, after: undefined, openOffset: undefined };

/** Returns the route of the station's view from which a window was reached. @param {Route} route */
export const stationRoute = (route) => ({ ...route, at: undefined, log: undefined, revision: undefined, offset: undefined, pair: undefined });

/** Reads a member that counts from 0. @param {string | undefined} text */
export const offsetIn = (text) => (/^\d{1,15}$/.test(text ?? "") ? Number(text) : 0);
