import { randomUUID } from "node:crypto";
import {
  type CallToolRequest,
  type CallToolResult,
  CLIENT_CAPABILITIES_META_KEY,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  Server,
  type ServerContext,
} from "@modelcontextprotocol/server";
import * as z from "zod/mini";
import { keepLatest } from "../../kernel/bounds.js";
import { messageOf } from "../../kernel/errors.js";
import { isTooDeep } from "../../kernel/json.js";
import type { Desk } from "./desk.js";
import { MOTE } from "./implementation.js";

const QUESTIONS_MAX = 32;

const elicitationSchema = z.object({ elicitation: z.record(z.string(), z.unknown()) });

/** What is remembered of one client between its calls. */
export class Visit {
  /** It has been given text from outside. */
  isTainted = false;
  readonly #questions = new Map<string, string>();

  /** The ticket that the answer has to bring. */
  ask(summary: string): string {
    const ticket = randomUUID();
    keepLatest(this.#questions, ticket, summary, QUESTIONS_MAX);
    return ticket;
  }

  /** What was asked under a ticket, which is good for one answer. */
  redeem(ticket = ""): string | undefined {
    const summary = this.#questions.get(ticket);
    this.#questions.delete(ticket);
    return summary;
  }
}

const reply = (text: string, isError = true): CallToolResult => ({ content: [{ type: "text", text }], isError });

function canShowForm(server: Server, { mcpReq: { envelope } }: ServerContext): boolean {
  const declared = envelope && Reflect.get(envelope, CLIENT_CAPABILITIES_META_KEY);
  const modes = elicitationSchema.safeParse(declared ?? server.getClientCapabilities()).data?.elicitation;
  return modes !== undefined && ("form" in modes || !("url" in modes));
}

/** Mote's tools as an MCP server, for any transport and either era of the protocol. */
export function createServer(desk: Desk, visit: Visit): Server {
  const server = new Server(MOTE, { capabilities: { tools: {} } });

  async function call(request: CallToolRequest, context: ServerContext): Promise<CallToolResult | InputRequiredResult> {
    const { name, arguments: args = {} } = request.params;
    const { signal, inputResponses, requestState } = context.mcpReq;
    if (isTooDeep(args)) return reply("The arguments are nested too deeply. Send a flatter object.");
    const approved = visit.redeem(requestState<string>());
    const answer = inputResponse(inputResponses, "approval");
    if (approved !== undefined && !(answer.kind === "elicit" && answer.action === "accept")) {
      return reply(`Not done: the user did not agree to ${approved}.`);
    }
    const order = { name, args, approved, isTainted: visit.isTainted };
    const { outcome, text, untrusted, needsApprovalTo } = await desk.call(order, signal);
    if (untrusted) visit.isTainted = true;
    if (needsApprovalTo === undefined) return reply(text, ["refused", "failed", "unknown"].includes(outcome));
    if (!canShowForm(server, context)) {
      const fix = order.isTainted
        ? "It has read text from outside, so no rule can allow this. Ask in mote chat"
        : `Ask in mote chat, or allow ${name} in policy.json`;
      return reply(`${text} This client cannot ask its user (MCP elicitation). ${fix}.`);
    }
    const question = inputRequired.elicit({
      message: `Shall I ${needsApprovalTo}?`,
      requestedSchema: { type: "object", properties: {} },
    });
    return inputRequired({ inputRequests: { approval: question }, requestState: visit.ask(needsApprovalTo) });
  }

  server.setRequestHandler("tools/list", async (_, { mcpReq }) => ({ tools: await desk.list(mcpReq.signal) }));
  server.setRequestHandler("tools/call", (...exchange) => call(...exchange).catch((error) => reply(messageOf(error))));
  return server;
}
