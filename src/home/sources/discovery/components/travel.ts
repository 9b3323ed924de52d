import * as z from "zod/mini";
import { clamp } from "../../../../kernel/bounds.js";
import { readFloat, roundHalfEven, type Template, type Variables } from "../../template/index.js";
import { invalid } from "../announcement.js";
import * as field from "../fields.js";
import { type Payload, wordIn } from "../payload.js";

export const RANGE_VARIABLES = ["position_open", "position_closed"];

/** Null says that it does not take the command. */
export const payloadOr = (fallback: string): z.ZodMiniType<string | null> => z.nullable(field.textOr(fallback));

const position = field.integer(-1e9, 1e9);

/** What covers and valves both have. */
export const travelFields = {
  command_topic: field.optionalCommandTopic,
  payload_open: payloadOr("OPEN"),
  payload_close: payloadOr("CLOSE"),
  state_topic: field.optionalStateTopic,
  state_open: field.textOr("open"),
  state_opening: field.textOr("opening"),
  state_closed: field.textOr("closed"),
  state_closing: field.textOr("closing"),
  position_open: z._default(position, 100),
  position_closed: z._default(position, 0),
  device_class: field.keyword,
};

/** Either may be the larger. */
interface Ends {
  position_open: number;
  position_closed: number;
}

export function spanOf({ position_open: open, position_closed: closed }: Ends): number {
  return Math.abs(open - closed) || invalid("position_open and position_closed must differ.");
}

export function positionAt(percent: number, { position_open: open, position_closed: closed }: Ends): bigint {
  return BigInt(roundHalfEven((percent * (open - closed)) / 100 + closed));
}

export function levelAt(given: unknown, { position_open: open, position_closed: closed }: Ends): number | undefined {
  const raw = typeof given === "string" ? readFloat(given) : given;
  if (typeof raw !== "number" || !Number.isFinite(raw)) return undefined;
  return clamp(Math.floor(((raw - closed) * 100) / (open - closed)), 0, 100);
}

export function rangeVariables(ends: Ends): Variables {
  return { position_open: BigInt(ends.position_open), position_closed: BigInt(ends.position_closed) };
}

export function wordWithRange(payload: Payload, template: Template | undefined, ends: Ends): string {
  return wordIn(payload, template && ((message) => template({ ...message, ...rangeVariables(ends) })));
}
