/** What jobs, rules and tasks know of the runtime, and of each other. */
import * as z from "zod/mini";
import type { AgentOptions } from "../agent/agent.js";
import type { Bus } from "../kernel/bus.js";
import type { Mqtt } from "../kernel/net/mqtt.js";
import type { Caller, Chat, Scope } from "../kernel/trust.js";
import { roleSchema } from "../kernel/trust.js";
import type { Host } from "../toolbox/family.js";
import type { Journal } from "../toolbox/journal.js";
import type { Results } from "../toolbox/results.js";
import type { Tool } from "../toolbox/tool.js";
import type { Workspace } from "../toolbox/workspace.js";

/** Who asked for something that happens later. It runs with their rights, and its results go to their chat. */
export const authorSchema = z.object({
  channel: z.string(),
  sender: z.string(),
  chat: z.string(),
  role: roleSchema,
  area: z.optional(z.string()),
  language: z.optional(z.string()),
});
export type Author = z.infer<typeof authorSchema>;

export function authorOf({ channel, sender, chat, role, area, language }: Caller): Author {
  return { channel, sender, chat, role, area, language };
}

export interface TaskParts extends Host, Omit<AgentOptions, keyof Host> {
  bus: Bus;
  redact(text: string): string;
  /** What an author on this channel is held to now. A scope is code, and is not stored. */
  scopeOf(channel: string): Promise<Scope | undefined>;
  isRevoked(author: Chat): Promise<boolean>;
  journal: Journal;
  workspace: Workspace;
  results(): Promise<Results>;
  /** Present when MQTT_URL is set. */
  mqtt?: Mqtt;
  /** Calls a notify service of Home Assistant. Present when HA_URL is set. */
  notifyHome?(service: string, message: string): Promise<void>;
  /** False in a command that runs for a moment: what it stores waits for the service, and its reply has to say so. */
  isTicking(): boolean;
  /** Tells a chat, now or when it can be reached. It resolves once the notice is delivered or safely kept, and never rejects. */
  tell(to: Author, content: string): Promise<void>;
}

/** Jobs, rules or tasks. Building one reads its store, so that a command that runs for a moment can list and add. */
export interface TaskUnit {
  tools: Tool[];
  /** From here on things fire. A command that runs for a moment never calls it. */
  start(): void;
  stop(): void | Promise<void>;
}
