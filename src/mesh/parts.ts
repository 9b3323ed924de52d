/** What the parts of the mesh know of the runtime, and of each other. */
import { hostname } from "node:os";
import type { Home } from "../home/home.js";
import type { Bus } from "../kernel/bus.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { Health } from "../kernel/health.js";
import type { Network } from "../kernel/net/network-watch.js";
import type { Host } from "../toolbox/family.js";
import type { Journal } from "../toolbox/journal.js";
import type { Registry } from "../toolbox/registry.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import type { Link } from "./link.js";
import type { Dialect, Receipt } from "./protocol.js";

export interface MeshParts extends Host {
  home: Home;
  registry: Registry;
  toolbox: Toolbox;
  journal: Journal;
  bus: Bus;
  health: Health;
  network?: Network;
}

/** A paired node, connected or not. */
export interface Member {
  /** The hash of its key, or `openvela:` and the id that it claims. */
  id: string;
  /** Fixed at pairing, unique on this hub, and of the form `[a-z][a-z0-9-]{0,23}`. */
  name: string;
  dialect: Dialect;
  /** The owner's word for where it is, which beats the node's own. */
  area?: string;
}

export interface InvokeOptions {
  signal?: AbortSignal;
  timeoutMs?: number;
  /** A Mote node runs the calls that share one once. */
  key?: string;
}

/** A connected node, as the hub sees it. */
export interface Peer {
  member: Member;
  link: Link;
  commands: readonly string[];
  /** Never rejects, and never sends twice. What has left and gets no result ends as `unknown`. */
  invoke(command: string, params: unknown, options?: InvokeOptions): Promise<Receipt>;
}

/** One thing that a hub does with its nodes. */
export interface HubUnit {
  /** Called before the hello goes out. The end of `peer.link` is the node's leaving. */
  join(peer: Peer): void;
  /** The node has been revoked. */
  forget?(member: Member): void;
  stop?(): void;
}

/** A hub that has said hello, as the node sees it. */
export interface Uplink {
  link: Link;
  dialect: Dialect;
}

/** One thing that a node does with its hub. */
export interface NodeUnit {
  join(uplink: Uplink): void;
  stop?(): void;
}

export function ownName({ NODE_NAME }: Config): string {
  return NODE_NAME || hostname();
}
