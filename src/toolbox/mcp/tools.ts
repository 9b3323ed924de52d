import { createHash } from "node:crypto";
import * as z from "zod/mini";
import { isTooDeep } from "../../kernel/json.js";
import { clip, listOf } from "../../kernel/text.js";
import type { Tool, ToolResult } from "../tool.js";

export const TOOLS_MAX = 256;
const SCHEMA_KB_MAX = 64;
const DESCRIPTION_CHARS = 400;
const NAME_CHARS_MAX = 64;

const maybeText = z.catch(z.optional(z.string()), undefined);
const argumentsSchema = z.record(z.string(), z.unknown());

const listedSchema = z.object({
  name: z.string().check(z.minLength(1), z.maxLength(256)),
  description: z.pipe(
    maybeText,
    z.transform((text = "") => clip(text.replace(/[\s\p{Cc}]+/gu, " ").trim(), DESCRIPTION_CHARS)),
  ),
  inputSchema: z.pipe(
    z.nullish(argumentsSchema),
    z.transform((schema) => schema ?? {}),
  ),
  annotations: z.catch(z.object({ readOnlyHint: z.boolean(), destructiveHint: z.nullish(z.boolean()) }), {
    readOnlyHint: false,
  }),
});
type Listed = z.infer<typeof listedSchema>;

export interface Listing {
  tools: Listed[];
  /** What was left out, and why. */
  omitted: string[];
}

/** Adds what is usable of one page of a server's list. False once the listing is full. */
export function sift(page: unknown[], { tools, omitted }: Listing): boolean {
  for (const raw of page) {
    if (tools.length === TOOLS_MAX || omitted.length === TOOLS_MAX) {
      omitted.unshift(`all tools past the first ${tools.length}`);
      return false;
    }
    const tool = listedSchema.safeParse(raw).data;
    if (!tool) omitted.push("a tool with no valid name or schema");
    else if (isTooDeep(tool.inputSchema) || JSON.stringify(tool.inputSchema).length > SCHEMA_KB_MAX * 1024) {
      omitted.push(`${clip(tool.name, NAME_CHARS_MAX)} (its schema is too deep, or over ${SCHEMA_KB_MAX} KB)`);
    } else if (!tools.some(({ name }) => name === tool.name)) tools.push(tool);
  }
  return true;
}

export function omissionsOf({ omitted }: Listing): string | undefined {
  if (omitted.length === 0) return undefined;
  return `left out ${listOf([...omitted.slice(0, 3), ...(omitted.length > 3 ? ["more"] : [])])}.`;
}

/** A name that has to be cut, or that is another's once it is made valid, ends in a hash of the original. */
export function nameOf(server: string, tool: string, siblings: string[]): string {
  const valid = (text: string): string => text.replace(/[^\w-]/g, "_");
  const name = valid(`${server}_${tool}`).replace(/^(?![A-Za-z])/, "mcp_");
  const isShared = valid(tool) !== tool && siblings.some((other) => other !== tool && valid(other) === valid(tool));
  if (name.length <= NAME_CHARS_MAX && !isShared) return name;
  const hash = createHash("sha256").update(`${server}/${tool}`).digest("hex").slice(0, 8);
  return `${name.slice(0, NAME_CHARS_MAX - hash.length - 1)}_${hash}`;
}

/** The server checks the values: its schema could hold a pattern that takes for ever to match. */
function inputOf({ required }: Record<string, unknown>): Tool["input"] {
  return argumentsSchema.check(({ value, issues }) => {
    for (const name of Array.isArray(required) ? required.map(String) : []) {
      if (!Object.hasOwn(value, name)) issues.push({ code: "custom", input: value, path: [name], message: "required" });
    }
  });
}

interface McpTool extends Tool {
  mcpServer: string;
}

export function toolsOf(
  server: string,
  { tools }: Listing,
  call: (name: string, args: unknown, signal: AbortSignal) => Promise<ToolResult>,
): McpTool[] {
  const names = tools.map(({ name }) => name);
  return tools.map(({ name, description, inputSchema: { $schema: _, ...schema }, annotations }) => {
    const isRead = annotations.readOnlyHint && !annotations.destructiveHint;
    return {
      name: nameOf(server, name, names),
      mcpServer: server,
      description: description || `The tool ${name} of ${server}.`,
      input: inputOf(schema),
      parameters: { properties: {}, ...schema, type: "object" },
      effect: isRead ? "read" : "risky",
      untrusted: true,
      async run(args, { signal }) {
        const result = await call(name, args, signal);
        return isRead && result.outcome === "unknown" ? { ...result, outcome: "failed" } : result;
      },
    };
  });
}

const partSchema = z.object({ text: maybeText, uri: maybeText, mimeType: maybeText, data: maybeText, blob: maybeText });
const contentSchema = z.extend(partSchema, { type: z.string(), resource: z.optional(partSchema) });

export const replySchema = z.object({
  content: z.nullish(z.array(contentSchema)),
  structuredContent: z.optional(z.unknown()),
  isError: z.nullish(z.boolean()),
});

/** Text first, so that it survives a cut, and then a line for each thing that is not text. */
export function resultOf({ content, structuredContent, isError }: z.infer<typeof replySchema>): ToolResult {
  const texts: string[] = [];
  const others: string[] = [];
  for (const part of content ?? []) {
    const { text, uri, mimeType, data, blob = data } = part.resource ?? part;
    const details = [uri && clip(uri, 200), mimeType, blob && `${Buffer.byteLength(blob, "base64")} bytes`];
    if (text !== undefined) texts.push(text);
    else others.push(`[${[part.type.replace("_", " "), ...details].filter(Boolean).join(", ")}]`);
  }
  if (texts.length === 0 && structuredContent != null && !isTooDeep(structuredContent)) {
    texts.push(JSON.stringify(structuredContent));
  }
  const text =
    [...texts, ...others].join("\n") || `The server reported ${isError ? "failure" : "success"}, and no more.`;
  return { text, outcome: isError ? "failed" : "done" };
}
