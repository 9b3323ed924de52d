import { resolve } from "node:path";
import * as z from "zod/mini";
import { counted } from "../../kernel/text.js";
import { calling } from "../agenda.js";
import { withClient } from "../client.js";
import { type Command, expectArgs, print, printJson, printTable, remark, subcommands, usageError } from "../command.js";

const documentsSchema = z.array(z.looseObject({ name: z.string(), passages: z.number(), path: z.string() }));

const list: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote knowledge list");
  const documents = documentsSchema.parse(
    await withClient(inputs, (client) => client.request("memory", { of: "knowledge" })),
  );
  if (flags.json) printJson(documents);
  else if (documents.length === 0) print("There are no documents. Add some with: mote knowledge add PATH");
  else printTable(documents.map(({ name, passages, path }) => [name, counted(passages, "passage"), path]));
  return 0;
};

const add: Command = async ({ args, flags, inputs }) => {
  if (args.length === 0 || args.includes("")) throw usageError("Usage: mote knowledge add PATH...");
  const receipt = await withClient(inputs, (client) => {
    client.onFrame = ({ content }) => remark(content);
    return client.request("addKnowledge", { paths: args.map((path) => resolve(path)) });
  });
  const { added, unchanged, removed, skipped } = receipt;
  if (flags.json) printJson(receipt);
  else {
    for (const { name, passages } of added) print(`Added ${name}: ${counted(passages, "passage")}.`);
    for (const name of removed) print(`Removed ${name}: it is no longer in its folder.`);
    for (const { path, reason } of skipped) print(`Skipped ${path}: ${reason}.`);
    print(`${added.length} added, ${unchanged} unchanged, ${removed.length} removed, ${skipped.length} skipped.`);
  }
  return added.length + unchanged > 0 ? 0 : 1;
};

const search: Command = async (invocation) => {
  const { args, flags, inputs } = invocation;
  const query = args.join(" ");
  if (!flags.json || !query)
    return calling("knowledge_search", "mote knowledge search WORDS...", () => ({ query }))(invocation);
  printJson(await withClient(inputs, (client) => client.request("memory", { of: "knowledge", query })));
  return 0;
};

const remove: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, 1, "mote knowledge remove NAME");
  const [name = ""] = args;
  const removed = await withClient(inputs, (client) =>
    client.request("removeKnowledge", { name, path: resolve(name) }),
  );
  if (flags.json) printJson({ removed });
  else print(`Removed ${removed}.`);
  return 0;
};

export default subcommands(
  "knowledge",
  { list, add, search, remove },
  { list: ["ls"], search: ["ask", "find"], remove: ["rm", "delete", "forget"] },
);
