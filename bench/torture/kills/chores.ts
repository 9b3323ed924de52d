/** All that a user can have Mote keep or do. Each is known by a word that occurs nowhere else. */
import * as z from "zod/mini";
import type { Client } from "../../../src/cli/client.js";
import type { Dose } from "./house.js";

export type Call = [tool: string, args: object];

/** Something that stays until it is removed. */
export interface Keepsake {
  add(word: string): Call;
  remove(word: string): Call;
  list(client: Client): Promise<unknown>;
}

/** Something that happens in a moment, and ends in a notice that has its word. */
export type Errand = (word: string, dose: Dose) => Call;

const DAY_S = 86_400;
const taskSchema = z.object({ status: z.string() });

const give = (dose: Dose): object => ({ tool: "device_set", args: { ...dose, action: "set" } });

export const KEEPSAKES: Record<string, Keepsake> = {
  note: {
    add: (word) => ["memory_remember", { text: `${word} 已送达` }],
    remove: (word) => ["memory_forget", { query: word }],
    list: (client) => client.request("memory", { of: "notes" }),
  },
  timer: {
    add: (word) => ["schedule_add", { name: word, when: { in_s: DAY_S } }],
    remove: (word) => ["schedule_cancel", { name: word }],
    list: (client) => client.request("agenda", { of: "jobs" }),
  },
  rule: {
    add: (word) => ["rule_add", { name: word, trigger: { webhook: word }, steps: [{ say: "Ding." }] }],
    remove: (word) => ["rule_remove", { name: word }],
    list: (client) => client.request("agenda", { of: "rules" }),
  },
  task: {
    add: (word) => ["task_submit", { goal: word, agent_config: { plan: [{ wait_s: DAY_S }] } }],
    remove: (word) => ["task_cancel", { id: word }],
    list: async (client) =>
      (await client.request("agenda", { of: "tasks" })).filter((task) => taskSchema.parse(task).status !== "cancelled"),
  },
};

export const ERRANDS: Record<string, Errand> = {
  reminder: (word) => ["schedule_add", { when: { in_s: 1 }, steps: [{ say: word }] }],
  job: (word, dose) => ["schedule_add", { when: { in_s: 1 }, steps: [give(dose), { say: word }] }],
  "timed rule": (word, dose) => [
    "rule_add",
    { name: word, trigger: { time: { in_s: 1 } }, steps: [give(dose), { say: word }] },
  ],
  "short task": (word, dose) => ["task_submit", { goal: word, agent_config: { plan: [give(dose)] } }],
};
