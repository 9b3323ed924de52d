import { isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";

export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d+){3}|\[?::1\]?)$/i.test(host);
}

/** The addresses, as a URL writes them, of a port that listens on `host`. */
export function addressesOf(host: string): string[] {
  if (!["", "0.0.0.0", "::"].includes(host)) return [isIPv6(host) ? `[${host}]` : host];
  const all = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
  const outer = all.filter(({ internal, family }) => !internal && family === "IPv4").map(({ address }) => address);
  return outer.length > 0 ? outer : [hostname()];
}
