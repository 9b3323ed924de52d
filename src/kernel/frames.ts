import * as z from "zod/mini";
import { type ErrorCode, MoteError } from "./errors.js";
import { isRecord, isTooDeep, JSON_DEPTH_MAX, parseJson } from "./json.js";
import { check } from "./zod.js";

export type Tier = "command" | "reflex" | "local" | "remote";

/**
 * How a call ended. A device action is `confirmed`, `started`, `unconfirmed` or `failed`, from what the device
 * reported; other calls are `done` or `failed`. `refused` never ran, and `unknown` was cut off while running.
 */
export const OUTCOMES = ["done", "confirmed", "started", "unconfirmed", "failed", "refused", "unknown"] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface Response {
  type: "response";
  content: string;
  tier: Tier;
  expects?: "answer" | "approval";
  /** The calls of this turn that change something. */
  actions?: { tool: string; outcome: Outcome }[];
}

export interface Failure {
  type: "error";
  code: ErrorCode;
  content: string;
}

/** What may come before the end of a turn. These are dropped when a peer reads too slowly. */
export type Progress =
  | { type: "delta"; content: string }
  | { type: "status"; content: string }
  | { type: "tool"; tool: string; outcome: Outcome; content: string };

export interface Notice {
  type: "notice";
  content: string;
}

export interface Address {
  chat_id: string | number;
  id?: string | number;
}

export type FinalFrame = (Response | Failure) & Address;
export type OutFrame = (Response | Failure | Progress | Notice) & Address;

const OWN_TYPES: unknown[] = ["response", "error", "delta", "status", "tool", "notice"];

/** Parsed, JSON can take twenty times its size, so a frame that is further past its limit than this is not. */
const PARSED_EXCESS_BYTES = 64 * 1024;
const LABEL = /^"\w+"\s*:\s*("(?:[^"\\]|\\.)*"|[-+.\de]+)/i;
const LABEL_BYTES_MAX = 2048;

const label = z.string().check(z.maxLength(256));
const key = z.nullish(z.union([label, z.number()], "expected a number, or a string of at most 256 characters"));
const addressSchema = z.object({ chat_id: z.catch(key, undefined), id: z.catch(key, undefined) });
const messageSchema = z.object({
  type: z.literal("message", 'expected "message" or "cancel"'),
  content: z.string().check(z.trim(), z.minLength(1, "is empty")),
  area: z.nullish(label),
  chat_id: key,
  id: key,
});

export type Request =
  | { type: "message"; text: string; area?: string }
  | { type: "cancel" }
  | { type: "ignored" }
  | { type: "invalid"; error: MoteError };

interface FrameRules {
  bytesMax: number;
  defaultChat: string;
  /** For a medium that anyone can publish to: plain text is a message, `type` is optional, and echoes are ignored. */
  lenient: boolean;
}

/** Reads one incoming frame. Even a bad one yields the best address to send its error to. */
export function readFrame(payload: Buffer | string, rules: FrameRules): { address: Address; request: Request } {
  const isHuge = payload.length > rules.bytesMax + PARSED_EXCESS_BYTES;
  const text = isHuge ? "" : payload.toString().replace(/^\uFEFF/, "");
  const json = isHuge ? labelsIn(payload) : parseJson(text);
  const { chat_id, id } = addressSchema.safeParse(json).data ?? {};
  const address: Address = { chat_id: chat_id === "" ? rules.defaultChat : (chat_id ?? rules.defaultChat) };
  if (id !== undefined && id !== null) address.id = id;
  try {
    return { address, request: readRequest(text, json, rules, isHuge) };
  } catch (error) {
    if (!(error instanceof MoteError)) throw error;
    return { address, request: { type: "invalid", error } };
  }
}

/** The first of each field that says where an error goes, found without decoding the rest. */
function labelsIn(payload: Buffer | string): Record<string, unknown> {
  const labels = ["type", "chat_id", "id"].map((name) => {
    const at = payload.indexOf(`"${name}"`);
    const [, value = ""] = LABEL.exec(at < 0 ? "" : String(payload.slice(at, at + LABEL_BYTES_MAX))) ?? [];
    return [name, parseJson(value)];
  });
  return Object.fromEntries(labels);
}

function readRequest(text: string, json: unknown, { bytesMax, lenient }: FrameRules, isHuge: boolean): Request {
  // Answering another agent's reply, or our own, even with an error, would never end.
  if (lenient && isRecord(json) && OWN_TYPES.includes(json.type)) return { type: "ignored" };
  if (isHuge || Buffer.byteLength(text) > bytesMax) throw frameTooLarge(bytesMax);
  if (isTooDeep(json)) {
    throw new MoteError("too_deep", `The frame is nested more than ${JSON_DEPTH_MAX} levels deep. Send a flat object.`);
  }
  let frame = json;
  if (lenient && typeof json !== "object") frame = { content: typeof json === "string" ? json : text };
  if (!isRecord(frame)) {
    throw new MoteError("bad_frame", 'The frame is not a JSON object. Send {"type":"message","content":"..."}.');
  }
  if (frame.type === "cancel") return { type: "cancel" };
  const message = check(messageSchema, lenient ? { type: "message", ...frame } : frame, "bad_frame", "Bad frame");
  return { type: "message", text: message.content, area: message.area || undefined };
}

export function frameTooLarge(bytesMax: number): MoteError {
  return new MoteError("too_large", `The frame is larger than ${bytesMax / 1024} KB (FRAME_MAX_KB). Send less text.`);
}

export function isFinal(frame: OutFrame): frame is FinalFrame {
  return frame.type === "response" || frame.type === "error";
}
