import type { IncomingMessage } from "node:http";
import * as z from "zod/mini";
import { invite, revoke } from "../../control/access.js";
import { isSameOrigin } from "../../kernel/net/http-origin.js";
import { invitationSchema, newPhoneSchema, phoneSchema } from "../../kernel/net/http-phone.js";
import { roleSchema } from "../../kernel/trust.js";
import { type Route, route } from "../route.js";

const whoSchema = z.object({ name: z.string(), role: roleSchema });

/** Where the browser has found Mote, which differs from the port's own address behind a proxy. */
const originOf = (request: IncomingMessage): string => (isSameOrigin(request) && request.headers.origin) || "";

export const ACCESS_ROUTES: Route[] = [
  route("POST /api/session", "guest", 'Exchange a token, sent as {"token": "..."}, for a cookie', {
    consumes: "application/json",
    output: whoSchema,
    async run({ runtime, visitor: { sender, name, role }, request, response }) {
      const isSecure = runtime.config.WS_TLS || originOf(request).startsWith("https:");
      const keyring = await runtime.keyring();
      keyring.logOut(request.headers.cookie ?? "");
      response.setHeader("Set-Cookie", keyring.logIn(sender, isSecure));
      return { name, role };
    },
  }),
  route("GET /api/session", "guest", "Say whose token or cookie this is", {
    output: whoSchema,
    run: ({ visitor: { name, role } }) => ({ name, role }),
  }),
  route("DELETE /api/session", "guest", "Log this browser out", {
    output: z.object({}),
    async run({ runtime, request, response }) {
      response.setHeader("Set-Cookie", (await runtime.keyring()).logOut(request.headers.cookie ?? ""));
      return {};
    },
  }),
  route("GET /api/access", "owner", "List the phones that have a token", {
    output: z.array(phoneSchema),
    run: async ({ runtime }) => (await runtime.keyring()).list(),
  }),
  route("POST /api/access", "owner", "Make a token, with its link and that link's QR code. They are shown only once", {
    input: newPhoneSchema,
    output: z.extend(invitationSchema, { qr: z.array(z.array(z.boolean())) }),
    async run({ runtime, input, request }) {
      const { encode } = await import("uqr");
      const invitation = await invite(runtime, input, originOf(request));
      return { ...invitation, qr: encode(invitation.link, { border: 0 }).data };
    },
  }),
  route("DELETE /api/access/{id}", "owner", "Revoke a token, with its cookies, streams and sockets", {
    input: z.object({ id: z.string() }),
    output: phoneSchema,
    run: ({ runtime, input }) => revoke(runtime, input.id),
  }),
];
