import * as z from "zod/mini";
import { OUTCOMES } from "../../kernel/frames.js";
import type { Caller } from "../../kernel/trust.js";
import type { Proposal } from "../action.js";
import type { Registry } from "../registry.js";
import type { Toolbox } from "../toolbox.js";

const CALLER: Caller = { channel: "mcp", sender: "owner", chat: "tools", role: "owner" };

export const offerSchema = z.object({
  name: z.string(),
  description: z.string(),
  inputSchema: z.looseObject({ type: z.literal("object") }),
  annotations: z.record(z.string(), z.boolean()),
});

export const orderSchema = z.object({
  name: z.string(),
  args: z.unknown(),
  /** The summary that the client's user said yes to. */
  approved: z.optional(z.string()),
  isTainted: z.boolean(),
});

export const receiptSchema = z.object({
  outcome: z.enum(OUTCOMES),
  text: z.string(),
  needsApprovalTo: z.optional(z.string()),
  untrusted: z.optional(z.boolean()),
});

/** The toolbox as the MCP server sees it, in this process or across the data folder's socket. */
export interface Desk {
  list(signal: AbortSignal): Promise<z.infer<typeof offerSchema>[]>;
  call(order: z.infer<typeof orderSchema>, signal: AbortSignal): Promise<z.infer<typeof receiptSchema>>;
}

export function deskOf({ registry, toolbox }: { registry: Registry; toolbox: Toolbox }): Desk {
  return {
    async list() {
      await registry.update();
      const tools = toolbox.usableBy(CALLER).filter(({ asks }) => !asks);
      return tools.map((tool) => ({
        name: tool.name,
        description: tool.description,
        inputSchema: { ...registry.parameters(tool), type: "object" },
        annotations: {
          readOnlyHint: tool.effect === "read" && !tool.delegates,
          // Whether these are risky can depend on the call.
          destructiveHint: tool.effect !== "read" || Boolean(tool.delegates),
          ...(tool.untrusted && { openWorldHint: true }),
        },
      }));
    },
    async call({ name, args, approved, isTainted }, signal) {
      const veto = ({ tool }: Proposal): string | undefined =>
        tool.asks ? `${tool.name} needs a chat with Mote. Ask your user yourself.` : undefined;
      const request = {
        caller: CALLER,
        signal,
        isTainted,
        veto,
        isApproved: (summary: string) => summary === approved,
      };
      const { outcome, text, proposal, needsApproval, untrusted } = await toolbox.perform({ name, args }, request);
      return { outcome, text, untrusted, needsApprovalTo: needsApproval ? proposal?.summary : undefined };
    },
  };
}
