import * as z from "zod/mini";
import { HIDDEN } from "../../kernel/config/secrets.js";
import type { Web, WebReply } from "../../kernel/net/web.js";
import { ReplyLost } from "../../kernel/net/web-client.js";
import { clip, decodeText } from "../../kernel/text.js";
import { parseInTime, validatorOf } from "../json-schema.js";
import { defineTool, type Tool, type ToolResult } from "../tool.js";
import type { Endpoint } from "./api.js";
import { buildRequest } from "./request.js";

const REPLY_BYTES_MAX = 1024 * 1024;
const GATEWAY_TIMEOUT = 504;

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
    // Built for each call, since a large API's validators would hold megabytes.
    input: z
      .record(z.string(), z.unknown())
      .check(({ value, issues }) => void parseInTime(validatorOf(schema), value, issues)),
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
