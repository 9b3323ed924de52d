import * as z from "zod/mini";
import { isFromMesh, type Lender, type Loan } from "../../agent/lender.js";
import { abortable, sleep, within } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import type { Response } from "../../kernel/frames.js";
import { parseJson } from "../../kernel/json.js";
import { chatKey } from "../../kernel/trust.js";
import type { Embed } from "../../llm/helpers.js";
import { CONSOLE } from "../forward.js";
import { sha256 } from "../identity.js";
import type { Link } from "../link.js";
import { type Ask, hubsError, LOAN, noticeSchema, progressSchema, responseSchema, TEXT_CHARS_MAX } from "../loans.js";
import type { MeshParts, NodeUnit, Uplink } from "../parts.js";
import { label, plain, Refusal } from "../protocol.js";
import { type EmbedRequest, VectorBorrower, waitMsFor } from "../vectors.js";
import { HubSpeech } from "./borrowing-speech.js";
import type { NodeState } from "./node.js";

/** How long after its start a node waits for the first try at its hub. After that, it never waits. */
const FIRST_TRY_MS = 5000;
const POLL_MS = 10;
/** For the hub to say what it had done by the time of a cancel. */
const LAST_WORD_MS = 2000;
const ASK_CHAT = "cli";
const AWAY = "The hub is away.";
const UNKNOWN = "Whether the hub carried it out is unknown, and it was not sent again.";
/** A hub that has no embedder, lends nothing, or is too old to know the method. */
const NO_EMBEDDER = ["NOT_FOUND", "REFUSED", "INVALID_REQUEST"];

const keySchema = z.tuple([z.string(), z.string(), z.string()]);

/** The key spells its chat out where that fits, so that a notice finds its way even after both ends have restarted. */
function keyOf({ caller }: Loan): string {
  const key = chatKey(caller);
  return label.safeParse(key).success ? key : sha256(key);
}

/** Passes requests on to a Mote hub, and brings back what it says. */
export class Borrowing implements NodeUnit {
  readonly speech: HubSpeech;
  /** The last hub to say hello was no Mote, and lends nothing. */
  isForeign = false;
  readonly #underWay = new Map<number, Loan>();
  readonly #vectors = new VectorBorrower();
  readonly #patientUntilMs: number;
  /** What the node says of itself until its first try has ended. */
  readonly #untried: string | undefined;
  #link: Link | undefined;
  #serial = 0;

  constructor(
    private readonly parts: MeshParts,
    private readonly state: () => Pick<NodeState, "problem">,
  ) {
    this.speech = new HubSpeech(parts, (signal) => this.#reach(signal));
    this.#patientUntilMs = parts.clock.uptimeMs() + FIRST_TRY_MS;
    this.#untried = state().problem;
  }

  join({ link, dialect }: Uplink): void {
    this.isForeign = dialect !== "mote";
    this.#link = link;
    if (this.isForeign) return;
    link.on(LOAN.progress, progressSchema, ({ job, frame }) => frame && this.#underWay.get(job)?.emit(frame));
    link.on(LOAN.notice, noticeSchema, async ({ chat, content }) => ({ isDelivered: await this.#tell(chat, content) }));
  }

  readonly ask: Lender = async (loan) => {
    const link = await this.#reach(loan.signal);
    loan.signal.throwIfAborted();
    if (typeof link === "string") {
      if (this.isForeign || loan.isOptional) return undefined;
      // Addresses are the owner's business, and no use read aloud.
      const cause = loan.caller.role === "owner" && !loan.isSpoken ? this.state().problem : undefined;
      const text = `${AWAY} This board cannot do that by itself, so nothing was done. ${cause ?? ""}`;
      throw new MoteError("unavailable", text.trim());
    }
    if (loan.text.length > TEXT_CHARS_MAX)
      throw new MoteError("too_large", `The hub takes at most ${TEXT_CHARS_MAX} characters. Send less text.`);
    const job = ++this.#serial;
    this.#underWay.set(job, loan);
    return this.#send(link, job, loan).finally(() => this.#underWay.delete(job));
  };

  readonly embed: Embed = async (texts, options) => {
    const link = await this.#reach(options.signal);
    if (typeof link === "string") return undefined;
    return this.#vectors
      .borrow((request) => requestPacket(link, request), texts, options)
      .catch((error: unknown) => {
        options.signal.throwIfAborted();
        throw new MoteError("unavailable", `The hub gave no vectors. ${plain(messageOf(error), 300)}`);
      });
  };

  /** The link to a Mote hub, or else why there is none. */
  async #reach(signal: AbortSignal): Promise<Link | string> {
    const { clock } = this.parts;
    while (!this.#link && this.state().problem === this.#untried && clock.uptimeMs() < this.#patientUntilMs)
      await sleep(clock, POLL_MS, signal);
    if (this.isForeign) return "The hub is not a Mote, so it lends nothing.";
    return this.#link && !this.#link.endedBecause ? this.#link : AWAY;
  }

  async #send(link: Link, job: number, loan: Loan): Promise<Response | undefined> {
    const { config, clock } = this.parts;
    const { signal } = loan;
    // The turn's own time limit comes first, as a cancel.
    const waitMs = (config.TURN_TIMEOUT_S + config.MODEL_WAIT_S) * 1000 + 2 * LAST_WORD_MS;
    const ending = link.request(LOAN.ask, this.#askOf(job, loan), waitMs).then(
      (answer) => responseSchema.safeParse(answer).data ?? unknown("The hub's answer makes no sense."),
      (error: unknown) => hubsError(error) ?? unknown(`${AWAY} ${messageOf(error)}`),
    );
    const end = await abortable(ending, signal).catch(async (reason: MoteError) => {
      link.emit(LOAN.cancel, { job });
      const last = await within(clock, LAST_WORD_MS, ending);
      if (!last) return new MoteError(reason.code, `${reason.message} ${UNKNOWN}`);
      const isObeyed = last instanceof MoteError && last.code === "cancelled";
      return isObeyed ? new MoteError(reason.code, last.message.replace("Cancelled.", reason.message)) : last;
    });
    if (!(end instanceof MoteError)) return end;
    if (loan.isOptional && end.code === "refused") return undefined;
    throw end;
  }

  #askOf(job: number, loan: Loan): Ask {
    const { NODE_AREA, VOICE_AREA } = this.parts.config;
    const { text, thread, isSpoken, caller } = loan;
    const where = [NODE_AREA, VOICE_AREA].includes(caller.area ?? "") ? "nodeArea" : "area";
    return { job, text, thread, isSpoken, chat: keyOf(loan), role: caller.role, [where]: caller.area };
  }

  async #tell(key: string, content: string): Promise<boolean> {
    const { config, bus } = this.parts;
    const [channel, sender, chat] = keySchema.safeParse(parseJson(key)).data ?? [];
    if (channel === undefined || sender === undefined || chat === undefined) return false;
    if (!config.NODE_BORROW || isFromMesh(channel)) return false;
    if (await bus.notify({ channel, sender, chat }, content)) return true;
    // `mote ask` is gone long before a reminder is due, and the same person is behind `mote chat`.
    return channel === CONSOLE.channel && chat === ASK_CHAT && bus.notify({ ...CONSOLE, sender }, content);
  }
}

async function requestPacket(link: Link, request: EmbedRequest): Promise<Uint8Array | undefined> {
  try {
    const answer = await link.request(LOAN.embed, request, waitMsFor(request));
    if (answer instanceof Uint8Array) return answer;
    throw new MoteError("invalid", "Its answer is no packet.");
  } catch (error) {
    if (link.endedBecause || (error instanceof Refusal && NO_EMBEDDER.includes(error.fault.code))) return undefined;
    throw hubsError(error) ?? error;
  }
}

const unknown = (cause: string): MoteError => new MoteError("unavailable", `${cause} ${UNKNOWN}`);
