import type { IncomingHttpHeaders } from "node:http";
import { isIP, type LookupFunction } from "node:net";
import type { Readable } from "node:stream";
import { errnoOf } from "../errors.js";

/** One request, with no redirect followed. */
export interface Hop {
  url: URL;
  method: string;
  headers: Record<string, string>;
  body?: string | Buffer;
  signal: AbortSignal;
  /** Called once the server may have the request. */
  onSent(): void;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: Readable;
}

/** Connects to `addresses` and no other, so a second answer from DNS cannot undo the check of the first. */
export async function sendDirectly({ url, body, onSent, ...options }: Hop, addresses: string[]): Promise<Answer> {
  const isSecure = url.protocol === "https:";
  const { request } = isSecure ? await import("node:https") : await import("node:http");
  const pinned = addresses.map((address) => ({ address, family: isIP(address) }));
  const lookup: LookupFunction = (_name, { all }, done) =>
    setImmediate(() => (all ? done(null, pinned) : done(null, pinned[0]?.address ?? "", pinned[0]?.family)));
  return new Promise((resolve, reject) => {
    // No pool: a socket that a trusted request opened must not serve the next one.
    request(url, { ...options, lookup, agent: false })
      .on("socket", (socket) => socket.once(isSecure ? "secureConnect" : "connect", onSent))
      .on("response", (reply) => resolve({ status: reply.statusCode ?? 0, headers: reply.headers, body: reply }))
      .on("close", () => reject(new Error("the connection closed before a reply")))
      .on("error", reject)
      .end(body);
  });
}

export async function sendByProxy({ url, onSent, ...options }: Hop, proxy: string): Promise<Answer> {
  const dispatcher = (await import("./http-client.js")).createDispatcher(proxy);
  const close = (): void => void dispatcher.destroy().catch(() => {});
  try {
    const path = url.pathname + url.search;
    const { statusCode, headers, body } = await dispatcher.request({ ...options, origin: url.origin, path });
    onSent();
    return { status: statusCode, headers, body: body.on("error", () => {}).once("close", close) };
  } catch (error) {
    close();
    if (!/REFUSED|NOTFOUND|UNREACH|EAI_|CONNECT|CERT|PRX|INVALID/.test(errnoOf(error) ?? "")) onSent();
    throw error;
  }
}
