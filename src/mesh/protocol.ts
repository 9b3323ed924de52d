/** The node protocol of OpenClaw's gateway, of which openvela speaks an unsigned subset. */
import * as z from "zod/mini";
import { OUTCOMES, type Outcome } from "../kernel/frames.js";
import { clip } from "../kernel/text.js";

export const PROTOCOL = { min: 3, max: 4 };

/** Who is at the other end. Mote speaks OpenClaw's dialect, and adds methods named `mote.*` when both ends have them. */
export const DIALECTS = ["mote", "openclaw", "openvela"] as const;
export type Dialect = (typeof DIALECTS)[number];

/** In a node's `caps` and among a hub's `features.methods`, it says that this end is Mote. */
export const MOTE_MARK = "mote.v1";

export const CLOSE = { goingAway: 1001, protocol: 1002, policy: 1008, tooBig: 1009, silent: 4000 };

/** A peer's text as one short line, with nothing that a terminal would obey or hide. Some scripts need the joiners. */
export function plain(text: string, charsMax = 64): string {
  const line = text.slice(0, 8 * charsMax).replace(/(?:[\s\p{Cc}\p{Cs}]|(?!\p{Join_Control})\p{Cf})+/gu, " ");
  return clip(line.trim(), charsMax);
}

/** What makes no sense counts as not said. */
export function maybe<T>(schema: z.core.$ZodType<T>): z.ZodMiniCatch<z.ZodMiniOptional<z.core.$ZodType<T>>> {
  return z.catch(z.optional(schema), undefined);
}

export const label = z.string().check(z.maxLength(256));
const frameId = z.union([label, z.number()]);

const faultSchema = z.object({
  code: z.catch(label, "UNAVAILABLE"),
  message: z.catch(z.string(), ""),
  details: maybe(z.record(z.string(), z.unknown())),
});
export type Fault = z.infer<typeof faultSchema>;

export const frameSchema = z.discriminatedUnion("type", [
  z.object({ type: z.literal("req"), id: frameId, method: label, params: z.optional(z.unknown()) }),
  z.object({
    type: z.literal("res"),
    id: frameId,
    ok: z.boolean(),
    payload: z.optional(z.unknown()),
    error: z.optional(faultSchema),
  }),
  z.object({ type: z.literal(["event", "evt"]), event: label, payload: z.optional(z.unknown()) }),
]);
export type Frame = z.infer<typeof frameSchema>;

/** The peer's no to a request, or ours to one of its. With a `closeCode`, ours is the link's last word. */
export class Refusal extends Error {
  constructor(
    readonly fault: Fault,
    readonly closeCode?: number,
  ) {
    super(fault.message || fault.code);
  }
}

export const challengeSchema = z.object({ nonce: label, ts: z.optional(z.number()) });

export const connectSchema = z.object({
  minProtocol: z.number(),
  maxProtocol: z.number(),
  role: z.optional(label),
  scopes: z._default(z.array(label), []),
  caps: z._default(z.array(label), []),
  commands: z._default(z.array(label), []),
  client: z.object({
    id: label,
    mode: z._default(label, ""),
    displayName: z.optional(z.string()),
    version: z.optional(label),
    platform: z.optional(label),
    deviceFamily: z.optional(label),
  }),
  auth: z.optional(z.object({ token: z.optional(z.string()), deviceToken: z.optional(z.string()) })),
  device: z.optional(z.object({ id: label, publicKey: label, signature: label, signedAt: z.number(), nonce: label })),
});
export type Connect = z.infer<typeof connectSchema>;

export const invokeSchema = z.object({
  id: label,
  nodeId: z.optional(label),
  command: label,
  paramsJSON: z.nullish(z.string()),
  /** Counted from its arrival, so that no two clocks have to agree. */
  timeoutMs: z.nullish(z.number()),
  idempotencyKey: z.nullish(label),
});
export type Invoke = z.infer<typeof invokeSchema>;

export const invokeResultSchema = z.object({
  id: label,
  ok: z.boolean(),
  payload: z.optional(z.unknown()),
  payloadJSON: z.nullish(z.string()),
  error: z.nullish(faultSchema),
});

/**
 * How a call on a node ended. A Mote node sends it as `payloadJSON`, or, unless it went well, as an error whose code
 * is the outcome in capitals.
 */
export const receiptSchema = z.object({ outcome: z.enum(OUTCOMES), text: z.string() });
export interface Receipt {
  outcome: Outcome;
  text: string;
}
