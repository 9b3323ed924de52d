import type * as z from "zod/mini";
import { check, clip, decodeText, isRecord, MoteError, parseJson, type Web } from "../../src/api/index.js";

const REPLY_BYTES_MAX = 1024 * 1024;

export interface Question<T> {
  /** The setting that holds `base`. */
  setting: string;
  base: string;
  path: string;
  query?: Record<string, string>;
  post?: { headers: Record<string, string>; json: unknown };
  /** What to do about an HTTP status. */
  fixes?: Record<number, string>;
  schema: z.core.$ZodType<T>;
}

/** Asks a JSON service that a setting names. The setting works with or without the path. */
export async function askService<T>(web: Web, signal: AbortSignal, question: Question<T>): Promise<T> {
  const { setting, base, path, query = {}, post, fixes, schema } = question;
  if (!base) throw new MoteError("setting", `${setting} is empty. Set it with mote config set.`);
  const url = new URL(base);
  const root = url.pathname.replace(/\/$/, "");
  url.pathname = root.endsWith(path) ? root : root.replace(path.startsWith("/v1/") ? /\/v1$/ : /$/, "") + path;
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
  const sent = post && {
    method: "POST",
    headers: { ...post.headers, "content-type": "application/json" },
    body: JSON.stringify(post.json),
  };
  const { status, body } = await web({ url: url.href, signal, bytesMax: REPLY_BYTES_MAX, isTrusted: true, ...sent });
  const value = parseJson(decodeText(body));
  const who = `${url.host} (${setting})`;
  if (status < 300) return check(schema, value, "unavailable", `${who} did not answer with the expected JSON`);
  const reason = isRecord(value) && typeof value.reason === "string" ? clip(value.reason, 200) : "";
  throw new MoteError("unavailable", `${who} answered with HTTP ${status}. ${fixes?.[status] ?? reason}`.trim());
}
