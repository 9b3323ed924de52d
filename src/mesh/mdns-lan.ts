import { createSocket, type RemoteInfo } from "node:dgram";
import { BlockList } from "node:net";
import { networkInterfaces } from "node:os";
import open, { type MulticastDNS, type QueryPacket, type ResponsePacket } from "multicast-dns";

const GROUP = "224.0.0.251";
export const SERVICE = "_mote._tcp.local";
export type DnsRecord = ResponsePacket["answers"][number];

/** This machine's IPv4 addresses with their prefix lengths, such as 192.168.1.5/24. */
export function ownCidrs(): string[] {
  try {
    const all = Object.values(networkInterfaces()).flatMap((addresses) => addresses ?? []);
    return all.flatMap(({ family, internal, cidr }) => (family === "IPv4" && !internal && cidr ? cidr : []));
  } catch {
    // A sandbox may forbid the question.
    return [];
  }
}

interface LanListener {
  query?(packet: QueryPacket, from: RemoteInfo): void;
  response?(packet: ResponsePacket): void;
  failed(error: Error): void;
}

/** mDNS on one network. Each has a socket of its own, because with no default route the system picks none. */
export class Lan {
  readonly address: string;
  readonly mdns: MulticastDNS;
  readonly #subnet = new BlockList();
  readonly #socket = createSocket({ type: "udp4", reuseAddr: true });

  constructor(cidr: string, listener: LanListener) {
    const [address = "", bits] = cidr.split("/");
    this.address = address;
    this.#subnet.addSubnet(address, Number(bits));
    // Such a socket also gets what was sent on the other networks, or routed here from afar.
    this.mdns = open({ socket: this.#socket, interface: address, bind: "0.0.0.0" })
      .on("query", (packet, from) => this.holds(from.address) && listener.query?.(packet, from))
      .on("response", (packet, from) => this.holds(from.address) && listener.response?.(packet))
      .on("error", listener.failed);
  }

  /** An interface that is made anew, as when an adapter resets, may keep its address, but the socket hears no more. */
  isDeaf(): boolean {
    try {
      // Joining the group fails for as long as the socket is in it.
      this.#socket.addMembership(GROUP, this.address);
      return true;
    } catch {
      return false;
    }
  }

  holds(address: string): boolean {
    return this.#subnet.check(address);
  }
}
