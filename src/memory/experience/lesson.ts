import * as z from "zod/mini";
import { VERBS } from "../../home/device.js";
import type { Home } from "../../home/home.js";
import { KIND_NAMES } from "../../home/kinds.js";
import { DEVICE_GET, DEVICE_SET, handleOf, select } from "../../home/select.js";
import { MoteError } from "../../kernel/errors.js";
import { check } from "../../kernel/zod.js";
import type { ToolCall } from "../../toolbox/tool.js";
import { wishSchema } from "../../understand/wish.js";

/** docs/experience.md says exactly what each one counts. */
export const COUNTERS = ["recalled", "injected", "adopted", "applied", "verified"] as const;
export type Counter = (typeof COUNTERS)[number];
const countersSchema = z.partialRecord(z.enum(COUNTERS), z.int());

const stepSchema = z.object({
  tool: z.string(),
  /** Less those that select devices. */
  args: z.record(z.string(), z.unknown()),
  /** By their ids. Absent for a tool that takes none. */
  devices: z.optional(z.array(z.string())),
  /** In the place of `args`: a change from wherever the devices then stand. */
  wish: z.optional(wishSchema),
  /** The value in `args` is right only while it lies this way from where they stand. */
  way: z.optional(z.literal([1, -1])),
  /** No other device that the words fit had any need of it, which may be why these were chosen. */
  wasAlone: z.optional(z.boolean()),
});

const lessonSchema = z.object({
  id: z.string(),
  /** The user's own words. */
  said: z.string(),
  /** A `name` has one step, with its device. A `card` is a task's goal, with each step of its plan as a `text`. */
  source: z.enum(["learned", "taught", "name", "card"]),
  namespace: z.string(),
  language: z.string(),
  steps: z.array(stepSchema),
  /** What each device was called, by its id. */
  names: z.record(z.string(), z.string()),
  /** On a taught one: only an owner may replace it. */
  isOwners: z.optional(z.boolean()),
  /** The speaker's room, if that mattered. Empty if it was unknown. */
  area: z.optional(z.string()),
  /** Digests of its devices' names, rooms and abilities, of the other devices that its words fit, and of those of its kind among them. */
  marks: z.optional(z.object({ devices: z.string(), rivals: z.string(), peers: z.optional(z.string()) })),
  at: z.number(),
  usedAt: z.number(),
  /** Stands for the turn that last used it, so that a later process can tell what an undo is about. */
  turn: z.optional(z.string()),
  counters: countersSchema,
  /** It is never replayed, and is kept so that the same plan is not learned again before `until`. */
  demoted: z.optional(z.object({ why: z.string(), until: z.number() })),
});

export const FORMAT = { version: 1, schema: z.object({ lessons: z.array(lessonSchema), counters: countersSchema }) };

export type Step = z.infer<typeof stepSchema>;
export type Lesson = z.infer<typeof lessonSchema>;
export type Stored = z.infer<typeof FORMAT.schema>;
/** A lesson before it is kept. */
export type Draft = Omit<Lesson, "id" | "at" | "usedAt" | "counters">;

const deviceArgs = z.looseObject({
  name: z.optional(z.union([z.string(), z.array(z.string())])),
  area: z.optional(z.string()),
  kind: z.optional(z.enum(KIND_NAMES)),
  wish: z.optional(wishSchema),
  action: z.optional(z.enum([...VERBS, "toggle"])),
});

/** FNV-1a, twice. It tells things apart and keeps no secret. */
export function digestOf(value: unknown): string {
  const text = JSON.stringify(value);
  const hash = (seed: number): string => {
    let sum = seed;
    for (let at = 0; at < text.length; at++) sum = Math.imul(sum ^ text.charCodeAt(at), 0x01000193);
    return (sum >>> 0).toString(16).padStart(8, "0");
  };
  return hash(0x811c9dc5) + hash(text.length);
}

export const idsOf = (steps: readonly Step[]): string[] => [...new Set(steps.flatMap(({ devices = [] }) => devices))];

/** It answers a question, and changes nothing. */
export const isLook = ({ steps }: Pick<Lesson, "steps">): boolean => steps[0]?.tool === DEVICE_GET;

export const namesOf = (steps: readonly Step[], home: Home): Lesson["names"] =>
  Object.fromEntries(idsOf(steps).map((id) => [id, home.get(id)?.name ?? id]));

/** The same for plans that do the same, however their calls were grouped. */
export function effectOf({ steps }: Pick<Lesson, "steps">): string {
  const parts = steps.flatMap(({ tool, args, wish, devices = [""] }) =>
    devices.map((id) => JSON.stringify([tool, id, wish?.verb ?? args])),
  );
  return parts.sort().join();
}

/** Binds a call to the devices that it means now. Throws if it means none. */
export function stepOf({ name: tool, args }: ToolCall, home: Home, speakerArea?: string): Step {
  const wrong = `Wrong arguments for ${tool}`;
  if (tool !== DEVICE_SET && tool !== DEVICE_GET)
    return { tool, args: check(z.looseObject({}), args ?? {}, "invalid", wrong) };
  const { name, area, kind, wish, ...rest } = check(deviceArgs, args, "invalid", wrong);
  const verb = rest.action === "toggle" ? "on" : (rest.action ?? "set");
  const devices = select(home, { name, area, kind }, tool === DEVICE_SET ? verb : undefined, speakerArea);
  if (devices.length === 0) throw new MoteError("not_found", "Nothing was kept: no device fits one of the steps.");
  return { tool, args: rest, devices: devices.map(({ id }) => id), ...(wish && { wish }) };
}

export function callOf({ tool, args, devices }: Step, home: Home): ToolCall {
  const handles = devices?.map((id) => {
    const device = home.get(id);
    return device ? handleOf(home, device) : id;
  });
  return { name: tool, args: handles ? { name: handles.length === 1 ? handles[0] : handles, ...args } : args };
}
