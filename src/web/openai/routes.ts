import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { within } from "../../kernel/clock.js";
import { MoteError } from "../../kernel/errors.js";
import { openAiError } from "../../kernel/net/http-port.js";
import type { Runtime } from "../../runtime.js";
import { type Exchange, type Route, route } from "../route.js";
import { EVENT_STREAM, EventStream, HttpError } from "../routes/wire.js";
import { choreReply } from "./chores.js";
import { type Answer, Desk } from "./desk.js";
import { askingIn, requestSchema } from "./request.js";

type Completing = Exchange<z.infer<typeof requestSchema>>;

const MODEL = { id: "mote", object: "model", created: 0, owned_by: "mote" };
/** A turn that fails within this time has its error sent with a status, which a stream cannot have once it is open. */
const OPEN_AFTER_MS = 500;

const modelSchema = z.object({ id: z.string(), object: z.string(), created: z.number(), owned_by: z.string() });

const desks = new WeakMap<Runtime, Map<string, Desk>>();

async function answerTo(exchange: Completing): Promise<Answer> {
  const { runtime, visitor, input } = exchange;
  const asking = askingIn(input);
  const content = choreReply(asking);
  if (content !== undefined) return { content, promptTokens: 0, replyTokens: 0 };
  const bySender = desks.get(runtime) ?? new Map<string, Desk>();
  const desk = bySender.get(visitor.sender) ?? new Desk(runtime, visitor);
  desks.set(runtime, bySender.set(visitor.sender, desk));
  return desk.answer(exchange, asking);
}

/** The text is sent whole. A model's sentences may yet be withdrawn, and this protocol cannot take anything back. */
async function complete(exchange: Completing): Promise<Record<string, unknown> | undefined> {
  const { runtime, input, response } = exchange;
  const { clock } = runtime.parts;
  const head = { id: `chatcmpl-${randomUUID()}`, created: Math.floor(clock.now() / 1000), model: MODEL.id };
  const answering = answerTo(exchange);
  const isStreamed = input.stream && !(await within(clock, OPEN_AFTER_MS, answering))?.fault;
  const stream = isStreamed ? new EventStream(exchange) : undefined;
  const hasUsage = input.stream_options?.include_usage;
  const send = (choices: object[], usage: object | null = null): unknown =>
    stream?.send({ ...head, object: "chat.completion.chunk", choices, ...(hasUsage && { usage }) });
  const choice = { index: 0, logprobs: null, finish_reason: null };
  send([{ ...choice, delta: { role: "assistant", content: "" } }]);

  const { content, promptTokens, replyTokens, fault } = await answering;
  const usage = {
    prompt_tokens: promptTokens,
    completion_tokens: replyTokens,
    total_tokens: promptTokens + replyTokens,
  };
  if (!stream) {
    if (fault && !fault.mayRetry) response.setHeader("X-Should-Retry", "false");
    if (fault) throw new HttpError(fault.status, fault.code, content);
    const message = { role: "assistant", content, refusal: null };
    return { ...head, object: "chat.completion", choices: [{ ...choice, message, finish_reason: "stop" }], usage };
  }
  if (fault) stream.send({ error: openAiError(fault.status, fault.code, content) });
  else {
    send([{ ...choice, delta: { content } }]);
    send([{ ...choice, delta: {}, finish_reason: "stop" }]);
    if (hasUsage) send([], usage);
  }
  stream.send("[DONE]");
  stream.end();
  return undefined;
}

export const OPENAI_ROUTES: Route[] = [
  route("POST /v1/chat/completions", "guest", "Carry out the last user message, in the protocol of OpenAI", {
    input: requestSchema,
    output: z.record(z.string(), z.unknown()),
    produces: EVENT_STREAM,
    // The whole conversation comes each time.
    bytesMax: 1024 * 1024,
    atOnceMax: 16,
    run: complete,
  }),
  route("GET /v1/models", "guest", "The one model, mote", {
    output: z.object({ object: z.string(), data: z.array(modelSchema) }),
    run: () => ({ object: "list", data: [MODEL] }),
  }),
  route("GET /v1/models/{id}", "guest", "A model by its id", {
    input: z.object({ id: z.string() }),
    output: modelSchema,
    run({ input }) {
      if (input.id !== MODEL.id) throw new MoteError("not_found", `There is no such model. Use "${MODEL.id}".`);
      return MODEL;
    },
  }),
];
