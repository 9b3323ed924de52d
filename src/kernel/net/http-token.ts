import { createHash, timingSafeEqual } from "node:crypto";

/** Compares digests, so that the time taken gives away neither the secret nor its length. */
export function isSameSecret(given: string | Buffer, secret: string): boolean {
  const digest = (text: string | Buffer): Buffer => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(secret));
}

/** Whether an `Authorization` header carries the token. An empty token admits nobody. */
export function carriesToken(header: string | undefined, token: string): boolean {
  const given = /^Bearer +(.+)$/i.exec(header ?? "")?.[1];
  // Node reads header bytes as Latin-1, so this restores what was sent.
  return token !== "" && given !== undefined && isSameSecret(Buffer.from(given, "latin1"), token);
}
