import { phrasebook } from "../home/phrasebook.js";
import type { Inbound } from "../kernel/bus.js";
import type { Clock } from "../kernel/clock.js";
import { MoteError } from "../kernel/errors.js";
import type { Response, Tier } from "../kernel/frames.js";
import { clip } from "../kernel/text.js";
import type { Trace } from "../kernel/trace.js";
import type { AssistantMessage, Call, Message } from "../llm/model.js";
import type { ToolCall } from "../toolbox/tool.js";
import type { Action, ActionRequest, Toolbox } from "../toolbox/toolbox.js";
import type { Entry, Question, Session } from "./session.js";

const PROGRESS_CHARS_MAX = 300;

const UNKNOWN_RESULT = "Mote stopped while this ran, so its outcome is unknown. Do not repeat it unless asked to.";

type Open<Q> = Q extends unknown ? Omit<Q, "at" | "uptimeMs"> : never;
interface ReplyExtras {
  question?: Open<Question>;
  native?: AssistantMessage["native"];
  wish?: Entry["wish"];
  devices?: string[];
  isPlanned?: boolean;
}
export type Gate = Pick<ActionRequest, "veto" | "repeated" | "isApproved">;

/** Whether the call was meant to change something. A call that was not even valid counts too. */
export function isDeed({ proposal }: Action): boolean {
  return proposal?.tool.effect !== "read";
}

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
  /** The call that waits for approval, and those after it. */
  #waiting: { summary: string; calls: ToolCall[] } | undefined;

  constructor(
    readonly inbound: Inbound,
    readonly session: Session,
    readonly trace: Trace,
    private readonly toolbox: Toolbox,
    private readonly clock: Clock,
  ) {}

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

  begin(text: string, isAnswer?: true): void {
    this.#store({ role: "user", content: text }, { isAnswer, area: this.inbound.caller.area });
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

  /** Makes a message's calls one after another, and stores a result for each, whether it ran or not. */
  async perform(message: AssistantMessage, gate: Gate): Promise<Action[]> {
    const from = this.actions.length;
    this.#store(message);
    for (const call of message.calls ?? []) {
      if (this.#waiting) {
        this.#waiting.calls.push({ name: call.name, args: call.args });
        this.#store({ role: "tool", callId: call.id, name: call.name, content: "Not run: an approval comes first." });
      } else await this.#perform(call, gate);
    }
    return this.actions.slice(from);
  }

  /** Ends the turn. If a call waits for approval, the reply goes on to ask for it. */
  reply(text: string, tier: Tier, { question, native, wish, devices, isPlanned }: ReplyExtras = {}): Response {
    const waiting = this.#waiting;
    const { language } = this.inbound.caller;
    const content = waiting
      ? `${text} ${phrasebook(language).say("confirm", { summary: waiting.summary })}`.trim()
      : text;
    const open: Open<Question> | undefined = waiting ? { expects: "approval", ...waiting, tier, isPlanned } : question;
    const asked = open && { ...open, at: this.clock.now(), uptimeMs: this.clock.uptimeMs() };
    this.#store({ role: "assistant", content, native }, { question: asked, wish, devices, language });
    const response: Response = { type: "response", content, tier };
    if (open || content.endsWith("?")) response.expects = open?.expects ?? "answer";
    const deeds = this.actions.filter((action) => isDeed(action) && !action.needsApproval && !action.isRepeat);
    if (deeds.length > 0) response.actions = deeds.map(({ name, outcome }) => ({ tool: name, outcome }));
    return response;
  }

  /** What the calls said, in order. */
  results(): string {
    return this.actions
      .filter(({ needsApproval, isRepeat }) => !needsApproval && !isRepeat)
      .map(({ text }) => text)
      .join(" ");
  }

  async #perform(call: Call, gate: Gate): Promise<void> {
    const { caller, signal, emit } = this.inbound;
    const notify = (content: string): void => emit({ type: "notice", content });
    const action = await this.toolbox.perform(call, { ...gate, caller, signal, notify });
    const { name, outcome, text, proposal, needsApproval } = action;
    this.actions.push(action);
    const undo = isDeed(action) && hasRun(action) ? (action.undo ?? "impossible") : undefined;
    this.#store({ role: "tool", callId: call.id, name, content: text }, { devices: proposal?.devices, undo });
    this.trace.step("call", { tool: name, summary: proposal?.summary, outcome, text });
    if (needsApproval && proposal) this.#waiting = { summary: proposal.summary, calls: [{ name, args: call.args }] };
    else emit({ type: "tool", tool: name, outcome, content: clip(text, PROGRESS_CHARS_MAX) });
  }

  #store(message: Message, extras?: Partial<Entry>): void {
    this.session.append({ at: this.clock.now(), message, ...extras });
  }
}
