/**
 * Runs fixed tasks through the engine with results passed by reference, and again inline, and compares the prompt tokens
 * of all model calls. The model is a stand-in that knows what to look for, and finds it only in the request that it is
 * sent. Exits 1 if a result is wrong, or if references cost more than 40% of inline.
 */
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text as bodyOf } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { printTable } from "../src/cli/command.js";
import { Settings } from "../src/kernel/config/settings.js";
import { packagePath } from "../src/kernel/paths.js";
import { estimateTokens } from "../src/llm/tokens.js";
import { Runtime } from "../src/runtime.js";
import { type Fact, type HandoffTask, TASKS } from "./harness/handoff-tasks.js";

const RATIO_MAX = 0.4;
/** So that inline results are never cut. */
const CONTEXT_TOKENS = 65_536;
const MISSING = "not found";
const OWNER = { channel: "bench", sender: "owner", chat: "bench", role: "owner" } as const;

/** `blind` passes references to a model that never reads one, which has to lose facts. */
type Mode = "reference" | "inline" | "blind";
type Reply = string | { name: string; args: unknown };
interface Request {
  messages: { role: string; content: string | null; tool_calls?: unknown[] }[];
  tools?: unknown[];
}
interface Run {
  tokens: number;
  calls: number;
  isRight: boolean;
}

function find({ pattern, isSum }: Fact, seen: string): string | undefined {
  if (!isSum) return pattern.exec(seen)?.[1];
  const lines = new Map([...seen.matchAll(pattern)].map(([line, amount]) => [line, Number(amount)]));
  return String([...lines.values()].reduce((sum, amount) => sum + amount, 0));
}

function standIn({ messages }: Request, task: HandoffTask, mode: Mode): Reply {
  const asked = messages[1]?.content ?? "";
  const seen = messages.map(({ content }) => content).join("\n");
  const made = JSON.stringify(messages.flatMap(({ tool_calls = [] }) => tool_calls));
  if (asked.includes("Plan this:")) return { name: "answer", args: { steps: planOf(task) } };
  if (asked.includes("meet the goal?")) return { name: "answer", args: { is_met: seen.includes(task.expected) } };
  const { facts = [], lookIn, saveTo } = task.steps.findLast((step) => step.do && asked.includes(step.do)) ?? {};
  if (lookIn && !made.includes(lookIn)) return { name: "read_file", args: { path: lookIn } };
  const found = facts.map((fact) => find(fact, seen));
  const reference = asked.match(/(?<=All of it is )result:\w+/g)?.find((each) => !made.includes(each));
  const wantsMore = found.includes(undefined) || facts.some(({ isSum }) => isSum);
  if (wantsMore && reference && mode !== "blind") return { name: "read_result", args: { reference } };
  const answer = found.map((fact) => fact ?? MISSING).join("; ");
  return saveTo && !made.includes(saveTo) ? { name: "write_file", args: { path: saveTo, content: answer } } : answer;
}

function planOf({ steps }: HandoffTask): unknown[] {
  return steps.map(({ facts: _facts, lookIn: _lookIn, saveTo: _saveTo, ...step }) => step);
}

function wire(reply: Reply, serial: number): unknown {
  if (typeof reply === "string") return { role: "assistant", content: reply };
  const call = { name: reply.name, arguments: JSON.stringify(reply.args) };
  return { role: "assistant", content: "", tool_calls: [{ id: `call_${serial}`, type: "function", function: call }] };
}

/** The shipped agents with no limit on what they are handed. */
function passInline(folder: string): void {
  mkdirSync(join(folder, "agents"));
  for (const name of readdirSync(packagePath("agents"))) {
    const role: object = JSON.parse(readFileSync(packagePath("agents", name), "utf8"));
    writeFileSync(join(folder, "agents", name), JSON.stringify({ ...role, limits: { input_tokens: CONTEXT_TOKENS } }));
  }
}

async function carryOut(task: HandoffTask, folder: string, url: string): Promise<string | undefined> {
  const overrides = {
    ...{ BOARD: "generic", WS: false, MEMORY_BUDGET_MB: 65_536, LLM_LOCAL_MODEL: "none", TASK_REPLANS_MAX: 0 },
    ...{ LLM_REMOTE_URL: url, LLM_REMOTE_MODEL: "stand-in", LLM_REMOTE_CONTEXT: CONTEXT_TOKENS },
  };
  const runtime = new Runtime(await Settings.load({ folder, env: {}, overrides }), { isService: true, writeLog() {} });
  await runtime.start();
  try {
    const request = { goal: task.goal, agent_config: { plan: task.isGiven ? planOf(task) : undefined } };
    const running = await (await runtime.agenda.tasks()).submit(request, OWNER);
    while (!running.isFinished) await sleep(10);
    const last = running.entries.findLast((entry) => entry.kind === "step_end");
    return running.status === "completed" ? last?.text : undefined;
  } finally {
    await runtime.stop();
  }
}

async function measure(task: HandoffTask, mode: Mode): Promise<Run> {
  const spent = { tokens: 0, calls: 0 };
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const body: Request = JSON.parse(await bodyOf(request));
    const parts = [body.tools, ...body.messages.flatMap(({ content, tool_calls }) => [content, tool_calls])];
    for (const part of parts)
      spent.tokens += estimateTokens(typeof part === "string" ? part : JSON.stringify(part ?? ""));
    const message = wire(standIn(body, task, mode), ++spent.calls);
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ choices: [{ message, finish_reason: "stop" }] }));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const folder = mkdtempSync(join(tmpdir(), "mote-handoff-"));
  try {
    mkdirSync(join(folder, "workspace"));
    for (const [name, text] of Object.entries(task.files)) writeFileSync(join(folder, "workspace", name), text);
    if (mode === "inline") passInline(folder);
    const result = await carryOut(task, folder, `http://127.0.0.1:${(server.address() as AddressInfo).port}`);
    return { ...spent, isRight: result === task.expected };
  } finally {
    server.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

const percent = (share: number): string => `${(share * 100).toFixed(1)}%`;
const rows = [["task", "by reference", "calls", "inline", "calls", "ratio", "results"]];
const total = { reference: 0, inline: 0, wrong: 0, lostBlind: 0 };
for (const task of TASKS) {
  const [reference, inline] = [await measure(task, "reference"), await measure(task, "inline")];
  const isSame = reference.isRight && inline.isRight;
  total.reference += reference.tokens;
  total.inline += inline.tokens;
  total.wrong += Number(!isSame);
  total.lostBlind += Number(!(await measure(task, "blind")).isRight);
  const counts = [reference.tokens, reference.calls, inline.tokens, inline.calls].map(String);
  rows.push([task.name, ...counts, percent(reference.tokens / inline.tokens), isSame ? "same, right" : "WRONG"]);
}
const ratio = total.reference / total.inline;
printTable([...rows, ["all", String(total.reference), "", String(total.inline), "", percent(ratio), ""]]);
console.log(`Control: with a model that reads no reference, ${total.lostBlind} of ${TASKS.length} results are wrong.`);
if (ratio > RATIO_MAX || total.wrong > 0 || total.lostBlind === 0) process.exitCode = 1;
