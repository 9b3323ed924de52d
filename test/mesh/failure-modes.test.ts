import { once } from "node:events";
import { connect, createServer } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod/mini";
import { fakeClock, freePort } from "../support/basics.js";
import { startMote } from "../support/mote.js";

const until = (check) => vi.waitFor(check, { interval: 2, timeout: 15_000 });

/** A loopback proxy. `silence` stops the connections that it has, and closes none. */
async function startProxy(port) {
  const sockets = [];
  const server = createServer((near) => {
    const far = connect(port, "127.0.0.1");
    sockets.push(near, far);
    near.on("error", () => far.destroy()).pipe(far);
    far.on("error", () => near.destroy()).pipe(near);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  const silence = () => {
    for (const socket of sockets) socket.unpipe().pause();
  };
  return { url: `ws://127.0.0.1:${server.address().port}`, silence };
}

/** A hub and a paired node, each with a clock of its own. The node's pump runs until it is released. */
async function startPair(nodeClock) {
  const hubClock = fakeClock();
  const settings = { WS: true, HUB: true, WS_PORT: await freePort(), HUB_TICK_S: 1 };
  const startHub = (folder) => startMote(settings, { clock: hubClock, folder });
  const house = await startHub();
  const proxy = await startProxy(settings.WS_PORT);
  const runs = [];
  const run = () => new Promise((release) => runs.push(release));
  const pump = { name: "pump", description: "Pumps.", effect: "act", input: z.object({}), run };
  const HUB_TOKEN = house.runtime.hub.hub.newCode().code;
  const joining = { HUB_URL: proxy.url, HUB_TOKEN, NODE_NAME: "shed", NODE_TOOLS: "pump" };
  const shed = await startMote(joining, { clock: nodeClock, tools: [pump] });
  const state = () => shed.runtime.node.node.state();
  const pass = (ms) => Promise.all([hubClock.advance(ms), nodeClock.advance(ms)]);
  const peerAt = ({ runtime }, stepMs) =>
    until(async () => {
      if (!state().connected) await nodeClock.advance(stepMs);
      expect(state().connected).toBe(true);
      return runtime.hub.hub.peer(state().id);
    });
  return { house, shed, startHub, proxy, runs, state, pass, peerAt, peer: await peerAt(house, 0) };
}

test("failure mode 41: a node in 1970 connects, keeps a relative deadline, and both ends report the skew", async () => {
  const { house, shed, runs, pass, peer } = await startPair(fakeClock(0));
  const call = peer.invoke("pump", {}, { timeoutMs: 900 });
  await until(() => expect(runs).toHaveLength(1));
  await pass(800);
  runs[0]("pumped");
  expect(await call).toEqual({ outcome: "done", text: "pumped" });
  expect(shed.log.join()).toMatch(/Clock skew: this board is \d+ days behind the hub/);
  expect(house.log.join()).toMatch(/shed.*clock|clock.*shed/);
});

test("failure mode 42: a link that goes silent mid-call ends it as unknown, and a resent call runs once", async () => {
  const { house, startHub, proxy, runs, state, pass, peerAt, peer } = await startPair(fakeClock());
  const call = peer.invoke("pump", {}, { key: "once" });
  await until(() => expect(runs).toHaveLength(1));
  proxy.silence();
  runs[0]("pumped");
  await pass(3000);
  expect(await call).toMatchObject({ outcome: "unknown", text: expect.stringContaining("it went silent") });
  expect(state()).toMatchObject({ connected: false, problem: expect.stringContaining("it went silent") });

  await house.runtime.stop();
  const restarted = await startHub(house.folder);
  const again = await peerAt(restarted, 100);
  expect(restarted.runtime.hub.hub.pending()).toEqual([]);
  expect(await again.invoke("pump", {}, { key: "once" })).toEqual({ outcome: "done", text: "pumped" });
  expect(runs).toHaveLength(1);
});
