import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { IN_FLIGHT_MAX } from "../../src/kernel/net/mqtt-connection.js";
import { fakeClock, memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { connectedLink, eventually, memoryStatus, startedLink, testBroker } from "../support/broker.js";
import { testProxy } from "./proxy.js";

function listen(link, filter, options) {
  const heard = [];
  const stop = link.subscribe(
    filter,
    ({ payload, retained }) => heard.push(`${payload}${retained ? " (kept)" : ""}`),
    options,
  );
  return { heard, stop };
}

function nextChange(link) {
  return new Promise((resolve) => {
    const stop = link.onConnection((connected) => {
      stop();
      resolve(connected);
    });
  });
}

/** Resolves once the broker has sent everything that came before. */
async function drained(link) {
  const { heard, stop } = listen(link, "drain");
  await link.settled();
  await link.publish("drain", "mark");
  await eventually(() => expect(heard).toEqual(["mark"]));
  stop();
}

describe("connecting", () => {
  const guarded = () =>
    testBroker({
      authenticate: (_client, user, password, done) => done(null, `${user} ${password}` === "ann p@ss:w/rd"),
    });

  it("logs in from the settings or the URL, and shows no password", async () => {
    const broker = await guarded();
    const status = memoryStatus();
    await connectedLink(broker, { config: await testConfig({ MQTT_USERNAME: "ann", MQTT_PASSWORD: "p@ss:w/rd" }) });
    await connectedLink({ url: broker.url.replace("//", "//ann:p%40ss%3Aw%2Frd@") }, { status });
    expect(status.detail).toBe(`connected to ${broker.url}`);
  });

  it("names a refused login, and tries again", async () => {
    const broker = await guarded();
    const status = memoryStatus();
    const link = await startedLink({ url: broker.url.replace("//", "//ann:hunter2@") }, { status });
    expect(status.detail).toMatch(/refused the login.*MQTT_PASSWORD/);
    expect(status.detail).not.toContain("hunter2");
    broker.aedes.authenticate = (_client, _user, _password, done) => done(null, true);
    await eventually(() => expect(link.connected).toBe(true));
  });

  it("falls back to MQTT 3.1.1 when a broker that is there hangs up on 5", async () => {
    const proxy = await testProxy(await testBroker(), (chunk) => chunk.includes("MQTT\x05"));
    await connectedLink(proxy);
    expect(proxy.connections).toBe(4);
  });

  it("gives up on a broker that never greets", async () => {
    const [clock, status] = [fakeClock(), memoryStatus()];
    const proxy = Object.assign(await testProxy(await testBroker()), { silent: true });
    const starting = startedLink(proxy, { clock, status });
    await eventually(() => expect(proxy.connections).toBe(1));
    await clock.advance(10_000);
    await starting;
    expect(status.detail).toContain("does not answer");
  });

  it("failure mode 18: backs off, with jitter, while the broker is unreachable", async () => {
    const broker = await testBroker();
    await broker.stop();
    const timers = [];
    const after = (ms, run) => {
      if (ms < 10_000) timers.push({ ms, run });
      return () => {};
    };
    const clock = { ...fakeClock(), after };
    const status = memoryStatus();
    await startedLink(broker, { clock, status });
    expect(status.detail).toMatch(/unreachable \(ECONNREFUSED\).*MQTT_URL/);
    for (const [n, most] of [100, 200, 400, 800, 1600, 3200, 5000, 5000].entries()) {
      expect(timers[n].ms).toBeGreaterThanOrEqual(most / 2);
      expect(timers[n].ms).toBeLessThan(most);
      timers[n].run();
      await eventually(() => expect(timers).toHaveLength(n + 2));
    }
  });

  it("names the setting of a TLS file that it cannot use", async () => {
    const file = join(tempFolder(), "some.pem");
    const start = async (settings) =>
      startedLink({ url: "mqtts://127.0.0.1:1" }, { config: await testConfig(settings) });
    const naming = (pattern) => ({ code: "setting", message: expect.stringMatching(pattern) });
    await expect(start({ MQTT_CA_FILE: file })).rejects.toMatchObject(naming(/MQTT_CA_FILE.*ENOENT/));
    writeFileSync(file, "hello");
    await expect(start({ MQTT_CA_FILE: file })).rejects.toMatchObject(naming(/MQTT_CA_FILE.*not a PEM/));
    writeFileSync(file, "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n");
    await expect(start({ MQTT_CERT_FILE: file, MQTT_KEY_FILE: file })).rejects.toMatchObject(naming(/MQTT_KEY_FILE/));
  });

  it("announces itself only when asked to, and leaves a will", async () => {
    const broker = await testBroker();
    await (await connectedLink(broker)).stop();
    const link = await connectedLink(broker, { announce: true });
    const states = () => broker.payloads("agent/status");
    await eventually(() => expect(states()).toEqual(["online"]));
    broker.dropClients();
    await eventually(() => expect(states()).toEqual(["online", "offline", "online"]));
    await link.stop();
    await eventually(() => expect(states()).toEqual(["online", "offline", "online", "offline"]));
    expect(broker.published.every(({ retain }) => retain)).toBe(true);
  });

  it("stops although the broker has stalled", async () => {
    const clock = fakeClock();
    const proxy = await testProxy(await testBroker());
    const link = await connectedLink(proxy, { clock, announce: true });
    proxy.silent = true;
    await Promise.all([link.stop(), clock.advance(1000)]);
    await clock.advance(60_000);
    expect(link.connected).toBe(false);
    expect(proxy.connections).toBe(2);
  });

  it("failure mode 14: holds the same listeners and subscriptions after 1,000 reconnections", async () => {
    const [broker, clock] = [await testBroker(), fakeClock()];
    const timers = new Set();
    const after = (ms, run) => {
      const cancel = clock.after(ms, () => timers.delete(cancel) && run());
      timers.add(cancel);
      return () => timers.delete(cancel);
    };
    const config = await testConfig({ MQTT_URL: "embedded" });
    const link = await connectedLink(broker, { config, clock: { ...clock, after } });
    const { heard } = listen(link, "a/+");
    const sockets = () => process.getActiveResourcesInfo().filter((kind) => kind === "TCPSocketWrap").length;
    const socketsBefore = sockets();
    for (let n = 0; n < 1000; n++) {
      broker.dropClients();
      await nextChange(link);
      await Promise.all([nextChange(link), clock.advance(5000)]);
    }
    await link.settled();
    expect(broker.subscriptions()).toEqual(["a/+"]);
    await link.publish("a/b", "once");
    await drained(link);
    expect(heard).toEqual(["once"]);
    expect(timers.size).toBe(0);
    expect(sockets()).toBeLessThanOrEqual(socketsBefore);
  });
});

describe("publishing", () => {
  it("failure mode 17: fails at once while the broker is down, and never sends it later", async () => {
    const [broker, clock] = [await testBroker(), fakeClock()];
    const link = await connectedLink(broker, { clock });
    await Promise.all([nextChange(link), broker.stop()]);
    for (const qos of [0, 1]) {
      await expect(link.publish("heater/set", "ON", { qos })).rejects.toMatchObject({ code: "unavailable" });
    }
    await clock.advance(3_600_000);
    await broker.start();
    while (!link.connected) await clock.advance(100);
    await drained(link);
    expect(broker.payloads("heater/set")).toEqual([]);
  });

  it("failure mode 17: never repeats what a stalled broker did not acknowledge, and caps it", async () => {
    const [broker, clock] = [await testBroker(), fakeClock()];
    const proxy = await testProxy(broker);
    const link = await connectedLink(proxy, { clock });
    proxy.silent = true;
    const codes = Array.from({ length: IN_FLIGHT_MAX + 1 }, () =>
      link.publish("heater/set", "ON").catch(({ code }) => code),
    );
    expect(await codes.pop()).toBe("unavailable");
    await clock.advance(5000);
    expect(new Set(await Promise.all(codes))).toEqual(new Set(["timeout"]));
    proxy.silent = false;
    await Promise.all([nextChange(link), clock.advance(100)]);
    await drained(link);
    expect(broker.payloads("heater/set")).toEqual([]);
  });

  it("waits for an acknowledgement that is behind a large message", async () => {
    const clock = fakeClock();
    const proxy = await testProxy(await testBroker());
    const link = await connectedLink(proxy, { clock });
    proxy.silent = true;
    link.publish("heater/set", "ON").catch(() => {});
    const settle = () => new Promise((done) => setTimeout(done, 15));
    await proxy.inject(Buffer.of(0x30, 0xff, 0x7f, 0)).then(settle);
    await clock.advance(5000).then(settle);
    expect(link.connected).toBe(true);
    await Promise.all([nextChange(link), clock.advance(5000)]);
    expect(link.connected).toBe(false);
  });

  it("keeps topics that would cost the connection off the wire", async () => {
    const log = memoryLog();
    const link = await connectedLink(await testBroker(), { log, clock: fakeClock() });
    const unusable = ["", "a/#/b", "a\0", "a/".repeat(200)];
    for (const topic of unusable) await expect(link.publish(topic, "x")).rejects.toMatchObject({ code: "unavailable" });
    for (const filter of [...unusable, "$share/group", "$share/group/"]) listen(link, filter);
    await drained(link);
    expect(log.lines).toEqual(Array(6).fill(expect.stringContaining("not a usable topic filter")));
  });
});

describe("subscribing", () => {
  it("gives each listener a live message once, however filters overlap", async () => {
    const link = await connectedLink(await testBroker());
    const listeners = ["a/b", "a/b", "a/+", "+/b", "#"].map((filter) => listen(link, filter));
    await link.settled();
    for (const text of ["one", "two", "two"]) await link.publish("a/b", text);
    await drained(link);
    for (const { heard } of listeners) expect(heard.filter((text) => text !== "mark")).toEqual(["one", "two", "two"]);
  });

  it("failure mode 16: replays retained state to a new listener alone, and to all after a reconnection", async () => {
    const broker = await testBroker();
    await broker.publish("lamp", "ON", { retain: true });
    const link = await connectedLink(broker);
    const listeners = [];
    for (const filter of ["lamp", "lamp", "#"]) {
      listeners.push(listen(link, filter));
      await link.settled();
    }
    for (const { heard } of listeners) expect(heard.splice(0)).toEqual(["ON (kept)"]);
    broker.dropClients();
    await nextChange(link);
    await nextChange(link);
    await link.settled();
    for (const { heard } of listeners) expect(heard).toContain("ON (kept)");
  });

  it("leaves a filter when its last listener does", async () => {
    const broker = await testBroker();
    const link = await connectedLink(broker);
    const [first, second] = [listen(link, "a"), listen(link, "a")];
    await link.settled();
    first.stop();
    first.stop();
    await link.publish("a", "x");
    await drained(link);
    expect([first.heard, second.heard]).toEqual([[], ["x"]]);
    second.stop();
    await eventually(() => expect(broker.subscriptions()).toEqual([]));
  });

  it("settles only after subscriptions made from retained messages, which it batches", async () => {
    const broker = await testBroker();
    for (let n = 0; n < 250; n++) {
      await broker.publish(`config/${n}`, `state/${n}`, { retain: true });
      await broker.publish(`state/${n}`, "ON", { retain: true, qos: n % 2 });
    }
    const link = await connectedLink(broker, { clock: fakeClock() });
    const states = new Set();
    link.subscribe("config/#", ({ payload }) => link.subscribe(`${payload}`, ({ topic }) => states.add(topic)));
    await link.settled();
    expect(states.size).toBe(250);

    const batches = [];
    broker.aedes.on("subscribe", (filters) => batches.push(filters.length));
    for (let n = 0; n < 250; n++) listen(link, `more/${n}`);
    await link.settled();
    expect(batches).toEqual([100, 100, 50]);
  });

  it("settles when the broker stalls, and when it is gone", async () => {
    const [broker, clock] = [await testBroker(), fakeClock()];
    const proxy = await testProxy(broker);
    const link = await connectedLink(proxy, { clock });
    proxy.silent = true;
    listen(link, "a");
    await Promise.all([link.settled(), clock.advance(5000)]);
    expect(link.connected).toBe(true);
    await Promise.all([link.settled(), broker.stop()]);
    expect(link.connected).toBe(false);
  });

  it("contains a listener that throws", async () => {
    const log = memoryLog();
    const link = await connectedLink(await testBroker(), { log });
    link.subscribe("drain", () => JSON.parse("{"));
    await drained(link);
    expect(log.lines).toEqual([expect.stringContaining("a listener on drain failed")]);
  });

  it("reports a denied subscription, and keeps the rest of its batch", async () => {
    const log = memoryLog();
    const authorizeSubscribe = (_client, wanted, done) => done(null, wanted.topic === "secret" ? null : wanted);
    const link = await connectedLink(await testBroker({ authorizeSubscribe }), { log });
    listen(link, "secret");
    await drained(link);
    expect(log.lines).toEqual([expect.stringContaining("denied the subscription to secret")]);
  });

  it("flags payloads past MQTT_PAYLOAD_MAX_KB, however large, and reads on", async () => {
    const broker = await testBroker();
    const link = await connectedLink(broker, { config: await testConfig({ MQTT_PAYLOAD_MAX_KB: 1 }) });
    const heard = [];
    link.subscribe("big", ({ payload, oversized }) => heard.push(`${payload.length} ${oversized}`), { qos: 1 });
    await link.settled();
    for (const bytes of [1024, 1025, 20e6, 1]) await broker.publish("big", Buffer.alloc(bytes), { qos: 1 });
    await eventually(() => expect(heard).toEqual(["1024 false", "0 true", "0 true", "1 false"]));
  });
});
