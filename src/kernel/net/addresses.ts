/** This board's names and addresses. */
import { isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import type { Config } from "../config/symbols.gen.js";

export const urlOf = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);

/** The name or address in `host:port` or a URL, as a browser spells it. */
export function nameIn(host: string): string {
  const url = urlOf(host.includes("://") ? host : `http://${host}`);
  return url?.hostname.replace(/^\[|[\].]$/g, "") ?? "";
}

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i.test(host);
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

/** The addresses, as a URL writes them, of a port that listens on `host`. */
export function addressesOf(host: string): string[] {
  if (!["", "0.0.0.0", "::"].includes(host)) return [isIPv6(host) ? `[${host}]` : host];
  const all = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
  const outer = all.filter(({ internal, family }) => !internal && family === "IPv4").map(({ address }) => address);
  return outer.length > 0 ? outer : [hostname()];
}
