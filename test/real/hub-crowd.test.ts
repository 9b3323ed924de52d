import { expect, it, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { systemClock } from "../../src/kernel/clock.js";
import { startHttpPort } from "../../src/kernel/net/http-server.js";
import { Hub } from "../../src/mesh/hub/hub.js";
import { SocketWire } from "../../src/mesh/wire.js";
import { fakeNode, newKey } from "../mesh/fake-node.js";
import { memoryLog, tempFolder, testConfig } from "../support/basics.js";

it("lets 500 nodes at one address back in at their first try after a restart", { timeout: 60_000 }, async () => {
  const config = await testConfig({ HUB: true, WS_PORT: 0 });
  const parts = { config, clock: systemClock, log: memoryLog(), folder: tempFolder() };
  const keys = Array.from({ length: 500 }, newKey);
  const before = new Hub(parts);
  for (const key of keys) await fakeNode(before, { key, token: before.newCode().code });
  before.stop();

  const hub = new Hub(parts);
  const http = await startHttpPort({ ...parts, ready: () => true });
  onTestFinished(() => Promise.all([hub.stop(), http.stop()]));
  hub.listen(http);
  const dial = () => new SocketWire(new WebSocket(`ws://127.0.0.1:${http.port}/`));
  await Promise.all(keys.map((key) => fakeNode(hub, { key, wire: dial(), serve: () => ({ payloadJSON: key.id }) })));
  const receipts = await Promise.all(keys.map(({ id }) => hub.peer(id).invoke("echo", {})));
  expect(receipts).toEqual(keys.map(({ id }) => ({ outcome: "done", text: id })));
});
