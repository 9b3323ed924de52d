import type { Inbound } from "../kernel/bus.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { Response } from "../kernel/frames.js";
import type { Tracer } from "../kernel/trace.js";
import { staysLocal } from "../llm/order.js";
import type { Finding } from "../memory/parts.js";
import type { Plan } from "../understand/plan.js";
import type { Scene } from "../understand/scene.js";
import { type Understanding, understand, whyOff } from "../understand/understand.js";
import type { Wish } from "../understand/wish.js";
import { Answers } from "./answers.js";
import { carryOut } from "./carry-out.js";
import { isCommand } from "./commands.js";
import { errandTools, missesUnit } from "./later-tools.js";
import { isFromMesh, type Lender, NODE_CHANNEL } from "./lender.js";
import type { Loop, LoopOptions } from "./loop.js";
import type { Sessions } from "./sessions.js";
import { cutOff, hasRun, isDeed, Turn } from "./turn.js";

/** After this long, "it" no longer means the devices of the last turn. */
const RECALL_MS = 30 * 60_000;

export interface AgentOptions extends LoopOptions {
  sessions: Sessions;
  tracer: Tracer;
  /** Absent unless this is a node, and its hub may be a Mote. */
  lender(): Lender | undefined;
}

/** What a command can have the agent do. */
export interface Desk extends AgentOptions {
  /** Takes a request like any other. */
  ask(text: string, area: string | undefined): Promise<Response>;
  /** Has a model work on the turn that has begun. */
  think(): Promise<Response>;
}

/** Takes each message the cheapest way that can handle it: command, answer to a question, reflex, interpreter, loop. */
export class Agent {
  readonly #answers: Answers;

  constructor(private readonly options: AgentOptions) {
    this.#answers = new Answers(options, {
      sceneOf: (...args) => this.#sceneOf(...args),
      lenderFor: (turn) => this.#lenderFor(turn),
      understand: (...args) => this.#understand(...args),
      loop: (...args) => this.#loop(...args),
    });
  }

  handle(inbound: Inbound): Promise<Response> {
    const { sessions, tracer, toolbox, clock, config, memory } = this.options;
    if (config.HUB_URL && config.NODE_AREA && inbound.caller.channel !== NODE_CHANNEL)
      inbound.caller.area ??= config.NODE_AREA;
    return sessions.use(inbound.caller, async (session) => {
      const turn = new Turn(inbound, session, tracer.begin(inbound.caller, inbound.text), toolbox, clock);
      try {
        turn.recover();
        if (inbound.thread === "broken") session.lapse();
        if (inbound.thread === "new" && session.entries.length > 0) session.replace([], {});
        const wasAsking = session.question?.expects === "approval";
        const response = await this.#route(turn);
        if (wasAsking || response.expects === "approval") await session.sync();
        const isWorkedOut = turn.actions.length > 0 && isModels(response) && memory.isOn("experience");
        // A command may be an undo, however long after.
        if (isWorkedOut || memory.mayHaveUsedLesson(response.tier === "command" ? 0 : turn.before[0]?.at))
          await (await import("./learning.js")).learnFrom(turn, response, this.options);
        turn.trace.end(response.tier, response.content);
        return response;
      } catch (error) {
        const failure = withDeeds(error, turn);
        turn.trace.end(`error:${failure instanceof MoteError ? failure.code : "internal"}`, messageOf(failure));
        throw failure;
      }
    });
  }

  async #route(turn: Turn): Promise<Response> {
    const { text, caller } = turn.inbound;
    if (isCommand(text)) {
      const ask: Desk["ask"] = (request, area) => this.#request(turn, request, area);
      const think: Desk["think"] = () => this.#think(turn, this.#sceneOf(turn, caller.area));
      return (await import("./commands/index.js")).runCommand(text, turn, { ...this.options, ask, think });
    }
    const { question } = turn.session;
    if (!question) return this.#request(turn, text, caller.area);
    return (await this.#answers.take(turn, question)) ?? this.#request(turn, text, caller.area);
  }

  async #request(turn: Turn, text: string, area: string | undefined): Promise<Response> {
    const { config, home } = this.options;
    turn.inbound.caller.area = area;
    const scene = this.#sceneOf(turn, area);
    turn.begin(text);
    if (turn.session.notes.plan) {
      const understood = (): Promise<Understanding> => this.#understand(turn, text, scene);
      return (await import("./plan.js")).draft(turn, config, understood, () => this.#think(turn, scene));
    }
    const { plan, tier } = await this.#understand(turn, text, scene);
    const lender = this.#lenderFor(turn);
    const borrowed =
      lender && (await (await import("./borrow.js")).borrow(turn, lender, { plan, scene }, this.options));
    if (borrowed) return borrowed;
    if (plan?.lacks === "device" && home.outage) throw cutOff(home.outage);
    turn.onlyBy = plan?.onlyBy;
    return plan && !plan.onlyBy ? carryOut(turn, plan, tier) : this.#think(turn, scene);
  }

  #lenderFor({ inbound: { caller }, session: { notes } }: Turn): Lender | undefined {
    const { config, lender } = this.options;
    // A scope holds only on this board, so what it bars could be had by way of the hub.
    const isBarred = isFromMesh(caller.channel) || caller.scope || notes.plan || staysLocal(config, notes.route);
    return config.NODE_BORROW && !isBarred ? lender() : undefined;
  }

  async #understand(turn: Turn, text: string, scene: Scene, pending?: Wish["later"]): Promise<Understanding> {
    const { config, models: helpers, registry, skills, clock, memory } = this.options;
    const { signal, emit, caller } = turn.inbound;
    const onStatus = (content: string): void => emit({ type: "status", content });
    const onLesson = (finding: Finding): void => {
      turn.finding = finding;
      turn.trace.step("experience", { lesson: finding.id, said: finding.said, passedOver: finding.passedOver });
    };
    const understanding = await understand(text, scene, {
      config,
      helpers,
      signal,
      onStatus,
      pending,
      nowMs: clock.now(),
      route: turn.session.notes.route,
      remembered: (plain, isLast) =>
        memory.read({ text, scene, plain, isLast, caller, signal, isRetry: turn.isRetry, onLesson }),
      beyond: async () => ({ tools: await errandTools(registry), skills: await skills() }),
    });
    const { plan, tier, judgements, problem, errands = [] } = understanding;
    const errand = errands.find(({ calls }) => calls.length > 0);
    if (config.REFLEX)
      turn.trace.step("reflex", { plan: plan && tier === "reflex" && !errand ? typeOf(plan) : "abstained" });
    for (const { choice, probability, rivals } of judgements) {
      const devices = rivals.map(({ name }) => name).join(", ") || undefined;
      turn.trace.step("interpreter", { choice, probability: Number(probability.toFixed(3)), devices });
    }
    if (problem && !plan && !whyOff(config)) turn.trace.step("interpreter", { problem });
    if (errand) turn.trace.step("errand", { choice: errand.name, probability: Number(errand.probability.toFixed(3)) });
    return plan && (await missesUnit(plan.calls, registry)) ? { ...understanding, plan: undefined } : understanding;
  }

  #sceneOf(turn: Turn, area: string | undefined): Scene {
    const { session, inbound } = turn;
    const { config, clock } = this.options;
    const home = this.options.home.within(inbound.caller.scope);
    const { language } = session;
    // The chat's own language is tried first.
    const languages = config.LANGUAGES.toSorted((a, b) => Number(b === language) - Number(a === language));
    const hasHub = this.#lenderFor(turn) !== undefined;
    return { home, area, isSpoken: inbound.isSpoken, languages, hasHub, ...session.recall(clock.now() - RECALL_MS) };
  }

  async #loop(turn: Turn, scene: Scene): Promise<Loop> {
    return (await import("./loop.js")).Loop.open(turn, scene, this.options);
  }

  async #think(turn: Turn, scene: Scene): Promise<Response> {
    return (await this.#loop(turn, scene)).run();
  }
}

const isModels = ({ tier }: Response): boolean => tier === "local" || tier === "remote";

function typeOf({ question, calls }: Plan): string {
  return question ? "ask" : calls.length > 0 ? "calls" : "say";
}

/** An error must not hide what the turn had already done. */
function withDeeds(error: unknown, { actions }: Turn): unknown {
  const done = actions.filter((action) => isDeed(action) && hasRun(action)).map(({ text }) => text);
  return error instanceof MoteError && done.length > 0
    ? new MoteError(error.code, [error.message, ...done].join(" "))
    : error;
}
