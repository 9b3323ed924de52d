import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { WebSocket } from "ws";
import cliChannel from "../../channels/cli.js";
import mqttChannel from "../../channels/mqtt.js";
import websocketChannel from "../../channels/websocket.js";
import { Bus } from "../../src/kernel/bus.js";
import { abortable, systemClock } from "../../src/kernel/clock.js";
import { isFinal } from "../../src/kernel/frames.js";
import { ControlSocket, connectToOwner } from "../../src/kernel/net/control-socket.js";
import { startHttpPort } from "../../src/kernel/net/http-server.js";
import { memoryLog, tempFolder, testConfig } from "../support/basics.js";
import { connectedLink, eventually, memoryStatus, testBroker } from "../support/broker.js";

export const TOKEN = "a-token-for-tests";

/**
 * A real bus whose agent echoes. "hold" waits for `release()`, "stream" sends progress first, "crash" throws, and a
 * question asks for approval.
 */
export async function scriptedBus(overrides = {}) {
  const config = await testConfig({ WS_PORT: 0, WS_TOKEN: TOKEN, ...overrides });
  const log = memoryLog();
  const heard = [];
  const held = [];
  const bus = new Bus({
    config,
    log,
    clock: systemClock,
    redact: (text) => text,
    admit() {},
    async handle(inbound) {
      const { text, signal, emit } = inbound;
      heard.push(inbound);
      if (text === "hold") await abortable(new Promise((release) => held.push(release)), signal);
      if (text === "stream") for (const content of ["str", "eam"]) emit({ type: "delta", content });
      if (text === "crash") throw new TypeError("a bug");
      const expects = text.endsWith("?") ? { expects: "approval" } : undefined;
      return { type: "response", tier: "reflex", content: text, ...expects };
    },
  });
  onTestFinished(() => bus.close());
  const status = memoryStatus();
  return {
    config,
    log,
    status,
    heard,
    bus,
    release: () => held.shift()(),
    async run(channel, parts) {
      const running = await channel.start({ config, log, status, inbox: bus.inbox(channel.name), ...parts });
      onTestFinished(() => running.stop());
      return running;
    },
  };
}

/** One end of a conversation. `write` sends text or bytes, and the transport calls `hear` with each frame. */
function talker(write) {
  const frames = [];
  const send = (frame) => write(typeof frame === "string" || Buffer.isBuffer(frame) ? frame : JSON.stringify(frame));
  /** Waits until there are this many final frames in all, and returns them. */
  const finals = async (count) => {
    await eventually(() => expect(frames.filter(isFinal).length).toBeGreaterThanOrEqual(count));
    return frames.filter(isFinal);
  };
  return {
    frames,
    finals,
    send,
    hear: (text) => frames.push(JSON.parse(text)),
    say: (content, rest) => send({ type: "message", content, ...rest }),
    /** Sends a frame, and returns the next final one. */
    async ask(frame) {
      const before = frames.filter(isFinal).length;
      send(frame);
      return (await finals(before + 1))[before];
    },
  };
}

export async function serveCli(agent) {
  const folder = tempFolder();
  const socket = new ControlSocket();
  await socket.claim(folder);
  onTestFinished(() => socket.close());
  await agent.run(cliChannel, { socket });
  socket.serve(() => {});
  return {
    async connect() {
      const peer = await connectToOwner(folder);
      const client = talker((data) => peer.write(Buffer.concat([Buffer.from(data), Buffer.from("\n")])));
      let rest = "";
      peer.setEncoding("utf8").on("data", (text) => {
        const lines = (rest + text).split("\n");
        rest = lines.pop();
        for (const line of lines) client.hear(line);
      });
      onTestFinished(() => peer.destroy());
      return client;
    },
  };
}

export async function serveWebSocket(agent) {
  const http = await startHttpPort({ config: agent.config, log: agent.log, ready: () => true });
  onTestFinished(() => http.stop());
  const running = await agent.run(websocketChannel, { http });
  return {
    running,
    async connect({ path = "/", token = agent.config.WS_TOKEN, ...options } = {}) {
      const headers = { Authorization: `Bearer ${token}` };
      const ws = new WebSocket(`ws://127.0.0.1:${http.port}${path}`, { headers, ...options });
      const client = talker((data) => ws.send(data));
      const closed = new Promise((resolve) => ws.on("close", resolve));
      ws.on("message", client.hear);
      onTestFinished(() => ws.terminate());
      await once(ws, "open");
      return { ...client, ws, closed };
    },
  };
}

export async function serveMqtt(agent, given) {
  const broker = given ?? (await testBroker());
  const mqtt = await connectedLink(broker, { config: agent.config, log: agent.log, announce: true });
  const running = await agent.run(mqttChannel, { mqtt });
  await eventually(() => expect(agent.status.detail).not.toBe("starting"));
  return {
    broker,
    mqtt,
    running,
    async connect(topic = "agent/in") {
      const link = await connectedLink(broker);
      const client = talker((data) => link.publish(topic, data));
      link.subscribe(agent.config.MQTT_TOPIC_OUT, ({ payload }) => client.hear(payload), { qos: 1 });
      await link.settled();
      return client;
    },
  };
}
