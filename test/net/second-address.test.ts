/** A name may have several addresses, as `localhost` and `NAME.local` have, with the server on only one of them. */
import { X509Certificate } from "node:crypto";
import dns from "node:dns";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { WebSocketServer } from "ws";
import { Connection as HomeAssistant } from "../../src/home/sources/home-assistant/connection.js";
import { Connection as Broker } from "../../src/kernel/net/mqtt-connection.js";
import { loadDialer } from "../../src/kernel/net/mqtt-dial.js";
import { selfSigned } from "../../src/kernel/net/self-signed.js";
import { dial } from "../../src/mesh/dial.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";

const credentials = selfSigned(["peer.test"]);

const DIALERS = {
  async "a hub"(url) {
    const fingerprint = new X509Certificate(credentials.cert).fingerprint256;
    const wire = await dial(url, { fingerprint, bytesMax: 100, signal: new AbortController().signal });
    wire.listen({ frame() {}, alive() {}, closed() {} });
  },
  "Home Assistant"(url) {
    new HomeAssistant({ url, address: "", token: "", ca: credentials.cert }, fakeClock()).open().catch(() => {});
  },
  async "a broker"(url) {
    const MQTT_CA_FILE = join(tempFolder(), "ca.pem");
    writeFileSync(MQTT_CA_FILE, credentials.cert);
    const dialer = await loadDialer(url, await testConfig({ MQTT_CA_FILE }), memoryLog());
    Broker.dial({ dialer, clock: fakeClock(), version: 5, clientId: "test", payloadBytesMax: 100, onClose() {} });
  },
};

it.each(Object.keys(DIALERS))("reaches %s over TLS when the first address of its name refuses", async (peer) => {
  const addresses = ["127.0.0.2", "127.0.0.1"].map((address) => ({ address, family: 4 }));
  const lookup = vi.spyOn(dns, "lookup");
  const server = createServer(credentials);
  await once(server.listen(0, "127.0.0.1"), "listening");
  lookup.mockImplementation((_name, _options, found) => setImmediate(found, null, addresses));
  onTestFinished(() => {
    lookup.mockRestore();
    server.close();
  });

  const greeted = once(new WebSocketServer({ server }), "connection");
  const [[ws, request]] = await Promise.all([greeted, DIALERS[peer](`wss://peer.test:${server.address().port}`)]);
  expect(request.socket.servername).toBe("peer.test");
  ws.terminate();
});
