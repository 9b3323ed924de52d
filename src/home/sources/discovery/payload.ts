import { isUtf8 } from "node:buffer";
import type { Clock } from "../../../kernel/clock.js";
import type { MqttMessage } from "../../../kernel/net/mqtt.js";
import { readJson, TEXT_CHARS_MAX, type Template, UndefinedError, type Value } from "../template/index.js";

/** A state message, as the variables that a template sees. */
export type Payload = { readonly value: string; readonly value_json: Value };

function lazyPayload(value: string): Payload {
  let parsed: [Value] | undefined;
  return {
    value,
    get value_json() {
      parsed ??= [readJson(value)];
      return parsed[0];
    },
  };
}

/** The entities of one device usually share a topic, so the last message is decoded once for them all. */
let last: Payload | undefined;

/** `undefined` for a message that is too large or is not text. */
export function decode({ payload, oversized }: MqttMessage): Payload | undefined {
  if (oversized || payload.length > TEXT_CHARS_MAX || !isUtf8(payload)) return undefined;
  const value = payload.toString();
  if (last?.value !== value) last = lazyPayload(value);
  return last;
}

/** How long ago Zigbee2MQTT last heard from the device, if the message says. It gives a date or epoch milliseconds. */
export function ageOf(payload: Payload, clock: Clock): number | undefined {
  if (!payload.value.includes('"last_seen"')) return undefined;
  const seen: unknown = payload.value_json instanceof Map ? payload.value_json.get("last_seen") : undefined;
  const at = typeof seen === "string" ? Date.parse(seen) : typeof seen === "bigint" ? Number(seen) : Number.NaN;
  return Number.isNaN(at) ? undefined : Math.max(0, clock.now() - at);
}

/**
 * The word that a message stands for. When the template misses what it looks for, Home Assistant tries the message
 * itself, which is how a bare `online` passes `{{ value_json.state }}`.
 */
export function wordIn(payload: Payload, template: Template | undefined): string {
  try {
    return template ? template(payload) : payload.value;
  } catch (error) {
    if (error instanceof UndefinedError) return payload.value;
    throw error;
  }
}
