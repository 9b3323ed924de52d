import type { IncomingMessage, ServerResponse } from "node:http";
import { carriesToken, isSameSecret } from "../../kernel/net/http-token.js";
import type { Engine } from "./engine.js";
import type { Rule } from "./rule.js";
import { quoted } from "./topics.js";

const BODY_BYTES_MAX = 256 * 1024;

type Answer = [status: number, text: string, headers?: Record<string, string | number>];

/** Undefined if it is too large, or was broken off. */
function bodyOf(request: IncomingMessage): Promise<string | undefined> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  return new Promise((resolve) => {
    request.on("data", (chunk: Buffer) => {
      bytes += chunk.length;
      if (bytes > BODY_BYTES_MAX) resolve(undefined);
      else chunks.push(chunk);
    });
    request.on("end", () => resolve(Buffer.concat(chunks).toString()));
    request.on("close", () => resolve(undefined));
  });
}

async function answer(
  request: IncomingMessage,
  rules: () => readonly Rule[],
  token: string,
  engine: () => Engine | undefined,
): Promise<Answer> {
  const [path = "", query] = request.url?.split("?") ?? [];
  const name = path.slice("/hooks/".length).toLowerCase();
  const { authorization } = request.headers;
  // Many doorbells and cameras can be given a URL and nothing else.
  const given = new URLSearchParams(query).get("secret") ?? "";
  const isOwner = carriesToken(authorization, token);
  const isCalled = ({ trigger, secret = "" }: Rule): boolean =>
    "webhook" in trigger &&
    trigger.webhook.toLowerCase() === name &&
    (isOwner || carriesToken(authorization, secret) || (secret !== "" && isSameSecret(given, secret)));
  if (!rules().some(isCalled)) {
    // A stranger does not learn which names exist.
    if (isOwner) return [404, "No rule has this webhook. See mote rules."];
    return [401, "Send Authorization: Bearer, followed by the rule's secret.", { "WWW-Authenticate": "Bearer" }];
  }
  if (request.method !== "POST") return [405, "Send a POST.", { Allow: "POST" }];
  const body = await bodyOf(request);
  if (body === undefined) return [413, `The body may be ${BODY_BYTES_MAX / 1024} KB at most.`, { Connection: "close" }];
  const called = rules().filter((rule) => rule.enabled && isCalled(rule));
  if (called.length === 0) return [409, "The rule is turned off."];
  const fire = engine()?.fire;
  if (!fire) return [503, "Mote is starting. Try again shortly.", { "Retry-After": 5 }];
  const what = `the webhook ${name} was called`;
  const occurrence = { source: () => `when ${what}`, news: () => `${what}${quoted(body)}` };
  const leftMs = Math.min(...called.map((rule) => fire(rule, occurrence)));
  return leftMs > 0
    ? [429, "The rule is cooling down.", { "Retry-After": Math.ceil(leftMs / 1000) }]
    : [202, "Accepted."];
}

/** Serves `POST /hooks/NAME`. The owner's token sets off every rule on that name, and a rule's secret that rule alone. */
export async function serveHook(response: ServerResponse, ...asked: Parameters<typeof answer>): Promise<void> {
  const [status, text, headers] = await answer(...asked);
  response.writeHead(status, { "Content-Type": "text/plain", "Cache-Control": "no-store", ...headers });
  response.end(`${text}\n`);
}
