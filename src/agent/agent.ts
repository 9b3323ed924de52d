import { phrasebook } from "../home/phrasebook.js";
import type { Inbound } from "../kernel/bus.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { Response } from "../kernel/frames.js";
import type { Tracer } from "../kernel/trace.js";
import { staysLocal } from "../llm/order.js";
import type { Finding } from "../memory/parts.js";
import { assentIn, choose } from "../understand/choice.js";
import { type Plan, Planner } from "../understand/plan.js";
import type { Scene } from "../understand/scene.js";
import { type Understanding, understand, whyOff } from "../understand/understand.js";
import { type Wish, wishBehind } from "../understand/wish.js";
import { isCommand } from "./commands.js";
import { errandTools, missesUnit } from "./later-tools.js";
import { isFromMesh, type Lender, NODE_CHANNEL } from "./lender.js";
import type { Loop, LoopOptions } from "./loop.js";
import type { Question } from "./session.js";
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
  constructor(private readonly options: AgentOptions) {}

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
    const answered = question.expects === "hub" ? this.#answerHub(turn, question) : this.#answer(turn, question);
    return (await answered) ?? this.#request(turn, text, caller.area);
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

  /** Where the last turn's request was made, since its answer may come from another room. */
  #resumedScene({ session, inbound }: Turn): Scene {
    inbound.caller.area = session.lastTurn[0]?.area;
    return { home: this.options.home.within(inbound.caller.scope), area: inbound.caller.area };
  }

  async #answerHub(turn: Turn, question: Question): Promise<Response | undefined> {
    const lender = this.#hasExpired(question) ? undefined : this.#lenderFor(turn);
    const scene = this.#sceneOf(turn, turn.inbound.caller.area);
    return lender && (await import("./borrow.js")).answerHub(turn, lender, scene);
  }

  /** Undefined if the message is no answer. It is then a new request, and the question lapses. */
  async #answer(turn: Turn, question: Exclude<Question, { expects: "hub" }>): Promise<Response | undefined> {
    const { text, caller } = turn.inbound;
    const scene = this.#sceneOf(turn, caller.area);
    if (question.expects === "answer" && question.choices) {
      const answer = (await import("./ask.js")).answerIn(text, question.choices, scene);
      if (answer === undefined || this.#hasExpired(question)) return undefined;
      turn.begin(answer, { isAnswer: true });
      return this.#think(turn, this.#resumedScene(turn));
    }
    // An approval is for the very words that were asked, so the language must not change under it.
    const language = turn.session.entries.at(-1)?.language;
    const planner = new Planner(scene.home, language);
    const assent = assentIn(text, { ...scene, languages: [...new Set([language ?? "en", "en"])] });
    const isYes = assent === "yes" && question.expects === "approval";
    const plan =
      question.expects === "answer" ? await this.#planFor(turn, question, assent, scene, planner) : undefined;
    const isExpired = this.#hasExpired(question);
    // Long after the question, the name of some other device is a request of its own.
    const isNew =
      isExpired && question.expects === "answer" && plan?.devices.some(({ id }) => !question.devices.includes(id));
    if (isNew || (!plan && !isYes && assent !== "no")) return undefined;

    turn.begin(text, { isAnswer: true });
    caller.language = language;
    if ((plan || isYes) && isExpired) return carryOut(turn, planner.say("expired"), "reflex");
    if (isYes) return this.#approve(turn, question);
    return carryOut(
      turn,
      plan ?? planner.say("leftAlone"),
      (question.expects === "answer" && question.tier) || "reflex",
    );
  }

  /** A request about later is read again, with the devices or the time that the answer gives, and never runs now. */
  async #planFor(
    turn: Turn,
    question: Question & { expects: "answer" },
    assent: ReturnType<typeof assentIn>,
    scene: Scene,
    planner: Planner,
  ): Promise<Plan | undefined> {
    const { text } = turn.inbound;
    const { later } = question.wish ?? {};
    const isOfTime = later && question.devices.length === 0;
    const chosen = isOfTime ? undefined : await answerTo(question, text, assent, scene, planner);
    if (!later || !(isOfTime || chosen?.calls.length)) return chosen;
    const picks = [...(later.picks ?? []), chosen?.devices.map(({ id }) => id) ?? []];
    const pending = isOfTime ? { ...later, answer: text } : { ...later, picks };
    const area = turn.session.lastTurn[0]?.area;
    return (await this.#understand(turn, later.text, { ...scene, area, wish: undefined }, pending)).plan;
  }

  async #approve(
    turn: Turn,
    { calls, summary, tier, isPlanned }: Question & { expects: "approval" },
  ): Promise<Response> {
    await turn.session.sync();
    const scene = this.#resumedScene(turn);
    // One yes is good for one call, even if the next is just like it.
    const isApproved = (asked: string): boolean => asked === summary && turn.actions.length === 0;
    if (!isPlanned && (tier === "local" || tier === "remote")) {
      return (await this.#loop(turn, scene)).resume(calls, isApproved, tier);
    }
    await turn.call(calls, { isApproved });
    turn.inbound.signal.throwIfAborted();
    if (tier === "command" && !isPlanned) return (await import("./commands/turns.js")).finishUndo(turn);
    return turn.reply(turn.results(), tier, { isPlanned });
  }

  /** Both clocks must agree: one is stepped on a board with no RTC, and the other starts again at each boot. */
  #hasExpired({ at, uptimeMs }: Question): boolean {
    const { clock, config } = this.options;
    return [clock.now() - at, clock.uptimeMs() - uptimeMs].some(
      (ageMs) => ageMs < 0 || ageMs > config.APPROVAL_TIMEOUT_S * 1000,
    );
  }
}

const isModels = ({ tier }: Response): boolean => tier === "local" || tier === "remote";

function typeOf({ question, calls }: Plan): string {
  return question ? "ask" : calls.length > 0 ? "calls" : "say";
}

async function answerTo(
  asked: Question & { expects: "answer" },
  text: string,
  assent: ReturnType<typeof assentIn>,
  scene: Scene,
  planner: Planner,
): Promise<Plan | undefined> {
  const devices = asked.devices.flatMap((id) => scene.home.get(id) ?? []);
  const wish = asked.wish ?? (asked.order ? wishBehind(asked.order) : {});
  if (assent === "yes" && asked.isProposal) return planner.grant(devices, wish);
  const plan = choose(text, { devices, wish }, scene) ?? (assent === "yes" ? planner.which(devices, wish) : undefined);
  if (plan || assent || !scene.isSpoken) return plan;
  return (await import("../understand/hearing/hearing.js")).hearChoice(text, { devices, wish }, scene);
}

async function carryOut(turn: Turn, plan: Plan, tier: "reflex" | "local"): Promise<Response> {
  const { calls, text, question, wish, language } = plan;
  turn.inbound.caller.language = language;
  turn.plan = plan;
  if (calls.length > 0) await turn.call(calls);
  turn.inbound.signal.throwIfAborted();
  // An approval comes first, and a reply asks only one thing.
  const asking = turn.isWaiting ? undefined : question;
  // How a time was taken is worth saying only if something came of it.
  const isMoot = plan.isLater && calls.length > 0 && !turn.isWaiting && !turn.actions.some(hasRun);
  const said = question
    ? [turn.results(), asking ? text : phrasebook(language).say("restLeft")]
    : [isMoot ? undefined : text, turn.results()];
  const devices = asking?.devices.map(({ id }) => id) ?? [];
  const isAbout = (calls.length === 0 || plan.isLater) && !question && plan.devices.length > 0;
  return turn.reply(said.filter(Boolean).join(" "), tier, {
    isPlanned: true,
    wish: isMoot ? plan.ifRefused : wish,
    devices: isAbout ? plan.devices.map(({ id }) => id) : undefined,
    question: asking && { ...asking, expects: "answer", devices, tier },
  });
}

/** An error must not hide what the turn had already done. */
function withDeeds(error: unknown, { actions }: Turn): unknown {
  const done = actions.filter((action) => isDeed(action) && hasRun(action)).map(({ text }) => text);
  return error instanceof MoteError && done.length > 0
    ? new MoteError(error.code, [error.message, ...done].join(" "))
    : error;
}
