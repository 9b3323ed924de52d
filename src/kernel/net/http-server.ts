import { once } from "node:events";
import { createServer, IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo, Socket } from "node:net";
import { cannotListen, MoteError, messageOf } from "../errors.js";
import type { Log } from "../log.js";
import { Connections } from "./http-connections.js";
import { Gate, type GateOptions, noToken } from "./http-gate.js";
import { checkOrigin } from "./http-origin.js";
import {
  errorBody,
  type HttpPort,
  HttpRefusal,
  type Pass,
  pathOf,
  type RequestHandler,
  refuseUpgrade,
  SAFE_HEADERS,
  type UpgradeHandler,
  type VisitHandler,
} from "./http-port.js";

/** Connections that no upgrade handler has taken. A handler bounds its own. */
export const PLAIN_CONNECTIONS_MAX = 256;
/** Requests of one connection that were sent without waiting for the reply before. */
export const PIPELINED_MAX = 64;
const REQUEST_WAIT_MS = 10_000;

/** Some clients, such as Java's, offer an upgrade to h2c with every request. Node then serves it like any other. */
class Request extends IncomingMessage {
  declare offersUpgrade: boolean;

  get upgrade(): boolean {
    return this.offersUpgrade && (this.method === "CONNECT" || this.headers.upgrade?.toLowerCase() === "websocket");
  }

  set upgrade(isOffered: boolean) {
    this.offersUpgrade = isOffered;
  }
}

const SERVER = {
  IncomingMessage: Request as typeof IncomingMessage,
  handshakeTimeout: REQUEST_WAIT_MS,
  headersTimeout: REQUEST_WAIT_MS,
  requestTimeout: REQUEST_WAIT_MS,
  connectionsCheckingInterval: REQUEST_WAIT_MS,
  // With Node's 5 s, a busy board hangs up on requests that are already on their way.
  keepAliveTimeout: 65_000,
};

type Answer = [status: number, text: string];

interface HttpPortOptions extends GateOptions {
  log: Log;
  /** The data folder. */
  folder: string;
  ready(): boolean;
  /** For owners, by path. */
  routes?: ReadonlyMap<string, RequestHandler>;
  /** What serves the paths under /hooks/, if there can be any. It hears strangers too, and has to find out who they are. */
  hooks?(): RequestHandler | undefined;
  /** Is offered every other request, and resolves to whether it took it. It asks the gate who is there. */
  web?(request: IncomingMessage, response: ServerResponse, gate: Gate): Promise<boolean>;
}

export interface RunningHttpPort extends HttpPort {
  /** Ends the streams and sockets of those whose pass is no longer valid. */
  recheck(): void;
  stop(): Promise<void>;
}

export async function startHttpPort(options: HttpPortOptions): Promise<RunningHttpPort> {
  const { config, log } = options;
  const gate = new Gate(options);
  const handlers = new Set<VisitHandler>();
  const strangers = new Set<UpgradeHandler>();
  // After a restart all of a hub's nodes call at once, and must not push each other out.
  const connections = new Connections(() => PLAIN_CONNECTIONS_MAX + (config.HUB ? config.HUB_NODES_MAX : 0));
  const tls = config.WS_TLS ? (await import("./http-tls.js")).secureServer(SERVER, options) : undefined;
  if (!tls && config.WS_CERT_FILE) log.warn("http: the port is not encrypted. To use WS_CERT_FILE, set WS_TLS.");
  const server = tls?.server ?? createServer(SERVER);
  server.on("connection", (socket) => connections.add(socket));
  server.on("request", (request, response) =>
    inTurn(request, response, () =>
      serve(request, response, gate, options).catch((error) => refuse(request, response, refusalFor(error, log))),
    ),
  );
  server.on("upgrade", async (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    try {
      checkOrigin(request, config);
      const pass = await gate.admit(request);
      const [[handler], [stranger]] = [handlers, strangers];
      if (pass && handler) handler(request, socket, head, pass, gate.watch(pass, socket));
      else if (!pass && stranger) stranger(request, socket, head);
      else return refuseUpgrade(request, socket, ...(healthOf(request, options) ?? nothingFor(pass)));
      connections.exempt(request.socket);
    } catch (error) {
      const { status, message, headers } = refusalFor(error, log);
      refuseUpgrade(request, socket, status, message, headers);
    }
  });
  await once(server.listen(config.WS_PORT, config.WS_HOST), "listening").catch((error) => {
    throw cannotListen(error, "WS", config.WS_HOST, config.WS_PORT);
  });
  server.on("error", (error) => log.warn(`http: ${messageOf(error)}`));
  const { address, port } = server.address() as AddressInfo;
  return {
    address,
    port,
    fingerprint: tls?.fingerprint,
    recheck: () => gate.recheck(),
    onUpgrade(handler) {
      handlers.add(handler);
      return () => handlers.delete(handler);
    },
    onStranger(handler) {
      strangers.add(handler);
      return () => strangers.delete(handler);
    },
    async stop() {
      const closed = new Promise((done) => server.close(done));
      connections.destroy();
      await closed;
    },
  };
}

const pipelined = new WeakMap<Socket, number>();

/** A request waits until the reply before it has left, or a client that does not read would pile them up. */
function inTurn({ socket }: IncomingMessage, response: ServerResponse, answer: () => void): void {
  const count = (change: number): number =>
    pipelined.set(socket, (pipelined.get(socket) ?? 0) + change).get(socket) ?? 0;
  if (response.socket) answer();
  else if (count(+1) > PIPELINED_MAX) socket.destroy();
  else {
    response.once("socket", () => {
      count(-1);
      // The reply before may have limited how long it waits to be read, and this one may take longer to make.
      socket.setTimeout(0);
      // Node is still handing the socket over.
      queueMicrotask(answer);
    });
  }
}

async function serve(
  request: IncomingMessage,
  response: ServerResponse,
  gate: Gate,
  options: HttpPortOptions,
): Promise<void> {
  for (const [name, value] of Object.entries(SAFE_HEADERS)) response.setHeader(name, value);
  checkOrigin(request, options.config);
  const health = healthOf(request, options);
  if (health) return say(response, ...health);
  const path = pathOf(request);
  const hook = path.startsWith("/hooks/") && options.hooks?.();
  if (hook) return gate.guardHook(request, response, hook);
  const route = options.routes?.get(path);
  if (!route && (await options.web?.(request, response, gate))) return;
  const pass = await gate.admitBearer(request);
  if (!route || !pass) return say(response, ...nothingFor(pass));
  if (pass.role !== "owner") throw new HttpRefusal(403, "refused", `${path} needs the token of an owner.`);
  gate.watch(pass, response).addEventListener("abort", () => response.writableEnded || response.destroy());
  await route(request, response);
}

function healthOf(request: IncomingMessage, { ready }: HttpPortOptions): Answer | undefined {
  const path = request.method === "GET" || request.method === "HEAD" ? pathOf(request) : undefined;
  if (path === "/readyz") return ready() ? [200, "ready"] : [503, "not ready"];
  return path === "/healthz" ? [200, "ok"] : undefined;
}

function nothingFor(pass: Pass | undefined): Answer {
  return pass ? [404, "There is nothing here. Chat is a WebSocket on this port."] : [401, noToken().message];
}

function refusalFor(error: unknown, log: Log): HttpRefusal {
  if (error instanceof HttpRefusal) return error;
  log.warn(`http: ${messageOf(error)}`);
  return new HttpRefusal(
    500,
    error instanceof MoteError ? error.code : "internal",
    "That failed. Mote's log says why.",
  );
}

function refuse(request: IncomingMessage, response: ServerResponse, refusal: HttpRefusal): void {
  const { status, code, message, headers } = refusal;
  if (response.headersSent) response.destroy();
  else if (!/^\/(api|v1)(\/|$)/.test(pathOf(request))) say(response, status, message, headers);
  else {
    const json = { ...headers, "Content-Type": "application/json" };
    say(response, status, JSON.stringify(errorBody(request, status, code, message)), json);
  }
}

function say(response: ServerResponse, status: number, text: string, headers: HttpRefusal["headers"] = {}): void {
  const challenge = status === 401 && { "WWW-Authenticate": "Bearer" };
  response.writeHead(status, { "Content-Type": "text/plain", ...challenge, ...headers }).end(`${text}\n`);
}
