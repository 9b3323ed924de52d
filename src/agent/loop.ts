import type { Home } from "../home/home.js";
import { abortable, type Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError } from "../kernel/errors.js";
import type { Response, Tier } from "../kernel/frames.js";
import type { Helpers } from "../llm/helpers.js";
import type { AssistantMessage, Call, Completion, ModelRequest, Models, Profile } from "../llm/model.js";
import { promptTokens } from "../llm/tokens.js";
import type { Memory } from "../memory/memory.js";
import { REMEMBER } from "../memory/words/orders.js";
import type { Action, Proposal } from "../toolbox/action.js";
import type { Registry } from "../toolbox/registry.js";
import type { Tool, ToolCall } from "../toolbox/tool.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import type { Clause } from "../understand/prose/clause.js";
import type { Intent } from "../understand/prose/intent.js";
import { changesAsked, objectionTo } from "../understand/prose/permission.js";
import type { Scene } from "../understand/scene.js";
import { questionOf } from "./ask.js";
import { atHand } from "./at-hand.js";
import { type BackgroundOptions, loadBackground } from "./background.js";
import { Breaker } from "./breaker.js";
import type { Brief } from "./brief.js";
import { cacheKeyOf } from "./cache-key.js";
import { type Reading, readCompletion } from "./completion.js";
import { deedsOf, mayOnlyLook, undoneOf } from "./deeds.js";
import { isOfMemory, unitOf } from "./later-tools.js";
import { propose, withoutClaims } from "./plan.js";
import { Prompt, type PromptParts } from "./prompt.js";
import { Recalled } from "./recalled.js";
import { readRequest } from "./request.js";
import { shortlist, withOpenContent } from "./shortlist.js";
import { streamTo } from "./stream.js";
import { Truth } from "./truth.js";
import { cutOff, type Gate, hasRun, isDeed, type Turn, wentWell } from "./turn.js";

/** A prompt that overflowed is sent again at no more than this share of its size, whatever the server said. */
const RETRY_SHARE = 0.8;

export interface LoopOptions extends BackgroundOptions {
  config: Config;
  clock: Clock;
  models: Models & Helpers;
  toolbox: Toolbox;
  registry: Registry;
  home: Home;
  memory: Memory;
}

/** The ReAct loop, for one turn: ask the model, make its calls, show it the results, until it answers. */
export class Loop {
  readonly #request: string;
  readonly #intent: Intent;
  readonly #prompt: Prompt;
  readonly #truth: Truth;
  readonly #breaker: Breaker;
  readonly #gate: Gate;
  readonly #brief: Brief | undefined;
  readonly #recalled: Recalled | undefined;
  readonly #streamed = new Set<string>();
  #hasGivenUp = false;
  #hasWithheld = false;
  /** Only the first step can have one. */
  #cacheKey: string | undefined;
  /** Whichever model spoke last. */
  #tier: Tier = "remote";

  /** For the session's last turn, which has begun. */
  static async open(turn: Turn, scene: Scene, options: LoopOptions, brief?: Brief): Promise<Loop> {
    const { config, clock, registry, toolbox, memory, models: helpers } = options;
    const { home } = scene;
    const { caller, signal, emit } = turn.inbound;
    const { plan, route } = turn.session.notes;
    await abortable(registry.update(), signal);
    const usable = toolbox.usableBy(caller);
    const isOffered = ({ effect }: Tool): boolean => effect === "read" || !plan;
    const { request, intent: literal } = readRequest(turn.session.lastTurn, scene, usable);
    // A sub-agent works from its brief alone.
    const recalled = brief ? undefined : new Recalled(turn, request, memory);
    const intent = recalled?.intentOf(literal, scene) ?? literal;
    await recalled?.gather(usable, intent);
    const shown = atHand(usable, registry, request, turn.session.entries);
    const tools = shown
      .filter(isOffered)
      .map((tool) => ({ ...tool, parameters: registry.parameters(tool), unit: unitOf(tool, registry) }));
    const onStatus = (content: string): void => emit({ type: "status", content });
    const skills = await options.skills();
    const parts: PromptParts = {
      ...{ turn, request, intent, tools, home, config, brief, recalled, nowMs: clock.now() },
      withheld: shown.filter((tool) => !isOffered(tool)).map(({ name }) => name),
      background: loadBackground(
        caller,
        usable,
        skills,
        options,
        recalled && memory.has("notes") ? await memory.notes() : undefined,
      ),
      shortlist: recalled?.deed
        ? { calls: [recalled.deed], tools: [] }
        : await shortlist(request, brief ? tools : tools.filter((tool) => !isOfMemory(tool)), {
            config,
            route,
            helpers,
            skills,
            signal,
            onStatus,
          }),
    };
    if (brief?.hasMaterial) parts.shortlist = withOpenContent(parts.shortlist, tools);
    return new Loop(turn, usable, parts, options);
  }

  private constructor(
    private readonly turn: Turn,
    private readonly usable: Tool[],
    parts: PromptParts,
    private readonly options: LoopOptions,
  ) {
    const { request, intent, tools, background, home, brief, recalled } = parts;
    this.#recalled = recalled;
    this.#brief = brief;
    this.#request = request;
    this.#intent = intent;
    this.#cacheKey = recalled?.isEmpty ? cacheKeyOf(turn, request, intent, tools, background) : undefined;
    this.#prompt = new Prompt(parts);
    // An agent that can change nothing, and was not asked to, retells the deeds of others and claims none.
    const isRetelling = brief?.hasMaterial && !intent.wantsChange && tools.every(({ effect }) => effect === "read");
    this.#truth = new Truth(turn, isRetelling ? { ...intent, isFiction: true } : intent, home, recalled);
    this.#breaker = new Breaker(turn.actions, turn.session.lastTurn, (id) => changesAsked(intent, id));
    this.#gate = {
      isModels: true,
      veto: (proposal) => this.#veto(proposal),
      repeated: this.#breaker.repeated,
      abreast: (calls) => this.#abreast(calls),
    };
  }

  /** Once it has run: whether the model came to an answer, and all that the request took was at least sent. */
  get hasSucceeded(): boolean {
    const { wantsChange, wantsErrand } = this.#intent;
    if (this.#hasGivenUp || undoneOf(this.turn, this.#intent).length > 0) return false;
    if (this.#tier === "local" && this.#prompt.isPartial) return false;
    const { actions } = this.turn;
    if (actions.length > 0 && actions.every((action) => !isDeed(action) && !wentWell(action))) return false;
    // It could have acted, and only said that it had.
    const isAble = this.usable.some(({ effect }) => effect !== "read") && !this.#truth.asksNoChange;
    const isAsked = this.#intent.clauses.some(({ mood }) => mood !== "question");
    if (this.#hasWithheld && isAble && isAsked && deedsOf(this.turn).length === 0) return false;
    const isConditional = this.#intent.isHedged && this.#tier === "remote" && !this.#hasWithheld;
    return deedsOf(this.turn).length > 0 || isConditional || !(wantsChange || wantsErrand);
  }

  /** Takes a turn up again after a yes. The calls that waited behind the approved one pass the same gate as any. */
  async resume(calls: readonly ToolCall[], isApproved: Gate["isApproved"], tier: Tier): Promise<Response> {
    this.#tier = tier;
    return this.#afterCalls(await this.turn.call(calls, { ...this.#gate, isApproved })) ?? this.run();
  }

  async run(): Promise<Response> {
    const { turn, options } = this;
    const { outage } = options.home;
    if (outage && !turn.actions.some(hasRun) && this.#intent.clauses.some(({ isUnknown }) => isUnknown))
      throw cutOff(outage);
    const toolNames = options.registry.all().map(({ name }) => name);
    const stepsMax = this.#brief?.stepsMax ?? options.config.LOOP_STEPS_MAX;
    for (let step = 0; step < stepsMax; step++) {
      const completion = await this.#think();
      if (completion instanceof MoteError) return this.#giveUp(`The model did not finish. ${completion.message}`);
      const reading = readCompletion(completion, turn, toolNames);
      const response = reading.message.calls?.length
        ? await this.#act(reading.message)
        : this.#answer(reading, completion.truncated);
      if (response) return response;
    }
    return this.#giveUp(`I stopped after ${stepsMax} steps (${this.#brief ? "limits.max_steps" : "LOOP_STEPS_MAX"}).`);
  }

  /** A failure is returned rather than thrown once something has run: that stays done whatever became of the model. */
  async #think(): Promise<Completion | MoteError> {
    const { inbound, trace, actions, session } = this.turn;
    const { route, plan } = session.notes;
    const cacheKey = this.#cacheKey;
    this.#cacheKey = undefined;
    const { signal, emit, caller } = inbound;
    let stream: (delta: string) => void;
    let last: ModelRequest | undefined;
    const build = (profile: Profile, hasOverflowed?: boolean): ModelRequest => {
      // A plan is checked as a whole, by other rules.
      stream = plan ? () => {} : streamTo(emit, this.#truth, this.#streamed);
      last = this.#prompt.build(
        profile,
        hasOverflowed && last ? Math.floor(promptTokens(last) * RETRY_SHARE) : undefined,
      );
      return last;
    };
    try {
      const { profile, ...completion } = await (this.#brief ?? this.options.models).complete(build, {
        signal,
        route,
        cacheKey,
        isBackground: caller.cause !== undefined,
        request: this.#request,
        onText: (delta) => stream(delta),
        onStatus: (content) => emit({ type: "status", content }),
      });
      const { tier, name } = profile;
      this.#tier = tier;
      this.turn.remark ??= completion.notice;
      trace.step("model", { tier, model: name, ...completion.usage, text: completion.message.content || undefined });
      return completion;
    } catch (error) {
      if (error instanceof MoteError && !signal.aborted && actions.some(hasRun)) return error;
      throw error;
    }
  }

  async #act(message: AssistantMessage): Promise<Response | undefined> {
    // The words that come with a call are a guess at its result, so the history does without them.
    const actions = await this.turn.perform({ ...message, content: "" }, this.#gate);
    await this.#recalled?.follow(actions);
    return this.#afterCalls(actions);
  }

  /** Undefined to go round again. */
  #afterCalls(actions: Action[]): Response | undefined {
    const { turn } = this;
    turn.inbound.signal.throwIfAborted();
    if (turn.isWaiting) return turn.reply(this.#truth.deedsTold(), this.#tier);
    if (turn.asking) {
      const { text, choices } = questionOf(turn.asking, this.#truth);
      const question = { expects: "answer" as const, devices: [], choices };
      return turn.reply(`${this.#truth.deedsTold()} ${text}`.trim(), this.#tier, { question });
    }
    // A small model adds nothing to a result that speaks for itself, and takes seconds to do it.
    const speaks = actions.every(({ outcome, proposal }) => outcome !== "done" || proposal?.tool.speaks);
    if (this.#tier === "local" && speaks && this.#prompt.isCovered) {
      const rest = this.#prompt.isPartial ? " I could not work out the rest, and did nothing about it." : "";
      return turn.reply(turn.results() + rest, "local", { isSettled: rest === "" && this.#isMet });
    }
    return this.#breaker.isStuck(actions)
      ? this.#giveUp("I stopped, because the model was getting nowhere.")
      : undefined;
  }

  /** Undefined to give the model one chance to do what it only talked about. */
  #answer({ message, isBroken }: Reading, truncated: boolean): Response | undefined {
    const plan = this.turn.session.notes.plan && withoutClaims(message.content, this.options.home);
    if (plan) return propose(this.turn, { text: plan, untrusted: this.turn.session.isTainted }, this.#tier);
    const { text, withheld } = this.#truth.compose(message.content);
    this.#hasWithheld = withheld;
    const isEmptyClaim = withheld && !this.turn.actions.some(isDeed) && !this.#intent.objection;
    // The local model decodes greedily, so it would only say the same again.
    if ((isBroken || isEmptyClaim) && this.#tier === "remote" && !this.#prompt.isCorrecting) {
      this.#prompt.isCorrecting = true;
      return undefined;
    }
    if (text === "") {
      const unchanged = this.#truth.asksNoChange ? "" : ", and nothing was changed";
      return this.#giveUp(`The model gave no usable answer${unchanged}.${this.#brief ? "" : " Try /retry."}`);
    }
    const extras = { native: message.native, isSettled: this.#isMet };
    const said = truncated && !withheld ? `${text} […]` : text;
    return this.turn.reply(this.#recalled?.cited(said) ?? said, this.#tier, extras);
  }

  get #isMet(): boolean {
    const { wantsChange, wantsErrand } = this.#intent;
    if (undoneOf(this.turn, this.#intent).length > 0) return false;
    return !(wantsChange || wantsErrand) || this.turn.actions.some((action) => isDeed(action) && wentWell(action));
  }

  /** The reads that come first, each of which may take a block of the pool. A script may take several. */
  #abreast(calls: readonly Call[]): number {
    const isRead = (call: Call): boolean =>
      this.usable.some(
        ({ name, effect, asks, delegates }) => name === call.name && effect === "read" && !asks && !delegates,
      );
    const other = calls.findIndex((call) => !isRead(call));
    return Math.min(other === -1 ? calls.length : other, this.options.config.POOL_BLOCKS);
  }

  #giveUp(why: string): Response {
    this.#hasGivenUp = true;
    return this.turn.reply(`${this.#truth.compose("").text} ${why}`.trim(), this.#tier);
  }

  /** Why the user's own words rule a call out, if they do. */
  #veto(proposal: Proposal): string | undefined {
    const { tool, devices = [] } = proposal;
    if (tool.effect === "read") return undefined;
    const noted = this.#recalled?.objectionTo(proposal, this.#intent);
    if (noted) return noted;
    if (devices.length > 0) return objectionTo(this.#intent, devices, this.options.home, tool.name);
    const { clauses, answer, objection } = this.#intent;
    if (answer === "no") return objection;
    // What is picked from a list may be played or the like, but it takes more than that to use an owner's tools.
    if (answer === "pick" && (tool.role ?? "owner") !== "owner") return undefined;
    // A question may need a command to answer it, but never a write; and "don't" needs nothing, but may be a fact to note.
    const rulesOut = ({ mood, tool: wished }: Clause): boolean =>
      (mood === "negation" && tool.name !== REMEMBER) ||
      (mood === "question" && wished !== tool.name && !mayOnlyLook(tool));
    return clauses.every(rulesOut) ? objection : undefined;
  }
}
