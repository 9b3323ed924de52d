import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { chatServers, defineTool, type Feishu, type Services, type Tool } from "../src/api/index.js";

const TEXT_BLOCK = 2;
/** What Feishu takes in one request. One request is also what makes a write whole or not at all. */
const BLOCKS_MAX = 50;
const PAGES_MAX = 5;

/** It becomes part of a path or a tag. */
const id = z.string().check(z.regex(/^[\w-]{1,128}$/, "expected an id of letters, digits, - and _"));
const folder_token = z.optional(z.union([id, z.literal("")]));
const text = (charsMax: number): z.ZodMiniString => z.string().check(z.minLength(1), z.maxLength(charsMax));
const maybeText = z.optional(z.string());
const paged = { has_more: z.optional(z.boolean()), page_token: maybeText, next_page_token: maybeText };
const keywords = ["feishu", "lark", "飞书"];

type Page = z.infer<z.ZodMiniObject<typeof paged>>;

function blocksOf(content: string): object[] {
  const lines = content.trimEnd().split(/\r?\n/);
  const paragraphs = [...lines.slice(0, BLOCKS_MAX - 1), lines.slice(BLOCKS_MAX - 1).join("\n")].slice(0, lines.length);
  return paragraphs.map((content) => ({ block_type: TEXT_BLOCK, text: { elements: [{ text_run: { content } }] } }));
}

async function list<T extends Page>(
  get: (query: string) => Promise<T>,
  rowsOf: (page: T) => string[],
): Promise<string> {
  const rows: string[] = [];
  for (let pages = 0, query = ""; pages < PAGES_MAX; pages++) {
    const page = await get(query);
    rows.push(...rowsOf(page));
    if (!page.has_more) return rows.join("\n") || "There are none.";
    query = `&page_token=${encodeURIComponent(page.next_page_token ?? page.page_token ?? "")}`;
  }
  return `${rows.join("\n")}\n[cut: there are more]`;
}

function documentTools(feishu: Feishu): Tool[] {
  const created = z.object({ document: z.object({ document_id: z.string() }) });
  const file = z.object({ name: z.string(), type: z.string(), token: z.string() });
  const folder = z.object({ ...paged, files: z.nullish(z.array(file)) });
  return [
    defineTool({
      name: "feishu_doc_create",
      description: "Create an empty Feishu document, and give its id.",
      input: z.strictObject({ title: text(800), folder_token }),
      effect: "act",
      keywords,
      assess: ({ title }) => ({ summary: `create the Feishu document "${title}"` }),
      async run(json, { signal }) {
        const { document } = await feishu.call("docx/v1/documents", created, { json, signal });
        return `Created "${json.title}". Its document_id is ${document.document_id}.`;
      },
    }),
    defineTool({
      name: "feishu_doc_write",
      description: "Add text to the end of a Feishu document.",
      input: z.strictObject({ document_id: id, content: text(50_000) }),
      effect: "act",
      keywords,
      assess: ({ document_id }) => ({ summary: `add text to the Feishu document ${document_id}` }),
      async run({ document_id, content }, { signal }) {
        const path = `docx/v1/documents/${document_id}/blocks/${document_id}/children`;
        await feishu.call(path, z.unknown(), { json: { children: blocksOf(content) }, signal });
        return `Added the text to ${document_id}.`;
      },
    }),
    defineTool({
      name: "feishu_doc_read",
      description: "Read a Feishu document as text.",
      input: z.strictObject({ document_id: id }),
      effect: "read",
      untrusted: true,
      keywords,
      async run({ document_id }, { signal }) {
        const path = `docx/v1/documents/${document_id}/raw_content`;
        return (await feishu.call(path, z.object({ content: z.string() }), { signal })).content || "It is empty.";
      },
    }),
    defineTool({
      name: "feishu_doc_list",
      description: "List the files in a Feishu folder, or in the app's own.",
      input: z.strictObject({ folder_token }),
      effect: "read",
      untrusted: true,
      keywords,
      run: ({ folder_token = "" }, { signal }) =>
        list(
          (page) => feishu.call(`drive/v1/files?page_size=100&folder_token=${folder_token}${page}`, folder, { signal }),
          ({ files }) => (files ?? []).map(({ name, type, token }) => `${name} (${type}): ${token}`),
        ),
    }),
  ];
}

function chatTools(feishu: Feishu): Tool[] {
  const members = z.object({
    ...paged,
    items: z.nullish(z.array(z.object({ member_id: z.string(), name: maybeText }))),
  });
  return [
    defineTool({
      name: "feishu_chat_members",
      description: "List the members of a Feishu group, each with their open_id.",
      input: z.strictObject({ chat_id: id }),
      effect: "read",
      untrusted: true,
      keywords,
      run({ chat_id }, { signal }) {
        const path = `im/v1/chats/${chat_id}/members?member_id_type=open_id&page_size=100`;
        return list(
          (page) => feishu.call(path + page, members, { signal }),
          ({ items }) => (items ?? []).map(({ name = "", member_id }) => `${name}: ${member_id}`),
        );
      },
    }),
    defineTool({
      name: "feishu_send_mention",
      description: "Send a message to a Feishu chat that @-mentions one member.",
      input: z.strictObject({
        chat_id: id,
        open_id: id.check(z.refine((who) => who.toLowerCase() !== "all", "expected one member")),
        text: text(4000),
        name: z.optional(z.string().check(z.maxLength(64))),
      }),
      effect: "act",
      sensitive: true,
      keywords,
      assess: ({ chat_id, open_id, text }) => ({ summary: `tell ${open_id} in the Feishu chat ${chat_id} "${text}"` }),
      async run({ chat_id, open_id, text, name = "" }, { signal }) {
        const markup = `<at user_id="${open_id}">${name.replace(/[<>]/g, "")}</at> ${feishu.plain(text)}`;
        await feishu.send(chat_id, markup, randomUUID(), signal);
        return `Sent it to ${name || open_id}.`;
      },
    }),
  ];
}

export async function loadFeishuTools(): Promise<{ default: (services: Services) => Tool[] }> {
  const { Feishu } = await chatServers();
  return {
    default(services) {
      const feishu = new Feishu(services);
      return [...documentTools(feishu), ...chatTools(feishu)];
    },
  };
}
