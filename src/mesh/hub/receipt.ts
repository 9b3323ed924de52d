import type * as z from "zod/mini";
import { OUTCOMES } from "../../kernel/frames.js";
import { isRecord, parseJson } from "../../kernel/json.js";
import { type Dialect, type invokeResultSchema, type Receipt, receiptSchema } from "../protocol.js";

export type InvokeResult = z.infer<typeof invokeResultSchema>;

/** A node that gave up on a command cannot say how far it got. */
const GAVE_UP = /timed?[ _-]?out|abort|cancel/i;
/** Control characters but for line ends and tabs, and the marks that reorder a line. */
const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

export function receiptOf(result: InvokeResult, dialect: Dialect): Receipt {
  const { outcome, text } = result.ok ? ofSuccess(result, dialect) : ofFailure(result, dialect);
  return { outcome, text: text.replace(UNPRINTABLE, "") };
}

function ofSuccess({ payload, payloadJSON }: InvokeResult, dialect: Dialect): Receipt {
  const text = payloadJSON ?? (typeof payload === "string" ? payload : (JSON.stringify(payload ?? undefined) ?? ""));
  const json = parseJson(text);
  // OpenClaw says ok even of a program that failed, or that it had to kill.
  if (dialect === "openclaw" && isRecord(json)) {
    if (json.timedOut === true) return { outcome: "unknown", text };
    if (json.success === false) return { outcome: "failed", text };
  }
  return (dialect === "mote" && receiptSchema.safeParse(json).data) || { outcome: "done", text };
}

function ofFailure({ error }: InvokeResult, dialect: Dialect): Receipt {
  const { code = "", message = "" } = error ?? {};
  const text = message || code || "The node gave no reason.";
  const named = dialect === "mote" && OUTCOMES.find((outcome) => outcome.toUpperCase() === code);
  if (named && named !== "done" && named !== "confirmed") return { outcome: named, text };
  const gaveUp = GAVE_UP.test(dialect === "openclaw" ? `${code} ${message}` : code);
  return { outcome: gaveUp ? "unknown" : "failed", text };
}
