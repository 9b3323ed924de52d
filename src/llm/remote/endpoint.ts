import { createHash } from "node:crypto";
import { unescape as percentDecode } from "node:querystring";
import type { Config } from "../../kernel/config/symbols.gen.js";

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

export function endpointOf(config: Config): Endpoint {
  const url = new URL(config.LLM_REMOTE_URL);
  const given = url.pathname.replace(/\/+$/, "");
  const base = given.endsWith(ROUTE) ? given.slice(0, -ROUTE.length) : given;
  const plain = `${base}${ROUTE}${url.search}`;
  const versioned = `${base}/v1${ROUTE}${url.search}`;
  const guesses: Endpoint["paths"] = given === base ? [versioned, plain] : [plain, versioned];
  const authorization = authorizationOf(url, config.LLM_REMOTE_KEY);
  const identity = `${url.origin}${base.replace(/\/v1$/, "")} ${config.LLM_REMOTE_MODEL}`;
  return {
    origin: url.origin,
    paths: /\/v\d[^/]*(\/|$)/.test(base) ? [plain] : guesses,
    headers: { "content-type": "application/json", "user-agent": "mote", ...(authorization && { authorization }) },
    model: config.LLM_REMOTE_MODEL,
    issuer: createHash("sha256").update(identity).digest("hex").slice(0, 16),
  };
}

function authorizationOf({ username, password }: URL, key: string): string {
  if (key) return `Bearer ${key}`;
  if (!username && !password) return "";
  return `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}`;
}
