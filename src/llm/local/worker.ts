/** The model process. Only it loads native code, so killing it gives all of that memory back. */
import { writeFile } from "node:fs/promises";
import * as z from "zod/mini";
import { messageOf } from "../../kernel/errors.js";
import { ModelError } from "../model.js";
import { Engine } from "./engine/engine.js";
import { chooseModel } from "./gguf-file.js";
import {
  type Command,
  commandSchema,
  type Gpu,
  type Input,
  type Job,
  OPERATIONS,
  type Operation,
  type Output,
  type Report,
  type Target,
} from "./protocol.js";

type Handlers = { [Name in Operation]: (input: Input<Name>, job: Job) => Promise<Output<Name>> };

const running = new Map<number, AbortController>();
let engine: Promise<Engine> | undefined;

function started(gpu?: Gpu): Promise<Engine> {
  engine ??= Engine.start(gpu);
  return engine;
}

function unloadable({ path, setting }: Target): (error: unknown) => never {
  return (error) => {
    if (error instanceof ModelError) throw error;
    const cause = `The file may be damaged, or of a kind that this llama.cpp does not know (${messageOf(error)})`;
    throw new ModelError("missing", `The local model ${path} did not load. ${cause}. ${chooseModel(setting)}`);
  };
}

const handlers: Handlers = {
  start: ({ gpu }) => started(gpu).then(() => ({})),
  measure: async (input) => (await started()).measure(input).catch(unloadable(input)),
  load: async (input, job) => (await started()).load(input, job).catch(unloadable(input)),
  generate: async (input, job) => (await started()).generate(input, job),
  loadEncoder: async (input, job) => (await started()).loadEncoder(input, job).catch(unloadable(input)),
  score: async (input, job) => (await started()).encoder.score(input, job),
  embed: async (input) => (await started()).encoder.embed(input),
  vectors: async (input, job) => (await started()).vectors(input, job),
  nearest: async (input, job) => (await started()).encoder.nearest(input, job),
};

function report(message: Report): void {
  // A send fails only when the parent is gone, and `disconnect` deals with that.
  process.send?.(message, undefined, undefined, () => {});
}

function handle<Name extends Operation>(operation: Name, input: unknown, job: Job): Promise<Output<Name>> {
  return handlers[operation](z.parse(OPERATIONS[operation].input, input) as Input<Name>, job);
}

async function run({ id, operation, input }: Extract<Command, { type: "run" }>): Promise<void> {
  const abort = new AbortController();
  const job: Job = { signal: abort.signal, progress: (text = "") => report({ type: "progress", id, text }) };
  running.set(id, abort);
  try {
    report({ type: "done", id, output: await handle(operation, input, job) });
  } catch (error) {
    const kind = error instanceof ModelError && error.kind !== "overflow" ? error.kind : "down";
    report({ type: "failed", id, kind, message: messageOf(error) });
  } finally {
    running.delete(id);
  }
}

/** `process.exit` would wait for native work that may never end. */
function die(): void {
  process.kill(process.pid, "SIGKILL");
}

process.on("message", (message) => {
  const command = commandSchema.parse(message);
  if (command.type === "run") void run(command);
  else running.get(command.id)?.abort(new ModelError("rejected", "Cancelled."));
});
// Ctrl-C cancels a turn. It must not cost a reload.
process.on("SIGINT", () => {});
process.on("disconnect", die);
if (!process.connected) die();

// If memory runs out between two looks of the guard, Linux should take this process and leave the service.
writeFile("/proc/self/oom_score_adj", "1000").catch(() => {});
