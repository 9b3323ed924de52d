import { once } from "node:events";
import { createServer } from "node:net";
import { expect, it, onTestFinished, vi } from "vitest";
import { NetworkWatch } from "../../src/kernel/net/network-watch.js";
import { ModelError } from "../../src/llm/model.js";
import { Router } from "../../src/llm/router.js";
import { fakeClock, memoryLog, testConfig } from "../support/basics.js";
import { startMote } from "../support/mote.js";

const card = (cidr, internal = false) => [{ address: cidr.split("/")[0], cidr, internal }];
const LOOPBACK = { lo: card("127.0.0.1/8", true) };
const WIFI = { ...LOOPBACK, wlan0: card("192.168.1.5/24") };
const FAR = "http://models.example/v1";

function watch(cards) {
  const [clock, heard] = [fakeClock(), []];
  const read = () => cards ?? expect.unreachable("a sandbox forbids it");
  const network = new NetworkWatch({ clock, log: memoryLog(), warn() {}, read });
  network.onChange((isUp) => heard.push(isUp));
  const become = (next) => {
    cards = next;
    return clock.advance(2000);
  };
  return { network, clock, heard, become };
}

it("tells once of each loss, return and move, and never of a link that there has not been", async () => {
  const { network, heard, become } = watch(LOOPBACK);
  await become(LOOPBACK);
  expect([heard, network.cutsOff(FAR)]).toEqual([[], false]);
  for (const cards of [WIFI, WIFI, LOOPBACK, LOOPBACK, WIFI, { wlan0: card("10.0.0.7/8") }]) await become(cards);
  expect(heard).toEqual([true, false, true, true]);
});

it("sees past bridges and self-assigned addresses, and cuts off only what is not here", async () => {
  const rest = { ...LOOPBACK, docker0: card("172.17.0.1/16"), eth0: card("fe80::1/64") };
  const { network, become } = watch({ ...WIFI, ...rest });
  await become(rest);
  const hosts = ["localhost", "127.0.0.2", "[::1]", "172.17.0.2", "192.168.1.9", "127.example", "[2001:db8::1]"];
  expect(hosts.filter((host) => network.cutsOff(`http://${host}:8080`))).toEqual(hosts.slice(4));
});

it("holds nothing against a peer while it may not look", async () => {
  const { network, become } = watch(WIFI);
  await become(undefined);
  expect(network.cutsOff(FAR)).toBe(false);
  await become(LOOPBACK);
  expect(network.cutsOff(FAR)).toBe(true);
  await become(undefined);
  expect(network.cutsOff(FAR)).toBe(false);
});

async function route(url, answer, settings = {}) {
  const watching = watch(WIFI);
  const config = await testConfig({ LLM_REMOTE_URL: url, LLM_PREFER: "remote", ...settings });
  const remote = vi.fn(answer);
  const model = (tier, complete) => async () => ({ profile: () => ({ tier }), complete });
  const backends = { local: model("local", said), remote: model("remote", remote) };
  const router = new Router({ ...watching, config, log: memoryLog(), backends, network: () => watching.network });
  const options = { signal: new AbortController().signal, onText() {}, onStatus() {} };
  return { ...watching, remote, ask: async () => (await router.complete(() => ({}), options)).profile.tier };
}
const said = async () => ({ message: { role: "assistant", content: "Hello." }, usage: {} });
const hang = (_, { signal }) => once(signal, "abort").then(() => signal.throwIfAborted());
const fail = (retryAfterMs) => () => Promise.reject(new ModelError("down", "It is down.", retryAfterMs));

it("fails a turn in flight over, asks no far model while the link is gone, and goes back to it", async () => {
  const { ask, remote, become } = await route(FAR, hang);
  const inFlight = ask();
  await become(LOOPBACK);
  expect([await inFlight, await ask(), remote.mock.calls.length]).toEqual(["local", "local", 1]);
  remote.mockImplementation(said);
  await become(WIFI);
  expect(await ask()).toBe("remote");
});

it("names the link when there is no local model", async () => {
  const { ask, become } = await route(FAR, hang, { LLM_LOCAL_MODEL: "none" });
  await become(LOOPBACK);
  await expect(ask()).rejects.toThrow(/network link has gone/);
});

it.each([
  ["clears a far model's breaker", FAR, undefined, "remote"],
  ["keeps a wait that the server asked for", FAR, 60_000, "local"],
  ["leaves a loopback model's breaker", "http://127.0.0.1:1", undefined, "local"],
])("on a return, %s", async (_, url, retryAfterMs, tier) => {
  const { ask, remote, become } = await route(url, said);
  remote.mockImplementationOnce(fail(retryAfterMs));
  expect([await ask(), await ask()]).toEqual(["local", "local"]);
  await become(LOOPBACK);
  await become(WIFI);
  expect(await ask()).toBe(tier);
});

it("goes on with a loopback model, also in flight", async () => {
  let finish;
  const slow = (...request) => Promise.race([hang(...request), new Promise((done) => (finish = done)).then(said)]);
  const { ask, remote, become } = await route("http://localhost:1", said);
  remote.mockImplementationOnce(slow);
  const inFlight = ask();
  await become(LOOPBACK);
  finish();
  expect([await inFlight, await ask()]).toEqual(["remote", "remote"]);
});

it.each([
  ["MQTT_URL", "mqtt", "broker"],
  ["HA_URL", "http", "home assistant"],
  ["HUB_URL", "ws", "node"],
])("cuts the back-off of %s short, and tells channels", async (symbol, scheme, unit) => {
  let tries = 0;
  const peer = createServer((socket) => socket.destroy(void tries++)).listen(0, "127.0.0.1");
  await once(peer, "listening");
  onTestFinished(() => peer.close());
  // The peer is on loopback, so the watch must take it for one that is not.
  const { onChange } = NetworkWatch.prototype;
  const spy = vi.spyOn(NetworkWatch.prototype, "onChange").mockImplementation(function (listener) {
    return onChange.call(this, listener);
  });
  onTestFinished(() => spy.mockRestore());
  // Only the polls ever fall due, so no back-off can run out.
  const polls = [];
  const after = (ms, due) => {
    if (ms === 2000) polls.push(due);
    return () => {};
  };
  const clock = { ...fakeClock(), after };
  const heard = [];
  const channel = { name: "probe", start: ({ onNetwork }) => ({ stop: onNetwork((isUp) => heard.push(isUp)) }) };
  let cards = WIFI;
  const settings = { [symbol]: `${scheme}://127.0.0.1:${peer.address().port}`, HA_TOKEN: "a-token-for-tests" };
  const { log, runtime } = await startMote(settings, { clock, readNetwork: () => cards, channels: [channel] });
  await vi.waitFor(() => expect(log.join()).toContain(`${unit}: `), { interval: 5 });
  const before = tries;
  for (cards of [LOOPBACK, WIFI]) {
    for (const poll of polls.splice(0)) poll();
    expect(runtime.health.warnings().some(({ name }) => name === "network")).toBe(cards === LOOPBACK);
  }
  await vi.waitFor(() => expect(tries).toBeGreaterThan(before), { interval: 5 });
  expect(heard).toEqual([false, true]);
});
