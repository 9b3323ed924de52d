import * as z from "zod/mini";
import { MODEL_SETTINGS } from "../store/settings.js";

export type { Job } from "../../kernel/worker/protocol.js";

const count = z.int().check(z.minimum(0));
const turnSchema = z.object({ role: z.literal(["system", "user", "assistant"]), text: z.string() });
const modelSchema = z.object({
  setting: z.literal(MODEL_SETTINGS),
  name: z.string(),
  path: z.string(),
  contextTokens: count,
});
const gpuSchema = z.literal(["auto", "vulkan", "cuda"]);
const numbers = z.array(z.number());
const packet = z.custom<Uint8Array>((value) => value instanceof Uint8Array);

/** What the worker can do. It holds one model: the general one, or an encoder. */
export const OPERATIONS = {
  /** Loads the engine and no model. */
  start: { input: z.object({ gpu: z.optional(gpuSchema) }), output: z.object({}) },
  /** The resident memory that `load` would add. */
  measure: { input: modelSchema, output: z.object({ bytes: z.number() }) },
  load: { input: modelSchema, output: z.object({}) },
  generate: {
    input: z.object({
      /** The last turn is the assistant's, and the model goes on from its text. */
      turns: z.array(turnSchema),
      /** GBNF. */
      grammar: z.string(),
      /** Adds to the logit of one token, for the first token of the reply only. */
      firstToken: z.optional(z.object({ text: z.string(), bias: z.number() })),
      replyTokensMax: count,
      /** 0 follows the cores that are free. */
      threads: count,
    }),
    output: z.discriminatedUnion("end", [
      z.object({
        end: z.literal(["stop", "length"]),
        usage: z.object({ promptTokens: count, evaluatedTokens: count, replyTokens: count }),
      }),
      z.object({ end: z.literal("overflow"), promptTokens: count, contextTokens: count }),
    ]),
  },
  loadEncoder: { input: modelSchema, output: z.object({}) },
  score: {
    input: z.object({
      text: z.string(),
      candidates: z.readonly(z.array(z.object({ label: z.string(), features: numbers }))),
    }),
    output: z.object({ overall: numbers, each: z.array(numbers) }),
  },
  /** The sentence vector of the encoder that the packaged models were trained on. */
  embed: { input: z.object({ text: z.string() }), output: packet },
  /** A row for each text, by any encoder. */
  vectors: { input: z.object({ texts: z.array(z.string()) }), output: packet },
  nearest: {
    input: z.object({
      text: z.string(),
      labels: z.readonly(z.array(z.string())),
      count,
      cosineMin: z.optional(z.number()),
    }),
    output: z.array(count),
  },
};

/** What one request needs loaded. */
export type Target = z.infer<typeof modelSchema>;
export type Gpu = z.infer<typeof gpuSchema>;
export type Turn = z.infer<typeof turnSchema>;
export type Operation = keyof typeof OPERATIONS;
export type Input<Name extends Operation> = z.infer<(typeof OPERATIONS)[Name]["input"]>;
export type Output<Name extends Operation> = z.infer<(typeof OPERATIONS)[Name]["output"]>;
