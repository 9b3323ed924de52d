/**
 * Times speculative against plain decoding, turn about on the same requests, with Mote's prompt and grammar.
 * `npx tsx bench/speculation.ts MODEL.gguf DRAFT.gguf [THREADS]`
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import * as library from "node-llama-cpp";
import { printTable } from "../src/cli/command.js";
import { BATCH_TOKENS, Generator } from "../src/llm/local/engine/generator.js";
import { buildPrompt } from "../src/llm/local/prompt.js";
import type { Message, ModelRequest, ToolSpec } from "../src/llm/model.js";

const CONTEXT_TOKENS = 1024;
const REPLY_TOKENS = 32;

const [modelPath, draftPath, threads = "1"] = process.argv.slice(2);
if (!modelPath || !draftPath) throw new Error("Give the paths of a model and of a smaller one to draft for it.");

function tool(name: string, description: string, properties: Record<string, unknown>): ToolSpec {
  return { name, description, parameters: { type: "object", properties, required: Object.keys(properties) } };
}

const SET = tool("device_set", "Switch a device.", {
  name: { enum: ["Kitchen Light", "Coffee Maker"] },
  action: { enum: ["on", "off"] },
});
const WRITE = tool("write_file", "Create a text file.", { path: { type: "string" }, content: { type: "string" } });
const user = (content: string): Message => ({ role: "user", content });

const REQUESTS: Record<string, Omit<ModelRequest, "replyTokensMax">> = {
  command: { messages: [user("get the coffee maker going")], tools: [SET], toolChoice: "required" },
  write: { messages: [user("write buy oat milk and eggs to list.txt")], tools: [WRITE], toolChoice: "auto" },
  result: {
    messages: [
      user("what is in plan.txt?"),
      { role: "assistant", content: "", calls: [{ id: "", name: "read_file", args: { path: "plan.txt" } }] },
      { role: "tool", callId: "", name: "read_file", content: "The plumber comes on Friday at half past nine" },
    ],
    tools: [],
    toolChoice: "auto",
  },
  chat: { messages: [user("why does bread go stale?")], tools: [], toolChoice: "auto" },
};

const llama = await library.getLlama({ gpu: false, build: "never", maxThreads: Number(threads) });
const model = await llama.loadModel({ modelPath, useMmap: false });
const draft = await llama.loadModel({ modelPath: draftPath, useMmap: false });

async function sequenceOf(
  of: library.LlamaModel,
  tokenPredictor?: library.TokenPredictor,
): Promise<library.LlamaContextSequence> {
  const context = await of.createContext({ contextSize: CONTEXT_TOKENS, batchSize: BATCH_TOKENS });
  return context.getSequence({ tokenPredictor });
}

// A token bias belongs to one model, so the draft goes without.
const drafting = { evaluateOptions: { tokenBias: undefined } };
const plainSequence = await sequenceOf(model);
const speculating = [
  await sequenceOf(model, new library.InputLookupTokenPredictor()),
  await sequenceOf(model, new library.DraftSequenceTokenPredictor(await sequenceOf(draft), drafting)),
];
const generators = [plainSequence, ...speculating].map((sequence) => new Generator(library, sequence));

/** The time is that of the whole request, since a draft has a prompt to read as well. */
async function time(generator: Generator, request: ModelRequest): Promise<{ ms: number; reply: string }> {
  const input = { ...buildPrompt(request, CONTEXT_TOKENS), replyTokensMax: request.replyTokensMax, threads: 0 };
  const startedMs = performance.now();
  let reply = "";
  const progress = (text = ""): void => {
    reply += text;
  };
  await generator.generate(input, { signal: new AbortController().signal, progress });
  return { ms: performance.now() - startedMs, reply };
}

// The examples are read once for each load, so they are not timed, and are read by one sequence for all.
const folder = mkdtempSync(join(tmpdir(), "mote-bench-"));
for (const [n, generator] of generators.entries()) {
  await speculating[n - 1]?.loadStateFromFile(join(folder, "state"), { acceptRisk: true });
  await time(generator, { messages: [user("hello")], tools: [], toolChoice: "auto", replyTokensMax: 4 });
  if (n === 0) await plainSequence.saveStateToFile(join(folder, "state"));
}
rmSync(folder, { recursive: true });
const rows = [["request", "plain", "lookup / plain", "draft / plain"]];
for (const [name, request] of Object.entries(REQUESTS)) {
  const runs = [];
  for (const generator of generators) runs.push(await time(generator, { ...request, replyTokensMax: REPLY_TOKENS }));
  const [plain, ...others] = runs;
  if (!plain) continue;
  const ratios = others.map(
    ({ ms, reply }) => (ms / plain.ms).toFixed(2) + (reply === plain.reply ? "" : " (differs)"),
  );
  rows.push([name, `${Math.round(plain.ms)} ms`, ...ratios]);
}
printTable(rows);
await llama.dispose();
