/** What the routes reply with. The console imports the types. */
import * as z from "zod/mini";
import { METHODS } from "../../control/methods.js";
import { VERBS } from "../../home/device.js";
import { declarationSchema, valueSchema } from "../../kernel/config/kconfig.js";
import { OUTCOMES } from "../../kernel/frames.js";
import { turnTraceSchema } from "../../kernel/trace.js";

const [text, number, flag] = [z.string(), z.number(), z.boolean()];
const [maybeText, maybeNumber, texts] = [z.optional(text), z.optional(number), z.array(text)];
const outcome = z.enum(OUTCOMES);
const expects = z.enum(["answer", "approval"]);
const counters = z.record(text, number);

export const errorSchema = z.object({ error: z.object({ code: text, message: text }) });
export const endingSchema = METHODS.callTool.result;

const address = { chat_id: z.union([text, number]), id: z.optional(z.union([text, number])) };
export const frameSchema = z.discriminatedUnion("type", [
  z.object({
    type: z.literal("response"),
    content: text,
    tier: z.enum(["command", "reflex", "local", "remote"]),
    expects: z.optional(expects),
    actions: z.optional(z.array(z.object({ tool: text, outcome }))),
    ...address,
  }),
  z.object({ type: z.literal("error"), code: text, content: text, ...address }),
]);

export const chatSummarySchema = z.object({ id: text, title: text, turns: number, at: number });
export const chatSchema = z.object({
  id: text,
  messages: z.array(
    z.object({
      at: number,
      role: z.enum(["user", "assistant", "tool"]),
      content: text,
      /** On an assistant's message, whose content may then be empty. */
      calls: z.optional(z.array(z.object({ id: text, name: text, args: z.unknown() }))),
      /** On a tool's message: the call that it is the result of. */
      callId: maybeText,
      name: maybeText,
      /** Absent from a call that did not run because an approval or an answer came first. */
      outcome: z.optional(outcome),
      /** On a reply. */
      tier: maybeText,
    }),
  ),
  /** What the chat's next message may answer. */
  question: z.optional(z.object({ expects, content: text, summary: maybeText, choices: z.optional(texts) })),
  isRunning: flag,
});

export const deviceSchema = z.extend(METHODS.devices.result.shape.devices.def.element, {
  /** What `state` puts in words. A part is absent while it is unknown. */
  values: z.partial(
    z.object({
      ...{ value: text, level: number, kelvin: number, target: number, temperature: number, muted: flag, track: text },
      color: z.readonly(z.array(number)),
      items: z.readonly(texts),
      forecast: z.readonly(z.array(z.object({ condition: maybeText, high: maybeNumber, low: maybeNumber }))),
    }),
  ),
  /** One for each verb. `range` is for the command's `value`; `takes` and `options` are for its `text`. */
  controls: z.array(
    z.object({
      action: z.enum(VERBS),
      risky: flag,
      /** It is risky, and this visitor, who is no owner, would be refused it. */
      barred: z.optional(flag),
      range: z.optional(z.object({ low: number, high: number, unit: text })),
      takes: z.optional(z.enum(["color", "mode", "new item", "item"])),
      options: z.optional(z.readonly(texts)),
    }),
  ),
  ...{ unit: maybeText, deviceClass: maybeText, outage: maybeText },
});

export const journalEntrySchema = z.object({
  ...{ id: text, at: number, tool: text, summary: text, devices: z.optional(texts), approved: flag },
  ...{ channel: text, sender: text, chat: text, cause: maybeText },
  /** These three are absent while it runs. */
  ...{ outcome: z.optional(outcome), text: maybeText, ms: maybeNumber },
  /** The action that this one took back. */
  undoes: maybeText,
  ...{ isUndone: flag, canUndo: flag, whyNoUndo: maybeText },
});

export const jobSchema = z.object({
  ...{ id: text, name: maybeText, kind: z.enum(["timer", "reminder", "action"]), text, paused: flag },
  ...{ next: maybeText, left_s: maybeNumber, for_s: maybeNumber, late_s: maybeNumber },
  ...{ when: z.unknown(), steps: z.array(z.unknown()) },
  author: z.object({ channel: text, sender: text, chat: text, role: text, area: maybeText, language: maybeText }),
});

export const ruleSchema = z.object({
  ...{ id: text, name: text, enabled: flag, summary: text, ranMs: maybeNumber, problems: texts },
  ...{ trigger: z.unknown(), conditions: z.array(z.unknown()), steps: z.array(z.unknown()), cooldown_s: maybeNumber },
});

export const taskSchema = z.object({
  ...{ id: text, goal: text, status: text, holds: z.readonly(texts), priority_level: number, parent: maybeText },
  ...{ submitted_at: maybeNumber, result: maybeText, metrics: counters },
  ...{ agent_config: z.unknown(), metadata: z.optional(z.unknown()) },
  /** `state` is `to do`, `begun`, `not done` or an outcome. `needs` are the ids of the steps that come first. */
  steps: z.array(z.object({ id: text, needs: texts, what: text, agent: maybeText, state: text, text: maybeText })),
});
export const taskDetailSchema = z.extend(taskSchema, {
  log: z.array(z.object({ id: number, at: number, kind: text, step: maybeText, agent: maybeText, text })),
});

export const notesSchema = z.object({
  notes: z.array(z.object({ id: text, text, namespace: text, file: text, source: text, time: text, day: text })),
  problems: texts,
});
/** Documents, or with a query, passages. */
export const knowledgeSchema = z.array(
  z.union([z.object({ name: text, title: maybeText, passages: number }), z.object({ text, source: text })]),
);
export const experienceSchema = z.object({
  lessons: z.array(
    z.object({
      ...{ id: text, said: text, source: text, namespace: text, area: maybeText, at: number, usedAt: number },
      ...{ does: texts, demoted: maybeText, counters },
    }),
  ),
  /** The totals of the whole home, for an owner. */
  counters: z.optional(counters),
});

export const statusSchema = z.extend(METHODS.status.result, { version: text, uptimeS: number, ready: flag });

const latencySchema = z.object({ count: number, meanMs: number, maxMs: number });
export const historySchema = z.object({
  startedAt: number,
  /** How long each point lasts. It doubles as Mote runs on, so that 240 points cover all of that time. */
  stepMs: number,
  budgetBytes: number,
  /** Oldest first. `rssBytes` is the peak of the process tree, and `tiers` has those that had a turn. */
  points: z.array(z.object({ at: number, rssBytes: z.optional(number), tiers: z.record(text, latencySchema) })),
  /** The last 100 turns, oldest first. */
  recent: z.array(z.object({ at: number, tier: text, ms: number })),
  /** All turns by tier. One that failed before a model had answered is under `none`. */
  turns: z.record(text, number),
});

export const settingSchema = z.extend(declarationSchema, {
  name: text,
  /** As it is saved. Absent for a secret; a password in a URL is shown as `********`. */
  value: z.optional(z.union([valueSchema, z.readonly(texts)])),
  isSet: flag,
  source: text,
  /** A variable or a flag sets it, so a write has no effect. */
  overridden: flag,
  /** False while what it depends on is off. */
  isActive: flag,
  /** The running service still has another value. */
  needsRestart: flag,
});

/** The data of each event of `/api/events`, by its name. After `devices` and `journal`, read that list again. */
export const eventsSchema = z.object({
  device: deviceSchema,
  devices: z.object({}),
  notice: z.object({ type: z.literal("notice"), content: text, ...address }),
  turn: turnTraceSchema,
  journal: z.object({ id: text, outcome }),
  task: taskSchema,
});

export type ApiError = z.infer<typeof errorSchema>;
export type Ending = z.infer<typeof endingSchema>;
export type { FinalFrame, OutFrame } from "../../kernel/frames.js";
export type ChatSummary = z.infer<typeof chatSummarySchema>;
export type Chat = z.infer<typeof chatSchema>;
export type Device = z.infer<typeof deviceSchema>;
export type Tool = z.infer<typeof METHODS.tools.result>[number];
export type Turn = z.infer<typeof turnTraceSchema>;
export type JournalEntry = z.infer<typeof journalEntrySchema>;
export type Job = z.infer<typeof jobSchema>;
export type Rule = z.infer<typeof ruleSchema>;
export type Task = z.infer<typeof taskSchema>;
export type TaskDetail = z.infer<typeof taskDetailSchema>;
export type Notes = z.infer<typeof notesSchema>;
export type Knowledge = z.infer<typeof knowledgeSchema>;
export type Experience = z.infer<typeof experienceSchema>;
export type Nodes = z.infer<typeof METHODS.mesh.result>;
export type PairingCode = z.infer<typeof METHODS.pairingCode.result>;
export type Status = z.infer<typeof statusSchema>;
export type History = z.infer<typeof historySchema>;
export type Setting = z.infer<typeof settingSchema>;
export type Events = z.infer<typeof eventsSchema>;
