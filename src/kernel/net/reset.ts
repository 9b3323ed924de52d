import { Socket } from "node:net";
import type { Duplex } from "node:stream";

/**
 * Ends a connection and withdraws what has not left. After a plain close the kernel keeps trying to deliver that, so
 * an old command could still arrive. TLS has to have been put on a socket of its own: a server's always is.
 * A client's must have connected first: Node crashes if it goes on to a name's next address with TLS already on it.
 */
export function reset(stream: Duplex): void {
  const tcp = "encrypted" in stream && "_parent" in stream ? stream._parent : stream;
  if (tcp instanceof Socket && tcp.readyState === "open" && !stream.writableEnded) tcp.resetAndDestroy();
  stream.destroy();
}
