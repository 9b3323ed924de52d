import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import type { Cancel } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import type { MqttMessage } from "../../kernel/net/mqtt.js";
import { check } from "../../kernel/zod.js";
import type { Embed } from "../../llm/helpers.js";
import { label, plain } from "../protocol.js";
import { type EmbedRequest, embedSchema, VectorBorrower, VectorLender, waitMsFor } from "../vectors.js";
import { type FleetParts, ID, tell } from "./parts.js";
import type { Presence } from "./presence.js";

const LENDERS_TRIED_MAX = 3;

const addressSchema = z.object({ from: z.string().check(z.regex(ID)), job: z.uuid() });
const faultSchema = z.object({ code: label, message: z.string() });

/** Lends this agent's embedder over the broker, and borrows another's. */
export class FleetVectors {
  readonly #lender: VectorLender;
  readonly #borrower = new VectorBorrower();
  /** By job. */
  readonly #waiting = new Map<string, (answer: Uint8Array | MoteError | undefined) => void>();
  readonly #cancels: Cancel[];
  /** Asked first, because another lender may have another model, and then everything is indexed again. */
  #lastLender: string | undefined;

  constructor(
    private readonly parts: FleetParts,
    private readonly presence: Presence,
  ) {
    const { side, base, id } = parts;
    this.#lender = new VectorLender(parts);
    this.#cancels = [
      side.subscribe(`${base}/${id}/embed`, (message) => void this.#serve(message)),
      side.subscribe(`${base}/${id}/vectors/+/+`, (message) => this.#hear(message)),
      presence.onLeave((gone) => this.#lender.cancel(gone)),
    ];
  }

  readonly embed: Embed = async (texts, options) => {
    const lenders = this.presence.lenders.sort(
      (a, b) => Number(b === this.#lastLender) - Number(a === this.#lastLender),
    );
    let failure: MoteError | undefined;
    for (const lender of lenders.slice(0, LENDERS_TRIED_MAX)) {
      try {
        const vectors = await this.#borrower.borrow((request) => this.#send(lender, request), texts, options);
        if (!vectors) continue;
        this.#lastLender = lender;
        return vectors;
      } catch (error) {
        options.signal.throwIfAborted();
        failure ??= new MoteError("unavailable", `Agent ${lender} gave no vectors. ${messageOf(error)}`);
      }
    }
    if (failure) throw failure;
    return undefined;
  };

  stop(): void {
    for (const cancel of this.#cancels) cancel();
    for (const end of this.#waiting.values()) end(undefined);
    this.#lender.cancel();
  }

  #send(lender: string, request: EmbedRequest): Promise<Uint8Array | undefined> {
    const { clock, side, base, id: from } = this.parts;
    const job = randomUUID();
    return new Promise((resolve, reject) => {
      const end = (answer: Uint8Array | MoteError | undefined): void => {
        this.#waiting.delete(job);
        for (const cancel of cancels) cancel();
        if (answer instanceof MoteError) reject(answer);
        else resolve(answer);
      };
      const cancels = [
        clock.after(waitMsFor(request), () => end(new MoteError("timeout", "It did not answer in time."))),
        this.presence.onLeave((gone) => gone === lender && end(undefined)),
      ];
      this.#waiting.set(job, end);
      side
        .publish(`${base}/${lender}/embed`, JSON.stringify({ ...request, from, job }), { qos: 0 })
        .catch((error) => end(new MoteError("unavailable", messageOf(error))));
    });
  }

  #hear({ topic, payload, oversized }: MqttMessage): void {
    const [job = "", kind] = topic.split("/").slice(-2);
    const end = this.#waiting.get(job);
    if (oversized) end?.(new MoteError("too_large", "Its packet is larger than MQTT_PAYLOAD_MAX_KB. Raise that."));
    else if (kind === "packet") end?.(payload);
    else if (end) {
      const { code, message = "" } = faultSchema.safeParse(parseJson(payload.toString())).data ?? {};
      end(code === "not_found" ? undefined : new MoteError("unavailable", `It says: ${plain(message, 300)}`));
    }
  }

  async #serve({ payload, retained }: MqttMessage): Promise<void> {
    const { side, base } = this.parts;
    const json = parseJson(payload.toString());
    const address = addressSchema.safeParse(json).data;
    if (retained || !address) return;
    const topic = `${base}/${address.from}/vectors/${address.job}`;
    try {
      const packet = await this.#lender.lend(address.from, check(embedSchema, json, "bad_frame", "Bad request"));
      await side.publish(`${topic}/packet`, Buffer.from(packet), { qos: 0 });
    } catch (error) {
      const code = error instanceof MoteError ? error.code : "unavailable";
      await tell(this.parts, `${topic}/error`, { code, message: messageOf(error) }, { qos: 0 });
    }
  }
}
