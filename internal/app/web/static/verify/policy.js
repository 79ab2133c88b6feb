// The C2SP tlog-policy form, which says whose cosignatures a head needs.

import { toHex, utf8 } from "./bytes.js";
import { COSIGNER_TYPE, MAX_NAME_BYTES, parseCosignerKey, refusePrivateKey, SIGNER_TYPE, signerKey, splitKey } from "./keys.js";

/** @import { Key } from "./keys.js" */
/** @typedef {{name: string, key: Key, url: string}} Witness Its name has a meaning only within the policy. */
/** @typedef {{depth: number} & ({witness: Witness} | {threshold: number, members: Rule[]})} Rule */
/** @typedef {{logs: Key[], witnesses: Witness[], quorum?: Rule}} Policy Without a quorum it needs no witness. */

const MAX_POLICY_BYTES = 64 << 10;
/** The most logs, the most witnesses, and the most groups. */
const MAX_OF_EACH = 64;
const MAX_GROUP_DEPTH = 32;

/** @param {unknown} condition @param {string} otherwise @returns {asserts condition} */
function needs(condition, otherwise) {
  if (!condition) throw new Error(otherwise);
}

/** @param {string[]} words @param {number} least @param {number} most @param {string} form */
function needsWords(words, least, most, form) {
  needs(least <= words.length && words.length <= most, `it has too few or too many words; write "${form}", and put comments on their own lines`);
}

/** Checks an Ed25519 key in full. Of other types it checks only the form, so that one policy can also serve the logs of other programs. @param {string} line */
async function parseLogKey(line) {
  refusePrivateKey(line);
  const key = splitKey(line);
  needs(key, "the key does not have the form name+ID+base64; copy the log's whole key");
  needs(key.type !== COSIGNER_TYPE, "the key has type 0x04, which cosigns; put it on a witness line, or give the log's own key");
  needs(key.type !== SIGNER_TYPE || (await signerKey(line)), "the key's name, ID and bytes do not fit together; copy the log's key again, and do not rename it");
  return key;
}

/** @param {string} word @param {number} members */
function parseThreshold(word, members) {
  if (word === "any" || word === "all") return word === "any" ? 1 : members;
  needs(/^\d+$/.test(word) && Number(word) >= 1 && Number(word) <= members, `the threshold does not fit the group; write "any", "all" or a number from 1 to ${members}`);
  return Number(word);
}

/** Holds what the lines so far have defined. */
class PolicyReader {
  /** @type {Policy} */
  policy = { logs: [], witnesses: [] };
  line = 0;
  quorumLine = 0;
  #groups = 0;
  /** @type {Map<string, {rule: Rule, line: number, memberLine?: number}>} */
  #names = new Map();
  /** By each key's identity, the line that has it. @type {Map<string, number>} */
  #keyLines = new Map();

  /** @param {string} line */
  async read(line) {
    this.line++;
    const control = [...line].find((character) => (character < " " && character !== "\t") || character === "\x7f");
    needs(!control, `it has the control character 0x${toHex(utf8(control ?? ""))}; save the policy as plain UTF-8 text`);
    const [first = "#", ...words] = line.match(/[^ \t]+/g) ?? [];
    if (first === "log") await this.#log(words);
    else if (first === "witness") await this.#witness(words);
    else if (first === "group") this.#group(words);
    else if (first === "quorum") this.#quorum(words);
    // The word is not repeated, because a text given by mistake may hold a private key.
    else needs(first.startsWith("#"), 'it starts with an unknown word; start it with "log", "witness", "group", "quorum" or "#"');
  }

  /** @param {string[]} words */
  async #log(words) {
    needsWords(words, 1, 2, "log KEY [URL]");
    needs(this.policy.logs.length < MAX_OF_EACH, `there are more than ${MAX_OF_EACH} logs; remove some`);
    this.policy.logs.push(this.#claim(await parseLogKey(words[0])));
  }

  /** @param {string[]} words */
  async #witness(words) {
    needsWords(words, 2, 3, "witness NAME KEY [URL]");
    needs(this.policy.witnesses.length < MAX_OF_EACH, `there are more than ${MAX_OF_EACH} witnesses; remove some`);
    const witness = { name: words[0], key: this.#claim(await parseCosignerKey(words[1])), url: words[2] ?? "" };
    this.policy.witnesses.push(witness);
    this.#define(witness.name, { witness, depth: 0 });
  }

  /** @param {string[]} words */
  #group(words) {
    needsWords(words, 3, Infinity, "group NAME all|any|NUMBER MEMBER...");
    needs(++this.#groups <= MAX_OF_EACH, `there are more than ${MAX_OF_EACH} groups; remove some`);
    const threshold = parseThreshold(words[1], words.length - 2);
    const members = words.slice(2).map((name) => {
      needs(name !== "none", '"none" cannot be a member of a group; remove it');
      const member = this.#lookUp(name);
      needs(!member.memberLine, `${name} is already a member on line ${member.memberLine}, and would count twice; list it only once`);
      member.memberLine = this.line;
      return member.rule;
    });
    const depth = 1 + Math.max(...members.map((member) => member.depth));
    needs(depth <= MAX_GROUP_DEPTH, `groups are nested more than ${MAX_GROUP_DEPTH} deep; merge some of them`);
    this.#define(words[0], { threshold, members, depth });
  }

  /** @param {string[]} words */
  #quorum(words) {
    needsWords(words, 1, 1, "quorum NAME");
    needs(!this.quorumLine, `line ${this.quorumLine} already sets the quorum; keep one quorum line, and combine witnesses in a group`);
    this.quorumLine = this.line;
    if (words[0] !== "none") this.policy.quorum = this.#lookUp(words[0]).rule;
  }

  /** @param {string} name @param {Rule} rule */
  #define(name, rule) {
    needs(name !== "none", 'the name "none" is reserved; choose another');
    needs(utf8(name).length <= MAX_NAME_BYTES, `the name has more than ${MAX_NAME_BYTES} bytes; choose a shorter one`);
    needs(!this.#names.has(name), `line ${this.#names.get(name)?.line} already defines ${name}; choose another name`);
    this.#names.set(name, { rule, line: this.line });
  }

  /** @param {string} name */
  #lookUp(name) {
    const named = this.#names.get(name);
    needs(named, `${name.slice(0, MAX_NAME_BYTES)} is not defined; define it as a witness or group on an earlier line`);
    return named;
  }

  /** Lets a key appear once under any name and type, so a log cannot be its own witness either. @param {Key} key */
  #claim(key) {
    needs(!this.#keyLines.has(key.identity), `line ${this.#keyLines.get(key.identity)} has the same public key, and one key may not count twice; remove one of the lines`);
    this.#keyLines.set(key.identity, this.line);
    return key;
  }
}

/** Reads a policy. Beyond the specification, it takes a byte order mark, CRLF, and a last line without a newline. @param {string} text */
export async function parsePolicy(text) {
  needs(utf8(text).length <= MAX_POLICY_BYTES, `the policy has more than ${MAX_POLICY_BYTES} bytes; check that this is the right file`);
  const reader = new PolicyReader();
  for (const line of text.replace(/^\ufeff/, "").split(/\r?\n/)) {
    await reader.read(line).catch((error) => {
      throw new Error(`line ${reader.line} of the policy: ${error.message}`);
    });
  }
  needs(reader.quorumLine, 'the policy has no quorum line; end it with "quorum NAME" for a witness or group, or with "quorum none"');
  return reader.policy;
}

/** Reports whether the witnesses of these names meet a rule. @param {Rule} rule @param {string[]} names @returns {boolean} */
export function isMet(rule, names) {
  return "witness" in rule ? names.includes(rule.witness.name) : rule.members.filter((member) => isMet(member, names)).length >= rule.threshold;
}
