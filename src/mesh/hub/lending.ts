import { isCommand } from "../../agent/commands.js";
import { NODE_CHANNEL } from "../../agent/lender.js";
import type { Inbox, Origin } from "../../kernel/bus.js";
import { MoteError } from "../../kernel/errors.js";
import { type FinalFrame, isFinal, type OutFrame, type Response } from "../../kernel/frames.js";
import { clip } from "../../kernel/text.js";
import type { Caller, Chat } from "../../kernel/trust.js";
import { reflex } from "../../understand/reflex.js";
import { type Ask, askSchema, deliverySchema, jobSchema, LOAN, TEXT_CHARS_MAX } from "../loans.js";
import type { HubUnit, Peer } from "../parts.js";
import { embedSchema, VectorLender, type VectorParts } from "../vectors.js";
import { lentRole, SpeechLending, type SpeechParts } from "./lending-speech.js";

const TURNS_PER_NODE_MAX = 4;
/** A notice that is spoken counts as delivered only once it has been played. */
const NOTICE_WAIT_MS = 60_000;
/** Another microphone heard it too, and the answer is given there. */
const SILENCE: Response = { type: "response", content: "", tier: "reflex" };

interface Running {
  peer: Peer;
  job: number;
  abort: AbortController;
}

/** Takes what Mote nodes pass on as turns of this hub, and lends them its speech engines and its embedder. */
export class Lending implements HubUnit {
  readonly #inbox: Inbox;
  readonly #speech: SpeechLending;
  readonly #vectors: VectorLender;
  readonly #peers = new Map<string, Peer>();
  /** A turn counts until it has ended, even if its link is gone, so a node gains no room by dialling again. */
  readonly #turns = new Set<Running>();

  constructor(private readonly parts: SpeechParts & VectorParts) {
    this.#inbox = parts.bus.inbox(NODE_CHANNEL);
    this.#inbox.onNotice(({ content }, to) => this.#deliver(to, content));
    this.#speech = new SpeechLending(parts);
    this.#vectors = new VectorLender(parts);
  }

  join(peer: Peer): void {
    const { member, link } = peer;
    if (member.dialect !== "mote") return;
    const cancel = (job?: number): void => {
      for (const turn of this.#turns) if (turn.peer === peer && (job ?? turn.job) === turn.job) turn.abort.abort();
    };
    this.#peers.set(member.id, peer);
    this.#speech.join(peer);
    link.on(LOAN.ask, askSchema, (ask) => this.#take(peer, ask));
    link.on(LOAN.cancel, jobSchema, ({ job }) => cancel(job));
    link.on(LOAN.embed, embedSchema, (request) => {
      lentRole(this.parts.config);
      return this.#vectors.lend(member.id, request);
    });
    link.onEnd(() => {
      this.#vectors.cancel(member.id);
      if (this.#peers.get(member.id) === peer) this.#peers.delete(member.id);
      cancel();
    });
  }

  async #take(peer: Peer, ask: Ask): Promise<Response> {
    const { job, text } = ask;
    const caller = this.#admit(peer, ask);
    const turn: Running = { peer, job, abort: new AbortController() };
    this.#turns.add(turn);
    try {
      if (ask.isSpoken && !(await this.#claim(peer, text, caller.area))) return SILENCE;
      if (turn.abort.signal.aborted) throw new MoteError("cancelled", "Cancelled.");
      const frame = await this.#run(turn, caller, ask);
      const content = clip(frame.content, TEXT_CHARS_MAX);
      if (frame.type === "error") throw new MoteError(frame.code, content);
      return { ...frame, content };
    } finally {
      this.#turns.delete(turn);
    }
  }

  #admit(peer: Peer, { text, chat, role, area, nodeArea }: Ask): Caller {
    const { config } = this.parts;
    const { member } = peer;
    const ceiling = lentRole(config);
    if (isCommand(text.trim())) throw new MoteError("refused", "A node cannot run the hub's commands.");
    // Half of the inbox stays free for the hub's own channels.
    const isFull = this.#turns.size >= config.INBOX_DEPTH_MAX / 2;
    if (isFull || this.#turnsOf(peer).length >= TURNS_PER_NODE_MAX) {
      const whose = isFull ? "its nodes" : "this node";
      throw new MoteError("busy", `Too many requests of ${whose} are under way. Wait for a reply and send it again.`);
    }
    const where = area ?? member.area ?? nodeArea;
    return { channel: NODE_CHANNEL, sender: member.id, chat, role: role === "guest" ? role : ceiling, area: where };
  }

  #turnsOf({ member }: Peer): Running[] {
    return [...this.#turns].filter(({ peer }) => peer.member.id === member.id);
  }

  /** False if another microphone has just had the same words. "On" and "off" sound alike, so meaning counts too. */
  async #claim({ member }: Peer, text: string, area: string | undefined): Promise<boolean> {
    const { config, home, clock, voice } = this.parts;
    const endMs = this.#speech.heardAt(member, text) ?? clock.uptimeMs();
    const callsOf = (words: string): string | undefined => {
      const calls = reflex(words, { home, area, languages: config.LANGUAGES })?.calls;
      return calls?.length ? JSON.stringify(calls) : undefined;
    };
    const differs = (other: string): boolean => new Set([text, other].flatMap((each) => callsOf(each) ?? [])).size > 1;
    return (await voice()).claim(member.id, text, endMs, differs);
  }

  #run({ peer, job, abort }: Running, caller: Caller, { text, isSpoken, thread }: Ask): Promise<FinalFrame> {
    const { sender, role, chat, area } = caller;
    const origin: Origin = { sender, role, isSpoken, thread, defaultChat: chat, send() {} };
    abort.signal.addEventListener("abort", () => this.#inbox.offer('{"type":"cancel"}', origin));
    let isOver = false;
    return new Promise((resolve) => {
      const send = (frame: OutFrame): void => {
        if (isFinal(frame)) {
          isOver = true;
          resolve(frame);
        } else if (isOver) void this.#deliver(caller, frame.content);
        else peer.link.emit(LOAN.progress, { job, frame: { ...frame, content: clip(frame.content, TEXT_CHARS_MAX) } });
      };
      this.#inbox.offer(JSON.stringify({ type: "message", content: text, area }), { ...origin, send });
    });
  }

  async #deliver({ sender, chat }: Chat, content: string): Promise<boolean> {
    const notice = { chat, content: clip(content, TEXT_CHARS_MAX) };
    const answer = this.#peers.get(sender)?.link.request(LOAN.notice, notice, NOTICE_WAIT_MS);
    return deliverySchema.safeParse(await answer?.catch(() => {})).data?.isDelivered ?? false;
  }
}
