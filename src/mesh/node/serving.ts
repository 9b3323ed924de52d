import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { explainIssues } from "../../kernel/zod.js";
import type { Link } from "../link.js";
import type { MeshParts } from "../parts.js";
import { type Invoke, invokeSchema, label, type Receipt, Refusal } from "../protocol.js";
import { Turns } from "../turns.js";
import { resultFor } from "./dialects.js";
import type { Welcome } from "./handshake.js";
import { findLent, performLent } from "./lent-call.js";
import type { LentTools } from "./lent-tools.js";
import { markOf, OnceOnly, type Run } from "./once-only.js";

const RUNNING_MAX = 32;
/** Those that wait for their turn included. */
const OPEN_MAX = 256;
const DEADLINE_MS_MAX = 86_400_000;

const requestSchema = z.extend(invokeSchema, { id: z._default(label, randomUUID), params: z.optional(z.unknown()) });
const callSchema = z.object({ id: z.union([label, z.pipe(z.number(), z.transform(String))]) });
const cancelSchema = z.catch(z.object({ invokeId: z.optional(label) }), {});

/** Answers a hub's calls: each once, a few at a time, and by its deadline. */
export class Serving {
  readonly #once: OnceOnly;
  /** The requests that have had no answer yet. Several can wait for one run. */
  readonly #open = new Set<{ id: string; run: Run }>();
  readonly #turns = new Turns(RUNNING_MAX);
  #link: Link | undefined;

  constructor(
    private readonly parts: MeshParts,
    private readonly tools: LentTools,
  ) {
    this.#once = new OnceOnly(parts.journal);
  }

  get isIdle(): boolean {
    return this.#open.size === 0;
  }

  join(hub: Welcome): void {
    const { link, dialect } = hub;
    this.#link = link;
    // Such a hub counts from the start again when it restarts, and a new link is the only sign of that.
    if (dialect === "openvela") this.#once.forgetIds();
    const answer = async (invoke: Invoke): Promise<ReturnType<typeof resultFor>> => {
      const result = resultFor(hub, invoke.id, await this.#serve(invoke, hub));
      link.tell("node.invoke.result", result);
      return result;
    };
    // An event that does not fit its schema would cost the link, and with it every other call.
    link.on("node.invoke.request", z.unknown(), (payload) => {
      const { data: invoke, error } = invokeSchema.safeParse(payload);
      if (invoke) return answer(invoke);
      const receipt: Receipt = { outcome: "refused", text: `That is no call: ${explainIssues(error)}.` };
      const id = callSchema.safeParse(payload).data?.id;
      if (id === undefined) return this.parts.log.debug(`node: skipped a frame of the hub. ${receipt.text}`);
      return link.tell("node.invoke.result", resultFor(hub, id, receipt));
    });
    link.on("node.invoke", requestSchema, async ({ params, ...invoke }) => {
      const result = await answer({ ...invoke, paramsJSON: invoke.paramsJSON ?? JSON.stringify(params) });
      if (result.error) throw new Refusal(result.error);
      return result;
    });
    link.on("node.invoke.cancel", cancelSchema, ({ invokeId }) => {
      const reason = new MoteError("cancelled", "The hub cancelled the call.");
      for (const { id, run } of this.#open) if (id === invokeId) run.stop?.abort(reason);
    });
  }

  stop(): void {
    for (const { run } of this.#open) run.stop?.abort(new MoteError("cancelled", "The node is stopping."));
  }

  async #serve(invoke: Invoke, hub: Welcome): Promise<Receipt> {
    const { id, timeoutMs } = invoke;
    const mark = markOf(invoke);
    const earlier = this.#once.find(mark);
    if (earlier && !earlier.stop) return earlier.receipt;
    if (this.#open.size >= OPEN_MAX) {
      return { outcome: earlier ? "unknown" : "refused", text: `This node is busy with ${OPEN_MAX} calls. Try again.` };
    }
    const run = earlier ?? this.#begin(invoke, hub, mark);
    const open = { id, run };
    const expire = (): void => run.stop?.abort(new MoteError("timeout", "The call's deadline passed."));
    const disarm = timeoutMs ? this.parts.clock.after(Math.min(timeoutMs, DEADLINE_MS_MAX), expire) : undefined;
    this.#open.add(open);
    const receipt = await run.receipt;
    disarm?.();
    this.#open.delete(open);
    return receipt;
  }

  #begin({ command, paramsJSON }: Invoke, { dialect }: Welcome, mark: string): Run {
    const { parts, tools } = this;
    const stop = new AbortController();
    let isKept = false;
    const attempt = async (): Promise<Receipt> => {
      const tool = await findLent(parts, tools.offer, command);
      return this.#turns.take((hasWaited) => {
        // What has begun goes on without the hub, but what has been waiting does not start for one that has gone.
        if (hasWaited && this.#link?.endedBecause)
          throw new MoteError("unavailable", "The link was lost before it began.");
        isKept = tool.effect !== "read";
        return performLent(parts, tools, { tool, paramsJSON, dialect, chat: mark, signal: stop.signal });
      });
    };
    const receipt = attempt()
      .catch((error): Receipt => ({ outcome: "refused", text: messageOf(error) }))
      .then((ended) => {
        this.#once.end(mark, isKept ? ended : undefined);
        return ended;
      });
    return this.#once.begin({ mark, receipt, stop });
  }
}
