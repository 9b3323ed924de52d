/** Turns, jobs, rules, tasks, memory, nodes and status. They are changed through their tools. */
import * as z from "zod/mini";
import { METHODS, type Method, type Params } from "../../control/methods.js";
import { HANDLERS } from "../../control/serve.js";
import { MoteError } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import { type Chat, isSamePerson } from "../../kernel/trust.js";
import { namespaceOf } from "../../memory/notes/namespace.js";
import { MOTE } from "../../toolbox/mcp/implementation.js";
import { CHANNEL, callerOf, type Route, route, type Visitor } from "../route.js";
import * as reply from "./schemas.js";
import { hideSecrets } from "./wire.js";

const LOG_ENTRIES_MAX = 500;

export const latest = z.object({ limit: z._default(z.coerce.number().check(z.int(), z.gte(1), z.lte(500)), 100) });
const search = z.object({ query: z.optional(z.string().check(z.maxLength(1000))) });

export function isTheirs({ author }: { author: Chat }, { role, sender }: Visitor): boolean {
  return role === "owner" || isSamePerson(author, { channel: CHANNEL, sender });
}

/** What the command line asks of a running Mote, for an owner. */
function command<M extends Method>(method: Route["method"], path: string, name: M, summary: string): Route {
  const { params: input, result: output } = METHODS[name];
  const run: Route["run"] = ({ runtime, input, signal }) =>
    HANDLERS[name](runtime, input as Params<M>, { signal, onStatus() {} });
  return { method, path, summary, role: "owner", input, output, run };
}

export const LISTING_ROUTES: Route[] = [
  route("GET /api/turns", "owner", "The steps of each turn, the latest first", {
    input: latest,
    output: METHODS.traces.result,
    run: ({ runtime, input }) => runtime.tracer.last(input.limit).reverse(),
  }),
  route("GET /api/jobs", "member", "Your timers, reminders and schedules. An owner sees all", {
    output: z.array(reply.jobSchema),
    run: async ({ runtime: { agenda }, visitor }) =>
      (await agenda.require("jobs")).list().filter((job) => isTheirs(job, visitor)),
  }),
  route("GET /api/rules", "member", "The rules that you may change", {
    output: z.array(reply.ruleSchema),
    run: async ({ runtime, visitor }) => (await runtime.agenda.require("rules")).list(callerOf(visitor)),
  }),
  route("GET /api/tasks", "member", "Tasks with their steps, the latest first", {
    output: z.array(reply.taskSchema),
    async run({ runtime, visitor }) {
      const tasks = await runtime.agenda.require("tasks");
      const theirs = tasks.list().filter((task) => isTheirs(task, visitor));
      return theirs.reverse().map((task) => tasks.view(task));
    },
  }),
  route("GET /api/tasks/{id}", "member", "A task with the end of its log", {
    input: z.object({ id: z.string() }),
    output: reply.taskDetailSchema,
    async run({ runtime, visitor, input }) {
      const tasks = await runtime.agenda.require("tasks");
      const task = tasks.list().find((each) => each.id === input.id && isTheirs(each, visitor));
      if (!task) throw new MoteError("not_found", `There is no task "${clip(input.id, 64)}". See GET /api/tasks.`);
      const { gistOf } = await import("../../tasks/planned/report.js");
      const log = task.entries.slice(-LOG_ENTRIES_MAX).map((entry) => {
        const { id, at, kind, step, agent } = entry;
        return { id, at, kind, step, agent, text: clip(gistOf(entry), 500) };
      });
      return { ...tasks.view(task), log };
    },
  }),
  route("GET /api/memory/notes", "member", "Your notes and the shared ones. An owner sees all", {
    input: search,
    output: reply.notesSchema,
    async run({ runtime, visitor, input }) {
      const unit = await runtime.memory.require("notes");
      const all = await unit.list(input.query);
      const files = unit.filesOf(callerOf(visitor)).map(({ name }) => name);
      return visitor.role === "owner"
        ? all
        : { notes: all.notes.filter(({ file }) => files.includes(file)), problems: [] };
    },
  }),
  route("GET /api/memory/knowledge", "member", "Documents, or passages for a query", {
    input: search,
    output: reply.knowledgeSchema,
    async run({ runtime, input }) {
      const found = await (await runtime.memory.require("knowledge")).list(input.query || undefined);
      return reply.knowledgeSchema.parse(found);
    },
  }),
  route("GET /api/memory/experience", "member", "What Mote has learned from you. An owner sees all", {
    input: search,
    output: reply.experienceSchema,
    async run({ runtime, visitor, input }) {
      const all = (await runtime.memory.require("experience")).list(input.query);
      const own = namespaceOf(callerOf(visitor));
      return visitor.role === "owner" ? all : { lessons: all.lessons.filter(({ namespace }) => namespace === own) };
    },
  }),
  route("GET /api/status", "owner", "Each connection and warning", {
    output: reply.statusSchema,
    async run({ runtime, signal }) {
      const status = hideSecrets(runtime, await HANDLERS.status(runtime, {}, { signal, onStatus() {} }));
      return { ...status, version: MOTE.version, uptimeS: Math.round(process.uptime()), ready: runtime.health.ready };
    },
  }),
  command("GET", "/api/nodes", "mesh", "Nodes, those that wait for approval, and the fleet"),
  command("POST", "/api/nodes/code", "pairingCode", "A code that pairs one node"),
  command("POST", "/api/nodes/{ref}/approve", "approveNode", "Admit a node that waits"),
  command("DELETE", "/api/nodes/{ref}", "revokeNode", "Unpair a node, or turn one away"),
];
