/** Opens a copy of a kept data folder, and reads back through the product all that make-folder.ts put there. */

import { chmodSync, cpSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { openHistory } from "../../src/cli/chat-loop.js";
import { HANDLERS } from "../../src/control/serve.js";
import { systemClock } from "../../src/kernel/clock.js";
import { packagePath } from "../../src/kernel/paths.js";
import { readArchive } from "../../src/kernel/storage/archive.js";
import { idOf } from "../../src/memory/notes/note-file.js";
import { Past } from "../../src/memory/notes/past.js";
import { Store } from "../../src/memory/search/store.js";
import { loadRoles } from "../../src/tasks/planned/agents/roles.js";
import { telegramMock } from "../channels/app-mocks.js";
import { MockHomeAssistant } from "../home/home-assistant/mock-server.js";
import { filesIn, tempFolder } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { startMote } from "../support/mote.js";

const KEPT = packagePath("test", "fixtures", "data");
export const RELEASES = readdirSync(KEPT);
const ANYWHERE = {
  MQTT_URL: "embedded",
  MQTT_EMBEDDED_PORT: 0,
  OFFLINE: true,
  CONFIRM_WAIT_MS: 10,
  APPROVAL_TIMEOUT_S: 3600,
};

/** Git keeps no modes, so the copy is given those that Mote gave. */
export function copyOf(release) {
  const root = tempFolder();
  cpSync(join(KEPT, release), root, { recursive: true });
  for (const path of filesIn(root)) chmodSync(path, 0o600);
  for (const name of ["hub", "node"]) chmodSync(join(root, name), 0o700);
  return {
    root,
    hub: join(root, "hub"),
    node: join(root, "node"),
    ...JSON.parse(readFileSync(join(root, "made.json"))),
  };
}

/** It shows `nowMs`, in the same boot in which the open question was asked. */
function clockOf({ hub }, nowMs) {
  const door = filesIn(join(hub, "sessions")).find((path) => path.includes("/door-"));
  const askedMs = Number(/"uptimeMs":([\d.]+)/.exec(readFileSync(door, "utf8"))?.[1] ?? 0);
  const start = systemClock.uptimeMs();
  const elapsed = () => Math.round(systemClock.uptimeMs() - start) + 1;
  return { ...systemClock, bootId: () => "later", now: () => nowMs + elapsed(), uptimeMs: () => askedMs + elapsed() };
}

export async function open(made, nowMs, more = {}) {
  const [telegram, assistant] = [await telegramMock(), await new MockHomeAssistant().listen()];
  onTestFinished(() => assistant.close());
  // It never says what it has, so what it had last time stands.
  assistant.answers.get_config = () => {
    throw Object.assign(new Error("Starting."), { code: "unknown_error" });
  };
  const peers = { ...telegram.settings, HA_URL: assistant.url, WS: true, WS_PORT: 0, HUB_MDNS: false };
  const clock = clockOf(made, nowMs);
  const mote = await startMote({ ...ANYWHERE, ...peers, ...more }, { folder: made.hub, clock });
  const ask = (method, params = {}) => HANDLERS[method](mote.runtime, params, {});
  const tell = async (text, chat = "test") => (await mote.say(text, { channel: "cli", chat })).content;
  const use = async (name, args = {}) => (await mote.call(name, args)).text;
  return { ...mote, made, clock, telegram, ask, tell, use };
}

/** The node must know its key and the hub's certificate, and the hub must know the node. */
async function rejoin({ runtime, made, clock, ask, log }) {
  const settings = { ...ANYWHERE, HUB_URL: `wss://127.0.0.1:${runtime.http.port}` };
  const node = await startMote(settings, { folder: made.node, clock, writeLog: (line) => log.push(line) });
  const isRefused = () => log.some((line) => /node\.json.*Upgrade Mote/.test(line));
  await eventually(async () => expect(isRefused() || (await ask("mesh")).nodes[0].online).toBe(true));
  const devices = node.runtime.home.devices.map(({ name }) => name);
  const isJoined = (await ask("mesh")).nodes[0].online;
  await node.runtime.stop();
  return isJoined && devices;
}

async function redeliver({ telegram, made, log }) {
  if (log.some((line) => /chats.*Upgrade Mote/.test(line))) return "";
  const [id] = JSON.parse(readFileSync(join(made.hub, "chats-telegram.json"))).data.seen;
  telegram.deliver({ id: Number(id), text: "/time" });
  telegram.deliver({ id: Number(id) + 1, text: "/help" });
  await eventually(() => expect(telegram.sent).not.toEqual([]));
  return telegram.sent[0].text;
}

async function collect({ runtime, tell }) {
  const notices = [];
  runtime.bus.inbox("cli").onNotice((...notice) => notices.push(notice) > 0);
  await tell("/time", "tools");
  return notices;
}

const vectors = (name) => (mote) =>
  new Store(join(mote.made.hub, "index", name), "int8", (fault) => mote.log.push(fault)).size;
const session =
  (channel, chat) =>
  ({ runtime, made }) => {
    const name = readdirSync(join(made.hub, "sessions", channel)).find((each) => each.startsWith(`${chat}-`));
    return runtime.parts.sessions.peek({ channel }, name).entries;
  };

/** What is read, how, and what must be in it as JSON. */
export const READINGS = [
  ["settings", ({ runtime: { config } }) => [config.TIME_ZONE, config.HA_TOKEN], /Europe\/Berlin.*mock-token/],
  ["the board", ({ runtime }) => runtime.config.DEVICES_MAX, /777/],
  ["the identity", ({ runtime, made }) => runtime.config.WS_TOKEN === made.token, /true/],
  ["a phone", async ({ runtime, made }) => (await runtime.keyring()).passOfToken(made.phone), /Kitchen Tablet/],
  ["devices and overrides", ({ runtime }) => runtime.home.devices.map(({ aliases }) => aliases), /Water Boiler/],
  ["a taught name", ({ runtime }) => runtime.home.devices.map(({ aliases }) => aliases), /green lamp/],
  ["what a node lent", ({ ask }) => ask("devices"), /Shed Fan/],
  [
    "Home Assistant's claim",
    ({ runtime, add }) =>
      add("light", "Twin", { source: "file", marks: ["entity light porch"] }) &&
      runtime.home.devices.some(({ name }) => name === "Twin"),
    /false/,
  ],
  ["the roster", ({ ask }) => ask("mesh"), /"name":"shed"/],
  ["a node's key, and the certificate", rejoin, /Shed Fan/],
  ["a pairing", async ({ runtime }) => (await runtime.pairing()).roleOf("telegram", "7"), /member/],
  ["the messages seen", redeliver, /Say what you want/],
  ["the policy", ({ use }) => use("wifi_connect", { ssid: "none" }), /policy/],
  ["a tool that is off", ({ use }) => use("run_code", { code: "1" }), /off|disabled/],
  ["an OpenAPI document", async ({ ask }) => (await ask("tools")).map(({ name }) => name), /garden_rain/],
  ["a script", async ({ ask }) => (await ask("tools")).map(({ name }) => name), /chant/],
  ["a skill", ({ use }) => use("read_skill", { name: "bins" }), /The blue one/],
  [
    "an agent",
    ({ made, log }) => loadRoles({ folder: made.hub, warn: (_, fault) => log.push(fault) }),
    /Tends the beds/,
  ],
  ["the workspace", ({ use }) => use("read_file", { path: "list.txt" }), /oats/],
  [
    "a result",
    ({ use, made }) => use("read_result", { reference: `result:${readdirSync(join(made.hub, "results"))[0]}` }),
    /la la/,
  ],
  ["the journal", ({ runtime }) => runtime.parts.journal.read(1e6), /turn on the Kettle.*lock the Front Door/],
  ["traces", ({ runtime }) => runtime.tracer.last(1000), /spare key.*unlock the front door/],
  ["a model's calls", session("cli", "tea"), /cuppa.*device_set.*Turned on the Kettle/],
  ["an open question", session("cli", "door"), /"question":\{.*"summary":"unlock the Front Door"/],
  ["an app's chat", session("telegram", "7"), /turn on the desk lamp/],
  ["typed lines", ({ made }) => openHistory(made.hub).data, /is the kettle on/],
  ["notes", ({ ask }) => ask("memory", { of: "notes" }), /^(?=.*under the blue pot)(?=.*the plumber came)/],
  [
    "a replaced note",
    ({ made }) => new Past(made.hub).behind([idOf("memory/MEMORY.md", "the spare key is under the blue pot")]),
    /in the shed/,
  ],
  ["a document", ({ use }) => use("knowledge_search", { query: "dishwasher E24" }), /drain is blocked/],
  ["the notes' index", vectors("notes.vectors"), /^[1-9]/],
  ["the documents' index", vectors("knowledge.vectors"), /^1$/],
  ["lessons", ({ use }) => use("experience_list"), /^(?=.*cuppa)(?=.*reading time)/],
  ["usage", ({ tell }) => tell("/cost"), /2,?800|2\.8k/],
  ["a schedule", ({ use }) => use("schedule_list"), /Kettle.*every weekday at 06:30/],
  ["a rule and its runs", ({ ask }) => ask("agenda", { of: "rules" }), /"name":"Tea".*"ranMs":\d/],
  [
    "tasks",
    ({ ask }) => ask("agenda", { of: "tasks" }),
    /^(?=.*Light the desk","status":"completed)(?=.*Soak the beans)/,
  ],
  ["a backup", ({ made }) => readArchive(join(made.hub, "backups", "by-hand.tar.gz")), /data\/jobs\.json/],
];

/** These rightly lapse, so they are read on the day that they were stored. */
export const PASSING = [
  ["a cookie", async ({ runtime, made }) => (await runtime.keyring()).passOfCookie(made.cookie), /Kitchen Tablet/],
  ["a reminder", ({ use }) => use("schedule_list"), /Change the filter/],
  ["an answer", ({ tell }) => tell("yes", "door"), /command to unlock the Front Door/],
  ["a notice", collect, /Tea is ready/],
];
