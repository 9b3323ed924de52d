import { once } from "node:events";
import { WebSocket } from "ws";
import * as z from "zod/mini";
import { type Service, TOKEN, until } from "./service.js";

const frameSchema = z.object({ type: z.string(), content: z.string(), id: z.optional(z.number()) });
export type Frame = z.infer<typeof frameSchema>;

/** One message, and all that came back for it. */
export interface Exchange {
  text: string;
  deltas: string[];
  endings: Frame[];
  /** Frames that came after its end. */
  late: number;
  onDelta?(): void;
}

/** A client on a WebSocket that no fault touches. */
export class User {
  readonly exchanges: Exchange[] = [];

  private constructor(
    readonly service: Service,
    private readonly ws: WebSocket,
  ) {
    ws.on("error", () => {}).on("message", (data) => this.#hear(frameSchema.parse(JSON.parse(String(data)))));
  }

  static async connect(service: Service): Promise<User> {
    const ws = new WebSocket(`ws://127.0.0.1:${service.port}`, { headers: { Authorization: `Bearer ${TOKEN}` } });
    await once(ws, "open");
    return new User(service, ws);
  }

  send(text: string): Exchange {
    const exchange: Exchange = { text, deltas: [], endings: [], late: 0 };
    const id = this.exchanges.push(exchange) - 1;
    this.ws.send(JSON.stringify({ type: "message", content: text, id }));
    return exchange;
  }

  close(): void {
    this.ws.terminate();
  }

  #hear(frame: Frame): void {
    const exchange = this.exchanges[frame.id ?? -1];
    if (!exchange) return;
    if (exchange.endings.length > 0) exchange.late++;
    if (frame.type === "response" || frame.type === "error") exchange.endings.push(frame);
    if (frame.type !== "delta") return;
    exchange.deltas.push(frame.content);
    exchange.onDelta?.();
  }
}

export async function endOf({ endings }: Exchange): Promise<Frame | undefined> {
  await until(() => endings.length > 0);
  return endings[0];
}
