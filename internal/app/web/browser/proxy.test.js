// The page behind a proxy that adds TLS, under a path and a name of its own.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { after, test } from "node:test";

import { download, launch, reading, see, seePulse, Site, verify, visit } from "./harness.js";

/** The browser takes this name for loopback, but does not trust it with cryptography unless there is TLS. */
const NAME = "seal.test";
const PATH = "/evidence";

const [site, browser] = [new Site(), await launch(`--host-resolver-rules=MAP ${NAME} 127.0.0.1`, "--no-proxy-server")];
after(() => Promise.all([browser.close(), site.stop()]));

/** Starts a proxy with a generated certificate, and returns the page's address there. @param {import("node:test").TestContext} t @param {string} upstream */
async function proxyTo(t, upstream) {
  const pem = join(site.dir, "proxy.pem");
  execFileSync("openssl", ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", `/CN=${NAME}`, "-keyout", pem, "-out", pem], { stdio: "ignore" });
  const proxy = createServer({ key: readFileSync(pem), cert: readFileSync(pem) }, (asked, answer) => {
    request(upstream, { path: asked.url?.slice(PATH.length), headers: asked.headers }, (passed) => passed.pipe(answer.writeHead(passed.statusCode ?? 502, passed.headers)))
      .on("error", () => answer.writeHead(502).end("<h1>Bad Gateway</h1>")).end();
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  t.after(() => proxy.close().closeAllConnections());
  return `https://${NAME}:${/** @type {import("node:net").AddressInfo} */ (proxy.address()).port}${PATH}/`;
}

test("behind TLS the page takes a token, verifies and downloads, and says when the proxy has lost the server", async (t) => {
  await site.feed("seal", [reading("pier", 0, 1)]);
  const place = "#station=pier&at=2024-01-01";
  const unnamed = await visit(t, browser, await proxyTo(t, await site.start("serve")), { ignoreHTTPSErrors: true });
  await see(unnamed, "--http-host");

  const direct = await site.start("serve", "--http-host", NAME, "--http-token", "open-sesame");
  const [plain, secure] = [await visit(t, browser, direct.replace("127.0.0.1", NAME) + place), await visit(t, browser, (await proxyTo(t, direct)) + place, { ignoreHTTPSErrors: true })];
  for (const page of [plain, secure]) {
    await page.getByLabel("Token", { exact: true }).fill("open-sesame");
    await page.keyboard.press("Enter");
  }
  assert.equal((await verify(plain, site.key))[0], "unchecked");
  await see(plain, "only over HTTPS");
  assert.deepEqual(await verify(secure, site.key), ["passed"]);
  assert.match(String(await download(secure, secure.getByRole("button", { name: "Attested" }))), /"kind": "receipt"/);

  await site.stop();
  await seePulse(secure, "Offline");
  await see(secure, "a proxy in front of it answers with status 502");
});
