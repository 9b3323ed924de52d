import { createHash, timingSafeEqual } from "node:crypto";
import type { Config } from "../config/symbols.gen.js";
import type { Pass } from "./http-port.js";

/** What a phone's token and the name of a cookie begin with. The keyring is loaded only for these. */
export const KEY_PREFIX = "mote_";

/** Compares digests, so that the time taken gives away neither the secret nor its length. */
export function isSameSecret(given: string | Buffer, secret: string): boolean {
  const digest = (text: string | Buffer): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(secret));
}

/** The token in an `Authorization` header. Node reads header bytes as Latin-1, so this restores what was sent. */
export function bearerOf(header: string | undefined): string | undefined {
  const given = /^Bearer +(.+)$/i.exec(header ?? "")?.[1];
  return given && Buffer.from(given, "latin1").toString();
}

/** Whether an `Authorization` header carries the token. An empty token admits nobody. */
export function carriesToken(header: string | undefined, token: string): boolean {
  const given = bearerOf(header);
  return given !== undefined && isSameSecret(given, token);
}

/** The pass of WS_TOKEN, which lasts until that changes. */
export function ownersPass(config: Config): Pass {
  const token = config.WS_TOKEN;
  return { sender: "owner", name: "Owner", role: "owner", isValid: () => token === config.WS_TOKEN };
}
