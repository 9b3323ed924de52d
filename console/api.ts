/** Requests, the event stream, and the hooks that keep a view fresh. */
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Role } from "../src/kernel/trust.js";
import type { ApiError, Events } from "../src/web/routes/schemas.js";
import { Store } from "./store.js";

export interface Who {
  name: string;
  role: Role;
}
type Method = "GET" | "POST" | "PUT" | "DELETE";

const READ_PATIENCE_MS = 30_000;
const WRITE_PATIENCE_MS = 120_000;
/** Mote writes to an idle stream every 15 s. */
const SILENCE_MS = 35_000;
export const RETRY_MS = 3000;

/** Null when logged out, and undefined until Mote has said. */
export const who = new Store<Who | null | undefined>(undefined);
export const isOffline = new Store(false);

export class Unreachable extends Error {}

function unreachable(): never {
  throw new Unreachable("Mote did not answer. Check that it is running, and that this device is on its network.");
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const hasRole = (least: Role): boolean => least === "guest" || [least, "owner"].includes(who.value?.role ?? "");

/** Rejects with Mote's own words for what is wrong. */
async function request(
  method: Method,
  path: string,
  body: object | undefined,
  signal: AbortSignal,
  accept: string,
): Promise<Response> {
  const isFile = body instanceof Blob;
  const headers = { Accept: accept, ...(body && { "Content-Type": isFile ? body.type : "application/json" }) };
  const sent = { method, headers, signal, body: isFile ? body : JSON.stringify(body) };
  const response = await fetch(`/api/${path}`, sent).catch(unreachable);
  if (response.ok) return response;
  if (response.status === 401) who.set(null);
  const refusal: Partial<ApiError> = await response.json().catch(() => ({}));
  throw new Error(refusal.error?.message ?? `Mote answered with status ${response.status}.`);
}

export async function api<T>(method: Method, path: string, body?: object): Promise<T> {
  const signal = AbortSignal.timeout(method === "GET" ? READ_PATIENCE_MS : WRITE_PATIENCE_MS);
  const response = await request(method, path, body, signal, "*/*");
  return JSON.parse((await response.text().catch(unreachable)) || "{}");
}

/**
 * Server-sent events, after one named `open`. A board that loses power closes nothing, so silence counts as a broken
 * link. `EventSource` cannot tell that, since it hides the comments that keep a stream alive.
 */
export async function* stream<T>(
  path: string,
  body?: object,
  ending = new AbortController(),
): AsyncGenerator<[name: string, data?: T]> {
  const patiently = <Result>(work: Promise<Result>): Promise<Result> => {
    const timer = setTimeout(() => ending.abort(), SILENCE_MS);
    return work.finally(() => clearTimeout(timer));
  };
  const response = await patiently(request(body ? "POST" : "GET", path, body, ending.signal, "text/event-stream"));
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader() ?? unreachable();
  yield ["open"];
  for (let rest = ""; ; ) {
    const { value } = await patiently(reader.read()).catch(() => ({ value: undefined }));
    if (value === undefined) return;
    const blocks = (rest + value).split("\n\n");
    rest = blocks.pop() ?? "";
    for (const block of blocks) {
      const [, name = "message", data] = /^(?:event: (\w+)\n)?data: (.*)/s.exec(block) ?? [];
      if (data) yield [name, JSON.parse(data)];
    }
  }
}

/** `open` says that events may have been missed. */
type Heard = Events & { open: undefined };
export const hub = new EventTarget();

/** Listens while the page is in sight: a browser has six connections for all its tabs, and Mote keeps notices. */
export function followEvents(): () => void {
  let link: AbortController | undefined;
  let retry: number | undefined;
  const stop = (): void => {
    clearTimeout(retry);
    link?.abort();
    link = undefined;
  };
  const listen = async (mine: AbortController): Promise<void> => {
    for await (const [name, data] of stream("events", undefined, mine)) {
      if (name === "open") isOffline.set(false);
      hub.dispatchEvent(new MessageEvent(name, { data }));
    }
  };
  const open = async (): Promise<void> => {
    stop();
    if (document.hidden) return;
    const mine = new AbortController();
    link = mine;
    await listen(mine).catch(() => {});
    if (link !== mine) return;
    retry = window.setTimeout(open, RETRY_MS);
    isOffline.set(true);
    // A revoked token ends the stream too, and only a new request is told why.
    api("GET", "session").catch(() => {});
  };
  const ending = new AbortController();
  for (const name of ["visibilitychange", "online", "offline"]) addEventListener(name, open, { signal: ending.signal });
  void open();
  return () => {
    ending.abort();
    stop();
  };
}

export function useEvents<Name extends keyof Heard>(names: Name[], listener: (data: Heard[Name]) => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useLayoutEffect(() => {
    const ending = new AbortController();
    const hear = (event: Event): void => latest.current((event as MessageEvent).data);
    for (const name of names) hub.addEventListener(name, hear, { signal: ending.signal });
    return () => ending.abort();
  }, []);
}

export interface Loaded<T> {
  data?: T;
  error?: string;
  /** When `data` was asked for, by `performance.now()`. */
  askedAt?: number;
  reload(): void;
}

/** Reads a path, again on these events and at this interval. One request runs at a time, however many events come. */
export function useData<T>(path: string, on: (keyof Events)[] = [], everyMs = 0): Loaded<T> {
  const [result, setResult] = useState<Omit<Loaded<T>, "reload">>({});
  const reader = useRef(() => {});
  const reload = (): void => reader.current();
  useEffect(() => {
    let [isWanted, isReading, isStale] = [true, false, false];
    reader.current = async () => {
      isStale = true;
      while (isWanted && isStale && !isReading) {
        [isReading, isStale] = [true, false];
        const askedAt = performance.now();
        await api<T>("GET", path).then(
          (data) => isWanted && setResult({ data, askedAt }),
          (error) =>
            isWanted &&
            setResult((old) => (old.data && error instanceof Unreachable ? old : { error: messageOf(error) })),
        );
        isReading = false;
      }
    };
    reload();
    const timer = everyMs ? setInterval(() => document.hidden || reload(), everyMs) : undefined;
    return () => {
      isWanted = false;
      clearInterval(timer);
    };
  }, [path]);
  useEvents(["open", ...on], reload);
  return { ...result, reload };
}
