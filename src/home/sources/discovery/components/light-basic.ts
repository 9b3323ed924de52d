import * as z from "zod/mini";
import type { Command, State } from "../../../device.js";
import { readFloat, roundHalfEven } from "../../template/index.js";
import { invalid } from "../announcement.js";
import { type Behaviour, levelStepOf, type Publication, present, those, UNKNOWN, wordReader } from "../behaviour.js";
import * as field from "../fields.js";
import type { Payload } from "../payload.js";
import { brightnessOf, FULL, levelOf, scaleField } from "./brightness.js";

const schema = z.object({
  command_topic: field.commandTopic,
  state_topic: field.optionalStateTopic,
  state_value_template: field.valueTemplate,
  payload_on: field.textOr("ON"),
  payload_off: field.textOr("OFF"),
  on_command_type: z._default(z.enum(["last", "first", "brightness"]), "last"),
  brightness_command_topic: field.optionalCommandTopic,
  brightness_command_template: field.template("value"),
  brightness_state_topic: field.optionalStateTopic,
  brightness_value_template: field.valueTemplate,
  brightness_scale: scaleField,
});

/** A light with one topic for each attribute. */
export function basicLightOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  const { on_command_type: order, brightness_command_topic: dimmer, brightness_scale: scale } = own;
  if (order === "brightness" && !dimmer) invalid('on_command_type "brightness" needs a brightness_command_topic.');
  const levels = dimmer && own.brightness_state_topic;
  /** What to send to a light that is switched on by its brightness. */
  let lastBrightness = FULL;

  const readBrightness = (payload: Payload): State | undefined => {
    const raw = readFloat(own.brightness_value_template?.(payload) ?? payload.value) ?? 0;
    if (!(raw > 0 && Number.isFinite(raw))) return undefined;
    const brightness = Math.min(FULL, roundHalfEven((raw / scale) * FULL));
    lastBrightness = brightness || FULL;
    return { level: levelOf(brightness) };
  };

  const encode = (command: Command): Publication[] => {
    const brightness = brightnessOf(command) ?? (order === "brightness" ? lastBrightness : undefined);
    if (brightness === 0) return [[own.command_topic, own.payload_off]];
    const on: Publication = [own.command_topic, own.payload_on];
    if (brightness === undefined || !dimmer) return [on];
    if (!levels) lastBrightness = brightness;
    const value = BigInt(Math.max(1, roundHalfEven((brightness / FULL) * scale)));
    const dim: Publication = [dimmer, own.brightness_command_template?.({ value }) ?? String(value)];
    return { first: [on, dim], last: [dim, on], brightness: [dim] }[order];
  };

  return {
    traits: {
      kind: "light",
      verbs: those({ on: true, off: true, set: dimmer }),
      reports: those({ value: own.state_topic, level: levels }),
      levelStep: levelStepOf(scale),
      commandTopics: present(own.command_topic, dimmer),
    },
    readers: [
      wordReader(own.state_topic, own.state_value_template, [
        [own.payload_on, "on"],
        [own.payload_off, "off"],
        [UNKNOWN, undefined],
      ]),
      { topic: levels, read: readBrightness },
    ],
    encode,
  };
}
