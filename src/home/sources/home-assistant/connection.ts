import { connect, isIP, type Socket } from "node:net";
import { connect as secure } from "node:tls";
import { WebSocket } from "ws";
import * as z from "zod/mini";
import type { Cancel, Clock } from "../../../kernel/clock.js";
import { MoteError } from "../../../kernel/errors.js";
import { parseJson } from "../../../kernel/json.js";
import { reset } from "../../../kernel/net/reset.js";
import { clip } from "../../../kernel/text.js";
import { check } from "../../../kernel/zod.js";
import { type Endpoint, explainLoss, FRAME_MB_MAX } from "./endpoint.js";

const REPLY_WAIT_MS = 10_000;
const PING_EVERY_MS = 15_000;
/** A command that is slow to be answered is followed by a ping, whose time runs out before the command's does. */
const DOUBT_MS = { after: 1000, wait: 8000 };
const PENDING_MAX = 4096;

/** An integration gave up waiting, or crashed. The device may have had the command by then. */
const UNSURE_CODES = ["timeout", "unknown_error"];

const frameSchema = z.object({
  type: z.string(),
  id: z.optional(z.number()),
  result: z.optional(z.unknown()),
  event: z.optional(z.unknown()),
  error: z.optional(z.object({ code: z.unknown(), message: z.string() })),
});
type Frame = z.infer<typeof frameSchema>;

type Request = { type: string } & Record<string, unknown>;

/** One socket to Home Assistant. It queues nothing, repeats nothing, and is never opened twice. */
export class Connection {
  /** Resolves to the reason why it ended. The code is `setting` if trying again soon is of no use. */
  readonly ended: Promise<MoteError>;
  readonly #pending = new Map<number, (reply: Frame | MoteError) => void>();
  readonly #listeners = new Map<number, (event: unknown) => void>();
  #socket: WebSocket | undefined;
  #below: Socket | undefined;
  #isOpen = false;
  #lastId = 0;
  #cancelTimer: Cancel | undefined;
  #announceEnd: ((reason: MoteError) => void) | undefined;

  constructor(
    private readonly endpoint: Endpoint,
    private readonly clock: Clock,
  ) {
    this.ended = new Promise((resolve) => {
      this.#announceEnd = resolve;
    });
  }

  /** Resolves once the token has been accepted. */
  open(): Promise<void> {
    const { url, address, ca } = this.endpoint;
    const lose = (error?: Error): void => this.close(explainLoss(address, this.#isOpen, error));
    this.#cancelTimer = this.clock.after(REPLY_WAIT_MS, () => lose(new Error("no answer")));
    const { protocol, hostname, port } = new URL(url);
    const [host, isSecure] = [hostname.replace(/^\[|\]$/g, ""), protocol === "wss:"];
    const socket = connect({ host, port: Number(port || (isSecure ? 443 : 80)) });
    this.#below = socket;
    return new Promise((resolve, reject) => {
      void this.ended.then(reject);
      socket.on("error", lose).once("connect", () => {
        const below = isSecure ? secure({ socket, host, ca, servername: isIP(host) ? undefined : host }) : socket;
        const limits = { maxPayload: FRAME_MB_MAX * 2 ** 20, perMessageDeflate: false };
        this.#socket = new WebSocket(url, { ...limits, createConnection: () => below });
        this.#socket.on("error", lose).on("close", () => lose());
        this.#socket.on("message", (data) => {
          for (const part of [parseJson(String(data))].flat()) {
            const frame = frameSchema.safeParse(part).data;
            if (frame && this.#socket) this.#receive(frame);
          }
          if (this.#isOpen) resolve();
        });
      });
    });
  }

  close(reason: MoteError): void {
    this.#socket?.terminate();
    this.#below?.destroy();
    this.#socket = undefined;
    this.#isOpen = false;
    this.#cancelTimer?.();
    this.#announceEnd?.(reason);
    const lost = new MoteError("timeout", "The connection to Home Assistant was lost before it answered.");
    for (const settle of this.#pending.values()) settle(lost);
  }

  /** Rejects with the code `refused` if Home Assistant says no, and `timeout` if what it did is not known. */
  async ask<T>(request: Request, schema: z.core.$ZodType<T>): Promise<T> {
    return check(schema, await this.send(request), "invalid", `Home Assistant's answer to ${request.type} is unusable`);
  }

  /** Like `ask`, for what not every server can answer. */
  async askIfAble<T>(request: Request, schema: z.core.$ZodType<T>): Promise<T | undefined> {
    return this.ask(request, schema).catch((error) => {
      if (error instanceof MoteError && ["refused", "invalid"].includes(error.code)) return undefined;
      throw error;
    });
  }

  async subscribe(request: Request, listener: (event: unknown) => void): Promise<Cancel> {
    const subscription = this.#lastId + 1;
    const accepted = this.send(request);
    // The first event can share a frame with the result.
    if (this.#lastId === subscription) this.#listeners.set(subscription, listener);
    await accepted.catch((error) => {
      this.#listeners.delete(subscription);
      throw error;
    });
    return () => {
      this.#listeners.delete(subscription);
      this.send({ type: "unsubscribe_events", subscription }).catch(() => {});
    };
  }

  async send(request: Request, waitMs = REPLY_WAIT_MS): Promise<unknown> {
    if (!this.#isOpen) throw new MoteError("unavailable", "Home Assistant is not connected.");
    if (this.#pending.size >= PENDING_MAX) throw new MoteError("busy", "Home Assistant has too much to answer.");
    const id = ++this.#lastId;
    this.#socket?.send(JSON.stringify({ id, ...request }));
    const undoubt =
      request.type === "call_service" ? this.clock.after(DOUBT_MS.after, () => this.#ping(DOUBT_MS.wait)) : undefined;
    let cancel: Cancel | undefined;
    const reply = await new Promise<Frame | MoteError>((settle) => {
      this.#pending.set(id, settle);
      cancel = this.clock.after(waitMs, () => settle(new MoteError("timeout", "Home Assistant did not answer.")));
    });
    cancel?.();
    undoubt?.();
    this.#pending.delete(id);
    if (reply instanceof MoteError) throw reply;
    if (!reply.error) return reply.result;
    if (reply.error.code === "unauthorized") {
      throw new MoteError("setting", "HA_TOKEN is not an administrator's. Create one in an administrator's profile.");
    }
    const code = String(reply.error.code);
    const isUnsure = request.type === "call_service" && !request.return_response && UNSURE_CODES.includes(code);
    const said = clip(reply.error.message || code.replace("_", " "), 200);
    throw new MoteError(isUnsure ? "timeout" : "refused", `Home Assistant said: ${said}`);
  }

  #receive(frame: Frame): void {
    const { type, id = 0 } = frame;
    if (type === "event") this.#listeners.get(id)?.(frame.event);
    else if (this.#isOpen) this.#pending.get(id)?.(frame);
    else if (type === "auth_required") {
      this.#socket?.send(JSON.stringify({ type: "auth", access_token: this.endpoint.token }));
    } else if (type === "auth_invalid") {
      const fix = "Set HA_TOKEN to a long-lived access token from an administrator's profile.";
      this.close(new MoteError("setting", `Home Assistant at ${this.endpoint.address} refused the token. ${fix}`));
    } else if (type === "auth_ok") {
      this.#isOpen = true;
      this.#pingLater();
    }
  }

  /** A server that loses power closes no socket. */
  #pingLater(): void {
    this.#cancelTimer?.();
    if (!this.#isOpen) return;
    this.#cancelTimer = this.clock.after(PING_EVERY_MS, () => this.#ping(REPLY_WAIT_MS));
  }

  /** Silence ends the connection, and with it any command that has not left. */
  #ping(waitMs: number): void {
    this.send({ type: "ping" }, waitMs).then(
      () => this.#pingLater(),
      () => {
        if (this.#below) reset(this.#below);
        this.close(explainLoss(this.endpoint.address, true, new Error("no answer")));
      },
    );
  }
}
