import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { onTestFinished, vi } from "vitest";
import { systemClock } from "../../src/kernel/clock.js";
import { createAedes } from "../../src/kernel/net/embedded-broker.js";
import { MqttLink } from "../../src/kernel/net/mqtt-link.js";
import { covers } from "../../src/kernel/net/topics.js";
import { memoryLog, testConfig } from "./basics.js";

/** Polls until `check` stops throwing, with room for a loaded machine. */
export const eventually = (check) => vi.waitFor(check, { timeout: 15_000, interval: 5 });

/**
 * An MQTT 3.1.1 broker on a free loopback port, stopped when the current test ends. `options` go to aedes.
 * A restart keeps the port and `published`, and forgets retained messages.
 */
export async function testBroker(options = {}) {
  const sockets = new Set();
  const listeners = [];
  const server = createServer({ noDelay: true }, (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    broker.aedes.handle(socket);
  });
  const broker = {
    port: 0,
    url: "",
    aedes: undefined,
    /** What clients have published, wills included: `{ topic, payload, qos, retain }`, with the payload as text. */
    published: [],
    /** The payloads that clients have published under a filter. */
    payloads: (filter) => broker.published.filter(({ topic }) => covers(filter, topic)).map(({ payload }) => payload),
    /** Calls back with each later entry of `published` under a filter, as a device would hear it. */
    onPublish: (filter, listener) => void listeners.push({ filter, listener }),
    /** Publishes as the broker itself. Anything but text or a Buffer is sent as JSON. */
    publish(topic, value, { retain = false, qos = 0 } = {}) {
      const payload = Buffer.from(typeof value === "string" || Buffer.isBuffer(value) ? value : JSON.stringify(value));
      return new Promise((resolve, reject) =>
        broker.aedes.publish({ topic, payload, retain, qos }, (error) => (error ? reject(error) : resolve())),
      );
    },
    /** The filters that connected clients hold. */
    subscriptions: () => Object.values(broker.aedes.clients).flatMap((client) => Object.keys(client.subscriptions)),
    /** Cuts every connection and keeps running. */
    dropClients() {
      for (const socket of sockets) socket.destroy();
    },
    async start() {
      const aedes = await createAedes(options);
      aedes.on("publish", ({ topic, payload, qos, retain }, client) => {
        if (!client) return;
        const entry = { topic, payload: payload.toString(), qos, retain };
        broker.published.push(entry);
        for (const { filter, listener } of listeners) if (covers(filter, topic)) listener(entry);
      });
      broker.aedes = aedes;
      await once(server.listen(broker.port, "127.0.0.1"), "listening");
      const { port } = server.address();
      Object.assign(broker, { port, url: `mqtt://127.0.0.1:${port}` });
    },
    async stop() {
      if (!server.listening) return;
      const closed = new Promise((done) => server.close(done));
      broker.dropClients();
      await Promise.all([closed, new Promise((done) => broker.aedes.close(done))]);
    },
    async restart() {
      await broker.stop();
      await broker.start();
    },
  };
  await broker.start();
  onTestFinished(broker.stop);
  return broker;
}

/** A status that keeps what it was last told. */
export function memoryStatus() {
  const status = {
    isUp: false,
    detail: "",
    up: (detail = "") => void Object.assign(status, { isUp: true, detail }),
    down: (detail) => void Object.assign(status, { isUp: false, detail }),
  };
  return status;
}

/** A link whose first attempt is over, stopped when the current test ends. `options` replace those of `MqttLink`. */
export async function startedLink({ url }, options = {}) {
  const link = new MqttLink({
    config: options.config ?? (await testConfig()),
    clock: systemClock,
    log: memoryLog(),
    status: memoryStatus(),
    url,
    clientId: `test-${randomUUID()}`,
    announce: false,
    ...options,
  });
  onTestFinished(() => link.stop());
  await link.start();
  await link.firstAttempt;
  return link;
}

/** The same, but it fails the test unless the link is connected. */
export async function connectedLink(broker, options = {}) {
  const status = options.status ?? memoryStatus();
  const link = await startedLink(broker, { ...options, status });
  if (!link.connected) throw new Error(`The link did not connect: ${status.detail}`);
  return link;
}
