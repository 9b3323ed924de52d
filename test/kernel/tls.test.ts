import { createPrivateKey, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { get } from "node:https";
import { connect } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { expect, it, onTestFinished } from "vitest";
import { WebSocket, WebSocketServer } from "ws";
import { PLAIN_CONNECTIONS_MAX, startHttpPort } from "../../src/kernel/net/http-server.js";
import { selfSigned } from "../../src/kernel/net/self-signed.js";
import { memoryLog, tempFolder, testConfig } from "../support/basics.js";

async function start(settings = {}, folder = tempFolder()) {
  const config = await testConfig({ WS_PORT: 0, WS_TLS: true, ...settings });
  const log = memoryLog();
  const http = await startHttpPort({ config, log, folder, ready: () => true });
  onTestFinished(() => http.stop());
  const health = async (ca = readFileSync(join(folder, "certificate.pem"))) => {
    const request = get({ host: "127.0.0.1", port: http.port, path: "/healthz", ca, agent: false });
    return (await once(request, "response"))[0].resume().statusCode;
  };
  return { http, log, folder, health };
}

function files(cert, key) {
  const folder = tempFolder();
  const paths = { WS_CERT_FILE: join(folder, "cert"), WS_KEY_FILE: join(folder, "key") };
  writeFileSync(paths.WS_CERT_FILE, cert);
  writeFileSync(paths.WS_KEY_FILE, key);
  return paths;
}

it("writes a sound certificate for any host names", () => {
  const hosts = fc.array(fc.oneof(fc.domain(), fc.ipV4(), fc.string({ unit: "grapheme" })), { maxLength: 6 });
  const property = fc.property(hosts, fc.domain(), (others, host) => {
    const cert = new X509Certificate(selfSigned([...others, host]).cert);
    expect([cert.verify(cert.publicKey), cert.ca, cert.checkHost(host)]).toEqual([true, false, host]);
    expect([Date.parse(cert.validFrom), cert.validTo]).toEqual([0, "Dec 31 23:59:59 9999 GMT"]);
  });
  fc.assert(property, { seed: 8, numRuns: 15 });
});

it("keeps its own certificate private and the same, even when the file is damaged", async () => {
  const { http, log, folder, health } = await start();
  const kept = join(folder, "tls.json");
  expect([await health(), statSync(kept).mode & 0o777]).toEqual([200, 0o600]);
  expect(log.lines.join()).toContain(http.fingerprint);
  writeFileSync(kept, JSON.stringify({ version: 1, data: { ...selfSigned(["a"]), key: selfSigned(["a"]).key } }));
  expect((await start({}, folder)).http.fingerprint).toBe(http.fingerprint);
});

it("serves the owner's certificate, also as Windows saves it", async () => {
  const { cert, key } = selfSigned(["127.0.0.1"]);
  const both = Buffer.from(`\uFEFF${key}${cert}`.replaceAll("\n", "\r\n"), "utf16le");
  const { http, health } = await start(files(both, both));
  expect([await health(cert), http.fingerprint]).toEqual([200, new X509Certificate(cert).fingerprint256]);
});

it("says what is wrong with the owner's files", async () => {
  const { cert, key } = selfSigned(["a"]);
  const locked = (type) =>
    createPrivateKey(key).export({ type, format: "pem", cipher: "aes-128-cbc", passphrase: "x" });
  for (const [settings, message] of [
    [{ WS_KEY_FILE: "key" }, /needs both/],
    [{ ...files(cert, key), WS_KEY_FILE: join(tempFolder(), "none") }, /WS_KEY_FILE: cannot read .*ENOENT/],
    [{ ...files(cert, key), WS_CERT_FILE: tempFolder() }, /WS_CERT_FILE: .* not a PEM file/],
    [files(key, cert), /WS_CERT_FILE: .* no certificate in PEM/],
    [files(new X509Certificate(cert).raw, key), /WS_CERT_FILE: .* not a PEM file/],
    [files(cert, selfSigned(["a"]).key), /not the key of/],
    [files(cert, locked("pkcs8")), /passphrase/],
    [files(cert, locked("sec1")), /passphrase/],
  ]) {
    await expect(start(settings)).rejects.toMatchObject({ code: "setting", message: expect.stringMatching(message) });
  }
});

it("drops the oldest stalled handshake, but no WebSocket, and leaves a hub room for its nodes", async () => {
  const { http, health } = await start({ HUB: true, HUB_NODES_MAX: 2 });
  const sockets = new WebSocketServer({ noServer: true });
  http.onStranger((...upgrade) => sockets.handleUpgrade(...upgrade, () => {}));
  const ws = new WebSocket(`wss://127.0.0.1:${http.port}`, { rejectUnauthorized: false });
  await once(ws, "open");
  const stalled = Array.from({ length: PLAIN_CONNECTIONS_MAX + 2 }, () => connect(http.port, "127.0.0.1").resume());
  await Promise.all(stalled.map((socket) => once(socket, "connect")));
  expect((await Promise.all([health(), once(stalled[0], "close")]))[0]).toBe(200);
  ws.ping();
  await once(ws, "pong");
  expect(stalled.filter((socket) => socket.destroyed)).toHaveLength(1);
  await Promise.all([http.stop(), once(ws, "close")]);
});
