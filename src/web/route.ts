import type { IncomingMessage, ServerResponse } from "node:http";
import type * as z from "zod/mini";
import type { Caller, Role } from "../kernel/trust.js";
import type { Runtime } from "../runtime.js";

/** Whose token or cookie a request carries. */
export interface Visitor {
  /** `owner` for WS_TOKEN, and the id of its token for a phone. */
  sender: string;
  name: string;
  role: Role;
}

export interface Exchange<Input> {
  runtime: Runtime;
  visitor: Visitor;
  /** The parts of the path, the query and the JSON body, as one checked object. */
  input: Input;
  /** Aborts when the client has gone, its token is revoked, or Mote stops. */
  signal: AbortSignal;
  request: IncomingMessage;
  response: ServerResponse;
}

/** One operation of the HTTP API. The OpenAPI document is made from these. */
export interface Route<Input = unknown, Output = unknown> {
  method: "GET" | "POST" | "PUT" | "DELETE";
  /** Such as `/api/devices/{id}`. */
  path: string;
  summary: string;
  /** The least role that may use it. */
  role: Role;
  input?: z.core.$ZodType<Input>;
  output?: z.core.$ZodType<Output>;
  /** The media type of a body that the route reads itself. */
  consumes?: string;
  /** The media type of a reply that the route may write itself. */
  produces?: string;
  /** Of a JSON body. 128 KB when absent. */
  bytesMax?: number;
  /** How many of these one visitor may have under way. 64 when absent. */
  atOnceMax?: number;
  /** What it returns is sent as JSON, unless it has begun a reply of its own. Nothing is sent as 204. */
  run(exchange: Exchange<Input>): NoInfer<Output> | undefined | Promise<NoInfer<Output> | undefined>;
}

export function route<Input, Output = unknown>(
  line: `${Route["method"]} /${string}`,
  role: Role,
  summary: string,
  rest: Omit<Route<Input, Output>, "method" | "path" | "role" | "summary">,
): Route<Input, Output> {
  const [method, path] = line.split(" ") as [Route["method"], string];
  return { method, path, role, summary, ...rest };
}

export const CHANNEL = "http";

/** A call that is made outside any chat has its notices sent to the chat `tools`. */
export function callerOf({ sender, role }: Visitor, chat = "tools"): Caller {
  return { channel: CHANNEL, sender, role, chat };
}
