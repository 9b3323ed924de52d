import type { Response } from "../kernel/frames.js";
import { assentIn, choose } from "../understand/choice.js";
import { type Plan, Planner } from "../understand/plan.js";
import type { Scene } from "../understand/scene.js";
import type { Understanding } from "../understand/understand.js";
import { type Wish, wishBehind } from "../understand/wish.js";
import { carryOut } from "./carry-out.js";
import type { Lender } from "./lender.js";
import type { Loop, LoopOptions } from "./loop.js";
import type { Question } from "./session.js";
import type { Turn } from "./turn.js";

/** What an answer needs of the agent, to take up the request that was asked about. */
interface Resuming {
  sceneOf(turn: Turn, area: string | undefined): Scene;
  lenderFor(turn: Turn): Lender | undefined;
  understand(turn: Turn, text: string, scene: Scene, pending: Wish["later"]): Promise<Understanding>;
  loop(turn: Turn, scene: Scene): Promise<Loop>;
}

/** Takes a message as the answer to its chat's open question. */
export class Answers {
  constructor(
    private readonly options: Pick<LoopOptions, "home" | "clock" | "config">,
    private readonly agent: Resuming,
  ) {}

  /** Undefined if the message is no answer. It is then a new request, and the question lapses. */
  take(turn: Turn, question: Question): Promise<Response | undefined> {
    return question.expects === "hub" ? this.#answerHub(turn, question) : this.#answer(turn, question);
  }

  /** Where the last turn's request was made, since its answer may come from another room. */
  #resumedScene({ session, inbound }: Turn): Scene {
    inbound.caller.area = session.lastTurn[0]?.area;
    return { home: this.options.home.within(inbound.caller.scope), area: inbound.caller.area };
  }

  async #answerHub(turn: Turn, question: Question): Promise<Response | undefined> {
    const lender = this.#hasExpired(question) ? undefined : this.agent.lenderFor(turn);
    const scene = this.agent.sceneOf(turn, turn.inbound.caller.area);
    return lender && (await import("./borrow.js")).answerHub(turn, lender, scene);
  }

  async #answer(turn: Turn, question: Exclude<Question, { expects: "hub" }>): Promise<Response | undefined> {
    const { text, caller } = turn.inbound;
    const scene = this.agent.sceneOf(turn, caller.area);
    if (question.expects === "answer" && question.choices) {
      const answer = (await import("./ask.js")).answerIn(text, question.choices, scene);
      if (answer === undefined || this.#hasExpired(question)) return undefined;
      turn.begin(answer, { isAnswer: true });
      return (await this.agent.loop(turn, this.#resumedScene(turn))).run();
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
    return (await this.agent.understand(turn, later.text, { ...scene, area, wish: undefined }, pending)).plan;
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
      return (await this.agent.loop(turn, scene)).resume(calls, isApproved, tier);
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
