/** What words about later become: the data of jobs and rules, as tools take it and files keep it. */
import * as z from "zod/mini";

export const STEPS_MAX = 16;
/** "Any battery" in a large home. */
export const WATCHED_MAX = 256;
const CONDITIONS_MAX = 8;
export const YEAR_S = 366 * 86_400;

/** A limit that counts itself in is kept as a bound this far short of it: "at least 5" is above 4.999999. */
export const HAIR = 1e-6;

const label = z.string().check(z.trim(), z.minLength(1), z.maxLength(256));
const sentence = z.string().check(z.trim(), z.minLength(1), z.maxLength(2000));
export const seconds = z.number().check(z.positive(), z.maximum(YEAR_S));
/** Sunday is 0. */
const weekdays = z.array(z.int().check(z.minimum(0), z.maximum(6))).check(z.minLength(1), z.maxLength(7));
export const dateSchema = z.iso.date();
const sun = z.enum(["sunrise", "sunset"]);

/** Times of day are the home's. */
export const whenSchema = z.union([
  z.strictObject({ in_s: seconds }),
  z.strictObject({ every_s: seconds }),
  /** Once, as 2030-03-01T06:30. */
  z.strictObject({ at: label }),
  z.strictObject({ cron: label }),
  /** From a date and time like that of `at`, and at that time of day whatever the clocks do. */
  z.strictObject({ every_days: z.int().check(z.minimum(1), z.maximum(366)), from: label }),
  /** The next one, the one `on` a date, or that of each of `days`. A negative offset is before. */
  z.strictObject({
    sun,
    offset_s: z.optional(z.int().check(z.minimum(-43_200), z.maximum(43_200))),
    days: z.optional(weekdays),
    on: z.optional(dateSchema),
  }),
]);
export type When = z.infer<typeof whenSchema>;

export const stepSchema = z.union([
  /** Tells the chat that asked. In a rule, an empty one tells what set the rule off. */
  z.strictObject({ say: z.string().check(z.trim(), z.maxLength(2000)) }),
  z.strictObject({ tool: label, args: z.optional(z.unknown()) }),
  /** A request that is understood only when its time comes, so it may take a model. */
  z.strictObject({ ask: sentence }),
]);
export type Step = z.infer<typeof stepSchema>;

/** Something that can be said of a device: its state is one of `is`, or its reading lies `above` or `below`. */
const test = {
  /** A name or an id, or several, of which any will do. They are kept as ids. */
  device: z.union([label, z.array(label).check(z.minLength(1), z.maxLength(WATCHED_MAX))]),
  /** The part of its state to look at. `value` when absent. */
  part: z.optional(z.enum(["value", "level", "temperature", "target"])),
  is: z.optional(z.union([label, z.array(label).check(z.minLength(1), z.maxLength(8))])),
  above: z.optional(z.number()),
  below: z.optional(z.number()),
};

export const triggerSchema = z.union([
  /** It comes to pass the test, and goes on passing it for `for_s`. With no test, any change counts. */
  z.strictObject({ ...test, for_s: z.optional(seconds) }),
  z.strictObject({ topic: label, payload: z.optional(label) }),
  z.strictObject({ webhook: label }),
  z.strictObject({ time: whenSchema }),
]);
export type Trigger = z.infer<typeof triggerSchema>;

const timeOfDay = z
  .string()
  .check(z.regex(/^(sunrise|sunset|([01]?\d|2[0-3]):[0-5]\d)$/, "expected 00:00 to 23:59, sunrise or sunset"));
export const conditionSchema = z.union([
  z.strictObject(test),
  /** A span may cross midnight. */
  z.strictObject({ after: z.optional(timeOfDay), before: z.optional(timeOfDay), days: z.optional(weekdays) }),
]);
export type Condition = z.infer<typeof conditionSchema>;
export const conditionsSchema = z.array(conditionSchema).check(z.maxLength(CONDITIONS_MAX));
