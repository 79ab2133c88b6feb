// The fields in which a verifier says whom it trusts. The page and the receipt checker share them.

import { h } from "./dom.js";

/** @import { TrustTexts } from "./verify/requirements.js" */

/**
 * Returns the fields, and a function that reads them. With settings, they start with what was read last.
 * @param {Record<keyof TrustTexts, {get(): string, set(text: string): void}>} [settings]
 */
export function trustForm(settings) {
  /** @param {keyof TrustTexts} name @param {string} label @param {string} placeholder */
  function field(name, label, placeholder) {
    const input = h("textarea", { rows: 2, spellcheck: "false", autocapitalize: "off", placeholder });
    input.value = settings?.[name].get() ?? "";
    const read = () => {
      if (!/PRIVATE[+ ]KEY/.test(input.value)) settings?.[name].set(input.value);
      return input.value;
    };
    return { node: h("label", {}, label, input), read, filled: input.value.trim() !== "" };
  }
  const keys = field("keys", "Public key, from a source that you trust", "The line in signer.pub; several keys go one to a line");
  const policy = field("policy", "Witness policy", "The text of a tlog-policy file, whose quorum must have cosigned");
  const auditors = field("auditors", "Auditors' keys", "The line in each auditor.pub; all must have cosigned");
  const head = field("head", "Kept head", "The text of the file from epochseal verify --save-head");
  const authorities = field("authorities", "Timestamp authorities", "Certificates in PEM form; only the epochseal command can check a timestamp");
  const optional = [policy, auditors, head, authorities];
  return {
    node: h("div", { class: "stack" }, keys.node,
      h("details", { class: "requirements", open: optional.some(({ filled }) => filled) },
        h("summary", {}, "Who else must vouch (optional)"), h("div", { class: "stack" }, optional.map(({ node }) => node)))),
    /** @returns {TrustTexts} */
    read: () => ({ keys: keys.read(), policy: policy.read(), auditors: auditors.read(), head: head.read(), authorities: authorities.read() }),
  };
}
