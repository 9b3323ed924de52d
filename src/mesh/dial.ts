import { once } from "node:events";
import { connect, isIP, type Socket } from "node:net";
import type { TLSSocket } from "node:tls";
import type { WebSocket } from "ws";
import { abortable, type Clock, systemClock, within } from "../kernel/clock.js";
import { errnoOf, MoteError, messageOf } from "../kernel/errors.js";
import { digitsOf, readPin, SHOW_PIN } from "./pin.js";
import { SocketWire, type Wire, type WireListener } from "./wire.js";

const HANDSHAKE_WAIT_MS = 10_000;

interface DialOptions {
  /** HUB_FINGERPRINT. When it is empty, the certificate authorities decide. */
  fingerprint: string;
  bytesMax: number;
  /** Ends the attempt. It has no hold on a wire that has been returned. */
  signal: AbortSignal;
  clock?: Clock;
}

/** Opens a WebSocket to a hub, directly. Rejects with the signal's reason, or a `MoteError` that names the fix. */
export async function dial(address: string, options: DialOptions): Promise<Wire> {
  const { signal, clock = systemClock } = options;
  const url = new URL(address);
  const isSecure = url.protocol === "wss:";
  const pin = readPin(options.fingerprint);
  if (pin && !isSecure) {
    const fix = "Start HUB_URL with wss://, or unset HUB_FINGERPRINT.";
    throw new MoteError("setting", `HUB_FINGERPRINT is set, but ${url.origin} is not encrypted. ${fix}`);
  }
  const { WebSocket } = await import("ws");
  const tls = isSecure ? await import("node:tls") : undefined;
  signal.throwIfAborted();

  const host = url.hostname.replace(/^\[|\]$/g, "");
  let socket: Socket = connect({ host, port: Number(url.port || (isSecure ? 443 : 80)) });
  const shakeHands = async (): Promise<Wire> => {
    await once(socket, "connect");
    if (tls) {
      // `vouch` judges the certificate, and the WebSocket that writes the request is made only after that.
      const servername = isIP(host) ? undefined : host;
      const secure = tls.connect({ socket, host, servername, rejectUnauthorized: false });
      socket = secure;
      await once(secure, "secureConnect");
      vouch(secure, pin, url);
    }
    const limits = { maxPayload: options.bytesMax, perMessageDeflate: false, followRedirects: false };
    return opened(new WebSocket(url, { ...limits, createConnection: () => socket }), socket, url);
  };
  try {
    const wire = await within(clock, HANDSHAKE_WAIT_MS, abortable(shakeHands(), signal));
    if (wire) return wire;
    throw unreachable(url, `did not answer in ${HANDSHAKE_WAIT_MS / 1000} s. Check HUB_URL and the network.`);
  } catch (error) {
    socket.destroy();
    throw signal.aborted || error instanceof MoteError ? error : unreachable(url, explain(error, url));
  }
}

function vouch(socket: TLSSocket, pin: string | undefined, { origin }: URL): void {
  const shown = socket.getPeerCertificate().fingerprint256;
  if (pin ? digitsOf(shown ?? "") === pin : socket.authorized) return;
  const fault = pin
    ? "is not the one in HUB_FINGERPRINT, so another machine may be posing as the hub"
    : `is not trusted (${socket.authorizationError})`;
  const fix = `${SHOW_PIN}. Only if the two are the same, set HUB_FINGERPRINT to it.`;
  throw new MoteError("refused", `The certificate of ${origin} ${fault}. It shows the fingerprint ${shown}. ${fix}`);
}

const STATUS_FIXES: Record<number, string> = {
  400: "Check HUB_URL, and whether it should start with wss://.",
  401: "It takes no nodes. If it is a Mote, set HUB to true there.",
  503: "It is busy, or still starting.",
};

function opened(ws: WebSocket, below: Socket, url: URL): Promise<Wire> {
  return new Promise((resolve, reject) => {
    ws.on("error", reject)
      .once("open", () => resolve(new HeldWire(ws, below)))
      .once("unexpected-response", (_, { statusCode = 0 }) => {
        const fix = STATUS_FIXES[statusCode] ?? "Set HUB_URL to the hub itself. A redirect is not followed.";
        reject(unreachable(url, `answered HTTP ${statusCode}. ${fix}`));
      });
  });
}

function explain(error: unknown, { protocol }: URL): string {
  const code = errnoOf(error) ?? "";
  if (code === "ECONNREFUSED") return "refused the connection. Check that the hub runs, and its WS_HOST and WS_PORT.";
  if (/^(ENOTFOUND|EAI_)/.test(code)) return "has a name that cannot be found. Check HUB_URL, or use an IP address.";
  if (/WRONG_VERSION_NUMBER|PACKET_LENGTH_TOO_LONG/.test(code)) {
    return "does not speak TLS. Set WS_TLS to true on the hub, or start HUB_URL with ws://.";
  }
  if (protocol === "ws:" && /^(ECONNRESET|HPE_)/.test(code)) {
    return "hung up without an answer in HTTP. If it has TLS on, start HUB_URL with wss://.";
  }
  return `cannot be reached (${code || messageOf(error)}). Check HUB_URL and the network.`;
}

/** Names the origin only, because the rest of a URL may hold a secret. */
function unreachable({ origin, port, protocol }: URL, fault: string): MoteError {
  const hint = ` That is port ${protocol === "wss:" ? 443 : 80}, and a Mote hub is usually at ${origin}:28789.`;
  return new MoteError("unavailable", `${origin} ${fault}${port ? "" : hint}`);
}

/** The hub speaks first, often in the packet that opens the socket. So what comes is held until someone listens. */
class HeldWire extends SocketWire {
  readonly #held: ((listener: WireListener) => void)[] = [];
  #listener: WireListener | undefined;

  constructor(
    private readonly socket: WebSocket,
    below: Socket,
  ) {
    super(socket, below);
    // Pausing bounds what is held, but a socket that is reset hands over what it has all the same.
    socket.pause();
    super.listen({
      frame: (text) => this.#tell((listener) => listener.frame(text)),
      bytes: (data) => this.#tell((listener) => listener.bytes?.(data)),
      alive: () => this.#listener?.alive(),
      closed: (reason) => this.#tell((listener) => listener.closed(reason)),
    });
  }

  override listen(listener: WireListener): void {
    // A link listens as it is made, before it has been given its handlers.
    setImmediate(() => {
      this.#listener = listener;
      for (const news of this.#held.splice(0)) news(listener);
      this.socket.resume();
    });
  }

  #tell(news: (listener: WireListener) => void): void {
    if (this.#listener) news(this.#listener);
    else this.#held.push(news);
  }
}
