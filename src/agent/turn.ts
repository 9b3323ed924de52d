import { phrasebook } from "../home/phrasebook.js";
import type { Inbound } from "../kernel/bus.js";
import type { Clock } from "../kernel/clock.js";
import { MoteError } from "../kernel/errors.js";
import type { Response, Tier } from "../kernel/frames.js";
import { clip } from "../kernel/text.js";
import type { Trace } from "../kernel/trace.js";
import type { AssistantMessage, Call, Message } from "../llm/model.js";
import type { Finding } from "../memory/parts.js";
import type { Action, ActionRequest, Proposal } from "../toolbox/action.js";
import type { ToolCall } from "../toolbox/tool.js";
import type { Toolbox } from "../toolbox/toolbox.js";
import type { Plan } from "../understand/plan.js";
import { ANSWERED_ELSEWHERE } from "./lender.js";
import type { Entry, Question, Session } from "./session.js";

const PROGRESS_CHARS_MAX = 300;

const UNKNOWN_RESULT = "Mote stopped while this ran, so its outcome is unknown. Do not repeat it unless asked to.";
const PLANNING = "Not done: nothing changes in plan mode until /execute.";

type Open<Q> = Q extends { expects: Response["expects"] } ? Omit<Q, "at" | "uptimeMs"> : never;
interface ReplyExtras {
  question?: Open<Question>;
  native?: AssistantMessage["native"];
  wish?: Entry["wish"];
  devices?: string[];
  isPlanned?: boolean;
  isSettled?: boolean;
}

export interface Gate extends Pick<ActionRequest, "veto" | "repeated" | "isApproved"> {
  /** A model made the calls, so text from outside may be behind them. */
  isModels?: boolean;
  /** How many of these calls, from the first on, may run side by side. */
  abreast?(calls: readonly Call[]): number;
}

/** Whether the call was meant to change something. An invalid one counts too, and a script only if it broke off. */
export function isDeed(action: Action): boolean {
  const tool = action.proposal?.tool;
  return tool?.effect !== "read" && !(tool?.delegates && wentWell(action));
}

/** The deeds among the calls that an action made itself. Nobody can be asked to approve those. */
function innerDeeds({ inner = [] }: Action): Action[] {
  return inner.flatMap((each) => [...innerDeeds(each), { ...each, needsApproval: false }]).filter(isDeed);
}

const isSameCall = (a: Call, b: Call): boolean => JSON.stringify([a.name, a.args]) === JSON.stringify([b.name, b.args]);

export function hasRun({ outcome }: Action): boolean {
  return outcome !== "refused";
}

export function wentWell({ outcome }: Action): boolean {
  return outcome === "done" || outcome === "confirmed" || outcome === "started";
}

/** A device that cannot be found while a source is down may well be one of that source's. */
export function cutOff(outage: string): MoteError {
  return new MoteError("unavailable", `Nothing was changed: I know no such device right now. ${outage}`);
}

let callSerial = 0;

/** One message being handled: what it has done so far, written to its session as it happens. */
export class Turn {
  readonly actions: Action[] = [];
  /** The request is being made again, so an earlier answer will not do. */
  isRetry = false;
  /** The call that has put a question to the user. */
  asking: Action | undefined;
  /** Put before the reply, and kept from the history: why another model than the usual one answered. */
  remark: string | undefined;
  /** The one tool that may change something in this turn. */
  onlyBy: string | undefined;
  /** The chat's last turn, as it stood when this message came. */
  readonly before: readonly Entry[];
  /** What was made of the request without a general model, once that is being carried out. */
  plan: Plan | undefined;
  finding: Finding | undefined;
  /** The call that waits for approval, and those after it. */
  #waiting: { summary: string; calls: ToolCall[] } | undefined;

  constructor(
    readonly inbound: Inbound,
    readonly session: Session,
    readonly trace: Trace,
    private readonly toolbox: Pick<Toolbox, "perform">,
    private readonly clock: Clock,
  ) {
    this.before = session.lastTurn;
  }

  get isWaiting(): boolean {
    return this.#waiting !== undefined;
  }

  /** Gives a result to each call that the last run was cut off in, and tells the chat. */
  recover(): void {
    for (const { id, name } of this.session.dangling) {
      this.#store({ role: "tool", callId: id, name, content: UNKNOWN_RESULT }, { undo: "impossible" });
      const content = `Mote stopped in the middle of ${name}. Its outcome is unknown, and it was not repeated.`;
      this.inbound.emit({ type: "notice", content });
    }
  }

  begin(text: string, extras?: Pick<Entry, "isAnswer" | "untrusted">): void {
    this.#store({ role: "user", content: text }, { ...extras, area: this.inbound.caller.area });
  }

  /** What a call would do. It is neither made nor stored. */
  preview(call: ToolCall): Promise<Action> {
    const { caller, signal } = this.inbound;
    return this.toolbox.perform(call, { caller, signal, veto: () => PLANNING });
  }

  /** Makes calls that code chose. They are stored as a model's would be, so the history never shows a bare claim. */
  call(calls: readonly ToolCall[], gate: Gate = {}): Promise<Action[]> {
    const numbered = calls.map((call) => ({ id: this.newCallId(), ...call }));
    return this.perform({ role: "assistant", content: "", calls: numbered }, gate);
  }

  /** Nine letters and digits, which is all that the strictest provider takes. */
  newCallId(): string {
    return (this.clock.now() * 1000 + (callSerial++ % 1000)).toString(36).padStart(9, "0").slice(-9);
  }

  /** Makes a message's calls, and stores a result for each, whether it ran or not. `dangling` needs them in order. */
  async perform(message: AssistantMessage, gate: Gate): Promise<Action[]> {
    const from = this.actions.length;
    const calls = [...(message.calls ?? [])];
    this.#store(message);
    while (calls.length > 0) {
      // A yes is for the first call alone.
      const isAlone = gate.isApproved && this.actions.length === 0;
      const batch = calls.splice(0, (!isAlone && gate.abreast?.(calls)) || 1);
      // A twin waits for its place, where the gate knows it for a repeat.
      const started = batch.map((call, n) =>
        batch.slice(0, n).some((other) => isSameCall(call, other)) ? undefined : this.#start(call, gate),
      );
      for (const [n, call] of batch.entries()) {
        const action = await (started[n] ?? this.#start(call, gate));
        if (action && !(action.needsApproval && this.#waiting)) this.#record(call, action);
        else this.#skip(call);
      }
    }
    return this.actions.slice(from);
  }

  /** Ends the turn. If a call waits for approval, the reply goes on to ask for it. */
  reply(text: string, tier: Tier, extras: ReplyExtras = {}): Response {
    const {
      question,
      native,
      wish,
      devices,
      isPlanned,
      isSettled: isMet = this.actions.length > 0 && isPlanned,
    } = extras;
    const waiting = this.#waiting;
    const { language } = this.inbound.caller;
    const content = waiting
      ? `${text} ${phrasebook(language).say("confirm", { summary: waiting.summary })}`.trim()
      : text;
    const open: Open<Question> | undefined = waiting ? { expects: "approval", ...waiting, tier, isPlanned } : question;
    const asked = open && { ...open, at: this.clock.now(), uptimeMs: this.clock.uptimeMs() };
    const isSettled = (isMet && !open && this.actions.every(wentWell)) || undefined;
    this.#store({ role: "assistant", content, native }, { question: asked, wish, devices, language, isSettled, tier });
    const response: Response = { type: "response", content: this.remark ? `${this.remark} ${content}` : content, tier };
    if (open || content.endsWith("?")) response.expects = open?.expects ?? "answer";
    const deeds = this.actions.filter((action) => isDeed(action) && !action.needsApproval && !action.isRepeat);
    if (deeds.length > 0) response.actions = deeds.map(({ name, outcome }) => ({ tool: name, outcome }));
    return response;
  }

  /** Ends a turn that was the hub's to deal with. Even if that failed, "it" is nothing on this board. */
  keepBorrowed(response: Response | undefined): void {
    const { session, clock } = this;
    if (!response) {
      session.replace(
        session.entries.map((entry, n, all) => (n < all.length - 1 ? entry : { ...entry, borrowed: "talk" })),
      );
      return;
    }
    const { content, tier, expects, actions = [] } = response;
    const isPlain = tier === "reflex";
    this.trace.step("hub", { tier });
    const message: Message = { role: "assistant", content: content || ANSWERED_ELSEWHERE };
    this.#store(message, {
      tier,
      borrowed: isPlain || actions.length > 0 ? "devices" : "talk",
      question: expects && { expects: "hub", at: clock.now(), uptimeMs: clock.uptimeMs() },
      undo: actions.some(({ outcome }) => outcome !== "refused") ? "impossible" : undefined,
      untrusted: !isPlain || undefined,
    });
  }

  /** What the calls said, in order. */
  results(): string {
    return this.actions
      .filter(({ needsApproval, isRepeat }) => !needsApproval && !isRepeat)
      .map(({ text }) => text)
      .join(" ");
  }

  /** Undefined once the turn has to wait for the user. */
  #start(call: Call, { veto, repeated, isApproved, isModels }: Gate): Promise<Action> | undefined {
    if (this.#waiting || this.asking) return undefined;
    const { caller, signal, emit } = this.inbound;
    const objection = (proposal: Proposal): string | undefined => {
      const { delegates, effect, name } = proposal.tool;
      if (delegates) return undefined;
      if (effect !== "read" && this.onlyBy && name !== this.onlyBy)
        return `Not done: nothing is to be carried out now. Use ${this.onlyBy}.`;
      return this.session.notes.plan && effect !== "read" ? PLANNING : veto?.(proposal);
    };
    const notify = (content: string): void => emit({ type: "notice", content });
    const isTainted = isModels && this.session.isTainted;
    return this.toolbox.perform(call, { veto: objection, repeated, isApproved, isTainted, caller, signal, notify });
  }

  #skip({ id, name, args }: Call): void {
    this.#waiting?.calls.push({ name, args });
    const content = `Not run: ${this.#waiting ? "an approval" : "the user's answer"} comes first.`;
    this.#store({ role: "tool", callId: id, name, content });
  }

  #record(call: Call, action: Action): void {
    const { name, outcome, text, proposal, needsApproval, untrusted } = action;
    const all = [...innerDeeds(action), action];
    this.actions.push(...all);
    const hasChanged = all.some((each) => isDeed(each) && hasRun(each) && !each.proposal?.tool.delegates);
    const undo = hasChanged ? (action.undo ?? "impossible") : undefined;
    const devices = all.length > 1 ? all.flatMap((each) => each.proposal?.devices ?? []) : proposal?.devices;
    // What a script prints need not be what it did.
    const content = all.map((each) => each.text).join("\n");
    const extras: Partial<Entry> = {
      devices,
      undo,
      untrusted: untrusted || undefined,
      outcome: needsApproval ? undefined : outcome,
    };
    this.#store({ role: "tool", callId: call.id, name, content }, extras);
    for (const each of all) {
      this.trace.step("call", {
        tool: each.name,
        summary: each.proposal?.summary,
        outcome: each.outcome,
        text: each.text,
      });
    }
    if (proposal?.tool.asks && wentWell(action)) this.asking = action;
    if (needsApproval && proposal) this.#waiting = { summary: proposal.summary, calls: [{ name, args: call.args }] };
    else this.inbound.emit({ type: "tool", tool: name, outcome, content: clip(text, PROGRESS_CHARS_MAX) });
  }

  #store(message: Message, extras?: Partial<Entry>): void {
    this.session.append({ at: this.clock.now(), message, ...extras });
  }
}
