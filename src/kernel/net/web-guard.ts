import { lookup } from "node:dns/promises";
import { BlockList, isIP } from "node:net";
import { MoteError } from "../errors.js";
import type { Resolver } from "./web.js";

const familyOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 4 ? "ipv4" : "ipv6");

/** Whatever is neither an address nor a range is left out. */
function rangesOf(entries: readonly string[]): BlockList {
  const ranges = new BlockList();
  for (const entry of entries) {
    const [, address = "", bits] = /^\[?([^/\]]+)\]?(?:\/(\d+))?$/.exec(entry) ?? [];
    const bitsMax = isIP(address) === 4 ? 32 : 128;
    const prefix = Number(bits ?? bitsMax);
    if (isIP(address) && prefix <= bitsMax) ranges.addSubnet(address, prefix, familyOf(address));
  }
  return ranges;
}

/** IANA's special-purpose ranges, and multicast. */
const SPECIAL = rangesOf(
  `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
   192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
   2001::/23 2001:db8::/32 2002::/16 3fff::/20`.split(/\s+/),
);
/** The rest of IPv6 is local, multicast, reserved, or IPv4 in disguise. */
const GLOBAL_IPV6 = rangesOf(["2000::/3"]);
const LOCAL_NAME = /^[^.]*$|\.(localhost|localdomain|local|internal|lan|home|corp|arpa)$/;

export function isPublic(address: string): boolean {
  if (!isIP(address) || SPECIAL.check(address, familyOf(address))) return false;
  return isIP(address) === 4 || GLOBAL_IPV6.check(address, "ipv6");
}

/** `URL` has already turned 0x7f.1, 2130706433 and the like into the addresses that they spell. */
export function hostOf({ hostname }: URL): string {
  return hostname.replace(/^\[|\]$|\.$/g, "");
}

function portOf({ port, protocol }: URL): string {
  return port || (protocol === "https:" ? "443" : "80");
}

/** Whether `url` may be fetched from `address`. `allowed` is WEB_ALLOW_PRIVATE. */
export function mayReach(url: URL, address: string, allowed: readonly string[]): boolean {
  const host = hostOf(url);
  const isNamed = allowed
    .map((entry) => entry.toLowerCase().replace(/^https?:\/\/|[./]$/g, ""))
    .some(
      (name) =>
        name === host ||
        name === `${url.hostname}:${portOf(url)}` ||
        (name.startsWith("*.") && !isIP(host) && host.endsWith(name.slice(1))),
    );
  return isNamed || isPublic(address) || (isIP(address) > 0 && rangesOf(allowed).check(address, familyOf(address)));
}

const systemResolver: Resolver = async (hostname) =>
  (await lookup(hostname, { all: true })).map(({ address }) => address);

interface Policy {
  allowed: readonly string[];
  isTrusted: boolean;
  isProxied: boolean;
  resolve?: Resolver;
}

/** The addresses that a request may connect to. One private address among them refuses all. */
export async function checkedAddresses(url: URL, policy: Policy): Promise<string[]> {
  const { allowed, isTrusted, isProxied, resolve = systemResolver } = policy;
  if (isTrusted && isProxied) return [];
  const host = hostOf(url);
  const addresses = isIP(host) ? [host] : await resolve(host).catch(() => []);
  // Behind a proxy, public names often resolve only there.
  if (addresses.length === 0 && !(isProxied && (!LOCAL_NAME.test(host) || mayReach(url, "", allowed)))) {
    throw new MoteError("unavailable", `Cannot find ${host}. Check the name, and that this device is online.`);
  }
  const barred = isTrusted ? undefined : addresses.find((address) => !mayReach(url, address, allowed));
  if (barred === undefined) return addresses;
  const place = barred === host ? host : `${host} (${barred})`;
  throw new MoteError(
    "refused",
    `Refused: ${place} is a private or reserved address. To allow it, add ${host} to WEB_ALLOW_PRIVATE.`,
  );
}
