import * as z from "zod/mini";
import { type Behaviour, publication, those, UNKNOWN, wordReader } from "../behaviour.js";
import * as field from "../fields.js";

const schema = z.object({
  command_topic: field.commandTopic,
  command_template: field.template("value"),
  state_topic: field.optionalStateTopic,
  value_template: field.valueTemplate,
  ...field.power,
  state_on: field.optionalText,
  state_off: field.optionalText,
  device_class: field.keyword,
});

export function switchOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  return {
    traits: {
      kind: "switch",
      verbs: ["on", "off"],
      reports: those({ value: own.state_topic }),
      deviceClass: own.device_class ?? undefined,
      commandTopics: [own.command_topic],
    },
    readers: [
      wordReader(own.state_topic, own.value_template, [
        [UNKNOWN, undefined],
        [own.state_off || own.payload_off, "off"],
        [own.state_on || own.payload_on, "on"],
      ]),
    ],
    encode: ({ verb }) => [
      publication(own.command_topic, own.command_template, verb === "on" ? own.payload_on : own.payload_off),
    ],
  };
}
