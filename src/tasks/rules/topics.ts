import type { Cancel } from "../../kernel/clock.js";
import { isRecord, parseJson } from "../../kernel/json.js";
import type { MqttMessage } from "../../kernel/net/mqtt.js";
import { covers, isUnder } from "../../kernel/net/topics.js";
import { clip } from "../../kernel/text.js";
import type { Trigger } from "../../understand/later/forms.js";
import type { Rule } from "./rule.js";
import type { Traces } from "./traces.js";
import type { Surroundings } from "./watch.js";

const QUOTED_CHARS_MAX = 200;

type TopicTrigger = Extract<Trigger, { topic: string }>;
/** The rules on one filter, by the payload that each waits for. "" is for those that take any. */
type Listeners = Map<string, Set<{ rule: Rule; fields: string[] }>>;

const plain = (value: unknown): string => String(value).trim().toLowerCase();

/** A stranger's text as one short line that cannot pass for Mote's own words. */
export function quoted(payload: string): string {
  return payload.trim() && `: ${JSON.stringify(clip(payload.trim(), QUOTED_CHARS_MAX))}`;
}

/** The fields of a JSON object as "name=value", in the form that they are compared in. */
function fieldsOf(json: unknown): string[] {
  return isRecord(json) ? Object.entries(json).map(([name, value]) => plain(`${name}=${JSON.stringify(value)}`)) : [];
}

/** One subscription for each filter, however many rules wait on it. */
export class TopicTriggers {
  readonly #filters = new Map<string, { listeners: Listeners; leave?: Cancel }>();

  constructor(
    private readonly around: Surroundings,
    private readonly traces: Traces,
  ) {}

  add(rule: Rule, { topic, payload = "" }: TopicTrigger): Cancel {
    const filter = this.#filters.get(topic) ?? this.#join(topic);
    const listener = { rule, fields: fieldsOf(parseJson(payload)) };
    const key = listener.fields[0] ?? plain(payload);
    const same = filter.listeners.get(key) ?? new Set();
    filter.listeners.set(key, same.add(listener));
    return () => {
      if (same.delete(listener) && same.size === 0) filter.listeners.delete(key);
      if (filter.listeners.size === 0 && this.#filters.delete(topic)) filter.leave?.();
    };
  }

  #join(topic: string): { listeners: Listeners; leave?: Cancel } {
    const listeners: Listeners = new Map();
    const leave = this.around.parts.mqtt?.subscribe(topic, (message) => this.#hear(topic, listeners, message));
    this.#filters.set(topic, { listeners, leave });
    return { listeners, leave };
  }

  #hear(filter: string, listeners: Listeners, { topic, payload, retained }: MqttMessage): void {
    const { config } = this.around.parts;
    // A notice that set off the rule which sent it would never end.
    if (retained || isUnder(topic, config.MQTT_TOPIC_OUT) || !isReadable(filter, config.MQTT_READ_ALLOW)) return;
    const text = payload.toString();
    const json = parseJson(text);
    const fields = fieldsOf(json);
    const values = (isRecord(json) ? Object.values(json) : [json]).filter((value) => typeof value !== "object");
    const occurrence = {
      source: () => `when a message arrived on ${filter}`,
      news: () => `a message arrived on ${clip(topic, QUOTED_CHARS_MAX)}${quoted(text)}`,
      trace: this.traces.ofMessage(topic),
    };
    for (const key of new Set(["", plain(text), ...values.map((value = "") => plain(value)), ...fields])) {
      for (const listener of listeners.get(key) ?? []) {
        if (listener.fields.every((field) => fields.includes(field))) this.around.fire(listener.rule, occurrence);
      }
    }
  }
}

export const isReadable = (filter: string, allowed: readonly string[]): boolean =>
  allowed.some((each) => covers(each, filter));
