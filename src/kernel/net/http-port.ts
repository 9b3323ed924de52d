import type { IncomingMessage } from "node:http";
import type { Duplex } from "node:stream";

export type UpgradeHandler = (request: IncomingMessage, socket: Duplex, head: Buffer) => void;

/** The one TCP port. It checks the token before a handler sees a request. */
export interface HttpPort {
  /** Takes the upgrade requests of owners, until the returned function is called. */
  onUpgrade(handler: UpgradeHandler): () => void;
}
