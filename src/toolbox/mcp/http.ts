import { randomUUID } from "node:crypto";
import { toNodeHandler } from "@modelcontextprotocol/node";
import {
  createMcpHandler,
  isInitializeRequest,
  localhostAllowedOrigins,
  originValidationResponse,
  type Server,
  WebStandardStreamableHTTPServerTransport as SessionTransport,
} from "@modelcontextprotocol/server";
import { parseJson } from "../../kernel/json.js";
import type { RequestHandler } from "../../kernel/net/http-port.js";
import type { Host } from "../family.js";
import type { Registry } from "../registry.js";
import type { Toolbox } from "../toolbox.js";
import { deskOf } from "./desk.js";
import { createServer, Visit } from "./server.js";

export const SESSIONS_MAX = 32;
/** Room beside the largest arguments for the envelope, and for escapes. */
const BODY_SPARE_KB = 256;
const QUIET_MS = 3_600_000;
const BOTH_TYPES = "application/json, text/event-stream";

/** Streamable HTTP. The port has checked the token. */
export function serveMcp(parts: Host & { registry: Registry; toolbox: Toolbox }): RequestHandler {
  const { config, clock } = parts;
  const desk = deskOf(parts);
  /** The least recently used comes first. */
  const sessions = new Map<string, SessionTransport>();
  let shared = { visit: new Visit(), usedMs: 0 };

  /** Clients without a session cannot be told apart, so they count as one until all have been quiet for a while. */
  function serveSessionless(): Server {
    const usedMs = clock.uptimeMs();
    shared = { visit: usedMs - shared.usedMs > QUIET_MS ? new Visit() : shared.visit, usedMs };
    return createServer(desk, shared.visit);
  }
  const sessionless = createMcpHandler(serveSessionless, { logger: {}, maxSubscriptions: SESSIONS_MAX });

  async function openSession(): Promise<SessionTransport> {
    const transport = new SessionTransport({
      sessionIdGenerator: randomUUID,
      async onsessioninitialized(id) {
        // Many clients never say goodbye. One that comes back is told to start again.
        const [oldest] = sessions.values();
        if (sessions.set(id, transport).size > SESSIONS_MAX) await oldest?.close();
      },
    });
    transport.onclose = () => sessions.delete(transport.sessionId ?? "");
    await createServer(desk, new Visit()).connect(transport);
    return transport;
  }

  async function fetch(request: Request): Promise<Response> {
    const foreign = originValidationResponse(request, [...localhostAllowedOrigins(), config.WS_HOST]);
    if (foreign) return foreign;
    // The SDK does not know a wildcard, which is what curl and most libraries send.
    if ((request.headers.get("accept") ?? "*/*").includes("*/*")) request.headers.set("accept", BOTH_TYPES);
    const id = request.headers.get("mcp-session-id");
    if (id === null) {
      const isOpening = isInitializeRequest(parseJson(await request.clone().text()));
      return isOpening ? (await openSession()).handleRequest(request) : sessionless.fetch(request);
    }
    const session = sessions.get(id);
    if (!session) {
      const error = { code: -32001, message: "Session not found. Initialize a new one." };
      return Response.json({ jsonrpc: "2.0", id: null, error }, { status: 404 });
    }
    sessions.delete(id);
    sessions.set(id, session);
    return session.handleRequest(request);
  }

  parts.onStop(() => Promise.all([sessionless, ...sessions.values()].map((each) => each.close())));
  return toNodeHandler({ fetch }, { maxRequestBodySize: (config.TOOL_INPUT_MAX_KB + BODY_SPARE_KB) * 1024 });
}
