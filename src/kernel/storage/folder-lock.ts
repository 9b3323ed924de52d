import { once } from "node:events";
import { existsSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { errnoOf } from "../errors.js";
import { makeFolder, SWAP, storageError } from "./durable.js";

export type Unlock = () => Promise<unknown>;

/**
 * Creates the folder and locks it for one purpose, or gives `undefined` if another process has that lock.
 * The lock is an abstract socket address, which Linux frees when its holder dies, so it cannot go stale.
 */
export async function tryLock(folder: string, purpose: string): Promise<Unlock | undefined> {
  const server = createServer((socket) => socket.destroy());
  try {
    if (!existsSync(folder)) makeFolder(folder);
    const { dev, ino } = statSync(folder, { bigint: true });
    if (process.platform === "linux") await once(server.listen(`\0mote-${purpose}-${dev}-${ino}`), "listening");
  } catch (error) {
    if (errnoOf(error) === "EADDRINUSE") return undefined;
    throw storageError(`use ${folder} as the data folder`, error);
  }
  return () => new Promise((done) => server.close(done));
}

/** Comes before anything in a data folder is read, since a restore that was cut off leaves it in pieces. */
export async function settleFolder(folder: string): Promise<void> {
  if (existsSync(join(folder, SWAP))) await (await import("./swap.js")).finishSwap(folder);
}
