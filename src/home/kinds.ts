import { MoteError } from "../kernel/errors.js";
import { clip, listOf } from "../kernel/text.js";
import { COLORS, rgbOf } from "./color.js";
import { type Command, type Device, type Kind, VERBS, type Verb } from "./device.js";
import { climate, mediaPlayer, vacuum } from "./kinds/appliances.js";
import { binarySensor, sensor, weather } from "./kinds/measuring.js";
import { cover, lock, valve } from "./kinds/moving.js";
import { fan, light, plainSwitch } from "./kinds/powered.js";
import { type KindRules, type VerbRule, withUnit } from "./kinds/rules.js";
import { todo, trigger } from "./kinds/virtual.js";

export { isEntrance, isMoving } from "./kinds/moving.js";
export type { VerbRule };

/** Each kind's verbs with their ranges, units and risk, and how their result is observed. All else reads this. */
export const KINDS: Record<Kind, KindRules> = {
  light,
  switch: plainSwitch,
  fan,
  cover,
  valve,
  lock,
  climate,
  media_player: mediaPlayer,
  vacuum,
  scene: trigger,
  script: trigger,
  button: trigger,
  todo,
  weather,
  sensor,
  binary_sensor: binarySensor,
};

export const KIND_NAMES = Object.keys(KINDS) as Kind[];

export function ruleFor(device: Device, verb: Verb): VerbRule | undefined {
  return device.verbs.includes(verb) ? KINDS[device.kind].verbs[verb] : undefined;
}

/** The verb of this device that `verb` stands for when the device is named, if it has one. */
export function verbFor(device: Device, verb: Verb): Verb | undefined {
  return [verb, KINDS[device.kind].synonyms?.[verb]].find((each) => each && device.verbs.includes(each));
}

/** The limits and unit of a verb's `value`, if it takes one. */
export function rangeOf(device: Device, verb: Verb): { low: number; high: number; unit: string } | undefined {
  const amount = KINDS[device.kind].verbs[verb]?.amount;
  const [low = 0, high = 0] = amount?.range(device) ?? [];
  return amount && { low, high, unit: amount.unit(device) };
}

/** The command with just the argument that its verb takes, or an error that says what this device would accept. */
export function fitCommand(device: Device, { verb, value, text = "" }: Command): Command {
  const refuse = (takes: string): never => {
    throw new MoteError("invalid", `Nothing was changed: ${clip(device.name, 80)} takes ${takes}.`);
  };
  const range = rangeOf(device, verb);
  if (range) {
    const { low, high, unit } = range;
    const fits = value !== undefined && value >= low && value <= high;
    return fits ? { verb, value } : refuse(`a value from ${low} to ${withUnit(high, unit)}`);
  }
  const word = text.trim().toLowerCase();
  switch (KINDS[device.kind].verbs[verb]?.text) {
    case undefined:
      return { verb };
    case "color":
      return rgbOf(word) ? { verb, text: word } : refuse(listOf([...COLORS.keys(), "#rrggbb"], "or"));
    case "mode": {
      const mode = device.modes?.find((each) => each === word.replace(/[ /]/g, "_"));
      return mode ? { verb, text: mode } : refuse(`the mode ${listOf(device.modes ?? [], "or")}`);
    }
    default:
      return word ? { verb, text: text.trim() } : refuse("the item as text");
  }
}

export function isRisky(device: Device, command: Command): boolean {
  // Nobody should need an owner to lock a door or to stop a motor.
  if (device.risky) return command.verb !== "lock" && command.verb !== "stop";
  return device.risky ?? KINDS[device.kind].verbs[command.verb]?.isRisky?.(command, device) ?? false;
}

/** Whether a raw command could be risky. It can use verbs that Mote does not offer, such as on a lock with a code. */
export function hasRisk(device: Device): boolean {
  return VERBS.some((verb) => isRisky(device, { verb }));
}
