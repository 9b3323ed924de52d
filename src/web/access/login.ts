import type { IncomingMessage } from "node:http";
import * as z from "zod/mini";
import { parseJson } from "../../kernel/json.js";
import { HttpRefusal, pathOf } from "../../kernel/net/http-port.js";
import { bearerOf } from "../../kernel/net/http-token.js";

const BODY_BYTES_MAX = 8 * 1024;

export const loginSchema = z.object({ token: z.string().check(z.minLength(1)) });

export function isLogin(request: IncomingMessage): boolean {
  return request.method === "POST" && pathOf(request) === "/api/session";
}

/** This is the one body that is read before its sender is known. A cookie will not do, so it cannot breed. */
export async function tokenIn(request: IncomingMessage): Promise<string> {
  let body = Buffer.alloc(0);
  try {
    for await (const chunk of request.iterator({ destroyOnReturn: false })) {
      body = Buffer.concat([body, chunk]);
      if (body.length > BODY_BYTES_MAX) break;
    }
  } catch {
    // The sender has gone, which is not worth a line in the log.
  }
  if (body.length > BODY_BYTES_MAX) {
    throw new HttpRefusal(413, "too_large", "That is too long for a token.", { Connection: "close" });
  }
  const token =
    loginSchema.safeParse(parseJson(body.toString())).data?.token ?? bearerOf(request.headers.authorization);
  if (!token) throw new HttpRefusal(400, "invalid", 'Send the JSON {"token": "..."}.');
  return token;
}
