import type { Readable, Transform } from "node:stream";
import { constants, createBrotliDecompress, createInflateRaw, createUnzip } from "node:zlib";
import { abortable } from "../clock.js";
import type { Config } from "../config/symbols.gen.js";
import { errnoOf, MoteError, messageOf } from "../errors.js";
import { clip } from "../text.js";
import { proxyFor } from "./proxy.js";
import type { Resolver, WebReply, WebRequest } from "./web.js";
import { checkedAddresses } from "./web-guard.js";
import { type Answer, type Hop, sendByProxy, sendDirectly } from "./web-transport.js";

const REDIRECTS_MAX = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
/** A short body grows when it is compressed. */
const PACKING_BYTES = 1024;
const OWN_HEADERS = { "user-agent": "Mozilla/5.0 (compatible; Mote)", accept: "*/*", "accept-encoding": "gzip, br" };
const CAUSES: Record<string, string> = {
  ECONNREFUSED: "the connection was refused. Check that the server is running",
  ECONNRESET: "the connection was cut",
  ENETUNREACH: "there is no route to it. Check that this device is online",
  EHOSTUNREACH: "there is no route to it. Check that it is switched on",
  ETIMEDOUT: "it did not answer in time",
};

/** The request failed after the server may have got it, so a write may have taken effect. */
export class ReplyLost extends MoteError {}

type Course = Omit<Hop, "signal" | "onSent"> & { isTrusted: boolean };

function webUrl(text: string, base?: URL): URL {
  const url = URL.canParse(text, base?.href) ? new URL(text, base) : undefined;
  if (url?.protocol === "http:" || url?.protocol === "https:") return url;
  const what = base ? `${base.host} redirects to an address that` : `"${clip(text, 80)}"`;
  throw new MoteError("invalid", `${what} is not an http:// or https:// URL.`);
}

function firstCourse({ url: text, method = "GET", headers = {}, body, isTrusted = false }: WebRequest): Course {
  const url = webUrl(text);
  const named = Object.fromEntries(Object.entries(headers).map(([name, value]) => [name.toLowerCase(), value]));
  if (url.username || url.password) {
    const bytes = `${url.username}:${url.password}`.replace(/%([\da-f]{2})/gi, (_, hex) =>
      String.fromCharCode(Number.parseInt(hex, 16)),
    );
    named.authorization ??= `Basic ${btoa(bytes)}`;
  }
  url.username = url.password = "";
  return { url, method: method.toUpperCase(), headers: named, body, isTrusted };
}

/** Headers, body and trust were meant for one server. They end where a redirect leaves it, and never come back. */
function redirected(from: Course, status: number, location: string): Course {
  const url = webUrl(location, from.url);
  url.username = url.password = "";
  const becomesGet = status === 303 ? from.method !== "HEAD" : status < 303 && from.method === "POST";
  const { "content-type": _, ...bodiless } = from.headers;
  const next = becomesGet ? { ...from, url, method: "GET", headers: bodiless, body: undefined } : { ...from, url };
  if (url.origin === from.url.origin) return next;
  if (next.method === "GET" || next.method === "HEAD") return { ...next, headers: {}, isTrusted: false };
  throw new MoteError("refused", `${from.url.host} redirects the ${next.method} to ${url.origin}. Use that address.`);
}

async function collect(stream: Readable, bytesMax: number): Promise<Pick<WebReply, "body" | "isCut">> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of stream) {
    chunks.push(chunk);
    bytes += chunk.length;
    if (bytes > bytesMax) break;
  }
  return { body: Buffer.concat(chunks, Math.min(bytes, bytesMax)), isCut: bytes > bytesMax };
}

function decoderFor(encoding: string, packed: Buffer, isCut: boolean): Transform {
  if (encoding === "br") return createBrotliDecompress(isCut ? { finishFlush: constants.BROTLI_OPERATION_FLUSH } : {});
  const options = isCut ? { finishFlush: constants.Z_SYNC_FLUSH } : {};
  // Some servers leave the zlib header off a deflate stream.
  if (encoding === "deflate" && ((packed[0] ?? 0) & 0x0f) !== 8) return createInflateRaw(options);
  if (/^(deflate|(x-)?gzip)$/.test(encoding)) return createUnzip(options);
  throw new Error(`the reply has the unknown encoding ${clip(encoding, 40)}`);
}

async function readBody({ headers, body }: Answer, bytesMax: number): ReturnType<typeof collect> {
  const encoding = String(headers["content-encoding"] || "identity").toLowerCase();
  if (/^(identity|none|utf-?8)$/.test(encoding)) return collect(body, bytesMax);
  const packed = await collect(body, bytesMax + PACKING_BYTES);
  if (packed.body.length === 0) return packed;
  const plain = await collect(decoderFor(encoding, packed.body, packed.isCut).end(packed.body), bytesMax);
  return { body: plain.body, isCut: plain.isCut || packed.isCut };
}

async function send(hop: Hop, isTrusted: boolean, config: Config, resolve?: Resolver): Promise<Answer> {
  const proxy = config.PROXY_URL || proxyFor(hop.url);
  const policy = { allowed: config.WEB_ALLOW_PRIVATE, isTrusted, isProxied: proxy !== "", resolve };
  const addresses = await abortable(checkedAddresses(hop.url, policy), hop.signal);
  return proxy ? sendByProxy(hop, proxy) : sendDirectly(hop, addresses);
}

function explain(error: unknown, { host }: URL): MoteError {
  if (error instanceof MoteError) return error;
  const code = errnoOf(error) ?? "";
  const cause = CAUSES[code] ?? (clip(messageOf(error).trim().replace(/\.$/, ""), 200) || code);
  return new MoteError("unavailable", `The request to ${host} failed: ${cause}.`);
}

/** The `Web` of the runtime. */
export async function request(wanted: WebRequest, config: Config, resolve?: Resolver): Promise<WebReply> {
  let course = firstCourse(wanted);
  let isSent = false;
  const onSent = (): void => {
    isSent = true;
  };
  const deadline = new AbortController();
  const signal = AbortSignal.any([wanted.signal, deadline.signal]);
  const { timeoutS = config.TOOL_TIMEOUT_S } = wanted;
  const late = `${course.url.host} took more than ${timeoutS} s to reply${wanted.timeoutS ? "" : " (TOOL_TIMEOUT_S)"}.`;
  const timer = setTimeout(() => deadline.abort(new MoteError("timeout", late)), timeoutS * 1000);
  try {
    for (let redirects = 0; redirects <= REDIRECTS_MAX; redirects++) {
      const { isTrusted, ...hop } = course;
      const headers: Hop["headers"] = { ...OWN_HEADERS, ...hop.headers };
      if (hop.body !== undefined) headers["content-length"] = String(Buffer.byteLength(hop.body));
      const answer = await send({ ...hop, headers, signal, onSent }, isTrusted, config, resolve);
      const {
        status,
        headers: { location, "content-type": type = "" },
      } = answer;
      if (!location || !REDIRECTS.includes(status)) {
        wanted.onHeaders?.(answer.headers);
        const content = await readBody(answer, wanted.bytesMax);
        // A body with no stated length seems to end well when it is aborted.
        signal.throwIfAborted();
        return { url: hop.url.href, status, type: String(type), ...content };
      }
      answer.body.destroy();
      course = redirected(course, status, String(location));
    }
    throw new MoteError("unavailable", `${course.url.host} redirected more than ${REDIRECTS_MAX} times.`);
  } catch (error) {
    const fault = explain(signal.aborted ? signal.reason : error, course.url);
    throw isSent ? new ReplyLost(fault.code, fault.message) : fault;
  } finally {
    clearTimeout(timer);
  }
}
