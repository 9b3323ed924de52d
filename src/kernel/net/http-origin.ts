/** Keeps other sites' pages from using a browser that can reach this port. */
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import type { Config } from "../config/symbols.gen.js";
import { clip } from "../text.js";
import { HttpRefusal } from "./http-port.js";
import { bearerOf } from "./http-token.js";

const urlOf = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);

/** The name or address in `host:port` or a URL, as a browser spells it. */
export function nameIn(host: string): string {
  const url = urlOf(host.includes("://") ? host : `http://${host}`);
  return url?.hostname.replace(/^\[|[\].]$/g, "") ?? "";
}

export function isLoopback(name: string): boolean {
  return name === "localhost" || name === "::1" || (isIP(name) === 4 && name.startsWith("127."));
}

export function ownNames({ WS_HOST, WS_NAMES }: Config): string[] {
  const [short] = hostname().split(".");
  const names = ["localhost", hostname(), `${short}`, `${short}.local`, WS_HOST, ...WS_NAMES].map(nameIn);
  return names.filter((name) => name !== "" && name !== "0.0.0.0");
}

/** This board's addresses, with those that a phone is likeliest to reach first. */
export function lanAddresses(): string[] {
  let cards: ReturnType<typeof networkInterfaces> = {};
  try {
    cards = networkInterfaces();
  } catch {
    // A sandbox may forbid the question.
  }
  const rank = (card: string, family: string): number => (/^(e|wl)/.test(card) ? 0 : 1) + (family === "IPv4" ? 0 : 2);
  return Object.entries(cards)
    .flatMap(([card, all = []]) => all.map((each) => ({ ...each, rank: rank(card, each.family) })))
    .filter(({ internal, scopeid }) => !internal && !scopeid)
    .sort((a, b) => a.rank - b.rank)
    .map(({ address }) => address);
}

/** An address is always welcome: only a name can be pointed here by someone else. A browser always sends one. */
export function checkHost({ headers: { host = "localhost" } }: IncomingMessage, config: Config): void {
  const name = nameIn(host);
  if (isIP(name) || ownNames(config).includes(name)) return;
  const fix = "If that name is yours, add it to the setting WS_NAMES.";
  throw new HttpRefusal(403, "refused", `Mote does not answer to the name "${clip(name, 80)}". ${fix}`);
}

/** Whether a browser vouches that the request comes from a page of this very port. */
export function isSameOrigin({ headers }: IncomingMessage): boolean {
  if (headers.origin === undefined) return headers["sec-fetch-site"] === "same-origin";
  const origin = urlOf(headers.origin);
  if (!origin || !/^https?:$/.test(origin.protocol)) return false;
  return origin.host === urlOf(`${origin.protocol}//${headers.host}`)?.host;
}

export function checkOrigin(request: IncomingMessage, config: Config): void {
  const { origin, authorization } = request.headers;
  if (origin === undefined || isSameOrigin(request)) return;
  // A tool on this machine that has been given a token, such as an MCP inspector.
  const name = nameIn(origin);
  if (bearerOf(authorization) && (isLoopback(name) || name === config.WS_HOST)) return;
  throw new HttpRefusal(
    403,
    "refused",
    "Mote takes no requests from other sites. Open its own page, or send no Origin.",
  );
}
