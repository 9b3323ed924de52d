/** What notes, knowledge and experience know of the runtime, and of each other. */
import type { Home } from "../home/home.js";
import type { Caller } from "../kernel/trust.js";
import type { Embed } from "../llm/helpers.js";
import type { Host } from "../toolbox/family.js";
import type { Registry } from "../toolbox/registry.js";
import type { Tool } from "../toolbox/tool.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import type { Plan } from "../understand/plan.js";
import type { Scene } from "../understand/scene.js";

export type Holder = "jobs" | "rules" | "tasks";

export interface MemoryParts extends Host {
  home: Home;
  registry: Registry;
  toolbox: Toolbox;
  embed: Embed;
  /** `embed` may ask another machine, and the caller's chat has chosen to stay on this one. */
  shunsEmbedder(caller: Caller): boolean;
  /** Where these texts remain after `scrub`, of what the caller may see. */
  holders(texts: readonly string[], caller: Caller): Promise<Holder[]>;
  /** Takes these texts out of the chats, the journal, the traces and whatever else has recorded them: of one channel, or all. */
  scrub(texts: readonly string[], channel?: string): Promise<void>;
}

/** Building one reads its store, and writes nothing. */
export interface MemoryUnit {
  tools: Tool[];
  /** What `--json` prints, for an owner. */
  list(query?: string): unknown;
  stop(): void | Promise<void>;
}

/** A request, and what reflex made of it. */
export interface Heard {
  text: string;
  scene: Scene;
  plain: Plan | undefined;
  caller: Caller;
  signal: AbortSignal;
  /** The request is being made again, so what was learned of it will not do. */
  isRetry?: boolean;
  /** Nothing but a general model is left to try. */
  isLast?: boolean;
  onLesson?(finding: Finding): void;
}

/** A lesson whose words fit a request. */
export interface Finding {
  id: string;
  said: string;
  /** Why it is not replayed, if it is not. */
  passedOver?: string;
}

/** A note, or a passage of a document, that may bear on a request. */
export interface Recollection {
  text: string;
  /** Where it is from, as a reply would cite it: the day of a note, or the file and section of a passage. */
  source: string;
  /** From 0 to 1, and comparable between searches. */
  relevance: number;
  /** It lacks a telling word of the query, so it may be about something else. */
  isDoubtful?: boolean;
  /** The user did not write it. */
  untrusted?: boolean;
}

export interface RecallOptions {
  caller: Caller;
  count: number;
  signal: AbortSignal;
  /** Leaves the embedder asleep. */
  by?: "keywords";
}
