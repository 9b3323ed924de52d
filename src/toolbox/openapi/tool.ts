import { type Context, createContext, runInContext } from "node:vm";
import { fromJSONSchema } from "zod";
import * as z from "zod/mini";
import { HIDDEN } from "../../kernel/config/secrets.js";
import type { Web, WebReply } from "../../kernel/net/web.js";
import { ReplyLost } from "../../kernel/net/web-client.js";
import { clip, decodeText } from "../../kernel/text.js";
import { defineTool, type Tool, type ToolResult } from "../tool.js";
import type { Endpoint } from "./api.js";
import { fault, type Json, recordOf } from "./document.js";
import { buildRequest } from "./request.js";

const REPLY_BYTES_MAX = 1024 * 1024;
const CHECK_MS_MAX = 1000;
const GATEWAY_TIMEOUT = 504;

let stopwatch: Context | undefined;

/** A document's pattern can backtrack for hours, and only `vm` can interrupt one. */
function issuesOf(schema: Json, args: Json): z.core.$ZodIssue[] {
  // Built for each call, since a large API's validators would hold megabytes. Its own registry goes with it.
  const validator = fromJSONSchema(schema, { registry: z.registry() });
  stopwatch ??= createContext();
  stopwatch.work = () => validator.safeParse(args).error?.issues ?? [];
  try {
    return runInContext("work()", stopwatch, { timeout: CHECK_MS_MAX });
  } catch (error) {
    if (recordOf(error).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    throw fault("The arguments took too long to check against the document's patterns.");
  }
}

function resultOf({ status, type, body, isCut }: WebReply, isRead: boolean, secrets: string[]): ToolResult {
  const isBinary = /^(image|audio|video)\/|pdf|zip/.test(type) || body.includes(0);
  const decoded = isBinary ? `[${body.length} bytes of ${clip(type, 60) || "binary data"}]` : decodeText(body).trim();
  const text = secrets.reduce((rest, secret) => rest.replaceAll(secret, HIDDEN), decoded);
  if (status === 202) return { text: `The server accepted it, and may not have finished (HTTP 202). ${text}`.trim() };
  if (status < 300) {
    return { text: text ? text + (isCut ? "\n[cut: the reply is over 1 MB]" : "") : `Done (HTTP ${status}).` };
  }
  const fix = status === 401 || status === 403 ? " Check the --header given to mote openapi add." : "";
  return {
    outcome: status === GATEWAY_TIMEOUT && !isRead ? "unknown" : "failed",
    text: `The server answered with HTTP ${status}.${fix} ${clip(text, 1000)}`.trim(),
  };
}

export function toolFor(endpoint: Endpoint, web: Web, secrets: string[]): Tool {
  const { name, description, method, schema, server } = endpoint;
  const isRead = method === "GET" || method === "HEAD";
  return defineTool({
    name,
    description,
    parameters: schema,
    input: z.record(z.string(), z.unknown()).check(({ value, issues }) => {
      for (const { path, message } of issuesOf(schema, value))
        issues.push({ code: "custom", input: value, path, message });
    }),
    effect: isRead ? "read" : "risky",
    untrusted: true,
    assess(args) {
      const { url } = buildRequest(endpoint, server.url, args);
      const given = Object.keys(args).length > 0 ? ` with ${JSON.stringify(args)}` : "";
      return { summary: `send ${method} ${url.origin}${url.pathname}${given}` };
    },
    async run(args, { signal }) {
      const { url, headers, body } = buildRequest(endpoint, server.url, args);
      const request = { url: url.href, method, headers: { ...headers, ...server.headers }, body, signal };
      try {
        return resultOf(
          await web({ ...request, bytesMax: REPLY_BYTES_MAX, isTrusted: server.isTrusted }),
          isRead,
          secrets,
        );
      } catch (error) {
        if (isRead || !(error instanceof ReplyLost)) throw error;
        return { outcome: "unknown", text: `The ${method} was sent, but its outcome is unknown. ${error.message}` };
      }
    },
  });
}
