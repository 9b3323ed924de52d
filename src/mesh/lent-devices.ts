/** How a Mote node tells a Mote hub of its devices. Both ends read through these schemas, which cut what is too long. */
import * as z from "zod/mini";
import { VERBS } from "../home/device.js";
import { KIND_NAMES } from "../home/kinds.js";
import { maybe, plain } from "./protocol.js";

/** From the node: `News`. */
export const NEWS = "mote.devices";
/** From the hub, just before it commands a device: `{id, serial}`. */
export const HEED = "mote.devices.heed";
/** A request of the hub, `{id}`, that is answered once the device has been read and its news has left. */
export const REFRESH = "mote.devices.refresh";

export const DEVICES_MAX = 256;

const text = (charsMax: number): z.ZodMiniString<string> =>
  z.string().check(z.overwrite((raw) => plain(raw, charsMax)));

/** The first `countMax` of a list, less those that make no sense here, such as a newer Mote's verbs. */
function some<T>(schema: z.core.$ZodType<T>, countMax: number): z.ZodMiniType<T[]> {
  const sift = (all: unknown[]): T[] => all.slice(0, countMax).flatMap((raw) => z.safeParse(schema, raw).data ?? []);
  return z.pipe(z.array(z.unknown()), z.transform(sift));
}

const id = z.string().check(z.regex(/^[^\p{Cc}\u2028-\u202e\u2066-\u2069]{1,200}$/u));
const name = text(80).check(z.minLength(1));
const amount = maybe(z.number());

const stateSchema = z.object({
  value: maybe(text(256)),
  level: amount,
  color: maybe(z.readonly(z.tuple([z.number(), z.number(), z.number()]))),
  kelvin: amount,
  target: amount,
  temperature: amount,
  muted: maybe(z.boolean()),
  track: maybe(text(256)),
  items: maybe(some(text(256), 256)),
  forecast: maybe(some(z.object({ condition: maybe(name), high: amount, low: amount }), 10)),
});
export const STATE_PARTS = z.keyof(stateSchema).options;
const parts = some(z.enum(STATE_PARTS), STATE_PARTS.length);

/** It has no `commandTopics`: a claim to a topic would change how the hub judges a publish to it. */
export const descriptionSchema = z.object({
  id,
  kind: z.enum(KIND_NAMES),
  name,
  aliases: maybe(some(name, 8)),
  area: maybe(name),
  /** NODE_AREA, for one with no room of its own. The hub's owner can overrule it. */
  nodeArea: maybe(name),
  deviceClass: maybe(text(32)),
  unit: maybe(text(16)),
  verbs: some(z.enum(VERBS), VERBS.length),
  reports: parts,
  levelStep: maybe(z.number().check(z.gte(0), z.lte(100))),
  range: maybe(z.readonly(z.tuple([z.number(), z.number()]))),
  modes: maybe(some(text(32), 16)),
  members: maybe(some(id, 32)),
  marks: maybe(some(z.string().check(z.maxLength(256)), 8)),
  risky: maybe(z.literal(true)),
  inAll: maybe(z.literal(false)),
  refreshes: maybe(z.literal(true)),
});
export type Description = z.infer<typeof descriptionSchema>;

export const readingSchema = z.object({
  id,
  /** The whole of it. Absent if the device has reported none. */
  state: maybe(stateSchema),
  /** The parts that were reported live since the last reading. */
  fresh: maybe(parts),
  /** The serial of the last `HEED` that had come before those were reported. */
  after: amount,
  /** Absent if it is not known. */
  ageMs: amount,
  available: z.boolean(),
  outage: maybe(text(200)),
});
export type Reading = z.infer<typeof readingSchema>;

export const newsSchema = z.object({
  /** All that it lends. It comes first on each link, and again when it changes. */
  ids: z.optional(some(id, DEVICES_MAX)),
  /** With `ids`: a source of devices is down or still starting, so those that are missing may yet come. */
  isPartial: maybe(z.boolean()),
  described: z._default(some(descriptionSchema, DEVICES_MAX), []),
  readings: z._default(some(readingSchema, DEVICES_MAX), []),
});
export type News = z.infer<typeof newsSchema>;

export const heedSchema = z.object({ id, serial: z.number() });
export const refreshSchema = z.object({ id });
