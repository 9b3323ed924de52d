/** The `mote.*` methods by which a node borrows from its hub. The node numbers each turn and each job of speech. */
import * as z from "zod/mini";
import { THREADS } from "../kernel/bus.js";
import { type ErrorCode, MoteError } from "../kernel/errors.js";
import { OUTCOMES } from "../kernel/frames.js";
import { roleSchema } from "../kernel/trust.js";
import { label, Refusal } from "./protocol.js";

export const LOAN = {
  ask: "mote.ask",
  progress: "mote.ask.progress",
  cancel: "mote.ask.cancel",
  notice: "mote.ask.notice",
  record: "mote.speech.record",
  transcribe: "mote.speech.transcribe",
  speak: "mote.speech.speak",
  hush: "mote.speech.cancel",
  embed: "mote.embed",
};

/** Escaped, so many still fit into a frame. */
export const TEXT_CHARS_MAX = 64 * 1024;
/** Two seconds of what is heard. */
const PIECE_SAMPLES = 32_000;

const text = z.string().check(z.maxLength(TEXT_CHARS_MAX));
const audio = z.string().check(z.maxLength(3 * PIECE_SAMPLES));

export const jobSchema = z.object({ job: z.int() });

export const askSchema = z.extend(jobSchema, {
  text,
  chat: label,
  /** Anything higher is taken for a member. */
  role: z.catch(roleSchema, "guest"),
  /** Where the node is, and where the speaker is if that is somewhere else. */
  nodeArea: z.optional(label),
  area: z.optional(label),
  isSpoken: z.optional(z.boolean()),
  thread: z.enum(THREADS),
});
export type Ask = z.infer<typeof askSchema>;

export const responseSchema = z.object({
  type: z.literal("response"),
  content: text,
  tier: z.enum(["command", "reflex", "local", "remote"]),
  expects: z.optional(z.enum(["answer", "approval"])),
  actions: z.optional(z.array(z.object({ tool: label, outcome: z.enum(OUTCOMES) }))),
});

export const progressSchema = z.extend(jobSchema, {
  /** A later version may have other sorts. */
  frame: z.catch(
    z.optional(
      z.union([
        z.object({ type: z.literal("delta"), content: text }),
        z.object({ type: z.literal("status"), content: text }),
        z.object({ type: z.literal("notice"), content: text }),
        z.object({ type: z.literal("tool"), content: text, tool: label, outcome: z.enum(OUTCOMES) }),
      ]),
    ),
    undefined,
  ),
});

export const noticeSchema = z.object({ chat: label, content: text });
export const deliverySchema = z.object({ isDelivered: z.boolean() });

export const recordSchema = z.extend(jobSchema, { audio });
export const transcribeSchema = z.extend(jobSchema, { language: label, isPrivate: z.boolean() });
export const transcriptSchema = z.object({ text });

/** The first of a job has its sentence, and each one takes the next piece. An answer with no sound ends it. */
export const speakSchema = z.extend(jobSchema, { sentence: z.optional(z.object({ text, language: label })) });
export const pieceSchema = z.object({
  sound: z.optional(z.object({ rate: z.int().check(z.gte(4000), z.lte(192_000)), audio })),
});

export interface SpeechOptions {
  signal: AbortSignal;
  language: string;
}

/** Mono, 16 bits. */
export interface Sound {
  rate: number;
  samples: Int16Array;
}

export function* piecesOf(samples: Int16Array): Iterable<string> {
  for (let at = 0; at < samples.length; at += PIECE_SAMPLES) {
    const { buffer, byteOffset, byteLength } = samples.subarray(at, at + PIECE_SAMPLES);
    yield Buffer.from(buffer, byteOffset, byteLength).toString("base64");
  }
}

export function samplesOf(pieces: readonly string[]): Int16Array {
  const { buffer, length } = new Uint8Array(Buffer.concat(pieces.map((piece) => Buffer.from(piece, "base64"))));
  return new Int16Array(buffer, 0, length >> 1);
}

const CODES: ErrorCode[] = ["too_large", "busy", "cancelled", "timeout", "invalid", "refused", "internal"];

/** The hub's own error, worded so that nobody looks for its cause on the node. */
export function hubsError(error: unknown): MoteError | undefined {
  if (!(error instanceof Refusal)) return undefined;
  const code = CODES.find((each) => each === error.fault.code.toLowerCase()) ?? "unavailable";
  const isOurCancel = code === "cancelled" && error.message.startsWith("Cancelled.");
  return new MoteError(code, isOurCancel ? error.message : `The hub says: ${error.message}`);
}
