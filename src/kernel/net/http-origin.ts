/** Keeps other sites' pages from using a browser that can reach this port. */
import type { IncomingMessage } from "node:http";
import { isIP } from "node:net";
import type { Config } from "../config/symbols.gen.js";
import { clip } from "../text.js";
import { isLoopback, nameIn, ownNames, urlOf } from "./addresses.js";
import { HttpRefusal } from "./http-port.js";
import { bearerOf } from "./http-token.js";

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
