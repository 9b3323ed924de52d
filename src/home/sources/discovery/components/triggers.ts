import * as z from "zod/mini";
import { type Behaviour, publication } from "../behaviour.js";
import * as field from "../fields.js";

const sceneSchema = z.object({ command_topic: field.commandTopic, payload_on: field.textOr("ON") });

const buttonSchema = z.object({
  command_topic: field.commandTopic,
  command_template: field.template("value"),
  payload_press: field.textOr("PRESS"),
  device_class: field.keyword,
});

export function sceneOf(settings: unknown): Behaviour {
  const own = field.read(sceneSchema, settings);
  return {
    traits: { kind: "scene", verbs: ["run"], reports: [], commandTopics: [own.command_topic] },
    readers: [],
    encode: () => [[own.command_topic, own.payload_on]],
  };
}

export function buttonOf(settings: unknown): Behaviour {
  const own = field.read(buttonSchema, settings);
  const deviceClass = own.device_class ?? undefined;
  return {
    traits: { kind: "button", verbs: ["run"], reports: [], deviceClass, commandTopics: [own.command_topic] },
    readers: [],
    encode: () => [publication(own.command_topic, own.command_template, own.payload_press)],
  };
}
