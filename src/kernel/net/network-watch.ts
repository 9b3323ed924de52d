import { BlockList, isIP } from "node:net";
import { hostname, type NetworkInterfaceInfo, networkInterfaces } from "node:os";
import type { Cancel, Clock } from "../clock.js";
import { messageOf } from "../errors.js";
import type { Log } from "../log.js";

const POLL_MS = 2000;
/** Bridges for containers and tunnels keep their addresses when the cable is pulled. */
const VIRTUAL_CARD = /^(docker|br-[\da-f]{12}|veth[\da-f]{6}|virbr|lxcbr|lxdbr|podman|cni|hassio|tailscale|zt|wg|tun)/;
/** A card gives itself one of these when nothing answers. */
const SELF_ASSIGNED = /^(169\.254\.|fe80:)/i;
const LOOPBACK = /^((.+\.)?localhost|127(\.\d+){3}|0\.0\.0\.0|::1)$/;
const GONE = "The network link has gone. Check the cable or the Wi-Fi.";

type Cards = ReturnType<typeof networkInterfaces>;

export interface NetworkWatchOptions {
  clock: Clock;
  log: Log;
  warn(name: string, problem: string | undefined): void;
  read?(): Cards;
}

export type Network = Pick<NetworkWatch, "cutsOff" | "onChange">;

const hostOf = (url: string): string => (URL.canParse(url) ? new URL(url).hostname.replace(/^\[|\]$/g, "") : "");

export const isLoopbackUrl = (url: string): boolean => LOOPBACK.test(hostOf(url));

/** Notices that the link has gone or returned. Where there has never been one, nothing has gone. */
export class NetworkWatch {
  readonly #listeners = new Set<{ listener(isUp: boolean): void; url: string }>();
  #cards: Cards = {};
  #addresses: string[] = [];
  #isGone = false;
  #cancelPoll: Cancel | undefined;

  constructor(private readonly options: NetworkWatchOptions) {
    this.#poll();
  }

  /** Whether the link has gone, and `url` lies beyond it. */
  cutsOff(url: string): boolean {
    return this.#isGone && !this.#isHere(hostOf(url));
  }

  /** A new address counts as a return, as after a move to another Wi-Fi. With a `url`, only if it concerns that peer. */
  onChange(listener: (isUp: boolean) => void, url = ""): Cancel {
    const entry = { listener, url };
    this.#listeners.add(entry);
    return () => this.#listeners.delete(entry);
  }

  stop(): void {
    this.#cancelPoll?.();
  }

  #poll(): void {
    const { clock, read = networkInterfaces } = this.options;
    this.#cancelPoll = clock.after(POLL_MS, () => this.#poll());
    try {
      this.#cards = read();
    } catch {
      // A sandbox may forbid the question, and what cannot be seen is not held against any peer.
      if (this.#isGone) this.#tell(true);
      return;
    }
    const before = this.#addresses;
    this.#addresses = Object.entries(this.#cards).flatMap(([card, all = []]) =>
      all.flatMap(({ address, internal }) =>
        internal || VIRTUAL_CARD.test(card) || SELF_ASSIGNED.test(address) ? [] : address,
      ),
    );
    if (this.#addresses.some((address) => !before.includes(address))) this.#tell(true);
    else if (before.length > 0 && this.#addresses.length === 0) this.#tell(false);
  }

  #tell(isUp: boolean): void {
    const { log, warn } = this.options;
    this.#isGone = !isUp;
    warn("network", isUp ? undefined : GONE);
    for (const { listener, url } of [...this.#listeners]) {
      try {
        if (isUp ? !isLoopbackUrl(url) : this.cutsOff(url)) listener(isUp);
      } catch (error) {
        log.warn(`a network listener failed: ${messageOf(error)}`);
      }
    }
  }

  /** This machine, or a network that it still has, such as that of its containers. */
  #isHere(host: string): boolean {
    if (LOOPBACK.test(host) || host === hostname().toLowerCase()) return true;
    const typeOf = (address: string): "ipv4" | "ipv6" => (isIP(address) === 6 ? "ipv6" : "ipv4");
    const holds = ({ address, cidr }: NetworkInterfaceInfo): boolean => {
      const subnet = new BlockList();
      if (cidr) subnet.addSubnet(address, Number(cidr.split("/")[1]), typeOf(address));
      return subnet.check(host, typeOf(host));
    };
    return isIP(host) > 0 && Object.values(this.#cards).some((all) => all?.some(holds));
  }
}
