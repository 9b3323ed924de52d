import { once } from "node:events";
import { chmodSync, closeSync, fstatSync, lstatSync, mkdirSync, openSync, rmSync } from "node:fs";
import { createConnection, createServer, type Socket } from "node:net";
import { dirname, join } from "node:path";
import { errnoOf, MoteError } from "../errors.js";
import { SYSTEM } from "../paths.js";
import { FILE_MODE, FOLDER_MODE, storageError } from "../storage/durable.js";
import { tryLock, type Unlock } from "../storage/folder-lock.js";
import { StreamBuffer } from "../stream-buffer.js";

const CLIENTS_MAX = 64;
const BACKLOG_BYTES_MAX = 4 * 1024 * 1024;
const FLUSH_MS = 500;
/** The members of the system service's group are its owners. */
const GROUP_MODE = 0o660;
const GROUP_FOLDER_MODE = 0o750;
const DISK_FAULTS = ["EROFS", "ENOSPC", "EDQUOT", "EIO"];
const REQUEST_START = '{"type":"request"';

export interface SocketPeer {
  /** Aborts when the peer disconnects, and before a `send` that has failed resolves. */
  gone: AbortSignal;
  send(frame: object): Promise<void>;
}

/** `cut` is set when the line was too long, and only its start is given. */
type LineHandler = (line: string, cut: boolean, peer: SocketPeer) => void;

/** The Unix socket in the data folder, which carries one JSON frame a line. Whoever can open it is an owner. */
export interface ChatSocket {
  /** Takes the chat frames, until the returned function is called. */
  onChat(handler: LineHandler): () => void;
}

/** A socket's address holds 107 bytes, so a deep folder is reached through its descriptor. */
function socketPath(folder: string, fd: number): string {
  const path = join(folder, "mote.sock");
  return Buffer.byteLength(path) < 100 ? path : `/proc/self/fd/${fd}/mote.sock`;
}

/** Where the socket is if the disk would not take it. That is in memory, and writable even when the root is not. */
function sparePath(fd: number): string {
  const { dev, ino } = fstatSync(fd, { bigint: true });
  return `/dev/shm/mote-${dev}-${ino}/mote.sock`;
}

/** Anyone can make a folder there, so it counts only if it is this user's, or that of the data folder's owner. */
function hasSpare(fd: number): boolean {
  const stats = lstatSync(dirname(sparePath(fd)), { throwIfNoEntry: false });
  return stats?.isDirectory() === true && [process.geteuid?.(), fstatSync(fd).uid].includes(stats.uid);
}

async function dial(path: string): Promise<Socket | undefined> {
  const socket = createConnection(path);
  try {
    await once(socket, "connect");
    return socket;
  } catch (error) {
    if (["ENOENT", "ECONNREFUSED", "ECONNRESET"].includes(errnoOf(error) ?? "")) return undefined;
    throw error;
  }
}

/** Connects to the process that owns the data folder, if there is one. */
export async function connectToOwner(folder: string): Promise<Socket | undefined> {
  let fd: number | undefined;
  try {
    fd = openSync(folder, "r");
    return (await dial(socketPath(folder, fd))) ?? (hasSpare(fd) ? await dial(sparePath(fd)) : undefined);
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return undefined;
    throw storageError(`open ${folder}`, error);
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

/** Listening here is what makes a process the one owner of its data folder. */
export class ControlSocket implements ChatSocket {
  readonly #server = createServer({ pauseOnConnect: true }, (socket) => this.#accept(socket));
  readonly #clients = new Set<Socket>();
  #unlock: Unlock | undefined;
  #folderFd: number | undefined;
  #spare: string | undefined;
  #onChat: LineHandler | undefined;
  #onRequest: LineHandler | undefined;

  /** Takes the folder, or throws `busy` if a live process has it. */
  async claim(folder: string): Promise<void> {
    const taken = new MoteError("busy", `Another Mote process owns ${folder}. Stop it, or set another MOTE_HOME.`);
    this.#unlock = await tryLock(folder, "owner");
    if (!this.#unlock) throw taken;
    try {
      this.#folderFd = openSync(folder, "r");
      // An owner in another container has other abstract addresses, but it answers on the file.
      if ((await connectToOwner(folder))?.destroy()) throw taken;
      const [fd, isShared] = [this.#folderFd, folder === SYSTEM.data];
      await this.#listen(socketPath(folder, fd), isShared).catch((error) => {
        if (!DISK_FAULTS.includes(errnoOf(error) ?? "")) throw error;
        return this.#listenOnSpare(fd, isShared).catch(() => Promise.reject(error));
      });
    } catch (error) {
      await this.close();
      if (error instanceof MoteError) throw error;
      throw errnoOf(error) === "EADDRINUSE" ? taken : storageError(`use ${folder} as the data folder`, error);
    }
  }

  onChat(handler: LineHandler): () => void {
    this.#onChat = handler;
    return () => {
      this.#onChat = undefined;
    };
  }

  /** Starts reading. Those who connected while the runtime was starting have been waiting for this. */
  serve(onRequest: LineHandler): void {
    this.#onRequest = onRequest;
    for (const socket of this.#clients) socket.resume();
  }

  /** Waits for every client to leave, then takes no more. The folder stays claimed until `close`. */
  async retire(): Promise<void> {
    for (const socket of this.#clients) await new Promise((closed) => socket.once("close", closed));
    this.#server.close();
  }

  async close(): Promise<void> {
    const closed = new Promise((done) => this.#server.close(done));
    for (const socket of this.#clients) socket.setTimeout(FLUSH_MS, () => socket.destroy()).destroySoon();
    await closed;
    if (this.#spare) rmSync(this.#spare, { recursive: true, force: true });
    this.#spare = undefined;
    await this.#unlock?.();
    if (this.#folderFd !== undefined) closeSync(this.#folderFd);
    this.#folderFd = undefined;
  }

  async #listen(path: string, isShared: boolean): Promise<void> {
    rmSync(path, { force: true });
    this.#server.maxConnections = CLIENTS_MAX;
    await once(this.#server.listen(path), "listening");
    chmodSync(path, isShared ? GROUP_MODE : FILE_MODE);
  }

  /** A card that has gone read-only must not keep the lights from working. */
  async #listenOnSpare(fd: number, isShared: boolean): Promise<void> {
    const path = sparePath(fd);
    if (!hasSpare(fd)) mkdirSync(dirname(path), isShared ? GROUP_FOLDER_MODE : FOLDER_MODE);
    this.#spare = dirname(path);
    await this.#listen(path, isShared);
  }

  #accept(socket: Socket): void {
    const gone = new AbortController();
    const leave = (): void => gone.abort(new MoteError("cancelled", "Cancelled."));
    const peer: SocketPeer = {
      gone: gone.signal,
      send(frame) {
        if (socket.writableLength > BACKLOG_BYTES_MAX) socket.destroy();
        return new Promise((sent) =>
          socket.write(`${JSON.stringify(frame)}\n`, (error) => sent(error ? leave() : undefined)),
        );
      },
    };
    const lines = new StreamBuffer((line, cut) => {
      if (line !== "") (line.startsWith(REQUEST_START) ? this.#onRequest : this.#onChat)?.(line, cut, peer);
    });
    this.#clients.add(socket);
    socket.on("data", (chunk: Buffer) => lines.push(chunk));
    socket.on("error", () => socket.destroy());
    socket.on("close", () => {
      this.#clients.delete(socket);
      leave();
    });
    if (this.#onRequest) socket.resume();
  }
}
