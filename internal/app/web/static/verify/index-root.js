// Computes the index's root from a statement's nodes and paths.

import { sha256, toHex, utf8 } from "./bytes.js";
import { figuresBytes, figuresFit } from "./figures.js";
import { childrenOf, coverOf, TOP_PLACE } from "./period.js";
import { counted } from "./phrases.js";
import { demand } from "./report.js";

/** @import { Bytes } from "./bytes.js" */
/** @import { Place } from "./period.js" */
/** @import { OpenedNode, Statement } from "./statement-form.js" */
/** @typedef {OpenedNode & {place: Place, row: number}} PlacedNode */

/** The first byte of each kind of hash in the index. */
const INDEX_TAGS = { commitment: [0], node: [1], leaf: [2], branch: [3], name: [4], children: [5], commitmentPair: [6] };
const EMPTY_HASH = new Uint8Array(32);
const ID_BITS = 256;
/** A node that is wrongly empty shows only in the length of the path, so the two causes cannot be told apart. */
const MISFIT = "a node does not fit its place in the period, or a path has the wrong length";

/** Returns the id of a station or a field. @param {string} name */
export const idOfName = (name) => sha256(INDEX_TAGS.name, utf8(name));

/** Gives each node the place that the period implies. @param {Statement} statement @returns {PlacedNode[]} */
export function placeNodes({ bounds, nodes }) {
  const cover = bounds.slice(1).flatMap((end, row) => coverOf(bounds[row].slot, end.slot).map((place) => ({ place, row })));
  demand(cover.length === nodes.length, `its period takes ${counted(cover.length, "node")}, and it has ${nodes.length}`);
  return nodes.map((node, i) => ({ ...node, ...cover[i] }));
}

/** @param {Place} place @param {Bytes} commitment @param {Bytes} [children] which a slot lacks */
function indexNodeHash({ height, first }, commitment, children) {
  const place = Uint8Array.of(height, 0, 0, 0, 0);
  new DataView(place.buffer).setUint32(1, first / 2 ** height);
  return sha256(INDEX_TAGS.node, place, commitment, children ?? []);
}

/** @param {PlacedNode} node */
async function openedHash({ figures, salt, plain, circuit, children, place }) {
  const isEmpty = figures.records === 0 && figures.removed === 0;
  const hasItsParts = Boolean(salt) === !isEmpty && Boolean(children) === (!isEmpty && place.height > 0) && !plain && !(isEmpty && circuit);
  demand(hasItsParts && figuresFit(figures, place), MISFIT);
  if (!salt) return EMPTY_HASH;
  const opened = await sha256(INDEX_TAGS.commitment, salt, figuresBytes(figures, place));
  return indexNodeHash(place, circuit ? await sha256(INDEX_TAGS.commitmentPair, opened, circuit) : opened, children);
}

/** @param {Statement} statement @param {PlacedNode[]} nodes */
async function topHash({ from, to, path }, nodes) {
  let [nodesUsed, pathUsed] = [0, 0];
  const nextOfPath = () => {
    demand(pathUsed < path.length, MISFIT);
    return path[pathUsed++];
  };
  /** @param {Place} place @returns {Promise<Bytes>} */
  async function hashAt(place) {
    if (place.end <= from.slot || to.slot <= place.first) return nextOfPath();
    // Any other place holds the next node of the cover, so it is that node if it is as high.
    if (place.height === nodes[nodesUsed].place.height) return openedHash(nodes[nodesUsed++]);
    const [earlier, later] = childrenOf(place);
    const children = [await hashAt(earlier), await hashAt(later)];
    if (children.every((hash) => hash.every((byte) => byte === 0))) return EMPTY_HASH;
    return indexNodeHash(place, nextOfPath(), await sha256(INDEX_TAGS.children, ...children));
  }
  const top = await hashAt(TOP_PLACE);
  demand(pathUsed === path.length, MISFIT);
  return top;
}

/** @param {string} name @param {Bytes} value @param {Bytes[]} beside from the root down */
async function directoryRoot(name, value, beside) {
  demand(beside.length <= ID_BITS, MISFIT);
  const id = await idOfName(name);
  let hash = await sha256(INDEX_TAGS.leaf, id, value);
  for (let depth = beside.length - 1; depth >= 0; depth--) {
    const bit = id[depth >> 3] & (0x80 >> (depth & 7));
    hash = await sha256(INDEX_TAGS.branch, ...(bit ? [beside[depth], hash] : [hash, beside[depth]]));
  }
  return hash;
}

/** Returns, in hex, the root under which the nodes are those of the statement's station, field and period. @param {Statement} statement @param {PlacedNode[]} nodes */
export async function indexRootOf(statement, nodes) {
  const fields = await directoryRoot(statement.field, await topHash(statement, nodes), statement.fieldPath);
  return toHex(await directoryRoot(statement.station, fields, statement.stationPath));
}
