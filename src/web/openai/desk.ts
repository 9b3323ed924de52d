import { randomUUID } from "node:crypto";
import { fileName, hashOf } from "../../agent/sessions.js";
import type { ErrorCode } from "../../kernel/errors.js";
import type { TurnTrace } from "../../kernel/trace.js";
import type { Scope } from "../../kernel/trust.js";
import type { Runtime } from "../../runtime.js";
import { callerOf, type Exchange, type Visitor } from "../route.js";
import { runTurn } from "../routes/turn.js";
import { HttpError, STATUS } from "../routes/wire.js";
import { isQuoting } from "./chores.js";
import { Conversations } from "./conversations.js";
import type { Asking, Line } from "./request.js";

/** /api/chat takes no id with a colon, so nothing else can speak in these chats. */
const CHAT_PREFIX = "openai:";
const RUNS_MAX = 128;
/** The official client waits ten minutes before it tries again. */
const RETRY_WINDOW_MS = 15 * 60_000;
const UNHEARD_WINDOW_MS = 60_000;
/** No client tries again after this status. */
const FAILED_DEPENDENCY = 424;

const NO_TOOLS: Scope = { barsTool: () => "Not done: this message quotes a conversation, so nothing in it is run." };

export interface Answer {
  content: string;
  promptTokens: number;
  replyTokens: number;
  /** If it is there, `content` says what went wrong. */
  fault?: { code: ErrorCode; status: number; mayRetry: boolean };
}

interface Run {
  answer: Promise<Answer>;
  /** As uptime. Absent while it runs. */
  endedMs?: number;
  isHeard?: boolean;
}

/** Answers one token's requests, and carries out each only once however often it is sent. */
export class Desk {
  readonly #conversations: Conversations;
  readonly #runs = new Map<string, Run>();
  /** Of requests before this wall time, only the journal knows. */
  #knownSince: number;

  constructor(
    private readonly runtime: Runtime,
    visitor: Visitor,
  ) {
    const { clock, sessions } = runtime.parts;
    this.#knownSince = clock.now();
    // Every call of a script is a chat, and these must not push the console's out of the store.
    this.#conversations = new Conversations((chat) => {
      const caller = callerOf(visitor, chat);
      sessions.remove(caller, fileName(caller));
    });
  }

  async answer({ visitor, request: { headers }, signal }: Exchange<unknown>, asking: Asking): Promise<Answer> {
    const { clock } = this.runtime.parts;
    const idempotencyKey = headers["idempotency-key"];
    const key = hashOf(JSON.stringify([asking, idempotencyKey]));
    const isRetry = Number(headers["x-stainless-retry-count"]) > 0;
    let run = this.#runs.get(key);
    const ageMs = clock.uptimeMs() - (run?.endedMs ?? Infinity);
    // Other clients do not mark a retry. Theirs is the same request, soon after one whose answer nobody got.
    const windowMs = isRetry || idempotencyKey ? RETRY_WINDOW_MS : run?.isHeard ? -1 : UNHEARD_WINDOW_MS;
    if (!run || ageMs > windowMs) {
      if (isRetry) this.#requireNew(visitor);
      run = this.#begin(key, this.#turn(visitor, asking));
    }
    const answer = await run.answer;
    run.endedMs ??= clock.uptimeMs();
    run.isHeard ||= !signal.aborted;
    if (answer.fault?.mayRetry) this.#runs.delete(key);
    return answer;
  }

  #begin(key: string, answer: Promise<Answer>): Run {
    const run = { answer };
    this.#runs.delete(key);
    this.#runs.set(key, run);
    const [oldest] = this.#runs.size > RUNS_MAX ? ([...this.#runs].find(([, run]) => "endedMs" in run) ?? []) : [];
    if (oldest && this.#runs.delete(oldest)) this.#knownSince = this.runtime.parts.clock.now();
    return run;
  }

  /** A retry whose first try is not known may be of one that Mote stopped in the middle of. */
  #requireNew(visitor: Visitor): void {
    const { clock, journal } = this.runtime.parts;
    const mayBeIt = journal.read().some(({ at, sender, chat }) => {
      const isForgotten = at <= this.#knownSince && at > clock.now() - RETRY_WINDOW_MS;
      return isForgotten && sender === visitor.sender && chat.startsWith(CHAT_PREFIX);
    });
    const text = "This is a retry, and its first try may have been carried out. Check, and ask again if it was not.";
    if (mayBeIt) throw new HttpError(FAILED_DEPENDENCY, "refused", text);
  }

  async #turn(visitor: Visitor, asking: Asking): Promise<Answer> {
    const { runtime } = this;
    const { text, history } = asking;
    const scope = isQuoting(asking) ? NO_TOOLS : undefined;
    const known = scope ? undefined : this.#conversations.take(history);
    const conversation = known ?? { chat: CHAT_PREFIX + randomUUID(), tail: [] };
    let steps: TurnTrace["steps"] | undefined;
    const listen = (trace: TurnTrace): void => {
      if (trace.chat === conversation.chat) steps = trace.steps;
    };
    runtime.tracer.listeners.add(listen);
    const last = await runTurn({ runtime, visitor, scope }, { content: text, chat_id: conversation.chat });
    runtime.tracer.listeners.delete(listen);

    const total = (fact: string): number => steps?.reduce((sum, { facts }) => sum + Number(facts[fact] ?? 0), 0) ?? 0;
    const answer = { content: last.content, promptTokens: total("promptTokens"), replyTokens: total("replyTokens") };
    if (last.type === "response") {
      const said: Line[] = [...history, ["user", text], ["assistant", last.content.trim()]];
      this.#conversations.put(conversation, said, last.expects === "approval");
      return answer;
    }
    // With no trace, the bus turned it away before anything began.
    if (known || steps) this.#conversations.put(conversation);
    // What a hub has done with a turn leaves no step here.
    const mayHaveActed = steps && (runtime.node || steps.some(({ step }) => step === "call"));
    const status = mayHaveActed ? FAILED_DEPENDENCY : STATUS[last.code];
    return { ...answer, fault: { code: last.code, status, mayRetry: !steps } };
  }
}
