import * as z from "zod/mini";
import type { Command, State } from "../../../device.js";
import { readFloat } from "../../template/index.js";
import { invalid } from "../announcement.js";
import { type Behaviour, type Publication, powerReader, those, UNKNOWN } from "../behaviour.js";
import * as field from "../fields.js";
import type { Payload } from "../payload.js";
import { colorIn, hs } from "./color-modes.js";
import { brightnessOf, channelsFor, kelvinIn, levelOf, lightFields, rangeOf, variablesOf, whiteFor } from "./light.js";

/** Those that a command does not give are undefined, which is how a template tells what is asked. */
const commandTemplate = field.template(
  ..."value state brightness color_temp red green blue hue sat effect flash transition".split(" "),
);

const schema = z.extend(lightFields, {
  command_on_template: commandTemplate,
  command_off_template: commandTemplate,
  state_template: field.valueTemplate,
  brightness_template: field.valueTemplate,
  color_temp_template: field.valueTemplate,
  red_template: field.valueTemplate,
  green_template: field.valueTemplate,
  blue_template: field.valueTemplate,
});
type Own = z.infer<typeof schema>;

function readLevel(payload: Payload, own: Own): State | undefined {
  const brightness = readFloat(own.brightness_template?.(payload) ?? "") ?? 0;
  return brightness > 0 ? { level: levelOf(brightness) } : undefined;
}

function readWhite(payload: Payload, own: Own): State | undefined {
  const word = own.color_temp_template?.(payload) ?? "";
  const kelvin = kelvinIn(readFloat(word), own);
  return kelvin || word === UNKNOWN ? { kelvin } : undefined;
}

function readColor(payload: Payload, own: Own): State | undefined {
  const words = [own.red_template, own.green_template, own.blue_template].map((template) => template?.(payload) ?? "");
  if (words.every((word) => word === UNKNOWN)) return { color: undefined };
  const [r, g, b] = words.map(readFloat);
  if (r === undefined || g === undefined || b === undefined) return undefined;
  return { color: colorIn(hs, hs.encode([r, g, b], rangeOf(own)), rangeOf(own)) };
}

/** A light whose messages have a form of their own, which templates write and read. */
export function templateLightOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  const { command_on_template: on, command_off_template: off, state_topic: topic } = own;
  if (!on || !off) invalid("it needs a command_on_template and a command_off_template.");
  const [level, white] = [own.brightness_template, own.color_temp_template];
  const color = own.red_template && own.green_template && own.blue_template;

  const encode = (command: Command): Publication[] => {
    const [brightness, warmth, channels] = [
      brightnessOf(command),
      whiteFor(command, own),
      channelsFor(command, hs, own),
    ];
    if (brightness === 0) return [[own.command_topic, off({ value: null, state: false })]];
    const [red, green, blue] = channels ? hs.decode(channels, rangeOf(own)).map(BigInt) : [];
    const asked = {
      brightness: brightness && BigInt(brightness),
      color_temp: warmth && BigInt(warmth),
      red,
      green,
      blue,
    };
    return [[own.command_topic, on({ value: null, state: true, ...asked, ...variablesOf(hs, channels ?? []) })]];
  };

  return {
    traits: {
      kind: "light",
      verbs: those({ on: true, off: true, set: level ?? color ?? white, color, white }),
      reports: topic ? those({ value: true, level, color, kelvin: white }) : [],
      range: white && rangeOf(own),
      commandTopics: [own.command_topic],
    },
    readers: [
      powerReader(topic, own.state_template, { payload_on: "on", payload_off: "off" }),
      ...[readLevel, readWhite, readColor].map((read) => ({ topic, read: (payload: Payload) => read(payload, own) })),
    ],
    encode,
  };
}
