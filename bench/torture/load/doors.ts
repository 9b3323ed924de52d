/** Clients of the three chat channels, and the record of how each of their messages ended. */
import { once } from "node:events";
import { Agent, request } from "node:http";
import { text } from "node:stream/consumers";
import { WebSocket } from "ws";
import * as z from "zod/mini";
import { parseJson } from "../../../src/kernel/json.js";
import { connectMqtt, TOKEN } from "./stage.js";

const ENDING_WAIT_MS = 180_000;

const said = z.optional(z.string());
const frameSchema = z.object({
  ...{ type: said, id: said, tier: said, code: said, expects: said, content: said },
  error: z.optional(z.object({ code: z.string() })),
});
type Frame = z.infer<typeof frameSchema>;

export interface Ending {
  /** A tier, `approval`, `answer` or an error's code. `cut` if its connection closed first, `lost` if nothing came. */
  how: string;
  content: string;
}

export interface Door {
  /** `id` is the one in the payload. A payload that is too broken to have one is known by its place in line. */
  send(payload: string, id?: string, sender?: string): Promise<Ending>;
  close(): Promise<void>;
}

const frameOf = (payload: unknown): Frame => frameSchema.safeParse(parseJson(String(payload))).data ?? {};
const isFinal = ({ type }: Frame): boolean => type === "response" || type === "error";
const endingOf = ({ expects, tier, code, error, content = "" }: Frame): Ending => ({
  how: expects ?? tier ?? code ?? error?.code ?? "unreadable",
  content,
});

export const messageOf = (content: string, chat_id: string, id: string): string =>
  JSON.stringify({ type: "message", content, chat_id, id });

/** The messages of one connection that have yet to end. An ending that none of them waits for is a fault. */
class Awaited {
  readonly #open = new Map<string, { end(ending: Ending): void; sinceMs: number }>();
  readonly #sweep = setInterval(() => this.abandon("lost", performance.now() - ENDING_WAIT_MS), 5000).unref();

  constructor(private readonly fault: (what: string) => void) {}

  add(id: string): Promise<Ending> {
    return new Promise((end) => this.#open.set(id, { end, sinceMs: performance.now() }));
  }

  end(id: string, frame: Frame): void {
    const message = this.#open.get(id);
    if (this.#open.delete(id)) message?.end(endingOf(frame));
    else this.fault(`an ending that no message was waiting for: ${JSON.stringify(frame)}`);
  }

  abandon(how: string, beforeMs: number): void {
    for (const [id, { end, sinceMs }] of this.#open) {
      if (sinceMs > beforeMs) return;
      this.#open.delete(id);
      end({ how, content: "" });
    }
  }

  close(): void {
    clearInterval(this.#sweep);
    this.abandon("cut", Number.POSITIVE_INFINITY);
  }
}

/** Each sender has a topic. Replies are matched by their correlation data, which even a broken payload has. */
export async function mqttDoor(url: string, fault: (what: string) => void, qos: 0 | 1 = 1): Promise<Door> {
  const [client, awaited] = [await connectMqtt(url), new Awaited(fault)];
  let serial = 0;
  client.on("message", (_topic, payload, { properties }) => {
    const frame = frameOf(payload);
    if (isFinal(frame)) awaited.end(String(properties?.correlationData), frame);
  });
  client.on("close", () => awaited.close());
  await client.subscribeAsync("agent/out");
  return {
    send(payload, _id, sender = "anyone") {
      const mark = String(serial++);
      client.publish(`agent/in/${sender}`, payload, { qos, properties: { correlationData: Buffer.from(mark) } });
      return awaited.add(mark);
    },
    close: () => client.endAsync(true),
  };
}

export async function openSocket(port: number, token = TOKEN): Promise<WebSocket> {
  // A mask of zeros costs neither end anything, so large frames come as fast as they can.
  const generateMask = (mask: Buffer): void => void mask.fill(0);
  const ws = new WebSocket(`ws://127.0.0.1:${port}`, { headers: { authorization: `Bearer ${token}` }, generateMask });
  await once(
    ws.on("error", () => {}),
    "open",
  );
  return ws;
}

export async function socketDoor(port: number, fault: (what: string) => void, token = TOKEN): Promise<Door> {
  const [ws, awaited] = [await openSocket(port, token), new Awaited(fault)];
  let [namelessSent, namelessEnded] = [0, 0];
  ws.on("message", (payload) => {
    const frame = frameOf(payload);
    if (isFinal(frame)) awaited.end(frame.id ?? `#${namelessEnded++}`, frame);
  });
  const closed = new Promise<void>((resolve) => ws.on("close", () => resolve(awaited.close())));
  return {
    async send(payload, id = `#${namelessSent++}`) {
      if (ws.readyState !== ws.OPEN) return { how: "cut", content: "" };
      ws.send(payload);
      return awaited.add(id);
    },
    close() {
      ws.close();
      return closed;
    },
  };
}

export interface HttpDoor extends Door {
  /** A GET, or with a body, a POST. Rejects if the connection is cut. */
  call(path: string, body?: string, token?: string): Promise<string>;
}

/** A sender is a token. */
export function httpDoor(port: number, maxSockets = 64): HttpDoor {
  const agent = new Agent({ keepAlive: true, maxSockets, timeout: 30_000 });
  const call: HttpDoor["call"] = (path, body, token = TOKEN) =>
    new Promise((resolve, reject) => {
      const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
      const method = body === undefined ? "GET" : "POST";
      const options = { host: "127.0.0.1", port, path, method, headers, agent, timeout: ENDING_WAIT_MS };
      const sent = request(options, (response) => resolve(text(response)));
      sent.on("error", reject).on("timeout", () => sent.destroy());
      sent.end(body);
    });
  return {
    call,
    send: (payload, _id, token) =>
      call("/api/chat", payload, token).then(
        (body) => endingOf(frameOf(body)),
        () => ({ how: "cut", content: "" }),
      ),
    close: async () => agent.destroy(),
  };
}

/** Counts by name, to be read as "reflex 12, busy 3". */
export class Counts extends Map<string, number> {
  add(name: string): void {
    this.set(name, this.of(name) + 1);
  }

  of(name: string): number {
    return this.get(name) ?? 0;
  }

  get total(): number {
    return [...this.values()].reduce((sum, count) => sum + count, 0);
  }

  override toString(): string {
    const commonestFirst = [...this].sort(([, a], [, b]) => b - a);
    return commonestFirst.map(([name, count]) => `${name} ${count.toLocaleString("en")}`).join(", ");
  }
}
