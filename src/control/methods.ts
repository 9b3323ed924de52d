import * as z from "zod/mini";
import { valueSchema } from "../kernel/config/kconfig.js";
import { OUTCOMES } from "../kernel/frames.js";
import { invitationSchema, newPhoneSchema, phoneSchema } from "../kernel/net/http-phone.js";
import { turnTraceSchema } from "../kernel/trace.js";
import { roleSchema } from "../kernel/trust.js";
import { offerSchema, orderSchema, receiptSchema } from "../toolbox/mcp/desk.js";

const none = z.object({});
const text = z.string();
const maybeText = z.optional(text);

const device = z.object({
  id: text,
  name: text,
  kind: text,
  area: maybeText,
  source: text,
  state: text,
  available: z.boolean(),
  verbs: z.array(text),
  aliases: z.array(text),
  /** Seconds since its last report. Absent if there was none, or if it was stored state of unknown age. */
  ageS: z.optional(z.number()),
  stale: z.boolean(),
  risky: z.boolean(),
  inAll: z.boolean(),
});

const tool = z.object({
  name: text,
  description: text,
  effect: text,
  role: text,
  enabled: z.boolean(),
  parameters: z.record(text, z.unknown()),
});

/** One thing that a call would do to one device. */
const effect = z.object({
  id: text,
  /** A verb, or `read`. */
  action: text,
  argument: maybeText,
  direction: z.optional(z.enum(["up", "down"])),
});

const explanation = z.object({
  /** Absent if the words fit several equally well. */
  language: maybeText,
  tier: z.enum(["reflex", "local", "general"]),
  /** The model that would take it. Absent for reflex, and if there is none. */
  model: maybeText,
  /** Why the interpreter had no say in a request that reflex passed on. */
  problem: maybeText,
  /** The lesson whose words fit the request, and why it is not replayed, if it is not. */
  lesson: z.optional(z.object({ id: text, said: text, passedOver: maybeText })),
  devices: z.array(z.object({ id: text, name: text })),
  judgements: z.array(
    z.object({
      text,
      choice: text,
      probability: z.number(),
      candidates: z.array(z.object({ id: text, name: text, probability: z.number() })),
    }),
  ),
  calls: z.array(
    z.object({
      name: text,
      args: z.unknown(),
      summary: maybeText,
      refusal: maybeText,
      needsApproval: z.boolean(),
      effects: z.array(effect),
    }),
  ),
  asks: maybeText,
  says: maybeText,
  /** Only the interpreter has one. */
  confidence: z.optional(z.number()),
  ms: z.number(),
});

const timings = { samples: z.number(), medianMs: z.number(), p95Ms: z.number() };

const speeds = z.object({
  board: z.object({ name: text, arch: text, cores: z.number(), node: text }),
  home: z.object({ devices: z.number(), isMadeUp: z.boolean() }),
  reflex: z.object(timings),
  interpreter: z.optional(z.object({ model: text, loadMs: z.number(), ...timings })),
  general: z.optional(z.object({ model: text, prefillTokensPerS: z.number(), decodeTokensPerS: z.number() })),
  /** Of the process and its workers, after each part that ran. */
  residentMb: z.partialRecord(z.enum(["reflex", "interpreter", "general"]), z.number()),
  skipped: z.array(z.object({ part: text, reason: text })),
});

/** `approve` is the summary that the owner said yes to, or true for whatever the call does. */
const call = { args: text, approve: z.optional(z.union([text, z.boolean()])) };
const ending = z.object({ outcome: z.enum(OUTCOMES), text, needsApprovalTo: maybeText });

const member = { id: text, name: text, kind: text, area: maybeText };

const agent = z.object({
  id: text,
  name: text,
  online: z.boolean(),
  isSelf: z.boolean(),
  board: text,
  version: text,
  devices: z.number(),
  rooms: z.array(text),
  tools: z.array(text),
  models: z.array(text),
});

const mesh = z.object({
  isService: z.boolean(),
  /** Absent unless a hub is listening. `urls` are where other boards can reach it. */
  hub: z.optional(z.object({ urls: z.array(text), isLoopback: z.boolean(), fingerprint: maybeText })),
  /** Why there is no hub. */
  noHub: maybeText,
  nodes: z.array(
    z.object({
      ...member,
      online: z.boolean(),
      commands: z.array(text),
      /** These two are known only to a hub that runs. */
      devices: z.optional(z.number()),
      tools: z.optional(z.array(text)),
      /** How far its clock is ahead of the hub's. */
      skewS: z.optional(z.number()),
      address: maybeText,
      leftBecause: maybeText,
    }),
  ),
  pending: z.array(z.object({ requestId: text, ...member, address: text, commands: z.array(text), ageS: z.number() })),
  /** This board as a node of another. */
  self: z.optional(z.object({ ...member, hub: text, online: z.boolean(), problem: maybeText })),
  agents: z.optional(z.array(agent)),
});

const settings = z.array(
  z.object({ name: text, value: valueSchema, source: text, apply: text, overridden: z.boolean() }),
);

const sender = z.object({ app: text, id: text, name: text, role: z.optional(roleSchema), state: text });

const count = z.optional(z.pipe(z.coerce.number(), z.int()));
const time = z.optional(text.check(z.refine((given) => !Number.isNaN(Date.parse(given)), "expected a date and time")));
export const logQuerySchema = z.strictObject({
  id: count,
  after: count,
  since: time,
  until: time,
  kind: maybeText,
  step: maybeText,
});

/** What commands can ask of the process that owns the data folder. Internal: scripts use the commands. */
export const METHODS = {
  status: {
    params: none,
    result: z.object({
      pid: z.number(),
      isService: z.boolean(),
      units: z.array(z.object({ name: text, up: z.boolean(), detail: text })),
      warnings: z._default(z.array(z.object({ name: text, detail: text })), []),
      pool: z.object({ blocks: z.number(), used: z.number(), peak: z.number() }),
    }),
  },
  examine: { params: none, result: z.array(z.object({ name: text, result: z.enum(["warn", "fail"]), detail: text })) },
  /** The names of those of these settings that have another value here. Secrets cannot be compared from outside. */
  differing: { params: z.record(text, text), result: z.array(text) },
  settings: { params: none, result: settings },
  /** For one who cannot open `config.json`: edits it, null to unset, and gives the settings of the next start. */
  configure: { params: z.record(text, z.nullable(valueSchema)), result: settings },
  reload: { params: none, result: z.object({ applied: z.array(text), needRestart: z.array(text) }) },
  token: { params: none, result: text },
  phones: { params: none, result: z.array(phoneSchema) },
  addPhone: { params: newPhoneSchema, result: invitationSchema },
  revokePhone: { params: z.object({ ref: text }), result: phoneSchema },
  devices: {
    params: none,
    result: z.object({
      devices: z.array(device),
      hidden: z.array(z.object({ id: text, name: text, source: text, reason: text })),
      /** Overrides that mean no device. */
      unmatched: z.array(text),
      skipped: z.array(z.object({ id: text, source: text, reason: text })),
    }),
  },
  tools: { params: none, result: z.array(tool) },
  switchTool: { params: z.object({ name: text, enabled: z.boolean() }), result: z.null() },
  callTool: { params: z.object({ name: text, ...call }), result: ending },
  mesh: { params: none, result: mesh },
  approveNode: { params: z.object({ ref: text, name: maybeText, area: maybeText }), result: z.object(member) },
  revokeNode: { params: z.object({ ref: text }), result: z.object({ id: text, name: text, wasPaired: z.boolean() }) },
  pairingCode: { params: none, result: z.object({ code: text, lastsS: z.number() }) },
  invokeNode: { params: z.object({ ref: text, command: text, ...call }), result: ending },
  sayToNode: { params: z.object({ ref: text, text }), result: z.object({ name: text, reply: maybeText }) },
  chats: {
    params: z.discriminatedUnion("do", [
      z.object({ do: z.literal("list") }),
      z.object({ do: z.literal("code"), role: roleSchema }),
      z.object({ do: z.literal("approve"), ref: text, role: roleSchema }),
      z.object({ do: z.literal("revoke"), ref: text }),
    ]),
    result: z.object({ senders: z.array(sender), code: z.optional(z.object({ code: text, lastsS: z.number() })) }),
  },
  agenda: { params: z.object({ of: z.enum(["jobs", "rules", "tasks"]) }), result: z.array(z.unknown()) },
  submitTask: { params: z.object(call), result: z.extend(ending, { id: maybeText }) },
  readTask: {
    params: z.object({ name: maybeText, query: z.optional(logQuerySchema), waits: z.optional(z.boolean()) }),
    result: z.object({
      view: z.looseObject({ status: text, result: maybeText }),
      isFinished: z.boolean(),
      entries: z.array(z.looseObject({ id: z.number() })),
      lines: z.array(text),
    }),
  },
  memory: {
    params: z.object({ of: z.enum(["notes", "knowledge", "experience"]), query: maybeText }),
    result: z.unknown(),
  },
  /** It tells its progress as status frames. */
  addKnowledge: {
    params: z.object({ paths: z.array(text) }),
    result: z.object({
      added: z.array(z.object({ name: text, passages: z.number() })),
      unchanged: z.number(),
      removed: z.array(text),
      skipped: z.array(z.object({ path: text, reason: text })),
    }),
  },
  removeKnowledge: { params: z.object({ name: text, path: text }), result: text },
  mcpList: { params: none, result: z.array(offerSchema) },
  mcpCall: { params: orderSchema, result: receiptSchema },
  /** `owners` has the name of a server once for each of its tools. */
  mcpServers: {
    params: none,
    result: z.object({
      isOn: z.boolean(),
      owners: z.array(text),
      warnings: z.array(z.object({ name: text, detail: text })),
    }),
  },
  traces: { params: z.object({ count: z.int().check(z.gte(1)) }), result: z.array(turnTraceSchema) },
  /** The names and aliases of the rooms. */
  rooms: { params: none, result: z.array(text) },
  explain: { params: z.object({ text, area: maybeText }), result: explanation },
  bench: { params: none, result: speeds },
  /** A recording is sent in pieces, and then used by `ask` or `transcribe`. `listen` tells its events as status frames. */
  voice: {
    params: z.discriminatedUnion("do", [
      z.object({ do: z.literal("record"), samples: text }),
      z.object({ do: z.literal("ask"), chat: text, area: maybeText }),
      z.object({ do: z.literal(["render", "say"]), text }),
      z.object({ do: z.literal(["transcribe", "listen", "press"]) }),
    ]),
    result: z.object({ frame: z.optional(z.unknown()), text: maybeText, wav: maybeText }),
  },
};

export type Method = keyof typeof METHODS;
export type Params<M extends Method> = z.infer<(typeof METHODS)[M]["params"]>;
export type Result<M extends Method> = z.infer<(typeof METHODS)[M]["result"]>;
