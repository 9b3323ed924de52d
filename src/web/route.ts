import type { IncomingMessage, ServerResponse } from "node:http";
import type * as z from "zod/mini";
import type { Role } from "../kernel/trust.js";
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
export interface Route<Input = unknown> {
  method: "GET" | "POST" | "PUT" | "DELETE";
  /** Such as `/api/devices/{id}`. */
  path: string;
  summary: string;
  /** The least role that may use it. */
  role: Role;
  input?: z.core.$ZodType<Input>;
  output?: z.core.$ZodType;
  /** The media type of a body that the route reads itself. */
  consumes?: string;
  /** The media type of a reply that the route may write itself. */
  produces?: string;
  /** What it returns is sent as JSON, unless it has begun a reply of its own. */
  run(exchange: Exchange<Input>): unknown;
}

export function defineRoute<Input>(route: Route<Input>): Route<Input> {
  return route;
}
