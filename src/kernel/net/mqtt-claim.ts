import { randomBytes } from "node:crypto";
import * as z from "zod/mini";
import type { Cancel, Clock } from "../clock.js";
import { parseJson } from "../json.js";
import type { Log } from "../log.js";
import { clip } from "../text.js";
import { isRefusal, type Mqtt, type MqttMessage, type SubscribeOptions } from "./mqtt.js";
import type { Listener } from "./mqtt-subscriptions.js";
import { covers, isFilter, isTopic, overlaps } from "./topics.js";

const ROOM = "/mote/agents";
const COMMON_ROOM = `agent${ROOM}`;
const BEAT_MS = 1000;
const BEATS_MISSED_MAX = 2;
const RIVALS_MAX = 16;
/** Some brokers hang up on a topic that they deny. After this many losses in a row, one connection goes without. */
const HANG_UPS_MAX = 2;

const noteSchema = z.object({
  says: z.enum(["claim", "here"]),
  id: z.string(),
  client: z.string(),
  startedMs: z.number(),
  filter: z.string().check(z.refine(isFilter)),
  status: z.string().check(z.refine(isTopic)),
});
type Note = z.infer<typeof noteSchema>;
type Agent = Omit<Note, "says">;

interface ClaimOptions {
  mqtt: Mqtt & { roundTrip(): Promise<void> };
  clock: Clock;
  log: Log;
  client: string;
  filter: string;
  /** The status topic, where the broker reports this agent's death. */
  status: string;
}

/**
 * Gives each request to one of the agents that hear it: the one whose claim the broker delivered last. All of them see
 * claims and requests in one order, so that holds however slow any of them is. Timers only decide when to claim, which
 * is on connecting, when a younger agent has claimed, and when a rival has gone.
 */
export class Claim {
  readonly #self: Agent;
  readonly #room: string;
  /** A filter that starts with a wildcard may overlap one from any tree, so each listens in the other's room too. */
  readonly #rooms: Set<string>;
  readonly #rivals = new Map<string, Agent & { beatsMissed: number }>();
  /** The filters that others have claimed since our last claim. */
  readonly #ceded = new Set<string>();
  readonly #statusWatches = new Map<string, Cancel>();
  /** `unheard` means that our claims do not come back. Such an agent serves, but gives way to any other. */
  #state: "claiming" | "heard" | "unheard" = "claiming";
  #onDecided: (() => void) | undefined;
  #leaveRoom: Cancel | undefined;
  #cancelBeat: Cancel | undefined;
  #hangUps = 0;
  #logged: string | undefined;

  constructor(private readonly options: ClaimOptions) {
    const { client, filter, status, clock } = options;
    this.#self = { id: randomBytes(6).toString("hex"), client, startedMs: clock.now(), filter, status };
    // Filters that overlap start alike, and access lists are usually written for such a tree.
    const [root = ""] = filter.split("/");
    const isWild = /[+#]/.test(root);
    this.#room = isWild ? COMMON_ROOM : `${root}${ROOM}`;
    this.#rooms = new Set([this.#room, isWild ? `+${ROOM}` : COMMON_ROOM]);
  }

  /** Whether a topic carries claims, and so no requests. */
  static isRoom(topic: string): boolean {
    return topic.endsWith(ROOM);
  }

  /** What the owner should know, if anything. */
  get remark(): string | undefined {
    const rivals = [...this.#rivals.values()];
    const ahead = rivals.find((rival) => this.#state === "unheard" || isOlder(rival, this.#self));
    const rival = ahead ?? rivals[0];
    if (!rival) {
      if (this.#state !== "unheard") return undefined;
      return `A second agent would go unnoticed. Let Mote read and write ${this.#room} in the broker's access rules.`;
    }
    const other = `Another agent (${clip(rival.client, 64)}) listens on ${clip(rival.filter, 80)}`;
    const who = ahead ? "this one is standing by for those requests" : "leaves the shared requests to this one";
    return `${other}, and ${who}. Give each its own MQTT_TOPIC_IN, or use $share/GROUP/ on both.`;
  }

  subscribe(listener: Listener, { onAnswer, ...options }: SubscribeOptions): Cancel {
    const { mqtt, filter } = this.options;
    const unsubscribe = mqtt.subscribe(filter, (message) => this.#owns(message) && listener(message), {
      ...options,
      onAnswer: (granted) => {
        if (granted && this.#state === "claiming") this.#onDecided = () => onAnswer?.(true);
        else onAnswer?.(granted);
      },
    });
    const unwatch = mqtt.onConnection((connected) => (connected ? this.#enter() : this.#leave()));
    if (mqtt.connected) this.#enter();
    return () => {
      for (const cancel of [unsubscribe, unwatch, ...this.#statusWatches.values()]) cancel();
      this.#leave();
    };
  }

  #owns({ topic, retained }: MqttMessage): boolean {
    if (Claim.isRoom(topic)) return false;
    // What is retained is never run, and the listener says so.
    if (retained) return true;
    if (this.#state === "claiming") return false;
    if (this.#state === "unheard") return ![...this.#rivals.values()].some(({ filter }) => covers(filter, topic));
    for (const filter of this.#ceded) if (covers(filter, topic)) return false;
    return true;
  }

  #enter(): void {
    if (this.#hangUps >= HANG_UPS_MAX) {
      this.#hangUps = 0;
      this.#decide("unheard");
      return;
    }
    const hear = (message: MqttMessage): void => this.#hear(message);
    // At the QoS of requests, or the broker could let one kind overtake the other.
    const cancels = [...this.#rooms].map((room) => this.options.mqtt.subscribe(room, hear, { qos: 1 }));
    this.#leaveRoom = () => {
      for (const cancel of cancels) cancel();
    };
    void this.#claimFirst();
  }

  #leave(): void {
    this.#leaveRoom?.();
    this.#cancelBeat?.();
    this.#leaveRoom = this.#cancelBeat = this.#onDecided = undefined;
    this.#state = "claiming";
    this.#rivals.clear();
    this.#ceded.clear();
  }

  async #claimFirst(): Promise<void> {
    const { mqtt } = this.options;
    const visit = this.#leaveRoom;
    try {
      await this.#say("claim");
      this.#hangUps = 0;
      // A broker may acknowledge a message before it passes it on.
      for (let n = 0; n < 2 && this.#state === "claiming"; n++) await mqtt.roundTrip();
    } catch (error) {
      if (!isRefusal(error)) this.#hangUps++;
    }
    if (mqtt.connected && visit === this.#leaveRoom && this.#state === "claiming") this.#decide("unheard");
  }

  #decide(state: "heard" | "unheard"): void {
    this.#state = state;
    this.#onDecided?.();
    this.#onDecided = undefined;
    this.#report();
  }

  #say(says: Note["says"]): Promise<void> {
    return this.options.mqtt.publish(this.#room, JSON.stringify({ says, ...this.#self }));
  }

  /** A note that is lost goes with its connection, and the next one starts afresh. */
  #tell(says: Note["says"]): void {
    if (this.#state !== "unheard") this.#say(says).catch((error) => isRefusal(error) && this.#decide("unheard"));
  }

  #hear({ payload, retained }: MqttMessage): void {
    const note = noteSchema.safeParse(parseJson(payload.toString())).data;
    if (!note || retained) return;
    if (note.id !== this.#self.id) {
      if (overlaps(note.filter, this.#self.filter)) this.#meet(note);
    } else if (note.says === "claim") {
      this.#ceded.clear();
      this.#decide("heard");
    }
  }

  #meet(rival: Note): void {
    if (!this.#rivals.has(rival.id) && this.#rivals.size >= RIVALS_MAX) return;
    this.#rivals.set(rival.id, { ...rival, beatsMissed: 0 });
    this.#watch(this.#self.status);
    this.#watch(rival.status);
    if (rival.says === "claim") {
      if (this.#ceded.size < RIVALS_MAX) this.#ceded.add(rival.filter);
      if (isOlder(this.#self, rival)) this.#tell("claim");
    }
    this.#cancelBeat ??= this.options.clock.after(BEAT_MS, () => this.#beat());
    this.#report();
  }

  /** The watch outlasts the rival, whose last will may come long after it fell silent. */
  #watch(topic: string): void {
    if (this.#statusWatches.has(topic) || this.#statusWatches.size > RIVALS_MAX) return;
    const { mqtt } = this.options;
    const hear = ({ payload, retained }: MqttMessage): void => {
      if (payload.toString() !== "offline") return;
      if (!retained) this.#forget(({ status }) => status === topic);
      if (topic === this.#self.status) mqtt.publish(topic, "online", { retain: true }).catch(() => {});
    };
    this.#statusWatches.set(topic, mqtt.subscribe(topic, hear));
  }

  /** Only agents that have a rival keep talking. It is how one that hangs, or loses power, is noticed. */
  #beat(): void {
    this.#tell("here");
    for (const rival of this.#rivals.values()) rival.beatsMissed++;
    this.#forget(({ beatsMissed }) => beatsMissed > BEATS_MISSED_MAX);
    this.#cancelBeat = this.#rivals.size > 0 ? this.options.clock.after(BEAT_MS, () => this.#beat()) : undefined;
  }

  #forget(isGone: (rival: Agent & { beatsMissed: number }) => boolean): void {
    const gone = [...this.#rivals.values()].filter(isGone);
    for (const { id } of gone) this.#rivals.delete(id);
    if (gone.some(({ filter }) => this.#ceded.has(filter))) this.#tell("claim");
    this.#report();
  }

  #report(): void {
    const { remark } = this;
    if (remark === this.#logged) return;
    this.#logged = remark;
    if (remark) this.options.log.warn(`mqtt: ${remark}`);
    else this.options.log.info(`mqtt: this is now the only agent on ${this.#self.filter}`);
  }
}

function isOlder(one: Agent, other: Agent): boolean {
  return one.startedMs === other.startedMs ? one.id < other.id : one.startedMs < other.startedMs;
}
