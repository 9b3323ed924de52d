import * as z from "zod/mini";
import { abortable, type Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import type { Log } from "../kernel/log.js";
import type { Pool } from "../kernel/pool.js";
import type { Tally } from "../kernel/tally.js";
import { clip } from "../kernel/text.js";
import { type Caller, type Chat, isAtLeast, type Role } from "../kernel/trust.js";
import { check } from "../kernel/zod.js";
import type { Action, ActionRequest, Ending, Proposal, Steward } from "./action.js";
import { isReference, tidyArguments } from "./arguments.js";
import { execute } from "./execute.js";
import { InnerCalls } from "./inner-calls.js";
import type { Journal } from "./journal.js";
import { type Policy, STAND_IN } from "./policy.js";
import { RATE_WINDOW_MS, RateLimit } from "./rate-limit.js";
import type { Registry } from "./registry.js";
import type { Results } from "./results.js";
import type { Actor, Assessment, Tool, ToolCall } from "./tool.js";

/** Lets a tool that filled its block add a line about how to get the rest. */
const FOOTER_BYTES = 512;

const assessmentSchema = z.object({
  summary: z.string(),
  risky: z.optional(z.boolean()),
  devices: z.optional(z.array(z.string())),
  wants: z.optional(z.enum(["approval", "confirmation"])),
  isOpenEnded: z.optional(z.boolean()),
});

export interface ToolboxOptions {
  config: Config;
  clock: Clock;
  log: Log;
  redact(text: string): string;
  registry: Registry;
  policy: Policy;
  journal: Journal;
  pool: Pool;
  results(): Promise<Results>;
  tally?: Pick<Tally, "action">;
  /** The most that someone may do by now. Undefined if they have been revoked. */
  ceilingOf?(who: Chat): Promise<Role | undefined>;
}

/** The one path of every action, whoever asks: validate, guard, approve, run, observe, journal. */
export class Toolbox {
  /** Set while tasks run, so that none works against a later command. */
  steward: Steward | undefined;
  readonly #rate: RateLimit;

  constructor(private readonly options: ToolboxOptions) {
    this.#rate = new RateLimit(options.clock);
  }

  start(): void {
    const { registry, journal, clock } = this.options;
    registry.load();
    // The journal carries the window over, so that neither a restart nor a one-off command resets it.
    for (const { tool, at, sensitive } of journal.recover()) {
      const agoMs = clock.now() - at;
      if (sensitive && agoMs >= 0 && agoMs < RATE_WINDOW_MS) this.#rate.count(tool, agoMs);
    }
  }

  /** The tools that a caller may be offered. */
  usableBy(caller: Caller): Tool[] {
    return this.options.registry.all().filter((tool) => !this.#barrier(tool, caller));
  }

  async perform(call: ToolCall, request: ActionRequest): Promise<Action> {
    const action = await this.#perform(call, request);
    const { proposal, outcome, needsApproval, isRepeat } = action;
    if (proposal?.tool.effect !== "read" && !needsApproval && !isRepeat) this.options.tally?.action(outcome);
    return action;
  }

  async #perform(call: ToolCall, asked: ActionRequest): Promise<Action> {
    const { name } = call;
    let proposal: Proposal | undefined;
    try {
      await abortable(this.options.registry.update(name), asked.signal);
      const request = asked.isEnding ? asked : { ...asked, caller: await this.#asOfNow(asked.caller) };
      proposal = await this.#validate(call, request);
      const earlier = request.repeated?.(proposal);
      if (earlier) {
        const text = `Not repeated: this call was already made. Its result was: ${clip(earlier.text, 500)}`;
        return { name, proposal, outcome: "refused", text, isRepeat: true };
      }
      this.#guard(proposal, request);
      const approved = this.wantsApproval(proposal);
      if (!this.#hasConsent(proposal, approved, request)) {
        const text = `Not done: it takes ${approved ? "an owner's approval" : "a yes"} to ${proposal.summary}.`;
        return { name, proposal, outcome: "refused", text, needsApproval: true };
      }
      return { name, proposal, ...(await this.#run(proposal, approved, request)) };
    } catch (error) {
      return { name, proposal, outcome: "refused", text: this.options.redact(messageOf(error)) };
    }
  }

  /** A job, rule, task or waiting message has the role that its author had then. Throws if they have none left. */
  async #asOfNow(caller: Actor): Promise<Actor> {
    const { ceilingOf } = this.options;
    const role = ceilingOf ? await ceilingOf(caller) : caller.role;
    if (!role) throw new MoteError("refused", "Refused: the one who asked for this has been revoked.");
    return isAtLeast(role, caller.role) ? caller : { ...caller, role };
  }

  /** Judges a call that is to be made later, of a tool that is loaded. Throws if it would be refused today. */
  foresee({ name, args }: ToolCall, caller: Actor): Proposal {
    const tool = this.#reach(this.options.registry.named(name), caller);
    const tidy = this.#tidy(tool, args);
    const proposal = this.#weigh({ ...this.#check(tool, tidy, tidy), isTainted: caller.isTainted }, caller);
    this.#requireAllowed(proposal, caller);
    // A call is kept without its taint, and what it goes on to do cannot be judged now.
    return proposal.isTainted && proposal.isOpenEnded ? { ...proposal, wants: "approval" } : proposal;
  }

  /** Why a caller may not use a tool at all, if that is so. */
  #barrier(tool: Tool, caller: Caller): string | undefined {
    const { registry, policy } = this.options;
    const { name, role = "owner" } = tool;
    const outOfScope = caller.scope?.barsTool(name);
    if (outOfScope) return outOfScope;
    if (!isAtLeast(caller.role, role) && !policy.lends(tool, caller)) {
      return `A ${caller.role} may not use ${name}. Ask an owner.`;
    }
    if (!registry.isEnabled(tool)) return `${name} is disabled. The owner can run: mote tools enable ${name}`;
    const ban = policy.ban(tool, caller);
    return ban && `Refused: rule ${ban.number} of policy.json denies ${name} on the ${caller.channel} channel.`;
  }

  async #validate({ name, args }: ToolCall, request: ActionRequest): Promise<Proposal> {
    const { caller, isTainted, isEnding, tool: meant } = request;
    const { registry, results } = this.options;
    const tool = this.#reach(meant ?? registry.named(name), caller);
    const tidy = this.#tidy(tool, args);
    const expands = !tool.takesReference && Object.values(tidy).some(isReference);
    const whole = expands ? (await results()).expand(tidy) : undefined;
    const call = this.#check(tool, whole?.args ?? tidy, tidy);
    for (const other of tool.needs?.(call.input) ?? []) await registry.update(other);
    return this.#weigh({ ...call, isEnding, isTainted: isTainted || caller.isTainted || whole?.isUntrusted }, caller);
  }

  /** It comes before the arguments, whose errors would tell a stranger which files and topics exist. */
  #reach(tool: Tool, caller: Caller): Tool {
    const barrier = this.#barrier(tool, caller);
    if (barrier) throw new MoteError("refused", barrier);
    return tool;
  }

  #tidy(tool: Tool, args: unknown): Record<string, unknown> {
    const { registry, config } = this.options;
    return tidyArguments(
      args,
      registry.parameters(tool),
      config.TOOL_INPUT_MAX_KB * 1024 + (tool.spareInputBytes?.() ?? 0),
    );
  }

  #check(tool: Tool, args: unknown, asWritten: unknown): Proposal {
    const input = check(tool.input, args, "invalid", `Wrong arguments for ${tool.name}`);
    return { tool, input, summary: `call ${tool.name} with ${JSON.stringify(asWritten)}` };
  }

  /** Adds what the tool says of a call, and the owner's rule for that. */
  #weigh(call: Proposal, caller: Caller): Proposal {
    const { tool, input } = call;
    const assessed = { ...call, ...this.#assess(tool, input, behind(call, caller)) };
    const { policy } = this.options;
    // Rules that are lost must not leave a pump running.
    const standIn = call.isEnding ? undefined : policy.standIn(tool, assessed.devices);
    const rule = standIn ?? policy.ruleFor(tool, caller, assessed.devices);
    return { ...assessed, rule, risky: assessed.risky || tool.effect === "risky" };
  }

  #assess(tool: Tool, input: unknown, caller: Caller): Assessment | undefined {
    if (!tool.assess) return undefined;
    // Checked, because a promise from an async `assess` would otherwise pass for "not risky".
    const assessment = tool.assess(input, { config: this.options.config, caller });
    return check(assessmentSchema, assessment, "internal", `${tool.name} must assess a call at once, with a summary`);
  }

  #guard(proposal: Proposal, { caller, veto, signal }: ActionRequest): void {
    signal.throwIfAborted();
    this.#requireAllowed(proposal, caller);
    const objection = veto?.(proposal);
    if (objection) throw new MoteError("refused", objection);
    if (isSensitive(proposal)) this.#rate.check(proposal.tool.name, this.options.config.TOOL_RATE_MAX);
  }

  #requireAllowed({ rule, summary, devices = [] }: Proposal, { scope }: Caller): void {
    if (rule?.decision === "deny") {
      throw new MoteError("refused", `Refused: rule ${rule.number} of policy.json does not let me ${summary}.`);
    }
    const outOfScope = scope?.barsDevices?.(devices);
    if (outOfScope) throw new MoteError("refused", outOfScope);
  }

  wantsApproval({ tool, risky = false, rule, isTainted, wants }: Proposal): boolean {
    if (wants === "approval" || (risky && isTainted)) return true;
    if (rule) return rule.decision !== "allow";
    const { APPROVAL } = this.options.config;
    return APPROVAL !== "never" && (risky || (APPROVAL === "always" && tool.effect !== "read"));
  }

  #hasConsent(proposal: Proposal, takesOwner: boolean, { caller, isApproved, nesting }: ActionRequest): boolean {
    const { summary, wants } = proposal;
    if (!wants && (!takesOwner || nesting?.covers(proposal))) return true;
    if (caller.role === "owner" || !takesOwner) return isApproved?.(summary) ?? false;
    const cause = proposal.rule === STAND_IN ? "while policy.json cannot be read, " : "";
    throw new MoteError(
      "refused",
      `Refused: ${cause}it takes an owner's approval to ${summary}, and none is here. Ask an owner.`,
    );
  }

  async #run(proposal: Proposal, approved: boolean, request: ActionRequest): Promise<Ending> {
    const { journal } = this.options;
    const { caller, signal } = request;
    const { tool } = proposal;
    // Counted before the first wait, so that calls made side by side cannot all slip under the limit.
    const uncount = isSensitive(proposal) ? this.#rate.count(tool.name) : undefined;
    let id: string | undefined;
    try {
      if (tool.effect !== "read" || isSensitive(proposal)) id = await this.#record(proposal, approved, request);
      signal.throwIfAborted();
      this.#requireUnchanged(proposal, caller);
    } catch (error) {
      uncount?.();
      if (id) journal.end(id, "refused", messageOf(error));
      throw error;
    }
    const run = (): Promise<Ending> => this.#observe(proposal, request);
    const action = await (this.steward?.(proposal, caller, run) ?? run());
    if (id) journal.end(id, action.outcome, action.text, action.undo);
    return action;
  }

  async #observe(proposal: Proposal, request: ActionRequest): Promise<Ending> {
    const { config, pool, redact, results } = this.options;
    const { caller, signal, notify = () => {} } = request;
    const { tool, input } = proposal;
    const inner = new InnerCalls(proposal, request, (...call) => this.perform(...call));
    const result = await execute(
      tool,
      input,
      { config, caller: behind(proposal, caller), signal, notify, call: (...call) => inner.call(...call) },
      this.options,
    );
    await inner.finish();
    const { outcome = "done", undo = tool.delegates ? inner.undo : undefined } = result;
    const untrusted = result.untrusted || tool.untrusted || inner.hasReadUntrusted || undefined;
    let text = outcome === "done" ? result.text : redact(result.text);
    if (Buffer.byteLength(text) > pool.blockBytes + FOOTER_BYTES) {
      text = (await results()).shorten(text, pool.blockBytes, untrusted === true);
    }
    return { outcome, text, undo, untrusted, inner: inner.actions.length > 0 ? inner.actions : undefined };
  }

  /** While the journal is synced, a file can appear or a name can come to mean another device. */
  #requireUnchanged(proposal: Proposal, caller: Caller): void {
    const now = this.#weigh(proposal, caller);
    const isCovered = this.wantsApproval(proposal) && now.rule?.decision !== "deny" && now.summary === proposal.summary;
    if (isCovered || !this.wantsApproval(now)) return;
    throw new MoteError("refused", `Not done: things changed, and the call would now ${now.summary}. Ask again.`);
  }

  async #record(proposal: Proposal, approved: boolean, request: ActionRequest): Promise<string | undefined> {
    const { caller, takesBack: undoes } = request;
    const { tool, summary, devices, risky } = proposal;
    const intent = { tool: tool.name, summary, devices, approved, sensitive: isSensitive(proposal), undoes };
    try {
      return await this.options.journal.begin(intent, caller);
    } catch (error) {
      // A full card must not leave the house in the dark, but no door opens off the record.
      if (risky) throw new MoteError("storage", `Refused: a risky action must be journalled. ${messageOf(error)}`);
      this.options.log.warn(`${messageOf(error)} Going on to ${summary} with no journal entry.`);
      return undefined;
    }
  }
}

function behind({ isTainted }: Proposal, caller: Actor): Actor {
  return isTainted ? { ...caller, isTainted } : caller;
}

function isSensitive({ tool, risky }: Proposal): boolean {
  return Boolean(tool.sensitive || risky);
}
