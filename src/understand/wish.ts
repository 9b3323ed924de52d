import * as z from "zod/mini";
import { type Kind, VERBS, type Verb } from "../home/device.js";

const maybeNumber = z.optional(z.number());
const maybeText = z.optional(z.string());

/** What is wanted, before it is known of which device. Sessions store it. */
export const wishSchema = z.object({
  verb: z.optional(z.enum([...VERBS, "toggle", "up", "down", "read"])),
  property: z.optional(z.enum(["brightness", "white", "color", "volume", "speed", "position", "temperature"])),
  amount: maybeNumber,
  /** A `level` is a word such as "half". */
  unit: z.optional(z.enum(["percent", "degrees", "kelvin", "step", "level"])),
  scale: z.optional(z.enum(["C", "F"])),
  /** The amount is where to go, not how far. */
  isGoal: z.optional(z.boolean()),
  size: z.optional(z.enum(["bit", "lot", "all"])),
  color: maybeText,
  white: maybeNumber,
  mode: maybeText,
  /** The mode that switching on should give a thermostat that has several: "turn on the heat". */
  lean: maybeText,
  items: z.optional(z.array(z.string())),
  /** It is part of a request about later, which is read again with the devices or the time that an answer gives. */
  later: z.optional(z.object({ text: z.string(), picks: z.optional(z.array(z.array(z.string()))), answer: maybeText })),
});
export type Wish = z.infer<typeof wishSchema>;

/** The arguments of `device_set`, less the devices. */
export interface Order {
  action: Verb | "toggle";
  value?: number;
  text?: string;
}

/** The verb that a device must take to obey. */
export const verbOf = ({ action }: Order): Verb => (action === "toggle" ? "on" : action);

export function wishBehind({ action, value, text }: Order): Wish {
  if (action === "color" || action === "mode") return { [action]: text };
  if (value === undefined) return { verb: action, items: text === undefined ? undefined : [text] };
  return { amount: value, unit: action === "white" ? "kelvin" : action === "temperature" ? "degrees" : "percent" };
}

export const KINDS_WITH: Record<NonNullable<Wish["property"]>, Kind[]> = {
  brightness: ["light"],
  white: ["light"],
  color: ["light"],
  volume: ["media_player"],
  speed: ["fan"],
  position: ["cover", "valve"],
  temperature: ["climate"],
};

export const isRelative = ({ verb }: Wish): boolean => verb === "up" || verb === "down";

export function hasSetting({ amount, color, white, mode }: Wish): boolean {
  return (amount ?? color ?? white ?? mode) !== undefined;
}
