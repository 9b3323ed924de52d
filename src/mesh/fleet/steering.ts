import { isCommand } from "../../agent/commands.js";
import type { Origin } from "../../kernel/bus.js";
import { within } from "../../kernel/clock.js";
import { type Address, type FinalFrame, isFinal, type OutFrame } from "../../kernel/frames.js";
import { DEFAULT_CHAT } from "../../kernel/net/mqtt-requests.js";
import { isAtLeast } from "../../kernel/trust.js";
import { assentIn } from "../../understand/choice.js";
import { ownName } from "../parts.js";
import { Handover, type Taker } from "./handover.js";
import { digest, type FleetParts } from "./parts.js";
import type { Presence } from "./presence.js";
import { isStandalone } from "./standalone.js";
import { type Thread, Witness } from "./witness.js";

const CATCH_UP_MS = 2000;
const UNDECIDED_MAX = 4096;
const NO_QUESTION = "No question is open, so nothing was done. Say the whole request again.";
const OVERTAKEN = "Another request in this chat has closed that question. Say the whole request again.";
/** The tools that look among the jobs, rules or tasks that an agent has. */
const OF_STORED = /^(schedule|cron|rule|task)_(?!add$|submit$)/;
const BLIND = "This agent cannot see its fleet's requests, so it takes each as new and no question can be answered.";

interface Message {
  payload: Buffer | string;
  origin: Origin;
  address: Address;
  text: string;
  area?: string;
  hash: string;
  key: string;
  thread: Thread;
}

/** Takes each request to the agent that should answer it, and lets none lean on a turn that is no longer the last. */
export class Steering {
  readonly #witness: Witness;
  readonly #handover: Handover;
  readonly #undecided = new Set<Promise<void>>();

  constructor(
    private readonly parts: FleetParts,
    presence: Presence,
  ) {
    this.#witness = new Witness(parts);
    this.#handover = new Handover(parts, presence, (key, hash) => this.#claim(key, hash));
  }

  offer(payload: Buffer | string, origin: Origin): string {
    const { key, address, request } = this.#witness.read(payload, origin.sender);
    if (request.type !== "message") {
      const pass = (): void => void this.parts.bus.inbox("mqtt").offer(payload, origin);
      // A cancel must not overtake the message that it is for.
      const ahead = request.type === "cancel" ? this.#witness.find(key) : undefined;
      if (ahead) ahead.queue = ahead.queue.then(pass);
      else pass();
      return String(address.chat_id);
    }
    if (this.#undecided.size >= UNDECIDED_MAX) {
      void origin.send({
        type: "error",
        code: "busy",
        content: "Too many messages are waiting. Send it again.",
        ...address,
      });
      return String(address.chat_id);
    }
    const thread = this.#witness.thread(key);
    const message = { ...request, payload, origin, address, key, thread, hash: digest(payload) };
    // Counted only once it has been seen, or it could hide a message that another agent took.
    const seen = this.#catchUp(thread).then(() => void thread.foreign--);
    thread.queue = this.#track(thread.queue.then(() => seen).then(() => this.#steer(message)));
    return String(address.chat_id);
  }

  /** Resolves once every message has been given to the bus or answered. */
  async stop(): Promise<void> {
    this.#handover.stop();
    await Promise.all(this.#undecided);
    this.#witness.stop();
  }

  #track(work: Promise<void>): Promise<void> {
    const tracked: Promise<void> = work
      .catch((error) => this.parts.log.error(`fleet: ${error instanceof Error ? error.stack : error}`))
      .finally(() => this.#undecided.delete(tracked));
    this.#undecided.add(tracked);
    return tracked;
  }

  /** If that takes too long, the chat may have moved on unseen. */
  async #catchUp(thread: Thread): Promise<void> {
    const isDone = await within(
      this.parts.clock,
      CATCH_UP_MS,
      this.#witness.catchUp().then(() => true),
    );
    if (!isDone) thread.loseTrack();
  }

  async #steer(message: Message): Promise<void> {
    const { mqtt, clock, home, config, health } = this.parts;
    const { thread, origin, text, area, hash, key, address } = message;
    if (thread.mark !== undefined && !thread.hasMissed(0)) {
      // What looks like another's message may be this agent's next.
      await within(clock, CATCH_UP_MS, mqtt.roundTrip());
      await this.#catchUp(thread);
    }
    const advice = "Let Mote connect a second time and read MQTT_TOPIC_IN without $share/.";
    health.warning("fleet")(this.#witness.hasSeen ? undefined : `${BLIND} ${advice}`);
    const isAway = thread.isStale || !thread.hasMissed(0);
    const scene = { home, area, languages: config.LANGUAGES };
    // One with others hard on its heels is part of a stream, and no answer to anything.
    if (isAway && thread.latest?.hash === hash && (thread.isPinned || !isStandalone(text, scene))) {
      const passed = await this.#handover.pass(key, hash, origin.role);
      if (passed) {
        thread.foreign++;
        thread.mark = undefined;
        void this.#track(passed.end.then((frame) => origin.send({ ...frame, ...address })));
        return;
      }
    }
    this.#run(message);
  }

  #run(message: Message): void {
    const { home, config, bus } = this.parts;
    const { thread, origin, payload, text, hash, address } = message;
    const isInterrupted = thread.isStale || !thread.hasMissed(0);
    if (!thread.hasMissed(0)) thread.mark = thread.latest?.hash === hash ? thread.foreign : undefined;
    thread.reply = undefined;
    // These two are answered without the agent, which so still has its old question.
    const isAssent = isInterrupted && assentIn(text, { home, languages: config.LANGUAGES }) !== undefined;
    thread.isStale = isAssent || (isInterrupted && /^\/cancel$/i.test(text));
    if (isAssent) {
      void origin.send({ type: "response", tier: "reflex", content: NO_QUESTION, ...address });
      return;
    }
    const inbox = bus.inbox("mqtt");
    const send = this.#replier(message, isInterrupted);
    inbox.offer(payload, { ...origin, thread: isInterrupted ? "broken" : "unbroken", send });
    // A cancel that the broker gave to another agent was seen while this message was still being steered.
    if (thread.latest?.hash === hash && thread.latest.isCancelled)
      inbox.offer(JSON.stringify({ type: "cancel", ...address }), origin);
  }

  /** Sends the frames of a turn, and keeps its last from claiming more than this agent knows. */
  #replier({ thread, origin }: Message, isInterrupted: boolean): Origin["send"] {
    let isOfStored = false;
    return (frame) => {
      isOfStored ||= frame.type === "tool" && OF_STORED.test(frame.tool);
      if (!isFinal(frame)) return origin.send(frame);
      const mayNotHaveRun = frame.type === "error" && (frame.code === "busy" || frame.code === "cancelled");
      if (mayNotHaveRun && isInterrupted) thread.isStale = true;
      thread.reply = { isOpenEnded: frame.type === "response" && (frame.tier !== "command" || !!frame.expects) };
      if (frame.type === "response" && frame.expects)
        return this.#track(this.#catchUp(thread).then(() => origin.send(standing(frame, thread))));
      return origin.send(isOfStored ? this.#forItself(frame) : frame);
    };
  }

  /** "There is no timer" is true only of the agent that says it. */
  #forItself(frame: FinalFrame): FinalFrame {
    const note = `That is for the agent ${ownName(this.parts.config)} only. Each in the fleet has its own timers, rules and tasks.`;
    return { ...frame, content: `${frame.content}${frame.content.includes("\n") ? "\n" : " "}${note}` };
  }

  /** How to run the chat's latest message here, if this agent had the turn before it and has a use for it. */
  async #claim(key: string, hash: string): Promise<Taker | undefined> {
    const { config, bus } = this.parts;
    await this.#witness.catchUp();
    const thread = this.#witness.find(key);
    const { text: payload, topic: sender = "" } = thread?.latest ?? {};
    if (!thread?.hasMissed(1) || thread.isStale || thread.latest?.hash !== hash || !payload) return undefined;
    const { address, request } = this.#witness.read(payload, sender);
    if (request.type !== "message") return undefined;
    // What was sent before the reply is no answer to it, so a stream of requests stays spread out.
    if (!thread.isPinned && !thread.reply?.isOpenEnded && !isCommand(request.text)) return undefined;
    const { latest } = thread;
    return (given) =>
      new Promise((resolve) => {
        // However often it is asked for, it runs once.
        if (!latest.text) return resolve({ type: "error", code: "refused", content: "That request has run already." });
        latest.text = undefined;
        const role = isAtLeast(given, config.MQTT_ROLE) ? config.MQTT_ROLE : given;
        const send = (frame: OutFrame): void => {
          if (isFinal(frame)) resolve(frame);
          if (frame.type === "notice")
            void bus.notify({ channel: "mqtt", sender, chat: `${address.chat_id}` }, frame.content);
        };
        const origin = { sender, role, defaultChat: DEFAULT_CHAT, lenient: true, send };
        thread.foreign--;
        this.#run({ ...request, payload, origin, address, hash, key, thread });
      });
  }
}

/** A question must not seem open once another agent has the chat, or its answer would go to that one's question. */
function standing(question: FinalFrame & { type: "response" }, thread: Thread): FinalFrame {
  if (thread.hasMissed(0) || !thread.latest) return question;
  return { ...question, expects: undefined, content: `${question.content} ${OVERTAKEN}` };
}
