import { type IncomingMessage, type ServerResponse, STATUS_CODES } from "node:http";
import type { Duplex } from "node:stream";
import type { Role } from "../trust.js";

/** Whose token or cookie a request carries. */
export interface Pass {
  /** `owner` for WS_TOKEN, and the id of its token for a phone. */
  sender: string;
  name: string;
  role: Role;
  isValid(): boolean;
}

export type UpgradeHandler = (request: IncomingMessage, socket: Duplex, head: Buffer) => void;
/** `ended` aborts when the socket closes or the pass is withdrawn. */
export type VisitHandler = (...upgrade: [...Parameters<UpgradeHandler>, pass: Pass, ended: AbortSignal]) => void;
export type RequestHandler = (request: IncomingMessage, response: ServerResponse) => Promise<void>;

/** The one TCP port. It checks the token before a handler sees a request. */
export interface HttpPort {
  /** Takes the upgrade requests of those who have been let in, until the returned function is called. */
  onUpgrade(handler: VisitHandler): () => void;
  /** Takes those that carry no token. The handler has to find out who they are, and bound their number. */
  onStranger(handler: UpgradeHandler): () => void;
  /** The IP address that it listens on. */
  readonly address: string;
  readonly port: number;
  /** The SHA-256 of its certificate as openssl prints it, when it has TLS. */
  readonly fingerprint?: string;
}

const POLICY = [
  "default-src 'none'",
  ...["script", "style", "connect", "font", "manifest", "worker"].map((kind) => `${kind}-src 'self'`),
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'self'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
];

/** On every reply. There is no HSTS, which would stop a browser from accepting a self-signed certificate. */
export const SAFE_HEADERS = {
  "Content-Security-Policy": POLICY.join("; "),
  "X-Content-Type-Options": "nosniff",
  "X-Frame-Options": "DENY",
  "Referrer-Policy": "same-origin",
  "Cross-Origin-Opener-Policy": "same-origin",
  "Cross-Origin-Resource-Policy": "same-origin",
  "Permissions-Policy": "microphone=(self), camera=(), geolocation=()",
  "Cache-Control": "no-store",
};

/** A request that is turned away. */
export class HttpRefusal extends Error {
  constructor(
    readonly status: number,
    readonly code: string,
    message: string,
    readonly headers: Record<string, string | number> = {},
  ) {
    super(message);
  }
}

export function pathOf(request: IncomingMessage): string {
  return request.url?.split("?")[0] ?? "";
}

export function openAiError(status: number, code: string, message: string): object {
  const type = status === 429 ? "rate_limit_error" : status < 500 ? "invalid_request_error" : "server_error";
  return { message, type, param: null, code: status === 401 ? "invalid_api_key" : code };
}

/** Under /v1, an error has the shape that OpenAI's clients expect. */
export function errorBody(request: IncomingMessage, status: number, code: string, message: string): object {
  return { error: pathOf(request).startsWith("/v1") ? openAiError(status, code, message) : { code, message } };
}

/** Answers an upgrade request as plain HTTP, and hangs up. */
export function refuseUpgrade(
  request: IncomingMessage,
  socket: Duplex,
  status: number,
  text: string,
  headers: HttpRefusal["headers"] = {},
): void {
  const head = [
    `HTTP/1.1 ${status} ${STATUS_CODES[status]}`,
    "Connection: close",
    "Content-Type: text/plain",
    `Content-Length: ${Buffer.byteLength(text) + 1}`,
    ...(status === 401 ? ["WWW-Authenticate: Bearer"] : []),
    ...Object.entries({ ...SAFE_HEADERS, ...headers }).map(([name, value]) => `${name}: ${value}`),
  ];
  socket.end(`${head.join("\r\n")}\r\n\r\n${request.method === "HEAD" ? "" : `${text}\n`}`, () => socket.destroy());
}
