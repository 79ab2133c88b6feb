// RFC 6962 trees.

import { fromHex, isHash, sha256, toHex, utf8 } from "./bytes.js";
import { listOf } from "./json.js";

/** @import { Bytes } from "./bytes.js" */
/** @typedef {{text: string, index: number, path: string[]}} Leaf */
/** @typedef {{size: number, root: string}} Tree Its root is in hex. */

const MAX_PATH_HASHES = 54;
/** A power of two, so that each batch is a full subtree. */
const BATCH_LEAVES = 1024;

export const isPath = listOf(isHash, MAX_PATH_HASHES);

/** Divides instead of shifting, because shifts truncate to 32 bits. @param {number} index */
const parentOf = (index) => Math.floor(index / 2);

/** @param {Bytes} bytes */
export const leafHash = (bytes) => sha256([0], bytes);

/** @param {Bytes} left @param {Bytes} right */
const nodeHash = (left, right) => sha256([1], left, right);

/** Reduces a level to its root. Pairing neighbors and carrying an odd node up gives the RFC's tree. @param {Bytes[]} level */
async function foldLevels(level) {
  while (level.length > 1) {
    const above = [];
    for (let i = 0; i < level.length; i += 2) above.push(i + 1 < level.length ? nodeHash(level[i], level[i + 1]) : level[i]);
    level = await Promise.all(above);
  }
  return level[0];
}

/** Returns the root, in hex, over at least one leaf. @param {Bytes[]} leaves */
export async function treeRoot(leaves) {
  const subtrees = [];
  for (let i = 0; i < leaves.length; i += BATCH_LEAVES) {
    subtrees.push(await foldLevels(await Promise.all(leaves.slice(i, i + BATCH_LEAVES).map(leafHash))));
  }
  return toHex(await foldLevels(subtrees));
}

/** @param {Leaf} leaf @param {number} size @param {string} root in hex */
export async function leadsToRoot(leaf, size, root) {
  if (leaf.index >= size) return false;
  const path = leaf.path.map(fromHex);
  let hash = await leafHash(utf8(leaf.text));
  for (let at = leaf.index, last = size - 1; last > 0; at = parentOf(at), last = parentOf(last)) {
    if (at === last && at % 2 === 0) continue;
    const sibling = path.shift();
    if (!sibling) return false;
    hash = await (at % 2 === 1 ? nodeHash(sibling, hash) : nodeHash(hash, sibling));
  }
  return path.length === 0 && toHex(hash) === root;
}

/** Reports whether proof shows that the larger of two trees extends the other. Neither may be empty. @param {Tree} a @param {Tree} b @param {string[]} proof */
export async function areConsistent(a, b, proof) {
  if (a.size === b.size) return proof.length === 0 && a.root === b.root;
  const [older, newer] = a.size < b.size ? [a, b] : [b, a];
  const path = proof.map(fromHex);
  // Start at the older tree's last full subtree. The proof leaves that out if it is the whole tree.
  let [at, last] = [older.size - 1, newer.size - 1];
  while (at % 2 === 1) [at, last] = [parentOf(at), parentOf(last)];
  const shared = at === 0 ? fromHex(older.root) : path.shift();
  if (!shared) return false;
  let [olderHash, newerHash] = [shared, shared];
  for (; last > 0; at = parentOf(at), last = parentOf(last)) {
    if (at === last && at % 2 === 0) continue;
    const sibling = path.shift();
    if (!sibling) return false;
    if (at % 2 === 1) olderHash = await nodeHash(sibling, olderHash);
    newerHash = await (at % 2 === 1 ? nodeHash(sibling, newerHash) : nodeHash(newerHash, sibling));
  }
  return path.length === 0 && toHex(olderHash) === older.root && toHex(newerHash) === newer.root;
}
