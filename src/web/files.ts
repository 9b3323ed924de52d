import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage, ServerResponse } from "node:http";
import { extname, join } from "node:path";
import { promisify } from "node:util";
import { HttpRefusal } from "../kernel/net/http-port.js";
import { packagePath } from "../kernel/paths.js";

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".json": "application/json",
  ".webmanifest": "application/manifest+json",
  ".svg": "image/svg+xml",
  ".png": "image/png",
  ".ico": "image/x-icon",
  ".woff2": "font/woff2",
};

/** The console's file for a path. It is looked up in the folder's list, so no request can name another. */
export function consoleFile(path: string, folder = packagePath("dist", "console")): string | undefined {
  const name = path === "/" ? "index.html" : path.slice(1);
  if (!Object.hasOwn(TYPES, extname(name))) return undefined;
  const names = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
  if (names.includes(name)) return join(folder, name);
  if (path === "/") throw new HttpRefusal(404, "not_found", "The console has not been built. Run: npm run build");
  return undefined;
}

/** The files are small and seldom asked for, so none is kept in memory. */
export async function sendFile(file: string, request: IncomingMessage, response: ServerResponse): Promise<void> {
  if (request.method !== "GET" && request.method !== "HEAD") {
    throw new HttpRefusal(405, "usage", "Send a GET.", { Allow: "GET, HEAD" });
  }
  const type = TYPES[extname(file)] ?? "";
  const plain = readFileSync(file);
  const ETag = `W/"${createHash("sha256").update(plain).digest("base64url").slice(0, 16)}"`;
  const caching = { ETag, "Cache-Control": "no-cache", Vary: "Accept-Encoding" };
  if (request.headers["if-none-match"]?.includes(ETag)) return void response.writeHead(304, caching).end();
  const isZipped =
    /text|json|xml/.test(type) && /gzip(?! *; *q=0(\.0*)? *(,|$))/.test(`${request.headers["accept-encoding"]}`);
  const body = isZipped ? await promisify((await import("node:zlib")).gzip)(plain) : plain;
  const encoding = isZipped && { "Content-Encoding": "gzip" };
  response.writeHead(200, { ...caching, ...encoding, "Content-Type": type, "Content-Length": body.length }).end(body);
}
