import { once } from "node:events";
import type { Duplex } from "node:stream";
import type { Config } from "../config/symbols.gen.js";
import { MoteError } from "../errors.js";
import { proxyFor } from "../net/proxy.js";

/** A connection to a WebSocket's server through the proxy that applies, with TLS if it wants that. None without one. */
export async function tunnelTo(url: URL, config: Config, signal: AbortSignal): Promise<Duplex | undefined> {
  const via = config.PROXY_URL || proxyFor(new URL(url.href.replace(/^ws/, "http")));
  if (!via) return undefined;
  const { origin, protocol, username, password } = new URL(via);
  const isSecure = url.protocol === "wss:";
  const path = `${url.hostname}:${url.port || (isSecure ? 443 : 80)}`;
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString("base64");
  const headers = { host: path, ...(username && { "proxy-authorization": `Basic ${login}` }) };
  const { request } = protocol === "https:" ? await import("node:https") : await import("node:http");
  const asking = request(origin, { method: "CONNECT", path, headers, agent: false, signal }).end();
  const [{ statusCode }, socket] = await once(asking, "connect");
  if (statusCode !== 200) {
    socket.destroy();
    throw new MoteError("unavailable", `The proxy refused a tunnel to ${path} with HTTP ${statusCode}. See PROXY_URL.`);
  }
  return isSecure ? (await import("node:tls")).connect({ socket, servername: url.hostname }) : socket;
}
