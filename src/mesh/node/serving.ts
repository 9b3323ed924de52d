import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { abortable } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { clip } from "../../kernel/text.js";
import { tidyArguments } from "../../toolbox/arguments.js";
import type { Tool } from "../../toolbox/tool.js";
import type { Action } from "../../toolbox/toolbox.js";
import type { MeshParts } from "../parts.js";
import { type Invoke, invokeSchema, label, type Receipt, Refusal } from "../protocol.js";
import { restoreStrings, resultFor } from "./dialects.js";
import type { Welcome } from "./handshake.js";
import { narrow } from "./lent-devices.js";
import { CHANNEL, type LentTools } from "./lent-tools.js";
import { markOf, OnceOnly, type Run } from "./once-only.js";

const RUNNING_MAX = 32;
/** Those that wait for their turn included. */
const OPEN_MAX = 256;
const DEADLINE_MS_MAX = 86_400_000;

const requestSchema = z.extend(invokeSchema, { id: z._default(label, randomUUID), params: z.optional(z.unknown()) });
const cancelSchema = z.object({ invokeId: label });

const refusal = (text: string): Receipt => ({ outcome: "refused", text });

/** A call that has had no answer yet. */
interface Open {
  id: string;
  stop: AbortController;
}

function receiptOf({ name, outcome, text, needsApproval, proposal }: Action): Receipt {
  if (!needsApproval || !proposal) return { outcome, text };
  const rule = JSON.stringify({ tool: name, channel: CHANNEL, decision: "allow" });
  const fix =
    proposal.rule?.decision === "allow" ? "" : ` Its owner can allow it with this rule in its policy.json: ${rule}`;
  return refusal(`Refused: on this node it takes an approval to ${proposal.summary}, and a hub cannot give one.${fix}`);
}

/** Answers a hub's calls. This board's own action path has the last word on each. */
export class Serving {
  readonly #once: OnceOnly;
  readonly #open = new Set<Open>();
  readonly #waiting: (() => void)[] = [];
  #running = 0;

  constructor(
    private readonly parts: MeshParts,
    private readonly tools: LentTools,
  ) {
    this.#once = new OnceOnly(parts.journal);
  }

  get isIdle(): boolean {
    return this.#open.size === 0;
  }

  join(welcome: Welcome): void {
    const { link, dialect } = welcome;
    // Such a hub counts from the start again when it restarts, and a new link is the only sign of that.
    if (dialect === "openvela") this.#once.forgetIds();
    const answer = async (invoke: Invoke): Promise<ReturnType<typeof resultFor>> => {
      const result = resultFor(welcome, invoke.id, await this.#serve(invoke, welcome));
      link.tell("node.invoke.result", result);
      return result;
    };
    link.on("node.invoke.request", invokeSchema, answer);
    link.on("node.invoke", requestSchema, async ({ params, ...invoke }) => {
      const result = await answer({ ...invoke, paramsJSON: invoke.paramsJSON ?? JSON.stringify(params) });
      if (result.error) throw new Refusal(result.error);
      return result;
    });
    link.on("node.invoke.cancel", cancelSchema, ({ invokeId }) => {
      const reason = new MoteError("cancelled", "The hub cancelled the call.");
      for (const { id, stop } of this.#open) if (id === invokeId) stop.abort(reason);
    });
  }

  stop(): void {
    for (const { stop } of this.#open) stop.abort(new MoteError("cancelled", "The node is stopping."));
  }

  async #serve(invoke: Invoke, welcome: Welcome): Promise<Receipt> {
    if (this.#open.size >= OPEN_MAX) return refusal(`Not done: this node is busy with ${OPEN_MAX} calls. Try again.`);
    const { id, command, timeoutMs } = invoke;
    const open = { id, stop: new AbortController() };
    const expire = (): void => open.stop.abort(new MoteError("timeout", "The call's deadline passed."));
    const disarm = timeoutMs ? this.parts.clock.after(Math.min(timeoutMs, DEADLINE_MS_MAX), expire) : undefined;
    this.#open.add(open);
    try {
      const tool = await abortable(this.#find(command), open.stop.signal);
      const { signal } = open.stop;
      if (tool.effect === "read") return await this.#perform(tool, invoke, welcome, signal);
      const mark = markOf(invoke);
      const earlier = this.#once.find(mark);
      if (earlier) {
        signal.addEventListener("abort", () => earlier.stop?.(signal.reason));
        return await earlier.receipt;
      }
      const receipt = this.#perform(tool, invoke, welcome, signal, mark).finally(() => delete run.stop);
      const run: Run = { receipt, stop: (reason) => open.stop.abort(reason) };
      this.#once.keep(mark, run);
      return await receipt;
    } catch (error) {
      return refusal(messageOf(error));
    } finally {
      disarm?.();
      this.#open.delete(open);
    }
  }

  /** Before the toolbox, which would load every family for an unknown name, and hint at tools that are not lent. */
  async #find(command: string): Promise<Tool> {
    const { registry } = this.parts;
    const barrier = this.tools.offer.barsTool(command);
    if (barrier) throw new MoteError("refused", barrier);
    await registry.update(command);
    const tool = registry.all().find(({ name }) => name === command);
    if (!tool) throw new MoteError("not_found", `This node has no tool named "${clip(command, 64)}".`);
    return tool;
  }

  async #perform(tool: Tool, invoke: Invoke, hub: Welcome, signal: AbortSignal, chat = CHANNEL): Promise<Receipt> {
    const { config, log, registry, toolbox } = this.parts;
    const { name } = tool;
    if (this.#running < RUNNING_MAX) this.#running++;
    else await new Promise<void>((turn) => this.#waiting.push(turn));
    try {
      // What has begun goes on without the hub, but nothing new starts for one that has gone.
      if (hub.link.endedBecause) return refusal("Not done: the link was lost before the call began.");
      const schema = registry.parameters(tool);
      const tidy = tidyArguments(invoke.paramsJSON, schema, config.TOOL_INPUT_MAX_KB * 1024);
      const meant = hub.dialect === "openvela" ? restoreStrings(tidy, schema) : tidy;
      const args = narrow({ name, args: meant }, this.parts, this.tools.offer);
      const caller = { ...this.tools.caller, chat };
      const notify = (text: string): void => log.info(`node: ${text}`);
      return receiptOf(await toolbox.perform({ name, args }, { caller, signal, notify }));
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#running--;
    }
  }
}
