/** The soak's senders: who speaks, in which chat, and through which door. */
import * as z from "zod/mini";
import { Random } from "../../../train/random.js";
import type { Service } from "../../processes.js";
import {
  Counts,
  type Door,
  type Ending,
  httpDoor,
  messageOf,
  mqttDoor,
  openSocket,
  socketDoor,
} from "../load/doors.js";
import { PROBES, type Stage, TOKEN } from "../load/stage.js";
import type { TrialRun } from "../trial.js";
import { compose, draw, type KindName } from "./mix.js";

const AT_ONCE = 32;
const CHANNELS = { mqtt: 22, websocket: 75, http: 3 };
const PHONES = ["member", "guest", "owner"];
const MESSAGES_A_SOCKET = 150;
/** A regular keeps one chat for this long, which is enough to fill its file. */
const REGULAR_MESSAGES = 20_000;
/** Endings that are never right here. */
const BROKEN = ["lost", "cut", "internal", "unreadable", "storage", "timeout"];

interface Line {
  door: Promise<Door>;
  endings: Promise<Ending>[];
}

export class Crowd {
  readonly endings = new Map<string, Counts>();
  readonly channels = new Counts();
  /** Sockets that were closed in good order, and those that were cut with a message under way. */
  readonly sockets = { closed: 0, dropped: 0 };
  readonly #random: Random;
  readonly #tokens = [TOKEN];
  readonly #lines = new Map<string, Line>();
  readonly #closing = new Set<Promise<void>>();
  readonly #mqtt: Promise<Door>;
  readonly #http: ReturnType<typeof httpDoor>;
  #sent = 0;

  constructor(
    private readonly stage: Stage,
    private readonly mote: Service,
    private readonly run: TrialRun,
  ) {
    this.#random = new Random(run.seed);
    this.#mqtt = mqttDoor(stage.brokerUrl, run.fault);
    this.#http = httpDoor(mote.port, 8);
  }

  async addPhones(): Promise<void> {
    for (const role of PHONES) {
      const reply = await this.#http.call("/api/access", JSON.stringify({ name: `phone of a ${role}`, role }));
      this.#tokens.push(z.object({ token: z.string() }).parse(JSON.parse(reply)).token);
    }
  }

  /** Resolves when all have ended. */
  async talk(count: number, mayWakeModels: boolean): Promise<void> {
    const last = this.#sent + count;
    const speaker = async (): Promise<void> => {
      while (this.#sent < last) await this.#say(draw(this.#random, mayWakeModels));
    };
    await Promise.all(Array.from({ length: AT_ONCE }, speaker));
    await Promise.all(this.#closing);
  }

  /** Two messages: one picks the local model for a new chat, and it answers the other. */
  async askLocalModel(): Promise<void> {
    const chat = `local-${this.#sent}`;
    const question = `answer in three words: what comes after ${this.#sent}?`;
    for (const [kind, text] of Object.entries({ "slash command": "/model local", "local turn": question })) {
      this.#note(kind, "http", await this.#http.send(messageOf(text, chat, String(this.#sent++))));
    }
  }

  async close(): Promise<void> {
    const doors = [this.#mqtt, this.#http, ...[...this.#lines.values()].map(({ door }) => door)];
    for (const door of doors) await (await door).close();
  }

  /** All is drawn before the first wait, so the order of the replies changes no message. */
  async #say(kind: KindName): Promise<void> {
    const [random, n] = [this.#random, this.#sent++];
    const channel = random.weighted(CHANNELS);
    const isRegular = random.chance(0.8);
    const stranger = random.chance(0.5) ? n : 50 * random.between(Math.floor(n / 50) - 20, Math.floor(n / 50));
    const chat = isRegular ? `regular-${Math.floor(n / REGULAR_MESSAGES)}` : `passer-${stranger}`;
    const token = isRegular ? TOKEN : random.pick(this.#tokens);
    const { payload, id } = compose(kind, random, chat, n);
    if (random.chance(0.1)) this.stage.house.measure(n % PROBES, 15 + 10 * random.next());
    const ways = {
      mqtt: async () => (await this.#mqtt).send(payload, id, chat),
      websocket: () => this.#overSocket(token, payload, id),
      http: () => this.#http.send(payload, id, token),
    };
    this.#note(kind, channel, await ways[channel]());
  }

  #overSocket(token: string, payload: string, id?: string): Promise<Ending> {
    const line = this.#lines.get(token) ?? { door: socketDoor(this.mote.port, this.run.fault, token), endings: [] };
    const ending = line.door.then((door) => door.send(payload, id));
    if (line.endings.push(ending) < MESSAGES_A_SOCKET) this.#lines.set(token, line);
    else {
      this.#lines.delete(token);
      const closing: Promise<void> = this.#hangUp(line).then(() => void this.#closing.delete(closing));
      this.#closing.add(closing);
    }
    return ending;
  }

  async #hangUp({ door, endings }: Line): Promise<void> {
    await Promise.all(endings);
    await (await door).close();
    if (++this.sockets.closed % 4 > 0) return;
    // Its reply has nowhere to go, so this message is not among those that are counted.
    const ws = await openSocket(this.mote.port);
    await new Promise((sent) => ws.send(messageOf("/time", `dropped-${this.sockets.dropped++}`, ""), sent));
    ws.terminate();
  }

  #note(kind: string, channel: string, { how, content }: Ending): void {
    const counts = this.endings.get(kind) ?? new Counts();
    this.endings.set(kind, counts);
    counts.add(how);
    this.channels.add(channel);
    if (BROKEN.includes(how)) this.run.fault(`a ${kind} over ${channel} ended as ${how}. ${content}`);
  }
}
