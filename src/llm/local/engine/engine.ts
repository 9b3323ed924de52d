import { availableParallelism } from "node:os";
import type * as Library from "node-llama-cpp";
import { errnoOf, messageOf } from "../../../kernel/errors.js";
import { MB } from "../../../kernel/memory-guard.js";
import { encodePacket } from "../../../kernel/packet.js";
import { ModelError } from "../../model.js";
import { wrongKind } from "../../store/settings.js";
import type { Gpu, Input, Job, Output } from "../protocol.js";
import { Encoder } from "./encoder.js";
import { BATCH_TOKENS, Generator } from "./generator.js";
import { openGpu } from "./gpu.js";
import { modelIdOf } from "./model-id.js";
import { ThreadGauge } from "./threads.js";

const USE_REMOTE = "or set LLM_REMOTE_URL to use a model elsewhere";

/** What loading adds beyond the tensors that the library counts: the vocabulary, on both sides of the binding. */
const LOAD_OVERHEAD_BYTES = 48 * MB;

/** A hybrid model's checkpoint is a copy of its whole recurrent state, tens of megabytes. */
const CHECKPOINTS_MAX = 2;

/** node-llama-cpp and the model that it holds. */
export class Engine {
  #generator: Generator | undefined;
  #encoder: Encoder | undefined;
  #encoderId: ReturnType<typeof modelIdOf> | undefined;
  readonly #gauge = new ThreadGauge();

  private constructor(
    private readonly library: typeof Library,
    private readonly llama: Library.Llama,
  ) {}

  static async start(gpu?: Gpu): Promise<Engine> {
    try {
      const library = await import("node-llama-cpp");
      // Left to itself, the library probes GPUs, then clones and compiles llama.cpp.
      const options: Library.LlamaOptions = {
        gpu: false,
        build: "never",
        skipDownload: true,
        maxThreads: availableParallelism(),
        logLevel: library.LlamaLogLevel.error,
        logger: (_level, line) => console.error(line),
      };
      return new Engine(library, await (gpu ? openGpu(library, gpu, options) : library.getLlama(options)));
    } catch (error) {
      if (error instanceof ModelError) throw error;
      const absent = errnoOf(error) === "ERR_MODULE_NOT_FOUND" && messageOf(error).includes("'node-llama-cpp'");
      const cause = absent
        ? "is not installed"
        : `cannot load on ${process.platform}-${process.arch} (${messageOf(error)})`;
      throw new ModelError(
        "missing",
        `The local model needs node-llama-cpp, which ${cause}. Install Mote again with --include=optional, ${USE_REMOTE}.`,
      );
    }
  }

  async measure({ setting, path, contextTokens }: Input<"measure">): Promise<Output<"measure">> {
    const { GgufInsights, readGgufFileInfo } = this.library;
    const file = await readGgufFileInfo(path, { sourceType: "filesystem", logWarnings: false });
    if (isEncoder(file)) throw new ModelError("missing", wrongKind(setting, path));
    const insights = await GgufInsights.from(file, this.llama);
    const context = await insights.estimateContextResourceRequirementsV2({
      contextSize: Math.min(contextTokens, insights.trainContextSize ?? contextTokens),
      batchSize: BATCH_TOKENS,
      modelGpuLayers: 0,
    });
    return { bytes: insights.modelSize + context.cpuRam + LOAD_OVERHEAD_BYTES };
  }

  async load({ path, contextTokens }: Input<"load">, job: Job): Promise<Output<"load">> {
    // As many layers as leave the GPU room for the context.
    const model = await this.#loadModel(path, job, this.llama.gpu ? { fitContext: { contextSize: contextTokens } } : 0);
    this.llama.maxThreads = availableParallelism();
    const context = await model.createContext({
      contextSize: Math.min(contextTokens, model.trainContextSize || contextTokens),
      batchSize: BATCH_TOKENS,
      threads: availableParallelism(),
    });
    const sequence = context.getSequence({ checkpoints: { max: CHECKPOINTS_MAX } });
    this.#generator = new Generator(this.library, sequence);
    return {};
  }

  generate(input: Input<"generate">, job: Job): Promise<Output<"generate">> {
    if (!this.#generator) throw new Error("No general model is loaded.");
    // The library reads its thread limit before each batch, so a neighbour that wakes mid-reply is noticed.
    const progress = (text?: string): void => {
      this.llama.maxThreads = input.threads || Math.min(this.#gauge.freeCores(), this.llama.cpuMathCores);
      job.progress(text);
    };
    progress();
    return this.#generator.generate(input, { signal: job.signal, progress });
  }

  async loadEncoder({ setting, path, contextTokens }: Input<"loadEncoder">, job: Job): Promise<Output<"loadEncoder">> {
    this.#encoderId = modelIdOf(path);
    const model = await this.#loadModel(path, job);
    if (!isEncoder(model.fileInfo)) throw new ModelError("missing", wrongKind(setting, path));
    this.#encoder = await Encoder.create(model, contextTokens);
    return {};
  }

  async vectors({ texts }: Input<"vectors">, job: Job): Promise<Output<"vectors">> {
    const rows = await this.encoder.passages(texts, job);
    const model = (await this.#encoderId?.(job)) ?? "";
    return encodePacket({ model, dimensions: this.encoder.dimensions, rows }, "float32");
  }

  get encoder(): Encoder {
    if (!this.#encoder) throw new Error("No encoder is loaded.");
    return this.#encoder;
  }

  #loadModel(
    modelPath: string,
    job: Job,
    gpuLayers: Library.LlamaModelOptions["gpuLayers"] = 0,
  ): Promise<Library.LlamaModel> {
    // Mapped weights are resident twice once llama.cpp has repacked them.
    return this.llama.loadModel({ modelPath, gpuLayers, useMmap: false, onLoadProgress: () => job.progress() });
  }
}

/** Only an encoder pools its tokens into one vector. */
function isEncoder({ architectureMetadata }: Library.GgufFileInfo): boolean {
  return Boolean(architectureMetadata.pooling_type);
}
