import type { Socket } from "node:net";

/** Under TLS a request comes on another object than the one that was accepted. The two share their addresses. */
function keyOf({ localAddress, remoteAddress, remotePort }: Socket): string {
  return `${localAddress} ${remoteAddress} ${remotePort}`;
}

/** The port's TCP connections, each counted from before its first byte. */
export class Connections {
  readonly #all = new Set<Socket>();
  readonly #counted = new Map<string, Socket>();

  constructor(private readonly countedMax: () => number) {}

  add(socket: Socket): void {
    const key = keyOf(socket);
    this.#all.add(socket);
    this.#counted.set(key, socket);
    socket.on("close", () => {
      this.#all.delete(socket);
      if (this.#counted.get(key) === socket) this.#counted.delete(key);
    });
    // Turning the newest away would let idle connections lock out the owner and the health checks.
    for (const [oldKey, oldest] of this.#counted) {
      if (this.#counted.size <= this.countedMax()) break;
      this.#counted.delete(oldKey);
      oldest.destroy();
    }
  }

  /** Stops counting one that an upgrade handler has taken. */
  exempt(socket: Socket): void {
    this.#counted.delete(keyOf(socket));
  }

  destroy(): void {
    for (const socket of this.#all) socket.destroy();
  }
}
