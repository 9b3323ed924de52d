import * as z from "zod/mini";
import type { Cancel, Clock } from "../../../kernel/clock.js";
import { MoteError, messageOf } from "../../../kernel/errors.js";
import type { Log } from "../../../kernel/log.js";
import type { Mqtt, MqttMessage } from "../../../kernel/net/mqtt.js";
import { rgbOf } from "../../color.js";
import type { Command, DeviceSink, State } from "../../device.js";
import { mark } from "../../marks.js";
import { invalid, unwanted } from "./announcement.js";
import { Availability } from "./availability.js";
import { type Behaviour, type Publication, present } from "./behaviour.js";
import { behaviourOf } from "./components/index.js";
import * as field from "./fields.js";
import { ageOf, decode, type Payload } from "./payload.js";
import type { Settings } from "./shorthand.js";

export interface Context {
  mqtt: Mqtt;
  sink: DeviceSink;
  clock: Clock;
  log: Log;
  /** Its name, which starts every id. */
  source: string;
}

const OUTAGE = "The MQTT broker is not connected, so its devices cannot be reached. Run mote doctor.";

const schema = z.object({
  qos: z._default(field.integer(0, 2), 0),
  encoding: field.keyword,
  enabled_by_default: z._default(field.flag, true),
});

/** One announced entity at work: it follows its topics and sends its commands. */
export class Entity {
  readonly #behaviour: Behaviour;
  readonly #availability: Availability;
  readonly #qos: 0 | 1;
  #subscriptions: Cancel[] = [];
  #cancelExpiry: Cancel | undefined;
  #cancelOffDelay: Cancel | undefined;
  #isExpired: boolean;
  #hasComplained = false;

  /** Throws the reason why the settings cannot be used. */
  constructor(
    private readonly context: Context,
    private readonly id: string,
    component: string,
    settings: Settings,
  ) {
    this.#behaviour = behaviourOf(component, settings);
    this.#availability = new Availability(settings);
    const { qos, encoding, enabled_by_default } = field.read(schema, settings);
    if (encoding && !/^(utf-?8|ascii)$/.test(encoding)) invalid("encoding: only utf-8 is supported.");
    if (!enabled_by_default) unwanted("it is disabled. Announce it with enabled_by_default true to use it.");
    // At QoS 1 a broker keeps a command for a device that is away, so that is the device's choice to make.
    this.#qos = qos === 0 ? 0 : 1;
    this.#isExpired = Boolean(this.#behaviour.expireAfterS);
  }

  get traits(): Behaviour["traits"] {
    return this.#behaviour.traits;
  }

  /** Stands for the message that switches it on, or for how it is read if it takes no command. */
  topicMark({ state_topic: states, value_template: template = "" }: Settings): string | undefined {
    const { kind, verbs } = this.traits;
    if (!verbs[0]) return states ? mark.topic(kind, String(states), String(template).replace(/\s/g, "")) : undefined;
    try {
      const message = this.#behaviour.encode?.({ verb: verbs[0] }).at(-1);
      return message && mark.topic(kind, ...message);
    } catch {
      // Its command template fails, which is reported when it is used.
      return undefined;
    }
  }

  /** Call once the sink knows the device. `before` is the entity that this one replaces. */
  start(before?: Entity): void {
    if (before) this.#availability.inherit(before.#availability);
    this.tellAvailability();
    const topics = [...this.#availability.sources, ...this.#behaviour.readers].map(({ topic }) => topic);
    this.#subscriptions = present(...topics).map((topic) =>
      this.context.mqtt.subscribe(topic, (message) => this.#receive(topic, message)),
    );
  }

  stop(): void {
    for (const cancel of this.#subscriptions.splice(0)) cancel();
    this.#cancelExpiry?.();
    this.#cancelOffDelay?.();
  }

  tellAvailability(): void {
    const { sink, mqtt } = this.context;
    if (mqtt.connected) sink.setAvailable(this.id, this.#availability.isOnline && !this.#isExpired);
    else sink.setAvailable(this.id, false, OUTAGE);
  }

  async send(command: Command): Promise<void> {
    for (const [n, [topic, payload]] of this.#encode(command).entries()) {
      try {
        await this.context.mqtt.publish(topic, payload, { qos: this.#qos });
      } catch (error) {
        throw n === 0 ? error : new MoteError("timeout", `Only part of the command was sent: ${messageOf(error)}`);
      }
    }
  }

  #encode(command: Command): Publication[] {
    const { verb, value = Number.NaN, text = "" } = command;
    if (!this.traits.verbs.includes(verb)) invalid(`The device does not take "${verb}".`);
    if (verb === "set" && !(value >= 0 && value <= 100)) invalid("The level must be from 0 to 100.");
    if (verb === "white" && !(value >= 1000 && value <= 40_000)) invalid("A white must be from 1000 to 40000 kelvin.");
    if (verb === "temperature" && !Number.isFinite(value)) invalid("The temperature must be a number.");
    if (verb === "color" && !rgbOf(text)) invalid("The colour must be a name or #rrggbb.");
    if (verb === "mode" && !this.traits.modes?.includes(text)) invalid("The device has no such mode.");
    try {
      return this.#behaviour.encode?.(command) ?? [];
    } catch (error) {
      return invalid(`The command template in the device's announcement failed: ${messageOf(error)}.`);
    }
  }

  #receive(filter: string, message: MqttMessage): void {
    const payload = decode(message);
    if (!payload) {
      this.#complain(filter, "it is too large or is not UTF-8");
      return;
    }
    for (const source of this.#availability.sources) {
      if (source.topic !== filter) continue;
      this.#attempt(filter, () => this.#availability.read(source, payload));
      this.tellAvailability();
    }
    // On a topic that also carries commands, a message may be the echo of Mote's own.
    const isLive = !message.retained && !this.traits.commandTopics?.includes(message.topic);
    if (this.#behaviour.readers.some(({ topic }) => topic === filter)) this.#readState(filter, payload, isLive);
  }

  #readState(filter: string, payload: Payload, isLive: boolean): void {
    const { sink, clock } = this.context;
    const { readers, expireAfterS, offDelayS } = this.#behaviour;
    const state: State = {};
    for (const { topic, read } of readers) {
      if (topic === filter) this.#attempt(filter, () => Object.assign(state, read(payload)));
    }
    if (Object.keys(state).length > 0) sink.report(this.id, state, isLive, ageOf(payload, clock));
    if (expireAfterS) {
      this.#cancelExpiry?.();
      this.#cancelExpiry = clock.after(expireAfterS * 1000, () => this.#setExpired(true));
      this.#setExpired(false);
    }
    if (offDelayS !== undefined && "value" in state) {
      this.#cancelOffDelay?.();
      if (state.value === "on") this.#cancelOffDelay = clock.after(offDelayS * 1000, () => this.#lapse());
    }
  }

  #setExpired(isExpired: boolean): void {
    this.#isExpired = isExpired;
    this.tellAvailability();
  }

  #lapse(): void {
    this.context.sink.report(this.id, { value: "off" }, true);
  }

  #attempt(filter: string, read: () => void): void {
    try {
      read();
    } catch (error) {
      this.#complain(filter, messageOf(error));
    }
  }

  /** Once, and quietly: much firmware sends messages on a shared topic that only some of its entities can read. */
  #complain(filter: string, problem: string): void {
    if (!this.#hasComplained)
      this.context.log.debug(`${this.context.source}: ${this.id} ignores a message on ${filter}: ${problem}.`);
    this.#hasComplained = true;
  }
}
