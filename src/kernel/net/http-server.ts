import { once } from "node:events";
import { createServer, type IncomingMessage, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import type { Config } from "../config/symbols.gen.js";
import { cannotListen, messageOf } from "../errors.js";
import type { Log } from "../log.js";
import { Connections } from "./http-connections.js";
import {
  type HttpPort,
  type HttpStatus,
  type RequestHandler,
  refuseUpgrade,
  type UpgradeHandler,
} from "./http-port.js";
import { carriesToken } from "./http-token.js";

/** Connections that no upgrade handler has taken. A handler bounds its own. */
export const PLAIN_CONNECTIONS_MAX = 256;
const REQUEST_WAIT_MS = 10_000;
const WAITS = {
  handshakeTimeout: REQUEST_WAIT_MS,
  headersTimeout: REQUEST_WAIT_MS,
  requestTimeout: REQUEST_WAIT_MS,
  connectionsCheckingInterval: REQUEST_WAIT_MS,
};

export interface HttpPortOptions {
  config: Config;
  log: Log;
  /** The data folder. */
  folder: string;
  ready(): boolean;
  /** For owners, by path. */
  routes?: ReadonlyMap<string, RequestHandler>;
  /** What serves the paths under /hooks/, if there can be any. It hears strangers too, and has to find out who they are. */
  hooks?(): RequestHandler | undefined;
}

export interface RunningHttpPort extends HttpPort {
  stop(): Promise<void>;
}

export async function startHttpPort(options: HttpPortOptions): Promise<RunningHttpPort> {
  const { config, log } = options;
  const handlers = new Set<UpgradeHandler>();
  const strangers = new Set<UpgradeHandler>();
  // After a restart all of a hub's nodes call at once, and must not push each other out.
  const connections = new Connections(() => PLAIN_CONNECTIONS_MAX + (config.HUB ? config.HUB_NODES_MAX : 0));
  const tls = config.WS_TLS ? (await import("./http-tls.js")).secureServer(WAITS, options) : undefined;
  if (!tls && config.WS_CERT_FILE) log.warn("http: the port is not encrypted. To use WS_CERT_FILE, set WS_TLS.");
  const server = tls?.server ?? createServer(WAITS);
  server.on("connection", (socket) => connections.add(socket));
  server.on("request", serve(options));
  server.on("upgrade", (request, socket, head) => {
    socket.on("error", () => socket.destroy());
    const [handler] = isOwner(request, config) ? handlers : strangers;
    // Some HTTP clients offer an upgrade to h2c with every request.
    if (!handler || request.headers.upgrade?.toLowerCase() !== "websocket") {
      refuseUpgrade(request, socket, ...answer(request, options));
      return;
    }
    connections.exempt(request.socket);
    handler(request, socket, head);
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

function serve(options: HttpPortOptions): RequestListener {
  return (request, response) => {
    const route = routeFor(request, options);
    if (route) {
      route(request, response).catch((error) => {
        options.log.warn(`http: ${messageOf(error)}`);
        response.destroy();
      });
      return;
    }
    const [status, text] = answer(request, options);
    const challenge = status === 401 && { "WWW-Authenticate": "Bearer" };
    response.writeHead(status, { "Content-Type": "text/plain", "Cache-Control": "no-store", ...challenge });
    response.end(`${text}\n`);
  };
}

function routeFor(request: IncomingMessage, { routes, hooks, config }: HttpPortOptions): RequestHandler | undefined {
  const path = request.url?.split("?")[0] ?? "";
  if (path.startsWith("/hooks/")) return hooks?.();
  const route = routes?.get(path);
  return route && isOwner(request, config) ? route : undefined;
}

function isOwner(request: IncomingMessage, config: Config): boolean {
  return carriesToken(request.headers.authorization, config.WS_TOKEN);
}

function answer(request: IncomingMessage, { config, ready }: HttpPortOptions): [HttpStatus, string] {
  const path = request.method === "GET" || request.method === "HEAD" ? request.url?.split("?")[0] : undefined;
  if (path === "/healthz") return [200, "ok"];
  if (path === "/readyz") return ready() ? [200, "ready"] : [503, "not ready"];
  if (!isOwner(request, config)) return [401, "Send the header Authorization: Bearer, followed by WS_TOKEN."];
  return [404, "There is nothing here. Chat is a WebSocket on this port."];
}
