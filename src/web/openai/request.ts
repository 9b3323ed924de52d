import * as z from "zod/mini";
import { MoteError } from "../../kernel/errors.js";

const partSchema = z.object({ type: z.optional(z.string()), text: z.optional(z.string()) });
const messageSchema = z.object({ role: z.string(), content: z.nullish(z.union([z.string(), z.array(partSchema)])) });

/** Every other field, such as `tools` or `temperature`, is ignored. */
export const requestSchema = z.object({
  model: z.nullish(z.string()),
  messages: z.array(messageSchema),
  stream: z.nullish(z.boolean()),
  stream_options: z.nullish(z.object({ include_usage: z.nullish(z.boolean()) })),
});

export type Line = [role: string, text: string];

export interface Asking {
  /** The last user message, which is all that is ever carried out. */
  text: string;
  /** What came before it. System prompts are left out, because clients put the time in them. */
  history: Line[];
  system: string;
}

export function askingIn({ messages }: z.infer<typeof requestSchema>): Asking {
  const lines = messages.map(({ role, content }): Line => {
    const texts = typeof content === "string" ? [content] : (content ?? []).flatMap(({ text }) => text ?? []);
    return [role, texts.join("\n").trim()];
  });
  const isSystem = ([role]: Line): boolean => role === "system" || role === "developer";
  const history = lines.filter((line) => !isSystem(line));
  const [role, text] = history.pop() ?? [];
  if (role !== "user") throw new MoteError("invalid", 'The last message is not a request. End with the role "user".');
  if (!text) throw new MoteError("invalid", "The last message has no text, and Mote reads nothing else. Send text.");
  return { text, history, system: lines.flatMap((line) => (isSystem(line) ? line[1] : [])).join("\n") };
}
