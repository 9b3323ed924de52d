/** The model process. Only it loads native code, so killing it gives all of that memory back. */
import * as z from "zod/mini";
import { messageOf } from "../../kernel/errors.js";
import { serve } from "../../kernel/worker/serve.js";
import { ModelError } from "../model.js";
import { Engine } from "./engine/engine.js";
import { chooseModel } from "./gguf-file.js";
import { type Gpu, type Input, type Job, OPERATIONS, type Operation, type Output, type Target } from "./protocol.js";

type Handlers = { [Name in Operation]: (input: Input<Name>, job: Job) => Promise<Output<Name>> };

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

function handle<Name extends Operation>(operation: Name, input: unknown, job: Job): Promise<Output<Name>> {
  return handlers[operation](z.parse(OPERATIONS[operation].input, input) as Input<Name>, job);
}

const operationSchema = z.literal(Object.keys(OPERATIONS) as Operation[]);

serve(
  (operation, input, job) => handle(operationSchema.parse(operation), input, job),
  (error) => ({
    kind: error instanceof ModelError && error.kind !== "overflow" ? error.kind : "down",
    message: messageOf(error),
  }),
);
