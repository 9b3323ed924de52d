import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import { type Session, turnsOf } from "../../agent/session.js";
import { fileName } from "../../agent/sessions.js";
import { MoteError } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import type { Runtime } from "../../runtime.js";
import { CHANNEL, callerOf, type Exchange, type Route, route, type Visitor } from "../route.js";
import { type Chat, chatSchema, chatSummarySchema, frameSchema } from "./schemas.js";
import { cancelTurns, isRunning, runTurn } from "./turn.js";
import { EVENT_STREAM, EventStream, HttpError, hideSecrets, readBody, STATUS, sendJson } from "./wire.js";

const RECORDING_BYTES_MAX = 8 * 1024 * 1024;

const label = z.string().check(z.maxLength(256));
const chatId = z.string().check(z.regex(/^[\w-]{1,64}$/, "expected 1 to 64 letters, digits, - or _"));
const oneChat = z.object({ id: chatId });

/** A file is the visitor's only if its name has the hash that they would give it. */
export function chatIdsOf({ settings }: Runtime, visitor: Visitor): string[] {
  const folder = join(settings.inputs.folder, "sessions", CHANNEL);
  return (existsSync(folder) ? readdirSync(folder) : []).flatMap((name) => {
    const id = name.slice(0, name.lastIndexOf("-"));
    return fileName(callerOf(visitor, id)) === name ? id : [];
  });
}

function peek({ runtime, visitor }: Exchange<unknown>, id: string): Session {
  const caller = callerOf(visitor, id);
  return runtime.parts.sessions.peek(caller, fileName(caller));
}

function openQuestion({ question, entries }: Session, { config, parts: { clock } }: Runtime): Chat["question"] {
  if (!question || clock.now() - question.at > config.APPROVAL_TIMEOUT_S * 1000) return undefined;
  const content = entries.at(-1)?.message.content ?? "";
  if (question.expects === "approval") return { expects: "approval", content, summary: question.summary };
  return { expects: "answer", content, choices: question.expects === "answer" ? question.choices : undefined };
}

export const CHAT_ROUTES: Route[] = [
  route("POST /api/chat", "guest", "Send a message. The reply is its final frame, or as an event stream, every frame", {
    input: z.object({
      content: z.string().check(z.trim(), z.minLength(1, "is empty")),
      chat_id: z._default(z.union([chatId, z.int()]), "default"),
      area: z.optional(label),
      id: z.optional(z.union([label, z.number()])),
    }),
    output: frameSchema,
    produces: EVENT_STREAM,
    async run(exchange) {
      const { runtime, visitor, input, request, response, signal } = exchange;
      const stream = request.headers.accept?.includes(EVENT_STREAM) ? new EventStream(exchange) : undefined;
      const last = await runTurn(exchange, input, (frame) => stream?.isBehind || stream?.send(frame));
      if (signal.aborted) void runtime.bus.notify(callerOf(visitor, String(input.chat_id)), last.content);
      stream?.send(last);
      stream?.end();
      if (stream || last.type === "response") return last;
      sendJson(response, STATUS[last.code], { ...last, error: { code: last.code, message: last.content } });
    },
  }),
  route("GET /api/chats", "guest", "Your chats, the latest first", {
    output: z.array(chatSummarySchema),
    run(exchange) {
      const { runtime, visitor } = exchange;
      const chats = chatIdsOf(runtime, visitor).flatMap((id) => {
        const { entries } = peek(exchange, id);
        const title = clip(runtime.settings.redact(entries[0]?.message.content ?? "").replace(/\s+/g, " "), 60);
        return entries.length > 0 ? { id, title, turns: turnsOf(entries).length, at: entries.at(-1)?.at ?? 0 } : [];
      });
      return chats.sort((a, b) => b.at - a.at);
    },
  }),
  route("GET /api/chats/{id}", "guest", "A chat's messages, calls and open question. An unused one is empty", {
    input: oneChat,
    output: chatSchema,
    run(exchange) {
      const { runtime, visitor, input } = exchange;
      const session = peek(exchange, input.id);
      const messages = session.entries.flatMap(({ at, message, outcome, tier }) =>
        message.role === "system" ? [] : { at, ...message, role: message.role, native: undefined, outcome, tier },
      );
      const told = hideSecrets(runtime, { messages, question: openQuestion(session, runtime) });
      return { id: input.id, ...told, isRunning: isRunning(runtime, callerOf(visitor, input.id)) };
    },
  }),
  route("DELETE /api/chats/{id}", "guest", "Delete a chat", {
    input: oneChat,
    async run({ runtime, visitor, input: { id } }) {
      const { sessions } = runtime.parts;
      const caller = callerOf(visitor, id);
      if (isRunning(runtime, caller))
        throw new HttpError(409, "busy", "A turn of this chat is running. Cancel it first.");
      // Using a chat that is not there would push out one that is.
      if (!chatIdsOf(runtime, visitor).includes(id)) return;
      await sessions.use(caller, async (session) => session.replace([], {}));
      sessions.remove(caller, fileName(caller));
    },
  }),
  route("POST /api/chats/{id}/cancel", "guest", "Stop a chat's running and waiting messages", {
    input: oneChat,
    run: (exchange) => cancelTurns(exchange, exchange.input.id),
  }),
  route("POST /api/transcribe", "guest", "The words in a WAV recording", {
    consumes: "audio/wav",
    atOnceMax: 1,
    output: z.object({ text: z.string() }),
    async run({ runtime, request, signal }) {
      runtime.guard.admit();
      const bytes = await readBody(request, "audio/wav", RECORDING_BYTES_MAX);
      if (bytes.length === 0) throw new MoteError("invalid", "There is no recording. Send a WAV file as the body.");
      const { decodeWav } = await import("../../voice/audio/wav.js");
      const { RECORDING_S_MAX } = await import("../../voice/speech.js");
      const sound = decodeWav(bytes, RECORDING_S_MAX);
      return { text: await (await runtime.voice()).speech.wordsIn(sound, signal) };
    },
  }),
];
