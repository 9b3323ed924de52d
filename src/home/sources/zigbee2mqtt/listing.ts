import * as z from "zod/mini";
import type { Command, DeviceSpec, State } from "../../device.js";

/** The bits of an expose's `access`. */
export const REPORTED = 1;
export const SETTABLE = 2;
export const GETTABLE = 4;

const word = z.string().check(z.minLength(1), z.maxLength(128));
const scalar = z.union([word, z.number(), z.boolean()]);

/** Leaves out the items that do not fit, so that one odd expose costs only itself. */
function soundItems<T>(item: z.ZodMiniType<T>): z.ZodMiniType<T[]> {
  const keep = z.transform((items: unknown[]) => items.flatMap((one) => z.safeParse(item, one).data ?? []));
  return z.pipe(z.array(z.unknown()).check(z.maxLength(1024)), keep);
}

const common = {
  type: word,
  name: z.optional(word),
  label: z.nullish(z.string()),
  endpoint: z.nullish(word),
  category: z.nullish(word),
};

const featureSchema = z.object({
  ...common,
  property: word,
  access: z.int(),
  unit: z.nullish(z.string()),
  value_on: z.optional(scalar),
  value_off: z.optional(scalar),
  value_min: z.nullish(z.number()),
  value_max: z.nullish(z.number()),
  value_step: z.nullish(z.number()),
  values: z.optional(z.array(scalar)),
});

/** A light, a cover or the like. Its features are keys of the device's messages, like those that stand alone. */
const groupSchema = z.object({ ...common, features: soundItems(featureSchema) });

export const addressSchema = z.object({ ieee_address: z.string().check(z.regex(/^0x[\da-f]{1,16}$/i)) });

/** What is used of one entry of `bridge/devices`. */
export const listingSchema = z.extend(addressSchema, {
  friendly_name: z.string(),
  disabled: z.nullish(z.boolean()),
  endpoints: z.nullish(z.record(z.string(), z.unknown())),
  definition: z.nullish(
    z.object({
      vendor: z.nullish(z.string()),
      description: z.nullish(z.string()),
      exposes: soundItems(z.union([featureSchema, groupSchema])),
    }),
  ),
});

export type Feature = z.infer<typeof featureSchema>;
export type Group = z.infer<typeof groupSchema>;
export type Listing = z.infer<typeof listingSchema>;

/** What a device publishes, or is sent on `/set`. */
export type Values = Record<string, unknown>;

/** One function of a device. It does no I/O. */
export interface Capability {
  traits: Pick<DeviceSpec, "kind" | "verbs" | "deviceClass" | "unit" | "levelStep" | "range" | "modes">;
  /** Where each part of its state comes from. */
  sources: Partial<Record<keyof State, Feature>>;
  read(values: Values): State;
  /** Called only for one of its verbs. */
  encode?(command: Command): Values;
}

export function can(access: number, feature: Feature | undefined): feature is Feature {
  return feature !== undefined && (feature.access & access) !== 0;
}

export function valueIn(values: Values, feature: Feature | undefined): unknown {
  return feature && values[feature.property];
}

export function numberIn(values: Values, feature: Feature | undefined): number | undefined {
  const value = valueIn(values, feature);
  return typeof value === "number" && Number.isFinite(value) ? value : undefined;
}

/** Whether a binary feature is on, if the message says. */
export function flagIn(values: Values, feature: Feature | undefined): boolean | undefined {
  const value = valueIn(values, feature);
  return value === undefined || ![feature?.value_on, feature?.value_off].some((own) => own === value)
    ? undefined
    : value === feature?.value_on;
}

/** The message that sets a feature, or an empty one where the device does not let it be set. */
export function setting(feature: Feature | undefined, value: unknown): Values {
  return can(SETTABLE, feature) ? { [feature.property]: value } : {};
}

export function clamp(value: number, { value_min, value_max }: Partial<Feature> = {}): number {
  return Math.min(Math.max(value, value_min ?? value), value_max ?? Number.POSITIVE_INFINITY);
}

/** The parts that a message spoke of, because an undefined one would erase what is known. */
export function known(state: State): State {
  return Object.fromEntries(Object.entries(state).filter(([, part]) => part !== undefined));
}
