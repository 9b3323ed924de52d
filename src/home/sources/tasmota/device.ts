import type { Cancel } from "../../../kernel/clock.js";
import { messageOf } from "../../../kernel/errors.js";
import { isRecord, parseJson } from "../../../kernel/json.js";
import type { Log } from "../../../kernel/log.js";
import type { MqttMessage } from "../../../kernel/net/mqtt.js";
import { mark } from "../../marks.js";
import type { Part } from "../discovery/announcement.js";
import { present } from "../discovery/behaviour.js";
import { fingerprint } from "../discovery/fingerprint.js";
import type { Registry } from "../discovery/registry.js";
import type { Config } from "./config.js";
import { type Link, LOCAL } from "./link.js";
import { namesOf } from "./names.js";
import { outputsOf } from "./outputs.js";
import type { Piece, Report } from "./piece.js";

interface Surroundings {
  link: Link;
  registry: Registry;
  log: Log;
  /** Runs a delivery whose values are true now, though they confirm nothing. */
  asAnswer(deliver: () => void): void;
}

/** One announced device: it keeps the registry told of its pieces, and hands them what it reports. */
export class Device {
  config: Config | undefined;
  sensors: Piece[] = [];
  #keys: string[] = [];
  #readings: Piece["readings"] = [];
  #subscriptions: Cancel[] = [];
  #isAsking = false;

  constructor(
    private readonly topic: string,
    private readonly around: Surroundings,
  ) {}

  /** Call when `config` or `sensors` has changed. */
  update(): void {
    const { config } = this;
    const { link, registry } = this.around;
    this.#readings = [];
    const parts = config ? [...outputsOf(config), ...this.sensors].map((piece) => this.#partOf(config, piece)) : [];
    const keys = parts.map(({ key }) => key);
    const gone = this.#keys.filter((key) => !keys.includes(key)).map((key) => ({ key, component: "", objectId: "" }));
    this.#keys = keys;
    registry.announce(this.topic, [...gone, ...parts]);
    this.stop();
    if (!config || parts.length === 0) return;
    // Subscribing afresh brings the retained last will again, and with it the question for the new pieces.
    this.#subscriptions = present(config.stat, config.tele).map((base) =>
      link.subscribe(`${base}/+`, (message) => this.#receive(config, message)),
    );
  }

  stop(): void {
    for (const cancel of this.#subscriptions.splice(0)) cancel();
  }

  #partOf(config: Config, piece: Piece): Part {
    const { key, component } = piece;
    const { mac, tele, onln: payload_available, ofln: payload_not_available } = config;
    // One that sleeps is offline nearly always, and the age of its readings says more.
    const sleeps = config.dslp && component === "sensor";
    const will = sleeps ? {} : { availability_topic: `${tele}/LWT`, payload_available, payload_not_available };
    const topics = piece.readings.map(([setting, pick]) => {
      const topic = LOCAL + fingerprint(`${this.topic} ${key} ${setting}`);
      this.#readings.push([topic, pick]);
      return [setting, topic];
    });
    const identity = { unique_id: `${mac} ${key}`, ...namesOf(config, piece) };
    const settings = { ...piece.settings, ...Object.fromEntries(topics), ...will, ...identity };
    // The light of a ceiling fan must not answer to the fan's name.
    const aliases = config.if ? [] : undefined;
    return { key, component, objectId: key, settings, aliases, marks: [mark.hardware(mac)] };
  }

  #receive(config: Config, { topic, payload, retained }: MqttMessage): void {
    const leaf = topic.slice(topic.lastIndexOf("/") + 1);
    const text = payload.toString();
    const json = parseJson(text);
    if (leaf === "LWT") {
      if (text === config.onln) void this.#ask(config);
    } else if (isRecord(json)) {
      const answer = json.StatusSTS ?? json.StatusSNS;
      if (!isRecord(answer)) this.#deliver(json, retained);
      else if (!retained) this.around.asAnswer(() => this.#deliver(answer, true));
    } else if (/^POWER\d*$/.test(leaf) && topic !== `${config.cmnd}/${leaf}`) this.#deliver({ [leaf]: text }, retained);
  }

  #deliver(report: Report, isStored: boolean): void {
    for (const [topic, pick] of this.#readings) {
      const value = pick(report);
      if (typeof value === "string" || typeof value === "number") this.around.link.deliver(topic, `${value}`, isStored);
    }
  }

  /** Tasmota retains no state. It answers `STATE` as it does a command, so `STATUS` is what can be told apart. */
  async #ask({ cmnd }: Config): Promise<void> {
    const { link, log } = this.around;
    if (this.#isAsking) return;
    this.#isAsking = true;
    await link.settled();
    this.#isAsking = false;
    if (this.#subscriptions.length === 0) return;
    const sensed = this.sensors.length > 0 || this.#keys.includes("shutter1");
    const questions = present(this.#keys.length > this.sensors.length ? "11" : undefined, sensed ? "10" : undefined);
    await Promise.all(questions.map((number) => link.publish(`${cmnd}/STATUS`, number, { qos: 0 }))).catch((error) =>
      log.debug(`tasmota: cannot ask ${cmnd} for its state: ${messageOf(error)}`),
    );
  }
}
