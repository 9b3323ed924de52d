import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, it, onTestFinished } from "vitest";
import { tempFolder } from "../support/basics.js";
import { eventually, testBroker } from "../support/broker.js";
import { mockLlm } from "../support/mock-llm.js";

const MOTE = join(import.meta.dirname, "../../dist/mote.cjs");

/** A broker with one device that never answers, and the environment of a Mote that uses it. */
async function setUp(kind, name, settings = {}) {
  const broker = await testBroker();
  const config = { name, command_topic: "thing/set", state_topic: "thing/state" };
  await broker.publish(`homeassistant/${kind}/thing/config`, config, { retain: true });
  const symbols = { HOME: tempFolder(), BOARD: "generic", WS: "false", LLM_LOCAL_MODEL: "none", MQTT_URL: broker.url };
  const env = Object.fromEntries(
    Object.entries({ ...symbols, ...settings }).map(([key, value]) => [`MOTE_${key}`, value]),
  );
  const ask = async (text) => (await promisify(execFile)(process.execPath, [MOTE, "ask", text], { env })).stdout;
  return { broker, env, ask };
}

it("failure mode 7: a command cut off by kill -9 is recorded as unknown and not repeated", async () => {
  const llm = await mockLlm(["Hi."]);
  const { broker, env, ask } = await setUp("switch", "Pulse", { CONFIRM_WAIT_MS: "25000", LLM_REMOTE_URL: llm.url });
  const service = spawn(process.execPath, [MOTE, "run"], { env, stdio: "ignore" });
  onTestFinished(() => void service.kill("SIGKILL"));
  broker.onPublish("thing/set", () => service.kill("SIGKILL"));
  await eventually(() => expect(broker.subscriptions()).toContain("thing/state"));
  await Promise.all([once(service, "exit"), expect(ask("turn on the pulse")).rejects.toThrow()]);

  expect(await ask("hello")).toContain("Hi.");
  expect(llm.requests[0].messages.find(({ role }) => role === "tool").content).toContain("unknown");
  const journal = readFileSync(join(env.MOTE_HOME, "journal.jsonl"), "utf8").trim().split("\n").slice(1);
  expect(journal.map((line) => JSON.parse(line))).toMatchObject([
    { event: "begin" },
    { event: "end", outcome: "unknown" },
  ]);
  expect(broker.payloads("thing/set")).toEqual(["ON"]);
});

it("keeps an approval between two one-off commands", async () => {
  const { broker, ask } = await setUp("lock", "Side Door", { CONFIRM_WAIT_MS: "10" });
  expect(await ask("unlock the side door")).toContain("Shall I unlock the Side Door?");
  expect(broker.payloads("thing/set")).toEqual([]);
  await ask("yes");
  expect(broker.payloads("thing/set")).toEqual(["UNLOCK"]);
});
