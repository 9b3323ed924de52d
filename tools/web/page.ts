import * as z from "zod/mini";
import { clip, decodeText, defineTool, MoteError, type Tool, type Web, type WebReply } from "../../src/api/index.js";

const PAGE_BYTES_MAX = 2 * 1024 * 1024;
const TEXT_TYPE = /^text\/|[/+-](json|ndjson|xml|yaml|toml|javascript)$/;
const ACCEPT = "text/html, text/plain, application/json, */*;q=0.5";

/** By its byte order mark, its header or its own first lines, in that order. */
function decode({ body, type }: WebReply): string {
  const head = body.toString("latin1", 0, 2048);
  if (/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/.test(head)) return decodeText(body);
  const charset =
    /charset\s*=\s*["']?([\w-]+)/i.exec(type)?.[1] ??
    /<(?:meta[^>]+charset|\?xml[^>]+encoding)\s*=\s*["']?(?!utf-16)([\w-]+)/i.exec(head)?.[1];
  try {
    // Unless it streams, Node 20 reads windows-1252 as Latin-1. It also holds back a character that was cut in two.
    return new TextDecoder(charset).decode(body, { stream: true });
  } catch {
    return body.toString();
  }
}

async function readable(reply: WebReply): Promise<string> {
  const type = reply.type.split(";")[0]?.trim().toLowerCase() ?? "";
  // Simple servers send any file that they do not know, such as a log, as an octet stream.
  const isUnknown = type === "application/octet-stream";
  const content = type === "" || isUnknown || TEXT_TYPE.test(type) ? decode(reply) : undefined;
  if (content === undefined || content.includes("\0") || (isUnknown && /[^\P{Cc}\s]|\ufffd/u.test(content))) {
    throw new MoteError("invalid", `That is ${clip(type, 60) || "binary data"}, which cannot be read as text.`);
  }
  const isHtml = type ? type.includes("html") : /^\s*<(!doctype html|html|head|body)/i.test(content);
  if (!isHtml) return content.trim() ? content : "The page is empty.";
  const { title, text } = (await import("./html.js")).readHtml(content);
  return `${clip(title, 300)}\n\n${text || "The page has no text. It may need JavaScript."}`.trimStart();
}

export function pageTool(web: Web): Tool {
  return defineTool({
    name: "fetch_url",
    description: "Read a web page as text.",
    input: z.strictObject({ url: z.string().check(z.trim(), z.minLength(1), z.maxLength(2048)) }),
    effect: "read",
    untrusted: true,
    keywords: ["http", "https", "www", "url", "link", "web page", "webpage", "website", "fetch"],
    async run({ url: given }, { signal }) {
      const url = /^[a-z][a-z\d+.-]*:(?!\d+([/?#]|$))/i.test(given) ? given : `https://${given}`;
      const reply = await web({ url, headers: { accept: ACCEPT }, signal, bytesMax: PAGE_BYTES_MAX });
      if (reply.status >= 300) {
        throw new MoteError("unavailable", `${new URL(reply.url).host} answered with HTTP ${reply.status}.`);
      }
      return (await readable(reply)) + (reply.isCut ? "\n[cut: only the first 2 MB of the page were read]" : "");
    },
  });
}
