// Controls the servers that services_test.go has started.

import assert from "node:assert/strict";

/** @param {string} command */
export async function service(command) {
  assert(process.env.SERVICES_URL, "run this test with `make test-web-services`");
  const answer = await fetch(`${process.env.SERVICES_URL}/${command}`, { method: "POST" });
  const text = await answer.text();
  assert(answer.ok, text);
  return text;
}
