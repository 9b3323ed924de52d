import * as z from "zod/mini";

const callSchema = z.object({
  id: z.string(),
  name: z.string(),
  /** An object when the model wrote valid arguments. Anything else is kept as it came, for the toolbox to refuse. */
  args: z.unknown(),
});

const assistantSchema = z.object({
  role: z.literal("assistant"),
  content: z.string(),
  calls: z.optional(z.array(callSchema)),
  /** Fields that a provider needs back intact, such as its reasoning. They go only to the one that issued them. */
  native: z.optional(z.object({ issuer: z.string(), fields: z.record(z.string(), z.unknown()) })),
});

export const messageSchema = z.discriminatedUnion("role", [
  z.object({ role: z.literal(["system", "user"]), content: z.string() }),
  assistantSchema,
  z.object({ role: z.literal("tool"), callId: z.string(), name: z.string(), content: z.string() }),
]);

export type Call = z.infer<typeof callSchema>;
export type AssistantMessage = z.infer<typeof assistantSchema>;
export type Message = z.infer<typeof messageSchema>;

export interface ToolSpec {
  name: string;
  description: string;
  /** JSON Schema of an object. */
  parameters: Record<string, unknown>;
}

export interface ModelRequest {
  /** One system message, then whole turns. Every call is followed by its result. */
  messages: Message[];
  /** Goes with the last message, which is the user's. Only remote models take one. */
  picture?: Picture;
  tools: ToolSpec[];
  /** `required` is for when code knows that a call is needed: small models talk about one otherwise. */
  toolChoice: "auto" | "required";
  replyTokensMax: number;
}

/** What a prompt has to be fitted to. */
export interface Profile {
  name: string;
  tier: "local" | "remote";
  /** The working size of the context, prompt and reply together. */
  contextTokens: number;
}

export interface CompleteOptions {
  /** On abort, `complete` rejects with the signal's reason. */
  signal: AbortSignal;
  /** The reply's text as it is written. Structured calls and reasoning fields never pass through here. */
  onText(delta: string): void;
  /** A line for the person who is waiting, such as the progress of a download. */
  onStatus(text: string): void;
  /** One of `Models.routes`, in place of the configured profile. */
  route?: string;
  /** The user's words, by which the router judges how hard the request is. */
  request?: string;
  /** Stands for all that the answer depends on. Absent if it may depend on the moment, and then nothing is cached. */
  cacheKey?: string;
  /** No person waits for it, so it gives way to those who do. */
  isBackground?: boolean;
  /** Text will do in place of a required call, so no other back end is asked for one. */
  takesText?: boolean;
}

export interface Picture {
  bytes: Buffer;
  /** Such as image/jpeg. */
  type: string;
}

export type Usage = {
  promptTokens?: number;
  /** The part of the prompt that no cache held. */
  evaluatedTokens?: number;
  replyTokens?: number;
  /** The part of the reply that was reasoning. */
  reasoningTokens?: number;
  /** The server gave no count. */
  isEstimated?: boolean;
  /** The response cache answered, and no model was asked. */
  isCacheHit?: boolean;
};

export interface Completion {
  message: AssistantMessage;
  /** The reply hit `replyTokensMax`. */
  truncated: boolean;
  usage: Usage;
  /** For the user, with the reply: why the model that would have answered was passed over. */
  notice?: string;
}

export interface Model {
  profile(): Profile;
  complete(request: ModelRequest, options: CompleteOptions): Promise<Completion>;
  close(): Promise<void>;
}

/** Why a back end gave no completion. The router picks what to do next from `kind`. */
export class ModelError extends Error {
  constructor(
    /**
     * `overflow`: the prompt is too long, and the profile now says what fits. `rejected`: this request is at fault,
     * not the back end. `down`: it failed, so leave it alone for a while. `missing`: it is not there yet, or lacks
     * memory; asking again costs nothing.
     */
    readonly kind: "overflow" | "rejected" | "down" | "missing",
    message: string,
    readonly retryAfterMs?: number,
  ) {
    super(message);
  }
}

/** Called for each attempt, since each back end needs a prompt of its own size. `hasOverflowed`: the last was too long. */
export type Build = (profile: Profile, hasOverflowed: boolean) => ModelRequest;

/** What the loop talks to. */
export interface Models {
  complete(build: Build, options: CompleteOptions): Promise<Completion & { profile: Profile }>;
  /** The profiles, and the names of the back ends that are set up. */
  routes(): Promise<string[]>;
  /** The back ends and their health, for a person to read. */
  describe(): Promise<string>;
  /** Tokens, cache hits and cost, for a person to read. */
  spending(): Promise<string>;
}
