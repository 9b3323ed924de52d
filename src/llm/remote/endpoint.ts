import { createHash } from "node:crypto";
import { unescape as percentDecode } from "node:querystring";
import type { Slot } from "./slots.js";

const ROUTE = "/chat/completions";

/** Where requests go, as the settings stood at one moment. */
export interface Endpoint {
  origin: string;
  /** The paths that the URL may mean, likeliest first, each with the URL's query. */
  paths: [string, ...string[]];
  headers: Record<string, string>;
  model: string;
  /** Stands for this server and model in stored messages. It is a digest, since a URL can hold a secret. */
  issuer: string;
}

export function endpointOf(slot: Slot): Endpoint {
  const url = new URL(slot.url);
  const given = url.pathname.replace(/\/+$/, "");
  const base = given.endsWith(ROUTE) ? given.slice(0, -ROUTE.length) : given;
  const plain = `${base}${ROUTE}${url.search}`;
  const versioned = `${base}/v1${ROUTE}${url.search}`;
  const guesses: Endpoint["paths"] = given === base ? [versioned, plain] : [plain, versioned];
  const authorization = authorizationOf(url, slot.key);
  // Two back ends on one server may be two accounts.
  const account = slot.prefix.replace(/^LLM_REMOTE/, "");
  const identity = `${account}${url.origin}${base.replace(/\/v1$/, "")} ${slot.model}`;
  return {
    origin: url.origin,
    paths: /\/v\d[^/]*(\/|$)/.test(base) ? [plain] : guesses,
    headers: { "content-type": "application/json", "user-agent": "mote", ...(authorization && { authorization }) },
    model: slot.model,
    issuer: createHash("sha256").update(identity).digest("hex").slice(0, 16),
  };
}

function authorizationOf({ username, password }: URL, key: string): string {
  if (key) return `Bearer ${key}`;
  if (!username && !password) return "";
  return `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}`;
}
