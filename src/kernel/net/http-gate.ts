import { once } from "node:events";
import type { IncomingMessage, ServerResponse } from "node:http";
import type { Writable } from "node:stream";
import { type Clock, systemClock } from "../clock.js";
import type { Config } from "../config/symbols.gen.js";
import type { Keyring } from "./http-keyring.js";
import { checkHost, isSameOrigin } from "./http-origin.js";
import { HttpRefusal, type Pass, type RequestHandler } from "./http-port.js";
import { Throttle } from "./http-throttle.js";
import { bearerOf, isSameSecret, KEY_PREFIX, ownersPass } from "./http-token.js";

/** A right token of this length never waits, so that guessing cannot lock its holder out. Its length protects it. */
const LONG_TOKEN_CHARS = 16;

export interface GateOptions {
  config: Config;
  clock?: Clock;
  keyring?(): Promise<Keyring>;
}

export function noToken(): HttpRefusal {
  const text = "Send the header Authorization: Bearer, followed by WS_TOKEN or a token from mote access add.";
  return new HttpRefusal(401, "unauthorized", text);
}

/** Finds out who a request is from, and ends what they have open once they are no longer welcome. */
export class Gate {
  readonly #throttle: Throttle;
  readonly #visits = new Map<AbortController, Pass>();

  constructor(private readonly options: GateOptions) {
    this.#throttle = new Throttle(options.clock ?? systemClock);
  }

  /** By token, or else by cookie. Undefined if it has neither. */
  async admit(request: IncomingMessage): Promise<Pass | undefined> {
    return (await this.admitBearer(request)) ?? this.#admitCookie(request);
  }

  async admitBearer(request: IncomingMessage): Promise<Pass | undefined> {
    const token = bearerOf(request.headers.authorization);
    return token ? this.admitToken(request, token) : undefined;
  }

  async admitToken(request: IncomingMessage, token: string): Promise<Pass> {
    const { config } = this.options;
    const keyring = token.startsWith(KEY_PREFIX) ? await this.options.keyring?.() : undefined;
    // Nothing is awaited from here on, or a burst of guesses would all be looked at before one is counted.
    const pass = isSameSecret(token, config.WS_TOKEN) ? ownersPass(config) : keyring?.passOfToken(token);
    if (pass && token.length >= LONG_TOKEN_CHARS) return pass;
    const miss = this.#takeTurn(request, token);
    if (pass) return pass;
    miss();
    throw new HttpRefusal(401, "unauthorized", "That token is wrong or revoked. Use WS_TOKEN, or run: mote access add");
  }

  /** A webhook judges its own secrets, and its 401 counts as a wrong token. */
  async guardHook(request: IncomingMessage, response: ServerResponse, hook: RequestHandler): Promise<void> {
    // A pipelined request waits for the verdict on the one before it.
    if (!response.socket) await once(response, "socket");
    const secret = new URLSearchParams(request.url?.split("?")[1]).get("secret");
    const tokens = [bearerOf(request.headers.authorization), secret];
    const { WS_TOKEN } = this.options.config;
    const isSpared = (token: string): boolean => token.length >= LONG_TOKEN_CHARS && isSameSecret(token, WS_TOKEN);
    const misses = tokens.flatMap((token) => (token && !isSpared(token) ? this.#takeTurn(request, token) : []));
    await hook(request, response);
    if (response.statusCode === 401) for (const miss of misses) miss();
  }

  /** Aborts when the stream closes or the pass is withdrawn. */
  watch(pass: Pass, stream: Writable): AbortSignal {
    const visit = new AbortController();
    if (stream.destroyed) return AbortSignal.abort();
    this.#visits.set(visit, pass);
    stream.once("close", () => {
      this.#visits.delete(visit);
      visit.abort();
    });
    return visit.signal;
  }

  recheck(): void {
    // Not before the request that withdrew its own pass has had its answer.
    setImmediate(() => {
      for (const [visit, pass] of this.#visits) if (!pass.isValid()) visit.abort();
    });
  }

  /** Throws if the address has to wait. Returns the way to count the token as wrong. */
  #takeTurn({ socket: { remoteAddress = "" } }: IncomingMessage, token: string): () => void {
    const waitS = this.#throttle.waitS(remoteAddress, token);
    if (waitS === 0) return () => this.#throttle.miss(remoteAddress, token);
    const text = `Too many wrong tokens came from this address. Try again in ${waitS} s.`;
    throw new HttpRefusal(429, "busy", text, { "Retry-After": waitS });
  }

  /** A cookie is too long to guess, so it never waits. But a browser sends it for any page on the same host. */
  async #admitCookie(request: IncomingMessage): Promise<Pass | undefined> {
    const { cookie = "", upgrade } = request.headers;
    const pass = cookie.includes(KEY_PREFIX) ? (await this.options.keyring?.())?.passOfCookie(cookie) : undefined;
    if (!pass) return undefined;
    checkHost(request, this.options.config);
    const isRead = !upgrade && (request.method === "GET" || request.method === "HEAD");
    if (isRead || isSameOrigin(request)) return pass;
    throw new HttpRefusal(403, "refused", "With a cookie, this needs the Origin of Mote's own page. Or send a token.");
  }
}
