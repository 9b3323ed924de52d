import { type Cancel, type Clock, within } from "../../../kernel/clock.js";
import { isRecord, parseJson } from "../../../kernel/json.js";
import type { Log } from "../../../kernel/log.js";
import type { Mqtt, MqttMessage } from "../../../kernel/net/mqtt.js";
import type { Command, DeviceSink, DeviceSpec, State } from "../../device.js";
import { mark } from "../../marks.js";
import { invalid } from "../discovery/announcement.js";
import type { Entity } from "./entities.js";
import { can, GETTABLE, type Listing, REPORTED } from "./listing.js";

export const SOURCE = "zigbee2mqtt";
/** A device in reach answers in a fraction of this, and it is the longest that a command is held for an answer. */
const ANSWER_WAIT_MS = 750;
const STATE_BYTES_MAX = 64 * 1024;

export interface Surroundings {
  mqtt: Mqtt;
  sink: DeviceSink;
  clock: Clock;
  log: Log;
  base: string;
  /** Why nothing behind the bridge can be reached, if that is so. */
  outage(): string | undefined;
  /** Puts the device in the queue for `ask`. */
  enqueue(device: ZigbeeDevice): void;
}

/** Reads `bridge/state` and `availability`: JSON, or the bare word of older releases. Anything else is online. */
export function saysOffline({ payload }: MqttMessage): boolean {
  const text = payload.toString("utf8", 0, STATE_BYTES_MAX).trim();
  const json = parseJson(text);
  return (isRecord(json) ? json.state : text) === "offline";
}

/** One listed device at work: it follows its two topics, and sends the commands of its entities. */
export class ZigbeeDevice {
  /** By id. */
  readonly entities = new Map<string, Entity>();
  readonly #topic: string;
  readonly #marks: string[];
  readonly #commandTopics: string[];
  #subscriptions: Cancel[] = [];
  #isOffline = false;
  /** The properties that are worth asking for, and have not been heard. */
  #unheard: string[] = [];
  #question: { answer(): void; over: Promise<unknown> } | undefined;

  constructor(
    private readonly around: Surroundings,
    { friendly_name, ieee_address, endpoints, definition }: Listing,
  ) {
    this.#topic = `${around.base}/${friendly_name}`;
    this.#marks = [mark.hardware(ieee_address)];
    // The bridge takes either name, with or without an endpoint's name or number after it.
    const named = definition?.exposes.flatMap(({ endpoint }) => endpoint ?? []) ?? [];
    const tails = ["set", ...[...named, ...Object.keys(endpoints ?? {})].map((endpoint) => `${endpoint}/set`)];
    const heads = [this.#topic, `${around.base}/${ieee_address}`];
    this.#commandTopics = [...new Set(tails.flatMap((tail) => heads.map((head) => `${head}/${tail}`)))];
  }

  /** False if the home is full. */
  add(id: string, entity: Entity): boolean {
    const { traits, sources, name, aliases, area, isAuxiliary, risky } = entity;
    const reports = (Object.keys(sources) as (keyof State)[]).filter((part) => can(REPORTED, sources[part]));
    const spec: DeviceSpec = {
      ...{ id, source: SOURCE, name, aliases, area, isAuxiliary, risky, reports, ...traits },
      marks: this.#marks,
      commandTopics: traits.verbs.length > 0 ? this.#commandTopics : undefined,
      send: (command) => this.#send(entity, command),
      // Its turn in the queue may be seconds away.
      refresh: async () => void (await this.ask()),
    };
    const isKept = this.around.sink.put(spec);
    if (isKept) this.entities.set(id, entity);
    return isKept;
  }

  /** `before` is the same device under its last name or definition. */
  start(before?: ZigbeeDevice): void {
    const { mqtt } = this.around;
    this.#isOffline = before ? before.#isOffline : false;
    this.tellAvailability();
    this.#subscriptions = [
      mqtt.subscribe(this.#topic, (message) => this.#receive(message)),
      mqtt.subscribe(`${this.#topic}/availability`, (message) => {
        if (this.#isOffline === saysOffline(message)) return;
        this.#isOffline = !this.#isOffline;
        this.tellAvailability();
      }),
    ];
  }

  stop(): void {
    for (const cancel of this.#subscriptions.splice(0)) cancel();
    this.#unheard = [];
    this.#question?.answer();
  }

  /** Call on each change. A device that is back in reach is asked again, because it may have changed meanwhile. */
  tellAvailability(): void {
    const outage = this.around.outage();
    const isAvailable = !outage && !this.#isOffline;
    for (const id of this.entities.keys()) this.around.sink.setAvailable(id, isAvailable, outage);
    const controls = [...this.entities.values()].filter(({ traits, isAuxiliary }) => traits.verbs[0] && !isAuxiliary);
    const gettable = controls.flatMap(({ sources }) => Object.values(sources)).filter((one) => can(GETTABLE, one));
    this.#unheard = isAvailable ? [...new Set(gettable.map(({ property }) => property))] : [];
    if (this.#unheard.length > 0) this.around.enqueue(this);
  }

  /** Asks for one property, so that there is one answer. Undefined if there is nothing left to ask. */
  ask(): Promise<unknown> | undefined {
    const { mqtt, clock } = this.around;
    if (this.#question) return this.#question.over;
    const property = this.#unheard.shift();
    if (property === undefined) return undefined;
    let answer = (): void => {};
    const answered = new Promise<boolean>((resolve) => {
      answer = () => resolve(true);
    });
    const over = within(clock, ANSWER_WAIT_MS, answered).then((isAnswered) => {
      this.#question = undefined;
      // It is asleep or out of reach, and more questions would only load the mesh.
      if (!isAnswered) this.#unheard = [];
    });
    this.#question = { answer, over };
    mqtt.publish(`${this.#topic}/get`, JSON.stringify({ [property]: "" }), { qos: 0 }).catch(() => {
      this.#unheard = [];
      answer();
    });
    return over;
  }

  async #send({ traits, encode }: Entity, command: Command): Promise<void> {
    if (!encode || !traits.verbs.includes(command.verb)) invalid(`The device does not take "${command.verb}".`);
    // An answer looks just like a confirmation, so the two are never awaited together.
    this.#unheard = [];
    await this.#question?.over;
    await this.around.mqtt.publish(`${this.#topic}/set`, JSON.stringify(encode(command)));
  }

  #receive({ topic, payload, retained, oversized }: MqttMessage): void {
    if (oversized || payload.length > STATE_BYTES_MAX) {
      this.around.log.debug(`zigbee2mqtt: a message on ${topic} is ignored: it is over ${STATE_BYTES_MAX / 1024} KB.`);
      return;
    }
    const values = parseJson(payload.toString());
    if (!isRecord(values)) return;
    const question = retained ? undefined : this.#question;
    // An answer carries all that the bridge remembers of the device, which saves the other questions.
    this.#unheard = this.#unheard.filter((property) => !(property in values));
    for (const [id, { read }] of this.entities) {
      const state = read(values);
      if (Object.keys(state).length > 0) this.around.sink.report(id, state, !retained && !question, question && 0);
    }
    question?.answer();
  }
}
