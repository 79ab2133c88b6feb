// RFC 6962 trees.

import { fromHex, sha256, toHex, utf8 } from "./bytes.js";

/** @import { Bytes } from "./bytes.js" */
/** @typedef {{text: string, index: number, path: string[]}} Leaf */

/** A power of two, so that each batch is a full subtree. */
const BATCH_LEAVES = 1024;

/** @param {Bytes} bytes */
const leafHash = (bytes) => sha256([0], bytes);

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
  // Divide instead of shifting, because shifts truncate to 32 bits.
  for (let at = leaf.index, last = size - 1; last > 0; at = Math.floor(at / 2), last = Math.floor(last / 2)) {
    if (at === last && at % 2 === 0) continue;
    const sibling = path.shift();
    if (!sibling) return false;
    hash = await (at % 2 === 1 ? nodeHash(sibling, hash) : nodeHash(hash, sibling));
  }
  return path.length === 0 && toHex(hash) === root;
}
