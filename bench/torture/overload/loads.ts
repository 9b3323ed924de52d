/** The ways in which a service is given too much. Each returns what came of it, in words. */
import { once } from "node:events";
import { connect, type Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import type { WebSocket } from "ws";
import type { Config } from "../../../src/kernel/config/symbols.gen.js";
import { MB } from "../../../src/kernel/memory-guard.js";
import type { Random } from "../../../train/random.js";
import type { Service } from "../../processes.js";
import { Counts, type Door, type Ending, type HttpDoor, messageOf, openSocket, socketDoor } from "../load/doors.js";
import { lampName, type Stage, TOKEN, until } from "../load/stage.js";

/** A little over ten, since a generator runs late. */
const MULTIPLE = 11;
const CHANNELS = { websocket: 6, mqtt: 3, http: 1 };

export interface Siege {
  stage: Stage;
  mote: Service;
  config: Config;
  lamps: number;
  doors: { websocket: Door; mqtt: Door; http: HttpDoor };
  random: Random;
  floodMs: number;
  fault(what: string): void;
}

let serial = 0;

function say({ doors, random }: Siege, text: string, channel = random.weighted(CHANNELS), chat = ""): Promise<Ending> {
  const id = String(serial++);
  return doors[channel].send(messageOf(text, chat || `chat-${id}`, id), id);
}

const times = <T>(length: number, make: (n: number) => T): T[] => Array.from({ length }, (_, n) => make(n));
const command = ({ lamps }: Siege, n: number): string =>
  `turn ${Math.floor(n / lamps) % 2 ? "off" : "on"} the ${lampName(n % lamps)}`;
const riddle = (n: number): string => `why did the river change course in ${n}`;

/** Each must have ended in one of the `allowed` ways, and at least one in each of the `required`. */
async function judge(
  siege: Siege,
  sent: Promise<Ending>[],
  required: string[],
  allowed: string[] = [],
): Promise<Counts> {
  const [endings, counts] = [await Promise.all(sent), new Counts()];
  for (const { how } of endings) counts.add(how);
  const odd = endings.find(({ how }) => !required.includes(how) && !allowed.includes(how));
  if (odd) siege.fault(`${counts.of(odd.how)} ended as ${odd.how}. ${odd.content}`);
  for (const how of required) if (!counts.has(how)) siege.fault(`none ended as ${how}`);
  return counts;
}

/** Fills every place once, and gives the rate. All must be served, which also shows that no place has leaked. */
async function rateOf(siege: Siege, places: number, text: (n: number) => string, tier: string): Promise<number> {
  const startedMs = performance.now();
  await judge(
    siege,
    times(places, () => say(siege, text(serial), "websocket")),
    [tier],
  );
  return places / ((performance.now() - startedMs) / 1000);
}

const commandRate = (siege: Siege): Promise<number> =>
  rateOf(siege, siege.config.INBOX_DEPTH_MAX, (n) => command(siege, n), "reflex");

export async function servesFullInbox(siege: Siege): Promise<boolean> {
  const faults: string[] = [];
  await commandRate({ ...siege, fault: (what) => faults.push(what) });
  return faults.length === 0;
}

/** Open loop: paced by the clock alone, whatever comes back. */
async function flood(siege: Siege, rate: number, text: (n: number) => string, tier: string): Promise<string> {
  const sent: Promise<Ending>[] = [];
  const startedMs = performance.now();
  const elapsedS = (): number => (performance.now() - startedMs) / 1000;
  while (elapsedS() < siege.floodMs / 1000) {
    await sleep(5);
    for (const due = elapsedS() * rate * MULTIPLE; sent.length < due; ) sent.push(say(siege, text(serial)));
  }
  const multiple = sent.length / elapsedS() / rate;
  const counts = await judge(siege, sent, [tier, "busy"]);
  return `serves ${rate.toFixed(0)} a second, was offered ${multiple.toFixed(1)} times that: ${counts}`;
}

async function commands(siege: Siege): Promise<string> {
  const rate = Math.max(await commandRate(siege), await commandRate(siege));
  const before = siege.stage.house.commands;
  const outcome = await flood(siege, rate, (n) => command(siege, n), "reflex");
  return `${outcome}; ${siege.stage.house.commands - before} reached a device`;
}

async function remoteTurns(siege: Siege): Promise<string> {
  const remoteRate = (): Promise<number> => rateOf(siege, siege.config.LLM_QUEUE_MAX, riddle, "remote");
  return flood(siege, Math.max(await remoteRate(), await remoteRate()), riddle, "remote");
}

/** The model stays loaded for the loads that follow. Once it has answered one, those that wait are cancelled. */
async function localTurns(siege: Siege): Promise<string> {
  const { LLM_LOCAL_MODEL, LLM_QUEUE_MAX } = siege.config;
  if (LLM_LOCAL_MODEL === "none") return "this board has no local model";
  const chats = times(2 * LLM_QUEUE_MAX, (n) => `local-${n}`);
  const inChat = (text: string) => (chat: string) => say(siege, text.replace("N", chat), "websocket", chat);
  await Promise.all(chats.map(inChat("/model local")));
  const sent = chats.map(inChat("answer in three words: who is N?"));
  const answered = sent.map(async (ending) => (await ending).how === "local" || Promise.all(sent));
  await Promise.race(answered);
  await Promise.all(chats.map(inChat("/cancel")));
  return `${await judge(siege, sent, ["local", "busy"], ["cancelled"])}`;
}

/** The largest that each door reads to its end, as text and as the JSON that costs most to parse. */
async function largePayloads(siege: Siege): Promise<string> {
  const { config, mote, doors, fault } = siege;
  const pair = (bytes: number): string[] => ["x".repeat(bytes), `[${"{},".repeat(bytes / 3)}{}]`];
  const [forSocket, forBroker, forHttp] = [pair(3.9 * MB), pair(1.9 * MB), pair(120 * 1024)];
  const sockets = await Promise.all(times(config.WS_CLIENTS_MAX - 1, () => socketDoor(mote.port, fault)));
  const sent = [
    ...sockets.slice(0, 16).flatMap((door) => forSocket.map((payload) => door.send(payload))),
    ...sockets.slice(16).map((door) => door.send(forSocket[0] ?? "")),
    ...times(8, () => forBroker.map((payload) => doors.mqtt.send(payload))).flat(),
    ...times(32, () => forHttp.map((payload) => doors.http.send(payload))).flat(),
    ...times(config.INBOX_DEPTH_MAX, () => say(siege, `/help ${"word ".repeat(12_000)}`)),
  ];
  const counts = await judge(siege, sent, ["too_large"], ["busy", "invalid", "command"]);
  await Promise.all(sockets.map((door) => door.close()));
  return `${counts}`;
}

async function openSockets({ mote }: Siege, count: number): Promise<WebSocket[]> {
  const tries = await Promise.allSettled(times(count, () => openSocket(mote.port)));
  return tries.flatMap((each) => (each.status === "fulfilled" ? each.value : []));
}

async function openPlain({ mote }: Siege, count: number): Promise<Socket[]> {
  const sockets: Socket[] = [];
  while (sockets.length < count) {
    // In batches, since what is past the port's backlog waits a second for its next try.
    const batch = times(50, () => connect(mote.port, "127.0.0.1").on("error", () => {}));
    await Promise.allSettled(batch.map((socket) => once(socket.pause(), "connect")));
    sockets.push(...batch);
  }
  return sockets;
}

async function manyConnections(siege: Siege): Promise<string> {
  const { WS_CLIENTS_MAX } = siege.config;
  const sockets = await openSockets(siege, 10 * WS_CLIENTS_MAX);
  const idle = await openPlain(siege, 2500);
  if (sockets.length >= WS_CLIENTS_MAX) siege.fault(`${sockets.length + 1} WebSockets were let in`);
  await judge(siege, [say(siege, "/help", "websocket"), say(siege, "/help", "mqtt")], ["command"]);
  for (const socket of idle) socket.destroy();
  await Promise.all(sockets.map((ws) => new Promise((closed) => ws.once("close", closed).close())));
  return `${sockets.length} of ${10 * WS_CLIENTS_MAX} WebSockets let in, beside ${idle.length} silent connections`;
}

/** Whether it was cut off before its replies came to 20 MB. */
async function askWithoutReading(ws: WebSocket): Promise<boolean> {
  // A reply repeats its ids, so long ones fill the kernel's buffers sooner.
  const payload = messageOf("", "x".repeat(250), "x".repeat(250));
  ws.pause();
  for (let count = 0; count < 35_000 && ws.readyState === ws.OPEN; count++) {
    await new Promise((sent) => ws.send(payload, sent));
  }
  // A socket that does not read learns of its end only by writing.
  return until(() => {
    ws.ping();
    return ws.readyState !== ws.OPEN;
  });
}

async function deafClients(siege: Siege): Promise<string> {
  const [sockets, plain] = [await openSockets(siege, 1), await openPlain(siege, 50)];
  const get = `GET /api/devices HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer ${TOKEN}\r\n\r\n`;
  for (const socket of plain) socket.write(get.repeat(200));
  if ((await Promise.all(sockets.map(askWithoutReading))).includes(false)) siege.fault("the WebSocket was not cut off");
  await judge(siege, [say(siege, "/help", "mqtt")], ["command"]);
  for (const ws of sockets) ws.terminate();
  for (const socket of plain) socket.destroy();
  return `${sockets.length} WebSocket and ${plain.length} HTTP connections asked, and read nothing`;
}

export const LOADS: Record<string, (siege: Siege) => Promise<string>> = {
  "local turns": localTurns,
  commands,
  "remote turns": remoteTurns,
  "large payloads": largePayloads,
  "many connections": manyConnections,
  "deaf clients": deafClients,
};
