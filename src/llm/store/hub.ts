import { type Dispatcher, request } from "undici";
import { type Clock, sleep } from "../../kernel/clock.js";
import { errnoOf, MoteError, messageOf } from "../../kernel/errors.js";
import type { Repo } from "./catalogue.js";

export interface HubFile {
  name: string;
  url: string;
  size: number;
  /** Changes when the content does. Empty when the hub gives none. */
  etag: string;
  sha256: string | undefined;
}

interface HubOptions {
  url: string;
  dispatcher: Dispatcher;
  clock: Clock;
  /** A connection that says nothing for this long is dropped. */
  silenceMs: number;
}

interface Answer extends Pick<Dispatcher.ResponseData, "statusCode" | "body"> {
  /** From the last response that had it: the hub describes a file on its redirect, and the CDN does not. */
  header(name: string): string | undefined;
}

const REDIRECTS_MAX = 5;
/** One pause for each new attempt. Finding a file gives up early, so that being offline is reported promptly. */
const FIND_PAUSES_MS = [250];
const READ_PAUSES_MS = [250, 1000, 4000];
/** A hub that asks for a longer wait is reported, since nothing would show that the download is alive. */
const ASKED_WAIT_S_MAX = 60;

/** A status that may be gone after a pause, or after the wait that the hub asks for. */
class Passing extends Error {
  constructor(
    status: number,
    readonly waitS: number,
  ) {
    super(`HTTP ${status}`);
  }
}

/** Files on a Hugging Face hub. A `MoteError` is final; any other fault is worth another attempt. */
export class Hub {
  readonly #options: HubOptions;

  constructor(options: HubOptions) {
    this.#options = options;
  }

  /** Describes a file, or throws `not_found`. */
  async find({ repo, revision }: Repo, name: string): Promise<HubFile> {
    const url = `${this.#options.url.replace(/\/+$/, "")}/${repo}/resolve/${revision}/${name}`;
    for (let failures = 0; ; failures++) {
      try {
        const { header, body } = await this.#ask("HEAD", url, name, {});
        await body.dump();
        const size = Number(header("x-linked-size") ?? header("content-length"));
        if (!Number.isSafeInteger(size)) throw new MoteError("unavailable", `the hub gives no size for ${name}`);
        const etag = (header("x-linked-etag") ?? header("etag") ?? "").replace(/^W\/|"/g, "").toLowerCase();
        return { name, url, size, etag, sha256: /^[0-9a-f]{64}$/.test(etag) ? etag : undefined };
      } catch (error) {
        await this.#pauseOrThrow(error, FIND_PAUSES_MS[failures]);
      }
    }
  }

  async findOptional(repo: Repo, name: string): Promise<HubFile | undefined> {
    try {
      return await this.find(repo, name);
    } catch (error) {
      if (error instanceof MoteError && error.code === "not_found") return undefined;
      throw error;
    }
  }

  /** Exactly the bytes from `start` up to `end`, over as many connections as it takes while each gets further. */
  async *read(file: HubFile, start: number, end = file.size): AsyncGenerator<Buffer> {
    let offset = start;
    let failures = 0;
    while (offset < end) {
      try {
        for await (const chunk of this.#readOnce(file, offset, end)) {
          offset += chunk.length;
          failures = 0;
          yield chunk;
        }
      } catch (error) {
        await this.#pauseOrThrow(error, READ_PAUSES_MS[failures++]);
      }
    }
  }

  async readAll(file: HubFile, start = 0, end = file.size): Promise<Buffer> {
    const chunks: Buffer[] = [];
    for await (const chunk of this.read(file, start, end)) chunks.push(chunk);
    return Buffer.concat(chunks);
  }

  async *#readOnce(file: HubFile, start: number, end: number): AsyncGenerator<Buffer> {
    const range: Record<string, string> = end - start < file.size ? { range: `bytes=${start}-${end - 1}` } : {};
    const { statusCode, header, body } = await this.#ask("GET", file.url, file.name, range);
    try {
      // A server may ignore the range and send everything.
      const [, first = 0, total = file.size] =
        statusCode === 206
          ? (/^bytes (\d+)-\d+\/(\d+)$/.exec(header("content-range") ?? "") ?? [0, end])
          : [0, 0, header("content-length")];
      let position = Number(first);
      if (position > start || Number(total) !== file.size) {
        throw new MoteError("unavailable", `the hub sent another part or size of ${file.name} than was asked for`);
      }
      for await (const chunk of body as AsyncIterable<Buffer>) {
        const wanted = chunk.subarray(Math.max(0, start - position), end - position);
        position += chunk.length;
        if (wanted.length > 0) yield wanted;
        if (position >= end) return;
      }
      throw new Error(`${file.name} ended early`);
    } finally {
      body.on("error", () => undefined).destroy();
    }
  }

  async #ask(method: "HEAD" | "GET", url: string, name: string, extra: Record<string, string>): Promise<Answer> {
    const { dispatcher, silenceMs } = this.#options;
    const headers = { "user-agent": "mote", "accept-encoding": "identity", ...extra };
    const linked: Record<string, unknown> = {};
    let target = new URL(url);
    for (let redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
      const timeouts = { headersTimeout: silenceMs, bodyTimeout: silenceMs };
      const { statusCode, body, ...response } = await request(target, { method, headers, dispatcher, ...timeouts });
      for (const key of ["x-linked-etag", "x-linked-size"]) linked[key] ??= response.headers[key];
      const header = (key: string): string | undefined => (linked[key] ?? response.headers[key])?.toString();
      // A CDN's link may be signed for GET alone, so a HEAD ends where the hub has said enough.
      const described = method === "HEAD" && statusCode < 400 && header("x-linked-size");
      if (statusCode === 200 || statusCode === 206 || described) return { statusCode, body, header };
      await body.dump();
      const location = header("location");
      if (statusCode >= 400 || !location) throw statusError(statusCode, name, header);
      target = new URL(location, target);
    }
    throw new MoteError("unavailable", `${name} is redirected more than ${REDIRECTS_MAX} times`);
  }

  async #pauseOrThrow(error: unknown, pauseMs: number | undefined): Promise<void> {
    if (error instanceof MoteError) throw error;
    const askedMs = error instanceof Passing ? error.waitS * 1000 : 0;
    if (pauseMs !== undefined) return sleep(this.#options.clock, askedMs + pauseMs);
    const silent = /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(errnoOf(error) ?? "");
    const why = silent ? `silent for ${this.#options.silenceMs / 1000} s` : messageOf(error) || errnoOf(error);
    const { host } = new URL(this.#options.url);
    throw new MoteError("unavailable", `${host} failed (${why}). Check the network, MODEL_HUB_URL and PROXY_URL`);
  }
}

function statusError(status: number, name: string, header: Answer["header"]): Error {
  if (status === 404) return new MoteError("not_found", `it has no ${name} (HTTP 404)`);
  if (status === 401 || status === 403) {
    return new MoteError("refused", `the hub refuses ${name} (HTTP ${status}): it is gated, private or not there`);
  }
  const passing = status >= 500 || status === 408 || status === 429;
  if (!passing) return new MoteError("unavailable", `the hub answers HTTP ${status}`);
  // Its header says how many requests remain, and when more are allowed.
  const waitS =
    Number(/\br\s*=\s*0\s*;\s*t\s*=\s*(\d+)/.exec(header("ratelimit") ?? "")?.[1] ?? header("retry-after")) || 0;
  if (waitS <= ASKED_WAIT_S_MAX) return new Passing(status, waitS);
  return new MoteError("unavailable", `the hub asks for a pause (HTTP ${status}). Try again in ${waitS} s`);
}
