/** Where the three kinds of hub differ about a call. */
import type { Outcome } from "../../kernel/frames.js";
import { isRecord } from "../../kernel/json.js";
import { clip } from "../../kernel/text.js";
import type { Fault, Receipt } from "../protocol.js";
import type { Welcome } from "./handshake.js";

/** Room for the request around a result. */
const ENVELOPE_BYTES = 128;
const WENT_WELL: Outcome[] = ["done", "confirmed", "started"];

interface Result {
  id: string;
  nodeId: string;
  ok: boolean;
  payloadJSON?: string;
  error?: Fault;
}

/** The text is shortened until the frame fits, since a longer one would cost the link. */
export function resultFor({ link, dialect, nodeId }: Welcome, id: string, { outcome, text }: Receipt): Result {
  const isOpenvela = dialect === "openvela";
  const bytesMax = link.peerBytesMax - ENVELOPE_BYTES;
  const code = isOpenvela ? "COMMAND_ERROR" : outcome.toUpperCase();
  for (let said = text; ; said = clip(said, Math.floor(said.length * 0.9))) {
    const result: Result = WENT_WELL.includes(outcome)
      ? { id, nodeId, ok: true, payloadJSON: isOpenvela ? said : JSON.stringify({ outcome, text: said }) }
      : { id, nodeId, ok: false, error: { code, message: said } };
    if (said.length < 2 || Buffer.byteLength(JSON.stringify(result)) <= bytesMax) return result;
  }
}

function typesOf(schema: unknown): unknown[] {
  return isRecord(schema) ? [schema.type, [schema.anyOf ?? []].flat().flatMap(typesOf)].flat() : [];
}

/** An openvela hub turns "42" into 42, whatever the tool takes. */
export function restoreStrings(
  args: Record<string, unknown>,
  schema: Record<string, unknown>,
): Record<string, unknown> {
  const properties = isRecord(schema.properties) ? schema.properties : {};
  const wantsText = (name: string): boolean => {
    const types = typesOf(properties[name]);
    return types.includes("string") && !types.includes("number") && !types.includes("integer");
  };
  return Object.fromEntries(
    Object.entries(args).map(([name, value]) => [
      name,
      typeof value === "number" && wantsText(name) ? `${value}` : value,
    ]),
  );
}
