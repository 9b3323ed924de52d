import * as z from "zod/mini";
import { isRecord } from "../../../kernel/json.js";
import { check } from "../../../kernel/zod.js";
import type { Metadata } from "./gguf.js";
import { cannotConvert } from "./refusal.js";

type TokenIds = number | number[] | null;

/** What a model's `config.json` says of its tokens. */
interface Vocabulary {
  vocab_size: number;
  bos_token_id?: TokenIds;
  eos_token_id?: TokenIds;
}

/** llama.cpp has each way of splitting text built in, under a name, so only an exact match will do. */
const PRE_TOKENIZERS = new Map([
  ["Digits ByteLevel", "smollm"],
  ["ByteLevel", "gpt-2"],
]);
const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4, unused: 5 } as const;

const Id = z.int().check(z.nonnegative());
const Step = z.looseObject({ type: z.string() });
type Step = z.infer<typeof Step>;

const Vocab = z.record(z.string(), Id);
const AddedTokens = z._default(z.array(z.object({ id: Id, content: z.string(), special: z.boolean() })), []);

const Tokenizer = z.object({
  added_tokens: AddedTokens,
  normalizer: z.nullish(Step),
  pre_tokenizer: z.nullish(Step),
  post_processor: z.nullish(Step),
  model: z.object({
    vocab: Vocab,
    merges: z.array(z.union([z.string(), z.tuple([z.string(), z.string()])])),
    byte_fallback: z.nullish(z.boolean()),
    ignore_merges: z.nullish(z.boolean()),
    continuing_subword_prefix: z.nullish(z.string()),
    end_of_word_suffix: z.nullish(z.string()),
  }),
});
type Tokenizer = z.infer<typeof Tokenizer>;

/** The one way in which llama.cpp splits text into word pieces. */
const WordPiece = z.object({
  added_tokens: AddedTokens,
  normalizer: z.object({
    type: z.literal("BertNormalizer"),
    lowercase: z.literal(true),
    strip_accents: z.nullish(z.literal(true)),
  }),
  model: z.object({ vocab: Vocab, continuing_subword_prefix: z.literal("##") }),
});

const Token = z.nullish(z.union([z.string(), z.object({ content: z.string() })]));
const TokenizerConfig = z.object({
  bos_token: Token,
  eos_token: Token,
  unk_token: Token,
  pad_token: Token,
  add_bos_token: z.nullish(z.boolean()),
  chat_template: z.nullish(z.union([z.string(), z.array(z.object({ name: z.string(), template: z.string() }))])),
});

interface TokenizerFiles {
  /** tokenizer.json and tokenizer_config.json, parsed. */
  tokenizer: unknown;
  config: unknown;
  /** chat_template.jinja, which overrides the template in the config. */
  template: string | undefined;
}

export function tokenizerMetadata(llama: Vocabulary, files: TokenizerFiles): Metadata {
  const { tokenizer: json } = files;
  const isBpe = isRecord(json) && isRecord(json.model) && json.model.type === "BPE";
  if (!isBpe) throw cannotConvert("its tokenizer is not byte-level BPE");
  const tokenizer = check(Tokenizer, json, "invalid", "tokenizer.json");
  const config = check(TokenizerConfig, files.config, "invalid", "tokenizer_config.json");
  const pre = nameOfPreTokenizer(tokenizer);
  const { tokens, types } = listTokens(tokenizer, llama.vocab_size);
  const idOf = (token: z.infer<typeof Token>, fallback?: TokenIds): number | undefined => {
    const named = token ? tokens.indexOf(typeof token === "string" ? token : token.content) : -1;
    return [named, fallback ?? -1].flat().find((id) => id >= 0 && id < tokens.length);
  };
  const eos = idOf(config.eos_token, llama.eos_token_id);
  if (eos === undefined) throw cannotConvert("it names no token that ends a reply");
  const leading = leadingToken(tokenizer);
  const { chat_template: templates } = config;
  const template = Array.isArray(templates) ? templates.find(({ name }) => name === "default")?.template : templates;
  return {
    "tokenizer.ggml.model": "gpt2",
    "tokenizer.ggml.pre": pre,
    "tokenizer.ggml.tokens": { strings: tokens },
    "tokenizer.ggml.token_type": { ints: types },
    "tokenizer.ggml.merges": { strings: tokenizer.model.merges.map((merge) => [merge].flat().join(" ")) },
    "tokenizer.ggml.bos_token_id": idOf(leading ?? config.bos_token, llama.bos_token_id) ?? eos,
    "tokenizer.ggml.eos_token_id": eos,
    "tokenizer.ggml.unknown_token_id": idOf(config.unk_token),
    "tokenizer.ggml.padding_token_id": idOf(config.pad_token),
    "tokenizer.ggml.add_bos_token": leading !== undefined || config.add_bos_token === true,
    "tokenizer.ggml.add_space_prefix": false,
    "tokenizer.chat_template": files.template ?? template ?? undefined,
  };
}

export function wordPieceMetadata(json: unknown, count: number): Metadata {
  const { data: tokenizer } = WordPiece.safeParse(json);
  if (!tokenizer) throw cannotConvert("its tokenizer is not uncased WordPiece");
  const { tokens, types } = listTokens(tokenizer, count);
  const idOf = (token: string): number => {
    if (!tokens.includes(token)) throw cannotConvert(`its tokenizer lacks ${token}`);
    return tokens.indexOf(token);
  };
  // llama.cpp marks the pieces that start a word, and Transformers those that do not.
  const pieces = tokens.map((token, id) =>
    types[id] === TOKEN_TYPE.control ? token : token.startsWith("##") ? token.slice(2) : `▁${token}`,
  );
  return {
    "tokenizer.ggml.model": "bert",
    "tokenizer.ggml.tokens": { strings: pieces },
    "tokenizer.ggml.token_type": { ints: types },
    "tokenizer.ggml.bos_token_id": idOf("[CLS]"),
    // The misspelling is the format's.
    "tokenizer.ggml.seperator_token_id": idOf("[SEP]"),
    "tokenizer.ggml.unknown_token_id": idOf("[UNK]"),
    "tokenizer.ggml.padding_token_id": idOf("[PAD]"),
    "tokenizer.ggml.mask_token_id": idOf("[MASK]"),
  };
}

/** A step, or the steps of a sequence. */
function stepsOf(step: Step | null | undefined, key: string): Step[] {
  if (step?.type === "Sequence") return check(z.array(Step), step[key], "invalid", "tokenizer.json");
  return step ? [step] : [];
}

function nameOfPreTokenizer({ model, normalizer, pre_tokenizer }: Tokenizer): string {
  if (model.byte_fallback || model.continuing_subword_prefix || model.end_of_word_suffix) {
    throw cannotConvert("its tokenizer is not byte-level BPE");
  }
  const steps = stepsOf(pre_tokenizer, "pretokenizers");
  const signature = steps.map(({ type }) => type).join(" ");
  const usual = steps.every((step) =>
    step.type === "Digits" ? step.individual_digits : !step.add_prefix_space && step.use_regex !== false,
  );
  const name = PRE_TOKENIZERS.get(signature);
  if (name && usual && !model.ignore_merges && stepsOf(normalizer, "normalizers").length === 0) return name;
  throw cannotConvert(`its tokenizer (${signature || "no pre-tokenizer"}) is set up unlike SmolLM's or GPT-2's`);
}

const Template = z.array(z.object({ SpecialToken: z.optional(z.object({ id: z.string() })) }));

/** The token that is put before every text, if there is one. */
function leadingToken({ post_processor }: Tokenizer): string | undefined {
  const [step, ...others] = stepsOf(post_processor, "processors").filter(({ type }) => type !== "ByteLevel");
  if (!step) return undefined;
  const parts = Template.safeParse(step.single).data?.map((part) => part.SpecialToken?.id) ?? [];
  const endsWithText = parts.length > 0 && parts.at(-1) === undefined;
  if (others.length > 0 || parts.length > 2 || !endsWithText) throw cannotConvert("its tokenizer wraps every text");
  return parts[0];
}

/** One token for each row of the embedding, which may have spare rows. */
function listTokens(
  { model, added_tokens }: Tokenizer | z.infer<typeof WordPiece>,
  count: number,
): { tokens: string[]; types: number[] } {
  const tokens = Array.from({ length: count }, (_, id) => `[PAD${id}]`);
  const types: number[] = tokens.map(() => TOKEN_TYPE.unused);
  const put = (id: number, token: string, type: number): void => {
    if (id >= count) throw cannotConvert(`its tokenizer has more than the model's ${count} tokens`);
    tokens[id] = token;
    types[id] = type;
  };
  for (const [token, id] of Object.entries(model.vocab)) put(id, token, TOKEN_TYPE.normal);
  for (const { id, content, special } of added_tokens) {
    put(id, content, special ? TOKEN_TYPE.control : TOKEN_TYPE.userDefined);
  }
  return { tokens, types };
}
