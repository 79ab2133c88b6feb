// Whom the user trusts. It is kept for the other views of this tab.

import { trustForm } from "../trust-form.js";
import { tabSetting } from "./api.js";

const remembered = {
  keys: tabSetting("epochseal-keys"), policy: tabSetting("epochseal-policy"), auditors: tabSetting("epochseal-auditors"),
  head: tabSetting("epochseal-head"), authorities: tabSetting("epochseal-authorities"),
};

export const rememberedTrustForm = () => trustForm(remembered);
