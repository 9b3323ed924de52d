/**
 * Uses a built Mote as a household would, and keeps its data folders in test/fixtures/data/VERSION:
 *
 *     npx tsx test/compatibility/make-folder.ts [PATH/TO/mote.cjs]
 *
 * It needs the default embedder in the model store, and `script`. Every secret is made up, and every peer a mock.
 */
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { request as requestTls } from "node:https";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { connectAsync } from "mqtt";
import { packagePath } from "../../src/kernel/paths.js";
import { MockHomeAssistant } from "../home/home-assistant/mock-server.js";

const BIN = process.argv[2] ?? packagePath("dist", "mote.cjs");
/** Fixed, since a document's path is stored. */
const WORK = "/tmp/mote-fixture";
const [HUB, NODE] = [join(WORK, "hub"), join(WORK, "node")];
const [PORT, BROKER_PORT] = [28_701, 28_702];
const made = {};

const device = (kind, topic, more) => ({ kind, command_topic: `${topic}/set`, state_topic: topic, ...more });
const WRITTEN = {
  "anonymous.cjs": 'Object.assign(require("os"), { hostname: () => "mote", networkInterfaces: () => ({}) });',
  "manuals/dishwasher.md": "# Dishwasher\n\n## Errors\n\nE24 means that the drain is blocked. Clean the filter.\n",
  "garden.json": {
    openapi: "3.1.0",
    info: { title: "Garden", version: "1" },
    paths: { "/rain": { get: { operationId: "rain", summary: "How much it has rained" } } },
  },
  "hub/devices.json": {
    "Desk Lamp": device("switch", "desk", { area: "Study" }),
    Kettle: device("switch", "kettle", { area: "Kitchen" }),
    "Front Door": device("lock", "door", { state_locked: "LOCK", state_unlocked: "UNLOCK" }),
  },
  "hub/overrides.json": { Kettle: { aliases: ["Water Boiler"] } },
  "hub/policy.json": { rules: [{ tool: "wifi_connect", decision: "deny" }] },
  "hub/boards/cupboard.json": { version: 1, extends: "generic", config: { DEVICES_MAX: 777 } },
  "hub/agents/gardener.json": { version: 1, description: "Tends the beds.", system_prompt: "You tend the beds." },
  "hub/skills/bins.md": "# Bins\n\nWhich bin goes out.\n\nThe blue one, on Tuesdays.\n",
  "hub/scripts/chant.js": 'export default { description: "Chants.", effect: "read", run: () => "la ".repeat(800) };\n',
  "hub/HEARTBEAT.md": "- [x] Is the freezer cold?\n",
  "hub/mcp.json": { version: 1, mcpServers: { pantry: { command: "pantry-server", disabled: true } } },
  "node/devices.json": { "Shed Fan": device("switch", "shed") },
};

/** Telegram, and a remote model that knows two wishes. */
async function startPeers() {
  const updates = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "{}");
    const reply = (json) => response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(json));
    if (request.url.endsWith("/getUpdates"))
      return sleep(200).then(() => reply({ ok: true, result: updates.splice(0) }));
    if (!body.messages) return reply({ ok: true, result: { id: 1, is_bot: true, username: "HomeBot" } });
    const isSong = JSON.stringify(body.messages.at(-1)).includes("famous");
    const call = isSong
      ? { name: "chant", arguments: "{}" }
      : { name: "device_set", arguments: '{"name":"Kettle","action":"on"}' };
    const isAsked = body.messages.at(-1).role === "user";
    const message = isAsked
      ? { tool_calls: [{ id: "call_1", type: "function", function: call }] }
      : { content: "Done." };
    reply({ choices: [{ message, finish_reason: "stop" }], usage: { prompt_tokens: 700, completion_tokens: 20 } });
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const write = (words) => {
    const [id, date] = [updates.length + Date.now(), Math.floor(Date.now() / 1000)];
    const message = { message_id: id, date, text: words, from: { id: 7, first_name: "Kim" }, chat: { id: 7 } };
    updates.push({ update_id: id, message });
  };
  return { url: `http://127.0.0.1:${server.address().port}`, write };
}

const peers = await startPeers();
const assistant = await new MockHomeAssistant().listen();
assistant.add("light.porch", {
  state: "off",
  attributes: { friendly_name: "Porch Light" },
  entry: { platform: "mqtt", unique_id: "porch" },
});

/** What is true only of this run stays out of config.json. */
const envOf = (home, more) => ({
  PATH: process.env.PATH,
  HOME: process.env.HOME,
  TZ: "UTC",
  NODE_OPTIONS: `--require ${WORK}/anonymous.cjs`,
  MOTE_HOME: home,
  MOTE_OFFLINE: "true",
  MOTE_LLM_LOCAL_MODEL: "none",
  MOTE_NETWORK_WATCH: "false",
  ...more,
});
const HUB_ENV = envOf(HUB, {
  MOTE_WS_PORT: PORT,
  MOTE_MQTT_URL: "embedded",
  MOTE_MQTT_EMBEDDED_PORT: BROKER_PORT,
  MOTE_HA_URL: assistant.url,
  MOTE_TELEGRAM_URL: peers.url,
  MOTE_TELEGRAM_TOKEN: "1234:made-up",
  MOTE_LLM_REMOTE_URL: `${peers.url}/v1`,
  MOTE_LLM_REMOTE_MODEL: "scripted",
  MOTE_HUB_MDNS: "false",
  MOTE_JOURNAL_MAX_KB: 6,
  MOTE_TOOL_OUTPUT_MAX_KB: 1,
  MOTE_TRACE_MAX_KB: 6,
});

async function run(env, ...args) {
  const { stdout } = await promisify(execFile)(process.execPath, [BIN, ...args], { env, cwd: WORK });
  console.log(`mote ${args.join(" ").slice(0, 70)}\n  ${stdout.trim().slice(0, 200)}`);
  return stdout.trim();
}
const mote = (...args) => run(HUB_ENV, ...args);

async function until(what, isSo) {
  for (let tries = 0; !(await isSo()); tries++) {
    if (tries > 200) throw new Error(`Gave up waiting for ${what}.`);
    await sleep(200);
  }
}
const stored = (name) => until(name, () => existsSync(join(HUB, name)));

async function serve(env) {
  const child = spawn(process.execPath, [BIN, "run"], { env, stdio: ["ignore", "ignore", "inherit"] });
  process.on("exit", () => child.kill());
  await until("the service", () => existsSync(join(env.MOTE_HOME, "mote.sock")));
  return () => Promise.all([once(child, "close"), child.kill()]);
}

/** One process for many lines. */
async function chat(id, lines) {
  const chatting = promisify(execFile)(process.execPath, [BIN, "chat", "--chat", id], { env: HUB_ENV });
  chatting.child.stdin.end(lines.join("\n"));
  console.log([...new Set((await chatting).stdout.split("\n"))].join("\n").slice(0, 900));
}

async function setUp() {
  rmSync(WORK, { recursive: true, force: true });
  for (const [name, content] of Object.entries(WRITTEN)) {
    mkdirSync(dirname(join(WORK, name)), { recursive: true, mode: 0o700 });
    writeFileSync(join(WORK, name), typeof content === "string" ? content : `${JSON.stringify(content, null, 2)}\n`);
  }
  const settings = {
    BOARD: "cupboard",
    HUB: "true",
    WS_TLS: "true",
    HA_TOKEN: assistant.token,
    TIME_ZONE: "Europe/Berlin",
  };
  for (const pair of Object.entries(settings)) await mote("config", "set", ...pair);
  await mote("openapi", "add", "garden", "garden.json", "https://garden.example", "--header", "X-Key: made-up-key");
}

async function playDevices() {
  const client = await connectAsync(`mqtt://127.0.0.1:${BROKER_PORT}`, { reconnectPeriod: 0 });
  client.on("message", (topic, command) => client.publish(topic.replace("/set", ""), command));
  await client.subscribeAsync("+/set");
  for (const topic of ["desk", "kettle"]) await client.publishAsync(topic, "OFF");
}

async function logIn(token) {
  const [ca, headers] = [readFileSync(join(HUB, "certificate.pem")), { "content-type": "application/json" }];
  const request = requestTls(`https://127.0.0.1:${PORT}/api/session`, { method: "POST", ca, headers });
  const [response] = await once(request.end(JSON.stringify({ token })), "response");
  return response.resume().headers["set-cookie"][0].split(";")[0];
}

async function letIn() {
  made.token = await mote("config", "get", "WS_TOKEN");
  made.phone = JSON.parse(await mote("access", "add", "Kitchen Tablet", "--role", "member", "--json")).token;
  made.cookie = await logIn(made.phone);
  await mote("chats", "approve", "telegram:7");
  peers.write("turn on the desk lamp");
  await stored("chats-telegram.json");
  const offer = await mote("nodes", "code");
  for (const [, name, value] of offer.matchAll(/config set (HUB_TOKEN|HUB_FINGERPRINT) (\S+)/g)) {
    await run(envOf(NODE), "config", "set", name, value);
  }
  await run(envOf(NODE), "config", "set", "NODE_NAME", "shed");
  await run(envOf(NODE), "config", "set", "HUB_URL", `wss://127.0.0.1:${PORT}`);
  const stop = await serve(envOf(NODE, { MOTE_WS: "false", MOTE_MQTT_URL: "embedded", MOTE_MQTT_EMBEDDED_PORT: 0 }));
  await stored("node-catalogue.json");
  await stop();
}

async function liveIn() {
  await chat(
    "busy",
    Array.from({ length: 10 }, (_, n) => `turn ${n % 2 ? "on" : "off"} the desk lamp`),
  );
  await chat("tea", ["I could murder a cuppa"]);
  await chat("notes", [
    "/init",
    "remember that the spare key is in the shed",
    "remember that the spare key is under the blue pot",
    "/note the plumber came",
    "when I say reading time, turn on the desk lamp",
    "call the desk lamp the green lamp",
  ]);
  await mote("knowledge", "add", "manuals");
  await mote("tools", "disable", "run_code");
  await mote("tools", "call", "write_file", '{"path":"list.txt","content":"milk\\n"}', "--yes");
  await mote("tools", "call", "edit_file", '{"path":"list.txt","old_string":"milk","new_string":"oats"}', "--yes");
  await chat("song", ["give us your famous chant"]);
  await mote("jobs", "add", "weekdays at 6:30", "turn on the kettle");
  await mote("jobs", "add", '{"name":"filter","when":{"in_s":2592000},"steps":[{"say":"Change the filter."}]}');
  await mote(
    "rules",
    "add",
    '{"name":"Tea","trigger":{"device":"Kettle","is":"off"},"steps":[{"say":"Tea is ready."}]}',
    "--yes",
  );
  await mote("ask", "turn off the kettle");
  await stored("notices.json");
  const task = (goal, plan) => JSON.stringify({ goal, agent_config: { plan } });
  await mote("task", "submit", task("Light the desk", [{ do: "turn on the desk lamp" }]), "--wait");
  await mote(
    "task",
    "submit",
    task("Soak the beans", [
      { id: "soak", wait_s: 86_400 },
      { say: "Soaked.", needs: ["soak"] },
    ]),
  );
  await mote("task", "pause", "t2");
  const typing = spawn("script", ["-qc", `node ${BIN} chat --chat typed`, "/dev/null"], { env: HUB_ENV });
  let shown = "";
  typing.stdout.on("data", (chunk) => (shown += chunk));
  await until("the prompt", () => shown.includes("> "));
  typing.stdin.write("is the kettle on?\r");
  await until("the answer", () => shown.includes("is off"));
  typing.stdin.end("\x04");
  await once(typing, "close");
  await chat("door", ["lock the front door", "unlock the front door"]);
}

await setUp();
const stop = await serve(HUB_ENV);
await playDevices();
await letIn();
await liveIn();
made.at = Date.now();
await stop();
assistant.close();
const { MOTE_LLM_LOCAL_MODEL: _, ...withEmbedder } = envOf(HUB);
const stopIndexing = await serve({ ...withEmbedder, MOTE_WS: "false" });
for (const store of ["memory", "knowledge"]) await run(withEmbedder, store, "search", "key drain");
await until("the index", () => existsSync(join(HUB, "index")) && readdirSync(join(HUB, "index")).length > 1);
await stopIndexing();
await mote("backup", join(HUB, "backups", "by-hand.tar.gz"));

const target = packagePath("test", "fixtures", "data", await mote("--version"));
if (existsSync(target)) throw new Error(`${target} is there already, and a released folder never changes.`);
for (const name of ["hub", "node"]) cpSync(join(WORK, name), join(target, name), { recursive: true });
writeFileSync(join(target, "made.json"), `${JSON.stringify(made, null, 2)}\n`);
rmSync(WORK, { recursive: true });
process.exit();
