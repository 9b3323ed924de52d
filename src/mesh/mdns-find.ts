import { randomInt } from "node:crypto";
import { keepLatest } from "../kernel/bounds.js";
import { sleep } from "../kernel/clock.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { Host } from "../toolbox/family.js";
import { OWN_MARK } from "./mdns-announce.js";
import { type DnsRecord, Lan, ownCidrs, SERVICE } from "./mdns-lan.js";
import { digitsOf, readPin } from "./pin.js";

/** A responder may hold its answer back for a second, and a round must hear them all. */
const ROUND_MS = 1200;
const ROUNDS_MAX = 3;
const RECORDS_MAX = 256;
const NAMED_MAX = 4;
const UNPINNED =
  "Any machine on this network could answer as the hub. Set WS_TLS on the hub, and HUB_FINGERPRINT on this node.";

interface Sighting {
  instance: string;
  url: string;
  /** What it claims, if it has TLS. Only the handshake can prove it. */
  pin?: string;
}

/** The URL of the hub on the local network. Rejects with the signal's reason, or a `MoteError` that names the fix. */
export async function findHub({ config, clock, warn }: Host, signal: AbortSignal): Promise<string> {
  const pin = readPin(config.HUB_FINGERPRINT);
  warn("mDNS search", pin ? undefined : UNPINNED);
  const searches = ownCidrs().map((cidr) => new Search(cidr));
  if (searches.length === 0) throw notFound("This board is on no IPv4 network. Check its connection");
  try {
    let seen: Sighting[] = [];
    for (let round = 0; round < ROUNDS_MAX; round++) {
      for (const search of searches) search.ask();
      await sleep(clock, ROUND_MS, signal);
      seen = searches.flatMap((search) => search.sightings());
      const fitting = seen.filter((hub) => !pin || hub.pin === pin);
      if (!pin && new Set(fitting.map(({ instance }) => instance)).size > 1) {
        throw notFound(`Several hubs answered (${urlsOf(fitting)}). Choose one with HUB_FINGERPRINT`);
      }
      // By chance, so that an address that does not work, or a copied fingerprint, cannot win every time.
      const hub = fitting[randomInt(fitting.length || 1)];
      if (hub) return hub.url;
    }
    if (seen.length > 0) throw notFound(`No hub that answered (${urlsOf(seen)}) has HUB_FINGERPRINT. Check it`);
    const failure = searches.find((search) => search.failure)?.failure;
    if (failure) throw notFound(`Cannot use mDNS (${messageOf(failure)}). Stop what holds its port`);
    throw notFound("No hub answered by mDNS. Check HUB_MDNS and WS_HOST on the hub");
  } finally {
    await Promise.all(searches.map((search) => search.stop()));
  }
}

function notFound(advice: string): MoteError {
  return new MoteError("unavailable", `${advice}, or set HUB_URL to the hub's address.`);
}

function urlsOf(hubs: Sighting[]): string {
  return hubs
    .map(({ url }) => url)
    .sort()
    .slice(0, NAMED_MAX)
    .join(", ");
}

/** What is heard on one network. A responder may spread its records over packets, or give only what it is asked for. */
class Search {
  failure: Error | undefined;
  readonly #lan: Lan;
  readonly #records = new Map<string, DnsRecord>();

  constructor(cidr: string) {
    this.#lan = new Lan(cidr, {
      response: ({ answers, additionals }) => {
        for (const record of [...answers, ...additionals]) this.#note(record);
      },
      failed: (error) => {
        this.failure = error;
      },
    });
  }

  ask(): void {
    const { mdns } = this.#lan;
    mdns.query(SERVICE, "PTR");
    const complete = (name: string, type: "SRV" | "TXT" | "A"): void => {
      if (!this.#records.has(keyOf(type, name))) mdns.query(name, type);
    };
    for (const record of this.#records.values()) {
      if (record.type === "SRV") complete(record.data.target, "A");
      if (record.type !== "PTR") continue;
      complete(record.data, "SRV");
      complete(record.data, "TXT");
    }
  }

  sightings(): Sighting[] {
    return [...this.#records].flatMap(([instance, srv]) => {
      if (srv.type !== "SRV" || srv.data.port === 0) return [];
      const host = this.#records.get(keyOf("A", srv.data.target));
      const txt = this.#records.get(keyOf("TXT", srv.name));
      if (host?.type !== "A" || txt?.type !== "TXT") return [];
      const facts = [txt.data].flat().map((fact) => String(fact).toLowerCase());
      const isSecure = facts.some((fact) => /^tls(=1|=true)?$/.test(fact));
      const pin = isSecure ? digitsOf(facts.find((fact) => fact.startsWith("fingerprint=")) ?? "") : undefined;
      return { instance, pin, url: `${isSecure ? "wss" : "ws"}://${host.data}:${srv.data.port}` };
    });
  }

  stop(): Promise<void> {
    return new Promise((resolve) => this.#lan.mdns.destroy(resolve));
  }

  #note(record: DnsRecord): void {
    if (record.type === "OPT") return;
    const name = record.type === "PTR" ? record.data : record.name;
    // A hub that is also a node must not find itself, and no answer may send a node off its network.
    const isWanted =
      record.type === "A"
        ? this.#lan.holds(record.data)
        : name.toLowerCase().endsWith(`.${SERVICE}`) && !name.includes(OWN_MARK);
    if (!isWanted) return;
    const key = keyOf(record.type, name);
    if (record.ttl) keepLatest(this.#records, key, record, RECORDS_MAX);
    else this.#records.delete(key);
  }
}

function keyOf(type: string, name: string): string {
  return `${type} ${name.toLowerCase()}`;
}
