import * as z from "zod/mini";
import type { State, Verb } from "../../../device.js";
import { invalid } from "../announcement.js";
import { type Behaviour, present, those } from "../behaviour.js";
import * as field from "../fields.js";
import type { Payload } from "../payload.js";

const STATES = ["cleaning", "docked", "error", "idle", "paused", "returning"];

const schema = z.object({
  command_topic: field.optionalCommandTopic,
  state_topic: field.optionalStateTopic,
  supported_features: field.listOf(field.keyword, 16),
  payload_start: field.textOr("start"),
  payload_pause: field.textOr("pause"),
  payload_stop: field.textOr("stop"),
  payload_return_to_base: field.textOr("return_to_base"),
});

function read({ value_json: message }: Payload): State | undefined {
  const word: unknown = message instanceof Map ? message.get("state") : undefined;
  const value = STATES.find((state) => state === word);
  return value || word === null ? { value } : undefined;
}

export function vacuumOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  const { command_topic: commands, supported_features: features = ["start", "stop", "return_home"] } = own;
  if (!commands && !own.state_topic) invalid("it needs a command_topic or a state_topic.");
  const payloads: Partial<Record<Verb, string>> = {
    start: own.payload_start,
    pause: own.payload_pause,
    stop: own.payload_stop,
    dock: own.payload_return_to_base,
  };
  const has = (feature: string): unknown => commands && features.includes(feature);
  return {
    traits: {
      kind: "vacuum",
      verbs: those({ start: has("start"), pause: has("pause"), stop: has("stop"), dock: has("return_home") }),
      reports: those({ value: own.state_topic }),
      commandTopics: present(commands),
    },
    readers: [{ topic: own.state_topic, read }],
    encode: ({ verb }) => [[commands ?? "", payloads[verb] ?? ""]],
  };
}
