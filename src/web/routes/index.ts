import type { IncomingMessage, ServerResponse } from "node:http";
import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";
import { isRecord, isTooDeep, JSON_DEPTH_MAX, parseJson } from "../../kernel/json.js";
import { errorBody } from "../../kernel/net/http-port.js";
import { clip, listOf } from "../../kernel/text.js";
import { isAtLeast } from "../../kernel/trust.js";
import { check } from "../../kernel/zod.js";
import type { Runtime } from "../../runtime.js";
import { ACCESS_ROUTES } from "../access/routes.js";
import { METRICS_ROUTES } from "../metrics.js";
import { OPENAI_ROUTES } from "../openai/routes.js";
import { type Exchange, type Route, route, type Visitor } from "../route.js";
import { CHAT_ROUTES } from "./chat.js";
import { DEVICE_ROUTES } from "./devices.js";
import { EVENT_ROUTES } from "./events.js";
import { JOURNAL_ROUTES } from "./journal.js";
import { LISTING_ROUTES } from "./listings.js";
import { SETTING_ROUTES } from "./settings.js";
import { EVENT_STREAM, HttpError, readBody, STATUS, sendJson } from "./wire.js";

const BODY_BYTES_MAX = 128 * 1024;
const AT_ONCE_MAX = 64;

export const ROUTES: Route[] = [
  ...[ACCESS_ROUTES, CHAT_ROUTES, EVENT_ROUTES, DEVICE_ROUTES, JOURNAL_ROUTES, LISTING_ROUTES, SETTING_ROUTES].flat(),
  ...[METRICS_ROUTES, OPENAI_ROUTES].flat(),
  route("GET /api/openapi.json", "guest", "This API as an OpenAPI 3.1 document", {
    output: z.record(z.string(), z.unknown()),
    async run({ runtime }): Promise<Record<string, unknown>> {
      return (await import("./openapi.js")).describeApi(ROUTES, (await runtime.keyring()).cookieName);
    },
  }),
];

const PATTERNS = ROUTES.map((route) => ({
  route,
  pattern: new RegExp(`^${route.path.replaceAll(".", "\\.").replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`),
}));

const underWay = new Set<{ runtime: Runtime; route: Route; sender: string }>();

function find({ request, response }: Exchange<unknown>, path: string): { route: Route; parts: object } {
  const fitting = PATTERNS.filter(({ pattern }) => pattern.test(path));
  // Node leaves out the body of the reply to a HEAD, which for a stream would never end.
  const isAsked = ({ method, produces }: Route): boolean =>
    request.method === "HEAD" ? method === "GET" && produces !== EVENT_STREAM : method === request.method;
  const found = fitting.find(({ route }) => isAsked(route));
  if (found) {
    // Unlike decodeURIComponent, this takes a stray percent sign as it stands.
    const decode = (part: string): unknown =>
      new URLSearchParams(`p=${part.replace(/[+&]/g, encodeURIComponent)}`).get("p");
    const parts = Object.entries(found.pattern.exec(path)?.groups ?? {}).map(([name, part]) => [name, decode(part)]);
    return { route: found.route, parts: Object.fromEntries(parts) };
  }
  const [shown, methods] = [clip(path, 100), [...new Set(fitting.map(({ route }) => route.method))]];
  if (methods.length === 0) throw new MoteError("not_found", `There is no ${shown}. See /api/openapi.json.`);
  response.setHeader("Allow", methods.join(", "));
  throw new HttpError(405, "usage", `${shown} does not take ${request.method}. Use ${listOf(methods, "or")}.`);
}

async function jsonIn(request: IncomingMessage, { consumes, bytesMax = BODY_BYTES_MAX }: Route): Promise<object> {
  if (consumes) return {};
  const text = String(await readBody(request, "application/json", bytesMax)).trim();
  const body = text ? parseJson(text) : {};
  if (!isRecord(body)) throw new MoteError("invalid", 'The body is not a JSON object. Send one: {"name": "value"}');
  if (isTooDeep(body)) throw new MoteError("too_deep", `The body is over ${JSON_DEPTH_MAX} levels deep. Flatten it.`);
  return body;
}

async function dispatch(exchange: Exchange<unknown>): Promise<unknown> {
  const { runtime, visitor, request, signal } = exchange;
  const [path = "", ...query] = (request.url ?? "").split("?");
  const { route, parts } = find(exchange, path === "/openapi.json" ? `/api${path}` : path);
  const { role, atOnceMax = AT_ONCE_MAX } = route;
  const name = `${route.method} ${route.path}`;
  if (!isAtLeast(visitor.role, role)) {
    throw new MoteError("refused", `A ${visitor.role} may not use ${name}. Ask for a token with the role ${role}.`);
  }
  const own = { runtime, route, sender: visitor.sender };
  const alike = [...underWay].filter(
    (each) => each.runtime === runtime && each.route === route && each.sender === own.sender,
  );
  if (alike.length >= atOnceMax) throw new MoteError("busy", `You have ${atOnceMax} of ${name} open. Let one end.`);
  underWay.add(own);
  try {
    const given = {
      ...Object.fromEntries(new URLSearchParams(query.join("?"))),
      ...(await jsonIn(request, route)),
      ...parts,
    };
    // The token may have been revoked while the body was on its way.
    signal.throwIfAborted();
    return await route.run({
      ...exchange,
      input: route.input && check(route.input, given, "invalid", `Wrong input for ${name}`),
    });
  } finally {
    underWay.delete(own);
  }
}

/** Answers a request of someone who has been let in. */
export async function serveApi(
  runtime: Runtime,
  visitor: Visitor,
  signal: AbortSignal,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  try {
    const reply = await dispatch({ runtime, visitor, signal, request, response, input: undefined });
    if (response.headersSent) return;
    if (reply === undefined) response.writeHead(204).end();
    else sendJson(response, 200, reply);
  } catch (error) {
    const fault = faultOf(error, signal.aborted || request.errored !== null, runtime);
    const status = fault instanceof HttpError ? fault.status : STATUS[fault.code];
    if (response.headersSent) response.end();
    else sendJson(response, status, errorBody(request, status, fault.code, runtime.settings.redact(fault.message)));
  }
}

function faultOf(error: unknown, isCutOff: boolean, { log }: Runtime): MoteError {
  if (error instanceof MoteError) return error;
  if (isCutOff) return new MoteError("unavailable", "The request was cut off. Send it again.");
  log.error(`http: ${error instanceof Error ? error.stack : error}`);
  return new MoteError("internal", "Mote hit a bug. Its log has the details.");
}
