import { randomBytes } from "node:crypto";
import type { Duplex } from "node:stream";
import type { WebSocket, WebSocketServer } from "ws";
import {
  type ChannelContext,
  defineChannel,
  frameTooLarge,
  MoteError,
  messageOf,
  type OutFrame,
  type Pass,
  refuseUpgrade,
} from "../src/api/index.js";

/** A frame past FRAME_MAX_KB is still read, up to this size, so that its error finds its chat and the socket lives. */
const MESSAGE_BYTES_MAX = 4 * 1024 * 1024;
/** Frames past this are read one at a time, or every client could have the largest in memory at once. */
const LARGE_BYTES = 256 * 1024;
const BACKLOG_BYTES_MAX = 1024 * 1024;
/** A bridge may carry many chats on one socket. It stays in those that it used last. */
const CHATS_MAX = 1024;
/** The last places are kept for owners. */
const OTHERS_SHARE = 0.75;
const PING_AFTER_S = 30;
const DEAD_AFTER_S = 60;
const CLOSE_WAIT_MS = 500;
const CLOSE = { goingAway: 1001, policy: 1008, tooBig: 1009 };

export default defineChannel({
  name: "websocket",
  start(context) {
    const { config, log, http, inbox } = context;
    if (!http) throw new MoteError("setting", "Chat over WebSocket needs its port. Set WS to true.");
    const peers = new Set<Peer>();
    const line = new Set<WebSocket>();
    inbox.onNotice(async (frame, { sender, chat }) => {
      // All of them, since a client that has reconnected may have left a socket behind that still looks open.
      await Promise.any([...peers].filter((peer) => peer.isIn(sender, chat)).map((peer) => peer.write(frame)));
      return true;
    });
    let server: Promise<WebSocketServer> | undefined;
    const release = http.onUpgrade(async (request, socket, head, pass, ended) => {
      try {
        server ??= loadServer();
        const loaded = await server;
        if (peers.size >= config.WS_CLIENTS_MAX * (pass.role === "owner" ? 1 : OTHERS_SHARE)) {
          refuseUpgrade(request, socket, 503, "Too many clients are connected. Close one, or raise WS_CLIENTS_MAX.");
        } else {
          loaded.handleUpgrade(request, socket, head, (ws) => {
            queueLargeFrames(ws, socket, line);
            new Peer(ws, pass, peers, context).serve(ended);
          });
        }
      } catch (error) {
        log.error(`websocket: ${messageOf(error)}`);
        socket.destroy();
      }
    });
    return {
      async stop() {
        release();
        (await server)?.close();
        await Promise.all([...peers].map((peer) => peer.close(CLOSE.goingAway, "Mote is shutting down.")));
      },
    };
  },
});

/** `ws` brings TLS and zlib with it, which a service with no client has no use for. */
async function loadServer(): Promise<WebSocketServer> {
  const { WebSocket, WebSocketServer } = await import("ws");
  class Socket extends WebSocket {
    /** `ws` closes before it reports an oversized message, so this is the last moment to say why. */
    override close(code?: number, reason?: string | Buffer): void {
      if (code === CLOSE.tooBig && reason === undefined) this.emit("overflow");
      super.close(code, reason);
    }
  }
  return new WebSocketServer({
    WebSocket: Socket,
    noServer: true,
    clientTracking: false,
    maxPayload: MESSAGE_BYTES_MAX,
    // Bad bytes then spoil one frame, and not the connection.
    skipUTF8Validation: true,
  });
}

/** `line` has the sockets that are in the middle of a large frame. Only its first is read. */
function queueLargeFrames(ws: WebSocket, socket: Duplex, line: Set<WebSocket>): void {
  let bytes = 0;
  socket.prependListener("data", (chunk: Buffer) => {
    bytes += chunk.length;
    if (bytes > LARGE_BYTES && !line.has(ws) && line.add(ws).size > 1) ws.pause();
  });
  const leave = (): void => {
    bytes = 0;
    if (line.delete(ws)) for (const each of [ws, ...[...line].slice(0, 1)]) each.resume();
  };
  for (const event of ["message", "ping", "pong", "close"]) ws.on(event, leave);
}

class Peer {
  /** Stored chats outlive a restart, so a counter would hand a new client an old conversation. */
  #chat = `ws_${randomBytes(8).toString("hex")}`;
  readonly #chats = new Set<string>();
  #silentS = 0;

  constructor(
    private readonly ws: WebSocket,
    private readonly pass: Pass,
    private readonly peers: Set<Peer>,
    private readonly context: ChannelContext,
  ) {}

  serve(ended: AbortSignal): void {
    const { ws, peers, context } = this;
    const timer = setInterval(() => this.#tick(), 1000);
    peers.add(this);
    ended.addEventListener("abort", () => this.#check());
    ws.on("message", (data: Buffer) => this.#receive(data));
    ws.on("pong", () => {
      this.#silentS = 0;
    });
    ws.on("overflow", () => {
      const { code, message } = frameTooLarge(context.config.FRAME_MAX_KB * 1024);
      void this.#send({ type: "error", code, content: message, chat_id: this.#chat });
    });
    ws.on("error", (error) => context.log.debug(`websocket: ${error.message}`));
    ws.on("close", () => {
      clearInterval(timer);
      peers.delete(this);
    });
  }

  async close(code: number, reason: string): Promise<void> {
    const timer = setTimeout(() => this.ws.terminate(), CLOSE_WAIT_MS);
    await new Promise((closed) => this.ws.once("close", closed).close(code, reason));
    clearTimeout(timer);
  }

  /** Two senders may give their chats the same id. */
  isIn(sender: string, chat: string): boolean {
    return this.pass.sender === sender && this.#chats.has(chat) && this.#check();
  }

  write(frame: OutFrame): Promise<void> {
    return new Promise((sent, fail) => this.ws.send(JSON.stringify(frame), (error) => (error ? fail(error) : sent())));
  }

  #receive(data: Buffer): void {
    if (!this.#check()) return;
    this.#silentS = 0;
    const send = (frame: OutFrame): Promise<void> => this.#send(frame);
    const { sender, role } = this.pass;
    this.#chat = this.context.inbox.offer(data, { sender, role, defaultChat: this.#chat, send });
    const chats = this.#chats;
    chats.delete(this.#chat);
    if (chats.add(this.#chat).size > CHATS_MAX) chats.delete(chats.values().next().value ?? "");
  }

  async #send(frame: OutFrame): Promise<void> {
    // A notice can come long after its request, when the client has reconnected.
    const heir = (): Peer | undefined =>
      [...this.peers].findLast((peer) => peer.isIn(this.pass.sender, String(frame.chat_id)));
    const to = this.#check() ? this : frame.type === "notice" && heir();
    if (to) await to.write(frame);
  }

  #tick(): void {
    this.#silentS++;
    if (this.#silentS >= DEAD_AFTER_S) this.ws.terminate();
    else if (this.#check() && this.#silentS === PING_AFTER_S) this.ws.ping();
  }

  /** Whether the peer may still be served. If not, it is sent away. */
  #check(): boolean {
    const { ws, context } = this;
    if (ws.readyState !== ws.OPEN) return false;
    const withdrawn = this.pass.sender === "owner" ? "WS_TOKEN has changed." : "This token is revoked.";
    if (!this.pass.isValid()) void this.close(CLOSE.policy, withdrawn);
    else if (ws.bufferedAmount > BACKLOG_BYTES_MAX) {
      context.log.warn("websocket: cut off a client that does not read its replies.");
      ws.terminate();
    }
    return ws.readyState === ws.OPEN;
  }
}
