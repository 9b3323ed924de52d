import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";

export type UpgradeHandler = (request: IncomingMessage, socket: Duplex, head: Buffer) => void;
export type RequestHandler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** The one TCP port. It checks the token before a handler sees a request. */
export interface HttpPort {
  /** Takes the upgrade requests of owners, until the returned function is called. */
  onUpgrade(handler: UpgradeHandler): () => void;
  /** Takes those that carry no token of an owner. The handler has to find out who they are, and bound their number. */
  onStranger(handler: UpgradeHandler): () => void;
  /** The IP address that it listens on. */
  readonly address: string;
  readonly port: number;
  /** The SHA-256 of its certificate as openssl prints it, when it has TLS. */
  readonly fingerprint?: string;
}

const REASONS = { 200: "OK", 401: "Unauthorized", 404: "Not Found", 503: "Service Unavailable" };
export type HttpStatus = keyof typeof REASONS;

/** Answers an upgrade request as plain HTTP, and hangs up. */
export function refuseUpgrade(request: IncomingMessage, socket: Duplex, status: HttpStatus, text: string): void {
  const head = [
    `HTTP/1.1 ${status} ${REASONS[status]}`,
    "Connection: close",
    "Content-Type: text/plain",
    `Content-Length: ${Buffer.byteLength(text) + 1}`,
    ...(status === 401 ? ["WWW-Authenticate: Bearer"] : []),
  ];
  socket.end(`${head.join("\r\n")}\r\n\r\n${request.method === "HEAD" ? "" : `${text}\n`}`, () => socket.destroy());
}
