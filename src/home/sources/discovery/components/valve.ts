import * as z from "zod/mini";
import { isRecord, parseJson } from "../../../../kernel/json.js";
import type { Command, State } from "../../../device.js";
import { invalid } from "../announcement.js";
import { type Behaviour, levelStepOf, type Publication, present, publication, those, UNKNOWN } from "../behaviour.js";
import * as field from "../fields.js";
import type { Payload } from "../payload.js";
import { levelAt, positionAt, RANGE_VARIABLES, rangeVariables, spanOf, travelFields, wordWithRange } from "./travel.js";

const schema = z.object({
  ...travelFields,
  command_template: field.template("value", "position", ...RANGE_VARIABLES),
  value_template: field.template("value", "value_json", ...RANGE_VARIABLES),
  payload_stop: z.nullish(field.text),
  reports_position: z._default(field.flag, false),
});

function readValve(payload: Payload, own: z.infer<typeof schema>): State | undefined {
  const text = wordWithRange(payload, own.value_template, own);
  const json = text.startsWith("{") ? parseJson(text) : undefined;
  const { state: word, position } = isRecord(json) ? json : { state: text, position: text };
  if (word === UNKNOWN) return { value: undefined, level: undefined };
  const value = (["opening", "closing", "open", "closed"] as const).find((state) => own[`state_${state}`] === word);
  if (!own.reports_position) return value && { value };
  const moving = value === "opening" || value === "closing" ? value : undefined;
  const level = levelAt(position, own);
  if (level !== undefined) return { value: moving ?? (level === 0 ? "closed" : "open"), level };
  return moving && position !== undefined ? { value: moving } : undefined;
}

/** Unlike a cover, it has one topic each way, which carries either words or positions. */
export function valveOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  const { command_topic: commands, state_topic: states, reports_position: hasPosition } = own;
  const levelStep = levelStepOf(spanOf(own));
  if (!commands && !states) invalid("it needs a command_topic or a state_topic.");

  const encode = ({ verb, value = 0 }: Command): Publication[] => {
    if (verb === "stop" || !hasPosition) {
      const word = verb === "open" ? own.payload_open : verb === "close" ? own.payload_close : own.payload_stop;
      return [publication(commands, own.command_template, word ?? "")];
    }
    const percent = verb === "set" ? Math.round(value) : verb === "open" ? 100 : 0;
    const variables = { ...rangeVariables(own), position: BigInt(percent) };
    return [publication(commands, own.command_template, positionAt(percent, own), variables)];
  };

  const verbs = those({
    open: own.payload_open !== null,
    close: own.payload_close !== null,
    stop: typeof own.payload_stop === "string",
    set: hasPosition,
  });
  return {
    traits: {
      kind: "valve",
      verbs: commands ? verbs : [],
      reports: those({ value: states, level: hasPosition && states }),
      deviceClass: own.device_class ?? undefined,
      levelStep,
      commandTopics: present(commands),
    },
    readers: [{ topic: states, read: (payload) => readValve(payload, own) }],
    encode,
  };
}
