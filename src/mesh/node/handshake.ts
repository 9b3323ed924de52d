import * as z from "zod/mini";
import { clamp } from "../../kernel/bounds.js";
import { abortable, type Clock } from "../../kernel/clock.js";
import { MoteError } from "../../kernel/errors.js";
import { isRecord, parseJson } from "../../kernel/json.js";
import { check } from "../../kernel/zod.js";
import { MOTE } from "../../toolbox/mcp/implementation.js";
import type { DeviceKey } from "../identity.js";
import { FRAME_BYTES_MAX, Link } from "../link.js";
import type { Uplink } from "../parts.js";
import { type Connect, challengeSchema, MOTE_MARK, maybe, PROTOCOL } from "../protocol.js";
import type { Wire } from "../wire.js";

export const OPENVELA_COMMANDS_MAX = 16;
const OPENVELA_FRAME_BYTES_MAX = 4095;
const TICK_MS = { least: 100, usual: 30_000, most: 300_000 };

const helloSchema = z.object({
  features: maybe(z.object({ methods: z.array(z.unknown()) })),
  auth: maybe(z.object({ deviceToken: z.string().check(z.minLength(1), z.maxLength(4096)) })),
  policy: maybe(z.object({ tickIntervalMs: z.number().check(z.positive()) })),
});

interface Introduction {
  key: DeviceKey;
  name: string;
  token: string;
  commands: string[];
}

/** A hub that has let this node in. */
export interface Welcome extends Uplink {
  /** What this hub knows the node by. */
  nodeId: string;
  /** Those that it has been told of. */
  commands: string[];
  tickMs: number;
  deviceToken: string | undefined;
}

/** OpenClaw takes a client's id from a fixed list. For openvela it is the node's id, and part of its tools' names. */
function connectFor({ key, name, token, commands }: Introduction, isOpenvela: boolean): Connect {
  const uniqueId = `${name.replace(/[^\w-]+/g, "-").slice(0, 20)}-${key.id.slice(0, 8)}`;
  return {
    minProtocol: PROTOCOL.min,
    maxProtocol: isOpenvela ? PROTOCOL.min : PROTOCOL.max,
    role: "node",
    scopes: [],
    caps: isOpenvela ? ["node.invoke", MOTE_MARK] : [MOTE_MARK],
    commands: isOpenvela ? commands.slice(0, OPENVELA_COMMANDS_MAX) : commands,
    client: {
      id: isOpenvela ? uniqueId : "node-host",
      mode: "node",
      displayName: name.slice(0, 64),
      version: MOTE.version,
      platform: "linux",
      deviceFamily: "Linux",
    },
    auth: token ? { token } : undefined,
  };
}

/** Takes a wire from the hub's challenge to its hello. */
export class Handshake {
  readonly link: Link;
  /** The time by the hub's clock, once its challenge has told it. */
  hubNow: (() => number) | undefined;
  /** A call can come in the same packet as the hello, before anything listens for it. */
  #held: string[] | undefined;
  #awaitsHello = false;
  readonly #challenge: Promise<z.infer<typeof challengeSchema>>;

  constructor(
    wire: Wire,
    private readonly clock: Clock,
  ) {
    // The link hears only what this lets through.
    const unheard: Wire = {
      get backlogBytes(): number {
        return wire.backlogBytes;
      },
      listen: () => {},
      send: (text) => wire.send(text),
      ping: () => wire.ping(),
      close: (code, reason) => wire.close(code, reason),
    };
    const link = new Link(unheard, { clock });
    this.link = link;
    this.#challenge = new Promise((resolve, reject) => {
      link.on("connect.challenge", challengeSchema, resolve);
      link.onEnd((reason) => reject(new MoteError("unavailable", `The link was lost: ${reason}.`)));
    });
    wire.listen({
      frame: (text) => this.#hear(text),
      bytes: (data) => link.takeBytes(data),
      alive: () => link.alive(),
      closed: (why) => link.closed(why),
    });
  }

  /** Signs with the hub's own time, so that a board that believes it is 1970 gets in. */
  async greet(introduction: Introduction, signal: AbortSignal): Promise<Welcome> {
    const { link, clock } = this;
    const { nonce, ts } = await abortable(this.#challenge, signal);
    const heardMs = clock.uptimeMs();
    const isOpenvela = ts === undefined;
    if (!isOpenvela) this.hubNow = () => ts + clock.uptimeMs() - heardMs;
    const connect = connectFor(introduction, isOpenvela);
    const device = introduction.key.prove(connect, nonce, ts ?? clock.now());
    link.peerBytesMax = isOpenvela ? OPENVELA_FRAME_BYTES_MAX : FRAME_BYTES_MAX;
    this.#awaitsHello = true;
    const answer = await abortable(link.request("connect", { ...connect, device }), signal);
    const { features, auth, policy } = check(helloSchema, answer ?? {}, "bad_frame", "Its hello is wrong");
    return {
      link,
      dialect: isOpenvela ? "openvela" : features?.methods.includes(MOTE_MARK) ? "mote" : "openclaw",
      nodeId: isOpenvela ? connect.client.id : device.id,
      commands: connect.commands,
      tickMs: clamp(policy?.tickIntervalMs ?? TICK_MS.usual, TICK_MS.least, TICK_MS.most),
      deviceToken: auth?.deviceToken,
    };
  }

  /** Hands on what has come since the hello, and all that follows. */
  release(): void {
    const held = this.#held ?? [];
    [this.#held, this.#awaitsHello] = [undefined, false];
    for (const text of held) this.link.frame(text);
  }

  #hear(text: string): void {
    if (this.#held) return void this.#held.push(text);
    this.link.frame(text);
    if (!this.#awaitsHello) return;
    const frame = parseJson(text);
    // The request to connect is a link's first, so its id is 1.
    if (isRecord(frame) && frame.type === "res" && frame.id === "1") this.#held = [];
  }
}
