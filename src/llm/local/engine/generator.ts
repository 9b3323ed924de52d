import type * as Library from "node-llama-cpp";
import { messageOf } from "../../../kernel/errors.js";
import { ModelError } from "../../model.js";
import type { Input, Job, Output, Turn } from "../protocol.js";

type Token = Library.Token;

/** Small enough that a slow board reports progress, and sees a cancel, every few seconds. */
export const BATCH_TOKENS = 32;

/** Greedy decoding can loop for ever. This penalises only long repeats, so names and short phrases may recur. */
const REPEAT_PENALTY = { strength: 0.8, allowedLength: 6, sequenceBreakers: [] };

/** A character is at most four bytes, so at most four tokens. */
const CHARACTER_TOKENS_MAX = 4;

/** One model's text generation, on one sequence whose cache outlives each request. */
export class Generator {
  readonly #template: Library.ChatWrapper;

  constructor(
    private readonly library: typeof Library,
    private readonly sequence: Library.LlamaContextSequence,
  ) {
    // The file's own template. For a file with none, the library picks one by the model's family.
    this.#template = library.resolveChatWrapper(sequence.model, {
      type: "jinjaTemplate",
      customWrapperSettings: { jinjaTemplate: { reasoning: false, functionCallMessageTemplate: "noJinja" } },
    });
  }

  async generate(input: Input<"generate">, job: Job): Promise<Output<"generate">> {
    const { turns, grammar, firstToken, replyTokensMax } = input;
    const prompt = this.#tokenize(turns);
    const promptTokens = prompt.length;
    // One token short of full, the library silently drops the start of the context.
    const contextTokens = this.sequence.contextSize - 1;
    if (promptTokens + replyTokensMax > contextTokens) return { end: "overflow", promptTokens, contextTokens };

    const grammarEvaluationState = await this.#compile(grammar);
    const cachedTokens = await this.#prefill(prompt, job);
    const tokens = this.sequence.evaluate(prompt.slice(this.sequence.nextTokenIndex), {
      temperature: 0,
      grammarEvaluationState,
      tokenBias: this.#biasOnce(firstToken),
      dryRepeatPenalty: REPEAT_PENALTY,
    });
    const replyTokens = await this.#decode(tokens, prompt, replyTokensMax, job);
    return {
      end: replyTokens < replyTokensMax ? "stop" : "length",
      usage: { promptTokens, evaluatedTokens: promptTokens - cachedTokens, replyTokens },
    };
  }

  /** The template keeps its own markup apart from the turns' text, and only the markup can become special tokens. */
  #tokenize(turns: Turn[]): Token[] {
    const { tokenizer, tokens: special } = this.sequence.model;
    const chatHistory = turns.map(
      ({ role, text }): Library.ChatHistoryItem =>
        role === "assistant" ? { type: "model", response: [text] } : { type: role, text },
    );
    const tokens = this.#template.generateContextState({ chatHistory }).contextText.tokenize(tokenizer);
    if (special.shouldPrependBosToken && special.bos !== null && tokens[0] !== special.bos) tokens.unshift(special.bos);
    return tokens;
  }

  async #compile(gbnf: string): Promise<Library.LlamaGrammarEvaluationState> {
    const { model } = this.sequence;
    try {
      const grammar = await model.llama.createGrammar({ grammar: gbnf });
      return new this.library.LlamaGrammarEvaluationState({ model, grammar });
    } catch (error) {
      throw new ModelError("rejected", `The local model cannot follow these tools' schemas: ${messageOf(error)}`);
    }
  }

  /** The library asks for the bias before each token. */
  #biasOnce(first: Input<"generate">["firstToken"]): () => Library.TokenBias {
    const { tokenizer } = this.sequence.model;
    const none = new this.library.TokenBias(tokenizer);
    const biases = first ? [new this.library.TokenBias(tokenizer).set(first.text, { logit: first.bias })] : [];
    return () => biases.pop() ?? none;
  }

  /** Evaluates all of the prompt but its last batch, and returns how many tokens the cache already held. */
  async #prefill(prompt: Token[], job: Job): Promise<number> {
    const { sequence } = this;
    // The last token is always evaluated, since the reply is sampled from it.
    const shared = sequence.compareContextTokens(prompt.slice(0, -1)).firstDifferentIndex;
    // A hybrid model cannot cut its cache back. It returns to a checkpoint, and leaves one where prompts part.
    const redo = shared < sequence.nextTokenIndex ? sequence.getRestoreToPrefixIndexEvaluationSize(shared - 1) : 0;
    const cached = shared - redo;
    await sequence.adaptStateToTokens(prompt.slice(0, cached), false);
    await this.#evaluateUpTo(shared, prompt, job);
    await sequence.takeCheckpoint();
    await this.#evaluateUpTo(prompt.length - 1 - ((prompt.length - 1 - shared) % BATCH_TOKENS), prompt, job);
    return cached;
  }

  async #evaluateUpTo(end: number, prompt: Token[], job: Job): Promise<void> {
    for (let start = this.sequence.nextTokenIndex; start < end; start += BATCH_TOKENS) {
      await this.sequence.evaluateWithoutGeneratingNewTokens(prompt.slice(start, Math.min(end, start + BATCH_TOKENS)));
      job.signal.throwIfAborted();
      job.progress();
    }
  }

  /** Reports the reply in whole characters, and returns its length in tokens. */
  async #decode(tokens: AsyncIterable<Token>, prompt: Token[], tokensMax: number, job: Job): Promise<number> {
    const { model } = this.sequence;
    const shown = [...prompt];
    let held: Token[] = [];
    let count = 0;
    for await (const token of tokens) {
      job.signal.throwIfAborted();
      // Some files do not mark their end-of-turn token as an end.
      if (model.getTokenAttributes(token).control) break;
      held.push(token);
      const text = model.detokenize(held, false, shown);
      const whole = !text.endsWith("\uFFFD") || held.length >= CHARACTER_TOKENS_MAX;
      job.progress(whole ? text : "");
      if (whole) {
        shown.push(...held);
        held = [];
      }
      if (++count >= tokensMax) break;
    }
    return count;
  }
}
