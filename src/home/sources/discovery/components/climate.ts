import * as z from "zod/mini";
import type { Command } from "../../../device.js";
import { readFloat, type Template } from "../../template/index.js";
import { invalid } from "../announcement.js";
import {
  type Behaviour,
  type Publication,
  present,
  publication,
  type Reader,
  those,
  UNKNOWN,
  wordReader,
} from "../behaviour.js";
import * as field from "../fields.js";
import { wordIn } from "../payload.js";

const DEFAULT_MODES = ["auto", "off", "cool", "heat", "dry", "fan_only"];
const DEFAULT_RANGES = { C: [7, 35], F: [44.6, 95] } as const;

const schema = z.object({
  ...field.power,
  value_template: field.valueTemplate,
  modes: field.listOf(field.text, 16),
  mode_command_topic: field.optionalCommandTopic,
  mode_command_template: field.template("value"),
  mode_state_topic: field.optionalStateTopic,
  mode_state_template: field.valueTemplate,
  power_command_topic: field.optionalCommandTopic,
  power_command_template: field.template("value"),
  temperature_command_topic: field.optionalCommandTopic,
  temperature_command_template: field.template("value"),
  temperature_state_topic: field.optionalStateTopic,
  temperature_state_template: field.valueTemplate,
  current_temperature_topic: field.optionalStateTopic,
  current_temperature_template: field.valueTemplate,
  temperature_unit: z._default(z.enum(["C", "F", "c", "f"]), "C"),
  min_temp: z.optional(field.decimal),
  max_temp: z.optional(field.decimal),
});

function degreesReader(
  part: "target" | "temperature",
  topic: string | undefined,
  template: Template | undefined,
): Reader {
  return {
    topic,
    read(payload) {
      const word = wordIn(payload, template);
      const degrees = readFloat(word);
      return word === UNKNOWN || Number.isFinite(degrees) ? { [part]: degrees } : undefined;
    },
  };
}

/** The mode that stands for "on", as Home Assistant picks it. */
function runningMode(modes: string[]): string | undefined {
  if (modes.length === 2 && modes.includes("off")) return modes.find((mode) => mode !== "off");
  return ["heat_cool", "heat", "cool"].find((mode) => modes.includes(mode));
}

export function climateOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  const { modes = DEFAULT_MODES, value_template: shared, mode_command_topic: mode, power_command_topic: power } = own;
  const unit = own.temperature_unit.toUpperCase() === "F" ? "F" : "C";
  const verbs = those({
    temperature: own.temperature_command_topic,
    mode,
    on: power ?? (mode && runningMode(modes)),
    off: power ?? (mode && modes.includes("off")),
  });
  const reports = those({
    value: own.mode_state_topic,
    target: own.temperature_state_topic,
    temperature: own.current_temperature_topic,
  });
  if (verbs.length + reports.length === 0) invalid("it needs a topic for its mode, its power or a temperature.");

  const encode = ({ verb, value = 0, text }: Command): Publication[] => {
    if (verb === "temperature")
      return [publication(own.temperature_command_topic, own.temperature_command_template, value)];
    if (verb !== "mode" && power) {
      return [publication(power, own.power_command_template, verb === "on" ? own.payload_on : own.payload_off)];
    }
    const wanted = verb === "mode" ? text : verb === "on" ? runningMode(modes) : "off";
    return [publication(mode, own.mode_command_template, wanted ?? "")];
  };

  return {
    traits: {
      kind: "climate",
      verbs,
      reports,
      modes,
      unit: `°${unit}`,
      range: [own.min_temp ?? DEFAULT_RANGES[unit][0], own.max_temp ?? DEFAULT_RANGES[unit][1]],
      commandTopics: present(mode, power, own.temperature_command_topic),
    },
    readers: [
      wordReader(own.mode_state_topic, own.mode_state_template ?? shared, [
        [UNKNOWN, undefined],
        ...modes.map((name): [string, string] => [name, name]),
      ]),
      degreesReader("target", own.temperature_state_topic, own.temperature_state_template ?? shared),
      degreesReader("temperature", own.current_temperature_topic, own.current_temperature_template ?? shared),
    ],
    encode,
  };
}
