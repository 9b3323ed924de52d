import { readdirSync } from "node:fs";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";
import { expect, it } from "vitest";
import { MB } from "../../src/kernel/memory-guard.js";
import { filesIn } from "../support/basics.js";
import { testBroker } from "../support/broker.js";
import { startMote } from "../support/mote.js";

it("failure mode 14: levels off over 20,000 messages from fresh senders and topics", async () => {
  setFlagsFromString("--expose-gc");
  const collect = runInNewContext("gc");
  const broker = await testBroker();
  const { say, folder, add, frames } = await startMote({
    BOARD: "tiny",
    MQTT_URL: broker.url,
    MQTT_TOPIC_IN: "in/#",
  });
  add("light", "Lamp");
  const tiers = new Set();
  let answered = () => {};
  broker.onPublish("agent/out", () => answered());
  const overMqtt = (n) =>
    new Promise((resolve) => {
      answered = resolve;
      broker.publish(`in/${n}`, { content: "is the lamp on?", chat_id: `chat-${n}` });
    });
  async function flood(from, to) {
    for (let n = from; n < to; n++) {
      if (n % 10 === 0) await overMqtt(n);
      else tiers.add((await say("is the lamp on?", { sender: `sender-${n}` })).tier);
    }
    // What the test itself has collected.
    broker.published.length = frames.length = 0;
    collect();
    return {
      heap: process.memoryUsage().heapUsed,
      sessions: filesIn(join(folder, "sessions")).length,
      files: filesIn(folder).length,
      descriptors: readdirSync("/dev/fd").length,
      listeners: process.eventNames().flatMap((name) => process.listeners(name)).length,
      subscriptions: broker.subscriptions().length,
    };
  }
  const { heap: warm, ...early } = await flood(0, 4000);
  const { heap, ...late } = await flood(4000, 20_000);
  expect([...tiers]).toEqual(["reflex"]);
  expect(late).toEqual({ ...early, sessions: 16 });
  // A leak of 100 bytes a message would show.
  expect(heap - warm).toBeLessThan(1.5 * MB);
});
