import { randomBytes } from "node:crypto";
import type { RemoteInfo } from "node:dgram";
import type { QueryPacket } from "multicast-dns";
import type { Cancel, Clock } from "../kernel/clock.js";
import { messageOf } from "../kernel/errors.js";
import type { HttpPort } from "../kernel/net/http-port.js";
import type { Host } from "../toolbox/family.js";
import { type DnsRecord, Lan, ownCidrs, SERVICE } from "./mdns-lan.js";
import { ownName } from "./parts.js";

const MDNS_PORT = 5353;
const TTL_S = 120;
/** For a plain resolver, which would not hear the goodbye. */
const UNICAST_TTL_S = 10;
const MULTICAST_GAP_MS = 1000;
const NETWORK_CHECK_MS = 5000;

/** Ends this process's names. Many boards are called raspberrypi, and this spares them the probing for a free name. */
export const OWN_MARK = randomBytes(4).toString("hex");

/** Announces the hub on each network that its port is on, as they come and go, until the result is called. */
export function announce({ config, clock, warn }: Host, http: HttpPort): () => void {
  const report = (problem?: string): void => warn("mDNS announcement", problem);
  if (/^(127\.|::1$)/.test(http.address)) {
    report(`WS_HOST is ${config.WS_HOST}, which no other board can reach, so nothing is announced. Set it to 0.0.0.0.`);
    return () => {};
  }
  const isServed = (cidr: string): boolean =>
    ["0.0.0.0", "::"].includes(http.address) || cidr.startsWith(`${http.address}/`);
  const responders = new Map<string, Responder>();
  let cancel: Cancel;
  const follow = (): void => {
    const cidrs = ownCidrs().filter(isServed);
    if (cidrs.length === 0) report("The port is on no IPv4 network yet. If that lasts, check the network and WS_HOST.");
    for (const [cidr, responder] of responders) {
      if (cidrs.includes(cidr) && responder.works()) continue;
      responder.stop();
      responders.delete(cidr);
    }
    for (const cidr of cidrs) {
      if (!responders.has(cidr))
        responders.set(cidr, new Responder(cidr, { name: ownName(config), http, clock, report }));
    }
    cancel = clock.after(NETWORK_CHECK_MS, follow);
  };
  follow();
  return () => {
    cancel();
    for (const responder of responders.values()) responder.stop();
  };
}

interface Service {
  name: string;
  http: HttpPort;
  clock: Clock;
  report(problem?: string): void;
}

/** Speaks for the hub on one network. */
class Responder {
  #hasFailed = false;
  readonly #lan: Lan;
  /** Set while it is too soon to multicast again. One answer serves all who have asked by then. */
  #cancelGap: Cancel | undefined;
  #isOwed = false;

  constructor(
    cidr: string,
    private readonly service: Service,
  ) {
    this.#lan = new Lan(cidr, {
      query: (packet, from) => this.#answer(packet, from),
      failed: (error) => {
        this.#hasFailed = true;
        service.report(
          `Cannot use UDP port ${MDNS_PORT} (${messageOf(error)}). Stop what holds it, or unset HUB_MDNS.`,
        );
      },
    });
    this.#lan.mdns.once("ready", () => {
      service.report();
      // Twice, since one may be lost.
      this.#multicast();
      this.#multicast();
    });
  }

  works(): boolean {
    return !this.#hasFailed && !this.#lan.isDeaf();
  }

  stop(): void {
    const { mdns } = this.#lan;
    this.#cancelGap?.();
    mdns.removeAllListeners("query").removeAllListeners("ready");
    mdns.respond(this.#records(0), () => mdns.destroy());
  }

  #answer({ id, questions }: QueryPacket, from: RemoteInfo): void {
    const records = this.#records(UNICAST_TTL_S);
    const ours = questions.filter(({ name }) => records.some((record) => record.name === name.toLowerCase()));
    if (ours.length === 0) return;
    if (from.port === MDNS_PORT) this.#multicast();
    // Sending to port 0 throws.
    else if (from.port > 0) this.#lan.mdns.respond({ id, questions: ours.slice(0, 1), answers: records }, from);
  }

  #multicast(): void {
    this.#isOwed = this.#cancelGap !== undefined;
    if (this.#isOwed) return;
    this.#lan.mdns.respond(this.#records(TTL_S));
    this.#cancelGap = this.service.clock.after(MULTICAST_GAP_MS, () => {
      this.#cancelGap = undefined;
      if (this.#isOwed) this.#multicast();
    });
  }

  #records(ttl: number): DnsRecord[] {
    const { name, http } = this.service;
    const label = `${name
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, "-")
      .slice(0, 40)}-${OWN_MARK}`;
    const instance = `${label}.${SERVICE}`;
    const target = `mote-${OWN_MARK}.local`;
    const facts = http.fingerprint ? ["tls=1", `fingerprint=${http.fingerprint}`] : ["tls=0"];
    return [
      { type: "PTR", name: SERVICE, ttl, data: instance },
      { type: "SRV", name: instance, ttl, data: { target, port: http.port } },
      { type: "TXT", name: instance, ttl, data: facts },
      { type: "A", name: target, ttl, data: this.#lan.address },
      { type: "PTR", name: "_services._dns-sd._udp.local", ttl, data: SERVICE },
    ];
  }
}
