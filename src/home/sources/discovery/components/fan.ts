import * as z from "zod/mini";
import type { Command, State } from "../../../device.js";
import { readFloat } from "../../template/index.js";
import { invalid } from "../announcement.js";
import {
  type Behaviour,
  levelStepOf,
  type Publication,
  powerReader,
  present,
  publication,
  those,
  UNKNOWN,
} from "../behaviour.js";
import * as field from "../fields.js";
import { type Payload, wordIn } from "../payload.js";

const schema = z.object({
  ...field.power,
  command_topic: field.commandTopic,
  command_template: field.template("value"),
  state_topic: field.optionalStateTopic,
  state_value_template: field.valueTemplate,
  percentage_command_topic: field.optionalCommandTopic,
  percentage_command_template: field.template("value"),
  percentage_state_topic: field.optionalStateTopic,
  percentage_value_template: field.valueTemplate,
  payload_reset_percentage: field.textOr(UNKNOWN),
  speed_range_min: z._default(field.integer(1, 1e9), 1),
  speed_range_max: z._default(field.integer(1, 1e9), 100),
});

export function fanOf(settings: unknown): Behaviour {
  const own = field.read(schema, settings);
  const { percentage_command_topic: speeds } = own;
  const standstill = own.speed_range_min - 1;
  const steps = own.speed_range_max - standstill;
  if (steps < 2) invalid("speed_range_max must be more than speed_range_min.");
  const levels = speeds && own.percentage_state_topic;
  const power = powerReader(own.state_topic, own.state_value_template, own);
  let isOn = false;

  const readPower = (payload: Payload): State | undefined => {
    const state = power.read(payload);
    if (state) isOn = state.value === "on";
    return state;
  };

  const readSpeed = (payload: Payload): State | undefined => {
    const word = wordIn(payload, own.percentage_value_template);
    if (word === own.payload_reset_percentage) return { level: undefined };
    const level = Math.floor((((readFloat(word) ?? Number.NaN) - standstill) * 100) / steps);
    return level >= 0 && level <= 100 ? { level } : undefined;
  };

  const encode = ({ verb, value = 0 }: Command): Publication[] => {
    const percent = Math.round(value);
    const isOff = verb === "off" || (verb === "set" && percent === 0);
    if (isOff) isOn = false;
    const toggle = publication(own.command_topic, own.command_template, isOff ? own.payload_off : own.payload_on);
    if (verb !== "set" || isOff) return [toggle];
    const speed = publication(
      speeds,
      own.percentage_command_template,
      BigInt(Math.ceil((percent * steps) / 100 + standstill)),
    );
    // A speed alone does not start every fan, and "on" sends some that are running back to their default speed.
    return isOn ? [speed] : [toggle, speed];
  };

  return {
    traits: {
      kind: "fan",
      verbs: those({ on: true, off: true, set: speeds }),
      reports: those({ value: own.state_topic, level: levels }),
      levelStep: levelStepOf(steps),
      commandTopics: present(own.command_topic, speeds),
    },
    readers: [
      { topic: power.topic, read: readPower },
      { topic: levels, read: readSpeed },
    ],
    encode,
  };
}
