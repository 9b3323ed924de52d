import type * as Library from "node-llama-cpp";
import { messageOf } from "../../../kernel/errors.js";
import { encodePacket } from "../../../kernel/packet.js";
import { packagePath } from "../../../kernel/paths.js";
import { dot } from "../../dot.js";
import { ModelError } from "../../model.js";
import type { Input, Job, Output } from "../protocol.js";
import { loadHead } from "./head.js";
import { LabelVectors } from "./label-vectors.js";

/** The tokens that open and close a text. */
const MARKS = 2;
const LABEL_TOKENS_MAX = 32;
const PASSAGE_TOKENS_MAX = 512;

/** The most that is read in one go, marks included. Each token costs a quarter of a megabyte while it is read. */
const WINDOW_TOKENS = 258;
const ROOMY_IDLE_MS = 10_000;

/** Text is cut before it is tokenized, far beyond what its limit in tokens can take in. */
const CHARS_PER_TOKEN_MAX = 32;

/** llama.cpp checks only an adapter's shapes, which other models share. With those, the scores would be noise. */
const ADAPTED_MODEL = /all.minilm.l6.v2/i;

/** The library's embedding context takes no adapter, but the context inside it does. */
interface Adaptable {
  _llamaContext: { _setLoras(adapters: { filePath: string }[]): Promise<void> };
}

interface Interpreter {
  context: Library.LlamaEmbeddingContext;
  head: Awaited<ReturnType<typeof loadHead>>;
}

/** One encoder's sentence vectors. Its plain and its adapted context share the weights. */
export class Encoder {
  readonly #labels = new LabelVectors((label) => this.vectorOf(label, this.plain, LABEL_TOKENS_MAX));
  #lastText: { text: string; vector: Float32Array } | undefined;
  #roomy: Library.LlamaEmbeddingContext | undefined;
  #roomyTimer: NodeJS.Timeout | undefined;
  #interpreter: Promise<Interpreter> | undefined;

  private constructor(
    private readonly plain: Library.LlamaEmbeddingContext,
    private readonly textTokensMax: number,
  ) {}

  static async create(model: Library.LlamaModel, textTokensMax: number): Promise<Encoder> {
    return new Encoder(await createContext(model, textTokensMax), textTokensMax);
  }

  score({ text, candidates }: Input<"score">, job: Job): Promise<Output<"score">> {
    return this.#labels.ahead(async () => {
      this.#interpreter ??= this.#loadInterpreter();
      const { context, head } = await this.#interpreter;
      const rows = [];
      for (const { label, features } of candidates) rows.push({ vector: await this.#labels.get(label, job), features });
      return head.score(await this.vectorOf(text, context), await this.#plainVector(text), rows);
    });
  }

  embed({ text }: Input<"embed">): Promise<Output<"embed">> {
    this.#requireTrainedModel();
    return this.#labels.ahead(async () => {
      const rows = [await this.#plainVector(text)];
      return encodePacket({ model: "interpreter", dimensions: this.dimensions, rows }, "float32");
    });
  }

  get dimensions(): number {
    return this.plain.model.embeddingVectorSize;
  }

  /** Reads more of each text than of a request. The larger context that this takes lives only while it is used. */
  passages(texts: readonly string[], job: Job): Promise<Float32Array[]> {
    clearTimeout(this.#roomyTimer);
    return this.#labels.ahead(async () => {
      try {
        const rows = [];
        for (const text of texts) rows.push(await this.#passage(text, job));
        return rows;
      } finally {
        this.#roomyTimer = setTimeout(() => {
          void this.#roomy?.dispose();
          this.#roomy = undefined;
        }, ROOMY_IDLE_MS);
      }
    });
  }

  nearest({ text, labels, count, cosineMin = -1 }: Input<"nearest">, job: Job): Promise<Output<"nearest">> {
    return this.#labels.ahead(async () => {
      const wanted = await this.#plainVector(text);
      const known = await this.#labels.getSome(labels, job);
      return [...known]
        .map(([index, vector]) => ({ index, cosine: dot(wanted, vector) }))
        .filter(({ cosine }) => cosine >= cosineMin)
        .sort((a, b) => b.cosine - a.cosine)
        .slice(0, count)
        .map(({ index }) => index);
    });
  }

  /** Of length 1. */
  async vectorOf(text: string, context = this.plain, tokensMax = this.textTokensMax): Promise<Float32Array> {
    return this.#read(this.#tokensOf(text, tokensMax - MARKS), context);
  }

  async adapt(filePath: string): Promise<Library.LlamaEmbeddingContext> {
    const context = await createContext(this.plain.model, this.textTokensMax);
    await (context as unknown as Adaptable)._llamaContext._setLoras([{ filePath }]);
    return context;
  }

  /** One that is longer than a window is read in equal parts, and gets their mean. */
  async #passage(text: string, job: Job): Promise<Float32Array> {
    const { model } = this.plain;
    const tokens = this.#tokensOf(text, PASSAGE_TOKENS_MAX);
    const window = Math.min(WINDOW_TOKENS, model.trainContextSize - 1);
    const parts = Math.ceil(tokens.length / (window - MARKS)) || 1;
    const size = Math.ceil(tokens.length / parts);
    const isLong = size + MARKS > this.textTokensMax;
    if (isLong) this.#roomy ??= await createContext(model, window);
    let sum: Float32Array = new Float32Array(this.dimensions);
    for (let part = 0; part < parts; part++) {
      job.signal.throwIfAborted();
      const vector = await this.#read(tokens.slice(part * size, (part + 1) * size), isLong ? this.#roomy : this.plain);
      sum = sum.map((value, n) => value + (vector[n] ?? 0));
      job.progress();
    }
    return unit(sum);
  }

  #tokensOf(text: string, tokensMax: number): Library.Token[] {
    return this.plain.model.tokenize(text.slice(0, tokensMax * CHARS_PER_TOKEN_MAX), false).slice(0, tokensMax);
  }

  async #read(tokens: Library.Token[], context = this.plain): Promise<Float32Array> {
    const { bos } = context.model.tokens;
    // The library adds the marks at both ends, but not to an empty text.
    const { vector } = await context.getEmbeddingFor(bos === null ? tokens : [bos, ...tokens]);
    return unit(Float32Array.from(vector));
  }

  /** A text is often scored just after its nearest labels were found. */
  async #plainVector(text: string): Promise<Float32Array> {
    if (this.#lastText?.text !== text) this.#lastText = { text, vector: await this.vectorOf(text) };
    return this.#lastText.vector;
  }

  #requireTrainedModel(): void {
    const { name = "a model with no name" } = this.plain.model.fileInfo.metadata.general;
    if (!ADAPTED_MODEL.test(name)) {
      const why = `The interpreter was trained on all-MiniLM-L6-v2, and does not fit ${name}`;
      throw new ModelError("rejected", `${why}. Set INTERPRETER_MODEL to minilm-l6 or none.`);
    }
  }

  async #loadInterpreter(): Promise<Interpreter> {
    this.#requireTrainedModel();
    try {
      return {
        context: await this.adapt(packagePath("models/interpreter/adapter.gguf")),
        head: await loadHead(packagePath("models/interpreter/head.safetensors")),
      };
    } catch (error) {
      const fix = "Set INTERPRETER_MODEL to minilm-l6, or install Mote again";
      throw new ModelError("missing", `The interpreter's adapter or head did not load (${messageOf(error)}). ${fix}.`);
    }
  }
}

/** A text is read in one batch. One thread, because threads that wait for a busy core cost far more than they gain. */
function createContext(model: Library.LlamaModel, tokens: number): Promise<Library.LlamaEmbeddingContext> {
  return model.createEmbeddingContext({ contextSize: tokens + 1, batchSize: tokens, threads: 1 });
}

function unit(vector: Float32Array): Float32Array {
  const length = Math.sqrt(dot(vector, vector)) || 1;
  return vector.map((value) => value / length);
}
