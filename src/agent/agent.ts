import { fold } from "../home/names.js";
import type { Inbound } from "../kernel/bus.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { Response } from "../kernel/frames.js";
import type { Tracer } from "../kernel/trace.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import { choose } from "../understand/choice.js";
import { hasQuestionMark, WORDS } from "../understand/language.js";
import { LEFT_ALONE, type Plan } from "../understand/plan.js";
import { reflex } from "../understand/reflex.js";
import type { Scene } from "../understand/target.js";
import { finishUndo, runCommand } from "./commands.js";
import type { Loop, LoopOptions } from "./loop.js";
import type { Question } from "./session.js";
import type { Sessions } from "./sessions.js";
import { cutOff, hasRun, isDeed, Turn } from "./turn.js";

const COMMAND = /^\/[a-z]+(\s|$)/i;
const EXPIRED = "That question has expired, so nothing was done. Ask again if you still want it.";

export interface AgentOptions extends LoopOptions {
  toolbox: Toolbox;
  sessions: Sessions;
  tracer: Tracer;
}

/** Takes each message the cheapest way that can handle it: command, answer to a question, reflex, model. */
export class Agent {
  constructor(private readonly options: AgentOptions) {}

  handle(inbound: Inbound): Promise<Response> {
    const { sessions, tracer, toolbox, clock } = this.options;
    return sessions.use(inbound.caller, async (session) => {
      const turn = new Turn(inbound, session, tracer.begin(inbound.caller, inbound.text), toolbox, clock);
      try {
        turn.recover();
        const response = await this.#route(turn);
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
    if (COMMAND.test(text)) return runCommand(turn, (request, area) => this.#request(turn, request, area));
    const { question } = turn.session;
    return (question && (await this.#answer(turn, question))) ?? this.#request(turn, text, caller.area);
  }

  async #request(turn: Turn, text: string, area: string | undefined): Promise<Response> {
    const { config, home } = this.options;
    turn.inbound.caller.area = area;
    const scene: Scene = { home, area, recent: turn.session.recentDevices };
    turn.begin(text);
    const plan = config.REFLEX ? reflex(text, scene) : undefined;
    if (config.REFLEX) turn.trace.step("reflex", { plan: plan?.type ?? "abstained" });
    if (plan?.type === "say" && plan.isUnknown && home.outage) throw cutOff(home.outage);
    return plan ? carryOut(turn, plan) : (await this.#loop(turn, text, scene)).run();
  }

  async #loop(turn: Turn, request: string, scene: Scene): Promise<Loop> {
    const { Loop } = await import("./loop.js");
    return new Loop(turn, request, scene, this.options);
  }

  /** Undefined if the message is no answer. It is then a new request, and the question lapses. */
  async #answer(turn: Turn, question: Question): Promise<Response | undefined> {
    const { home } = this.options;
    const { text } = turn.inbound;
    const said = hasQuestionMark(text) ? "" : fold(text);
    const choices = question.expects === "answer" ? question.devices.flatMap((id) => home.get(id) ?? []) : [];
    const plan = question.expects === "answer" ? choose(text, choices, question.order, home) : undefined;
    const isYes = question.expects === "approval" && WORDS.yes.test(said);
    if (!plan && !isYes && !WORDS.no.test(said)) return undefined;

    turn.begin(text, true);
    if ((plan || isYes) && this.#hasExpired(question)) return turn.reply(EXPIRED, "reflex");
    if (isYes) return this.#approve(turn, question);
    return plan ? carryOut(turn, plan) : turn.reply(LEFT_ALONE, "reflex");
  }

  async #approve(turn: Turn, { calls, summary, tier }: Question & { expects: "approval" }): Promise<Response> {
    const [request] = turn.session.lastTurn;
    const scene: Scene = { home: this.options.home, area: request?.area };
    turn.inbound.caller.area = scene.area;
    // One yes is good for one call, even if the next is just like it.
    const isApproved = (asked: string): boolean => asked === summary && turn.actions.length === 0;
    if (tier === "local" || tier === "remote") {
      return (await this.#loop(turn, request?.message.content ?? "", scene)).resume(calls, isApproved, tier);
    }
    await turn.call(calls, { isApproved });
    turn.inbound.signal.throwIfAborted();
    return tier === "command" ? finishUndo(turn) : turn.reply(turn.results(), tier);
  }

  /** Both clocks must agree: one is stepped on a board with no RTC, and the other starts again at each boot. */
  #hasExpired({ at, uptimeMs }: Question): boolean {
    const { clock, config } = this.options;
    return [clock.now() - at, clock.uptimeMs() - uptimeMs].some(
      (ageMs) => ageMs < 0 || ageMs > config.APPROVAL_TIMEOUT_S * 1000,
    );
  }
}

async function carryOut(turn: Turn, plan: Plan): Promise<Response> {
  if (plan.type === "say") return turn.reply(plan.text, "reflex");
  if (plan.type === "ask") {
    return turn.reply(plan.text, "reflex", {
      question: { expects: "answer", devices: plan.devices.map(({ id }) => id), order: plan.order },
    });
  }
  await turn.call(plan.calls);
  turn.inbound.signal.throwIfAborted();
  return turn.reply(turn.results(), "reflex");
}

/** An error must not hide what the turn had already done. */
function withDeeds(error: unknown, { actions }: Turn): unknown {
  const done = actions.filter((action) => isDeed(action) && hasRun(action)).map(({ text }) => text);
  return error instanceof MoteError && done.length > 0
    ? new MoteError(error.code, [error.message, ...done].join(" "))
    : error;
}
