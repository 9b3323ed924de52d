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
const RETRY_MS = 3000;
const EVENT_NAMES: (keyof Events)[] = ["device", "devices", "notice", "turn", "journal", "task"];

/** Null when logged out, and undefined until Mote has said. */
export const who = new Store<Who | null | undefined>(undefined);
export const isOffline = new Store(false);

export class Unreachable extends Error {}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

export const hasRole = (least: Role): boolean => least === "guest" || [least, "owner"].includes(who.value?.role ?? "");

/** Rejects with Mote's own words for what is wrong. */
export async function request(method: Method, path: string, body?: object, accept = "*/*"): Promise<Response> {
  const isFile = body instanceof Blob;
  const response = await fetch(`/api/${path}`, {
    method,
    headers: { Accept: accept, ...(body && { "Content-Type": isFile ? body.type : "application/json" }) },
    body: isFile ? body : JSON.stringify(body),
    signal: method === "GET" ? AbortSignal.timeout(READ_PATIENCE_MS) : undefined,
  }).catch(() => {
    throw new Unreachable("Mote did not answer. Check that it is running, and that this device is on its network.");
  });
  if (response.ok) return response;
  if (response.status === 401) who.set(null);
  const refusal: Partial<ApiError> = await response.json().catch(() => ({}));
  throw new Error(refusal.error?.message ?? `Mote answered with status ${response.status}.`);
}

export async function api<T>(method: Method, path: string, body?: object): Promise<T> {
  return JSON.parse((await (await request(method, path, body)).text()) || "{}");
}

/** `open` says that events may have been missed. */
type Heard = Events & { open: undefined };
const hub = new EventTarget();

/** Listens while the page is in sight: a browser has six connections for all its tabs, and Mote keeps notices. */
export function followEvents(): () => void {
  let source: EventSource | undefined;
  let retry: number | undefined;
  const stop = (): void => {
    clearTimeout(retry);
    source?.close();
  };
  const open = (): void => {
    stop();
    if (document.hidden) return;
    source = new EventSource("/api/events");
    for (const name of EVENT_NAMES) {
      source.addEventListener(name, ({ data }) =>
        hub.dispatchEvent(new MessageEvent(name, { data: JSON.parse(data) })),
      );
    }
    source.onopen = () => {
      isOffline.set(false);
      hub.dispatchEvent(new MessageEvent("open"));
    };
    source.onerror = () => {
      stop();
      retry = window.setTimeout(open, RETRY_MS);
      isOffline.set(true);
      // A stream cannot tell a revoked token from a lost link, and a request can.
      request("GET", "session").catch(() => {});
    };
  };
  const ending = new AbortController();
  for (const name of ["visibilitychange", "online", "offline"]) addEventListener(name, open, { signal: ending.signal });
  open();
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
