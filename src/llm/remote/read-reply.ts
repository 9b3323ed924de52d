import { isRecord, parseJson } from "../../kernel/json.js";
import { STREAM_BYTES_MAX, StreamBuffer } from "../../kernel/stream-buffer.js";
import { BadReply, Refusal } from "./faults.js";
import type { Reply } from "./reply.js";

const DOCUMENT_BYTES_MAX = 1024 * 1024;
/** Each token of a stream comes wrapped in an event of a few hundred bytes. */
const EVENT_BYTES_PER_TOKEN = 1024;
const ERROR_BYTES_MAX = 16 * 1024;

const NOT_A_COMPLETION = "did not answer like an OpenAI-compatible server. Check LLM_REMOTE_URL";

interface Decoder {
  readonly bytesMax: number;
  /** The server has said that nothing more will come. */
  readonly done: boolean;
  push(chunk: Buffer): void;
  end(): void;
}

/** Feeds a response body to `reply`, and throws unless all of the reply arrived. */
export async function readReply(body: AsyncIterable<Buffer>, reply: Reply, replyTokensMax: number): Promise<void> {
  let decoder: Decoder | undefined;
  let bytes = 0;
  for await (const chunk of body) {
    // The first character is a better guide than Content-Type, which small servers get wrong both ways.
    const first = decoder ? undefined : chunk.toString().trimStart()[0];
    if (first) decoder = first === "{" ? new JsonDocument(reply) : new EventStream(reply, replyTokensMax);
    bytes += chunk.length;
    const bytesMax = decoder?.bytesMax ?? DOCUMENT_BYTES_MAX;
    if (bytes > bytesMax) throw new BadReply(`sent more than ${bytesMax / 1024} KB in one reply`);
    decoder?.push(chunk);
    if (decoder?.done) break;
  }
  decoder?.end();
  if (!reply.begun) throw new BadReply(NOT_A_COMPLETION);
}

/** The start of an error's body, or as much of it as came. */
export async function readErrorBody(body: AsyncIterable<Buffer>): Promise<string> {
  let head = Buffer.alloc(0);
  try {
    for await (const chunk of body) {
      head = Buffer.concat([head, chunk], Math.min(ERROR_BYTES_MAX, head.length + chunk.length));
      if (head.length === ERROR_BYTES_MAX) break;
    }
  } catch {
    // The status is already known, and says more than a broken connection does.
  }
  return head.toString();
}

/** For servers that answer all at once although they were asked to stream. */
class JsonDocument implements Decoder {
  readonly bytesMax = DOCUMENT_BYTES_MAX;
  readonly done = false;
  readonly #chunks: Buffer[] = [];

  constructor(private readonly reply: Reply) {}

  push(chunk: Buffer): void {
    this.#chunks.push(chunk);
  }

  end(): void {
    const document = parseJson(Buffer.concat(this.#chunks).toString().trim());
    if (document === undefined) throw new BadReply(NOT_A_COMPLETION);
    this.reply.add(document);
  }
}

/** Server-sent events. One is taken as soon as its data parses, since some servers leave out the blank line. */
class EventStream implements Decoder {
  readonly bytesMax: number;
  done = false;
  readonly #lines = new StreamBuffer((line, cut) => this.#onLine(line, cut));
  #event = "";
  #data = "";

  constructor(
    private readonly reply: Reply,
    replyTokensMax: number,
  ) {
    this.bytesMax = DOCUMENT_BYTES_MAX + replyTokensMax * EVENT_BYTES_PER_TOKEN;
  }

  push(chunk: Buffer): void {
    this.#lines.push(chunk);
  }

  end(): void {
    this.#lines.end();
    if (this.done || (this.reply.finishReason && !this.#data)) return;
    if (this.reply.begun) throw new BadReply("ended its stream before the reply was complete");
  }

  #onLine(line: string, cut: boolean): void {
    if (this.done) return;
    if (cut || this.#data.length > STREAM_BYTES_MAX) {
      throw new BadReply(`sent an event of more than ${STREAM_BYTES_MAX / 1024} KB`);
    }
    const [, field, value = ""] = /^\uFEFF?(data|event|error):(.*)$/s.exec(line) ?? [];
    if (line === "") this.#endEvent();
    else if (field === "event") this.#event = value.trim();
    else if (field === "error") throw Refusal.inReply(parseJson(value) ?? value);
    else if (field === "data") this.#onData(value.trim());
  }

  #onData(text: string): void {
    if (!this.#data && text === "[DONE]") this.done = true;
    else if (this.#event === "error") throw Refusal.inReply(errorIn(text));
    // Data that is not an object is some server's idea of a ping.
    else if (this.#data || text.startsWith("{")) {
      this.#data += `${text}\n`;
      const event = text.endsWith("}") ? parseJson(this.#data) : undefined;
      if (event === undefined) return;
      this.#data = "";
      this.reply.add(event);
    }
  }

  #endEvent(): void {
    // Skipping it would silently drop words, or part of a call.
    if (this.#data) throw new BadReply("sent an event that is not JSON");
    this.#event = "";
  }
}

function errorIn(data: string): unknown {
  const value = parseJson(data);
  return isRecord(value) ? (value.error ?? value) : data;
}
