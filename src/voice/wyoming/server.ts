import { once, setMaxListeners } from "node:events";
import { createServer } from "node:net";
import * as z from "zod/mini";
import { keepLatest } from "../../kernel/bounds.js";
import type { Inbox } from "../../kernel/bus.js";
import { cannotListen, MoteError, messageOf } from "../../kernel/errors.js";
import { type FinalFrame, isFinal, type OutFrame } from "../../kernel/frames.js";
import type { Status } from "../../kernel/health.js";
import type { VoiceBase } from "../speech.js";
import { dataOf, Peer, textOf } from "./peer.js";

const CONNECTIONS_MAX = 32;
const IDLE_MS = 60_000;
const SPEAKERS_MAX = 256;

const ABOUT = { name: "Mote", description: "Mote", attribution: { name: "Mote", url: "" }, installed: true };
/** To Home Assistant, no languages means all of them. */
const INFO = { handle: [{ ...ABOUT, supports_home_control: true, models: [{ ...ABOUT, languages: [] }] }] };

const id = z.nullish(z.string().check(z.maxLength(256)));
const contextSchema = z.object({ conversation_id: id, device_id: id, satellite_id: id });
const transcriptSchema = z.object({ text: z.string(), context: z.nullish(contextSchema) });

interface WyomingOptions extends VoiceBase {
  inbox: Inbox;
  status: Status;
  /** The room of a device, by Home Assistant's id for it. */
  areaOf?(deviceId: string): string | undefined;
}

/** Serves as a conversation agent, for Home Assistant's satellites and apps. */
export async function serveWyoming(options: WyomingOptions): Promise<{ stop(): Promise<void> }> {
  const { config, clock, log, status } = options;
  // Home Assistant hangs up after each reply.
  options.inbox.onNotice(async () => false);
  const { WYOMING_HOST: host, WYOMING_PORT: port } = config;
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const agent = new Agent(options);
  // A script may close its half as soon as it has asked.
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    const bytesMax = config.FRAME_MAX_KB * 1024;
    const peer = new Peer(socket, { clock, bytesMax, patienceMs: IDLE_MS, signal: stopping.signal });
    const sender = socket.remoteAddress ?? "";
    void agent.serve(peer, sender).catch((error) => {
      log.debug(`wyoming: done with ${sender}: ${messageOf(error)}`);
      if (error instanceof MoteError) peer.post("error", { code: error.code, text: `Mote hung up: ${error.message}.` });
      peer.close();
    });
  });
  server.maxConnections = CONNECTIONS_MAX;
  await once(server.listen(port, host), "listening").catch((error) => {
    throw cannotListen(error, "WYOMING", host, port);
  });
  server.on("error", (error) => log.warn(`wyoming: ${error.message}`));
  status.up(`listening on port ${port} of ${host}`);
  return {
    async stop() {
      stopping.abort();
      await new Promise((done) => server.close(done));
    },
  };
}

class Agent {
  /** The latest turn of each device, oldest first. */
  readonly #turns = new Map<string, { conversation: string; chat: string; isAsking: boolean }>();

  constructor(private readonly options: WyomingOptions) {}

  /** One event at a time, so that a peer who floods only waits. */
  async serve(peer: Peer, sender: string): Promise<never> {
    for (;;) {
      const event = await peer.read();
      if (event.type === "describe") await peer.send("info", INFO);
      if (event.type === "ping") await peer.send("pong", { text: textOf(event) || null });
      if (event.type !== "transcript") continue;
      const { text, context } = dataOf(event, transcriptSchema);
      const reply = await this.#turn(text, context ?? {}, sender);
      await peer.send(reply.type === "response" ? "handled" : "not-handled", { text: reply.content, context });
    }
  }

  async #turn(content: string, context: z.infer<typeof contextSchema>, sender: string): Promise<FinalFrame> {
    const { config, inbox, areaOf } = this.options;
    const speaker = context.device_id || context.satellite_id;
    const conversation = context.conversation_id || speaker || "default";
    const last = speaker ? this.#turns.get(speaker) : undefined;
    // Home Assistant does not know that a reply was a question, and may send its answer as a new conversation.
    const chat = last && (last.isAsking || last.conversation === conversation) ? last.chat : conversation;
    const area = context.device_id ? areaOf?.(context.device_id) : undefined;
    const reply = await new Promise<FinalFrame>((resolve) => {
      const send = (frame: OutFrame): void => {
        if (isFinal(frame)) resolve(frame);
      };
      const origin = { sender, role: config.WYOMING_ROLE, defaultChat: chat, isSpoken: true, send };
      inbox.offer(JSON.stringify({ type: "message", content, area }), origin);
    });
    if (speaker) {
      // A request that was turned away has not answered the question.
      const isAsking = reply.type === "response" ? reply.expects !== undefined : last?.isAsking === true;
      keepLatest(this.#turns, speaker, { conversation, chat, isAsking }, SPEAKERS_MAX);
    }
    return reply;
  }
}
