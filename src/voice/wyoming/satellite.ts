import { EventEmitter, once } from "node:events";
import { unescape as percentDecode } from "node:querystring";
import * as z from "zod/mini";
import { abortable, sleep, within } from "../../kernel/clock.js";
import { Framer } from "../audio/resample.js";
import { FRAME_SAMPLES, RATE, type Sound, type Station, type StationEvent, type VoiceBase } from "../speech.js";
import { chunksOf, dataOf, explain, formatSchema, keepDialling, monoAt, type Peer, textOf } from "./peer.js";
import type { WyomingEvent } from "./wire.js";

const PING_MS = 2000;
const PATIENCE_MS = 10_000;
/** About 32 s. Beyond that the oldest are dropped. */
const FRAMES_MAX = 1000;
/** How far ahead of the loudspeaker audio is sent, and so how much is still heard after an interruption. */
const LEAD_MS = 500;
const PLAYED_WAIT_MS = 10_000;
/** For releases that know neither `pong` nor `played`. */
const PLAYED_GUESS_MS = 1000;

const infoSchema = z.object({ satellite: z.object({ area: z.nullish(z.string().check(z.maxLength(256))) }) });

type Warn = (problem: string | undefined) => void;

/** A Wyoming satellite, dialled as Home Assistant would for as long as it is listened to. */
export function satellite(url: string, base: VoiceBase, warn: Warn): Station {
  return new Satellite(url, base, warn);
}

class Satellite implements Station {
  readonly name: string;
  area?: string;
  wakesItself = false;
  readonly #room: string;
  readonly #heard: (Int16Array | "wake")[] = [];
  readonly #changes = new EventEmitter();
  #peer?: Peer;
  #framer?: Framer;
  #hasPonged = false;
  #streamsAlways = false;
  /** A transcript closes the microphone of one that does not always stream, so it is held until the exchange ends. */
  #heldTranscript?: string;

  constructor(
    private readonly url: string,
    private readonly base: VoiceBase,
    private readonly warn: Warn,
  ) {
    const { host, pathname } = new URL(url);
    this.name = host;
    this.#room = percentDecode(pathname.replace(/^\/|\/$/g, ""));
    this.area = this.#room || undefined;
  }

  async *listen(signal: AbortSignal): AsyncGenerator<Int16Array | "wake"> {
    const leaving = new AbortController();
    const options = { clock: this.base.clock, signal: leaving.signal, patienceMs: PATIENCE_MS };
    const onLoss = (error: unknown): void => this.warn(this.#explain(error).message);
    void keepDialling(this.url, options, (peer) => this.#session(peer), onLoss);
    try {
      while (!signal.aborted) {
        const next = this.#heard.shift();
        if (next) yield next;
        else await once(this.#changes, "heard", { signal }).catch(() => {});
      }
    } finally {
      this.#peer?.post("pause-satellite");
      leaving.abort();
    }
  }

  async play(sounds: AsyncIterable<Sound>, signal: AbortSignal): Promise<void> {
    const { clock } = this.base;
    const peer = this.#peer;
    if (!peer) throw this.#explain("it is not connected");
    const send: Peer["send"] = (...event) =>
      abortable(peer.send(...event), signal).catch((error) => Promise.reject(this.#explain(error)));
    const iterator = sounds[Symbol.asyncIterator]();
    const next = (): Promise<IteratorResult<Sound>> => abortable(iterator.next(), signal);
    let endMs: number | undefined;
    try {
      try {
        for (let step = await next(); !step.done; step = await next()) {
          const { rate, samples } = step.value;
          if (endMs === undefined) peer.post("audio-start", { ...monoAt(rate), timestamp: 0 });
          endMs ??= 0;
          for (const chunk of chunksOf(samples)) {
            const aheadMs = endMs - clock.uptimeMs();
            if (aheadMs > LEAD_MS) await sleep(clock, aheadMs - LEAD_MS, signal);
            await send("audio-chunk", monoAt(rate), chunk);
            endMs = Math.max(endMs, clock.uptimeMs()) + (chunk.length / 2 / rate) * 1000;
          }
        }
      } finally {
        iterator.return?.().catch(() => {});
        if (endMs !== undefined) peer.post("audio-stop");
      }
      if (endMs !== undefined) await this.#played(endMs, signal);
    } catch (error) {
      if (!signal.aborted) throw error;
    }
  }

  show(event: StationEvent): void {
    const peer = this.#peer;
    if (!peer) return;
    if (event.type === "woken") {
      // A satellite that woke itself has already played its chime.
      if (!this.wakesItself) peer.post("detection", { name: this.base.config.VOICE_WAKE_WORD });
      if (!this.#streamsAlways) this.#heldTranscript ??= "";
      peer.post("transcribe", { language: this.base.config.VOICE_LANGUAGE });
    }
    if (event.type === "speech-started") peer.post("voice-started");
    if (event.type === "speech-ended") peer.post("voice-stopped");
    if (event.type === "replying") peer.post("synthesize", { text: event.text });
    if (event.type === "failed") peer.post("error", { text: event.text });
    if (event.type === "heard") this.#heldTranscript = event.text;
    if (this.#heldTranscript !== undefined && (event.type === "idle" || this.#streamsAlways)) {
      peer.post("transcript", { text: this.#heldTranscript });
      this.#heldTranscript = undefined;
    }
  }

  async #session(peer: Peer): Promise<never> {
    await peer.send("describe");
    const { area } = dataOf(await peer.expect("info"), infoSchema).satellite;
    this.area = this.#room || area || undefined;
    this.#hasPonged = false;
    await peer.send("run-satellite");
    peer.every(PING_MS, () => {
      peer.post("ping");
      if (!this.#hasPonged) peer.post("describe");
    });
    this.#peer = peer;
    try {
      // One that belongs to another server describes itself, and then hangs up.
      let event = await peer.read();
      this.warn(undefined);
      for (; ; event = await peer.read()) {
        if (event.type === "ping") await peer.send("pong", { text: textOf(event) || null });
        else this.#receive(event);
      }
    } finally {
      this.#peer = this.#framer = this.#heldTranscript = undefined;
      this.#changes.emit("played");
    }
  }

  #receive(event: WyomingEvent): void {
    const { type, data, payload } = event;
    if (type === "pong") this.#hasPonged = true;
    if (type === "played") this.#changes.emit("played");
    if (type === "audio-start") this.#framer = undefined;
    if (type === "run-pipeline") {
      this.wakesItself = data.start_stage === "asr";
      this.#streamsAlways = !this.wakesItself && data.restart_on_end === true;
      if (!this.wakesItself) return;
      this.#heldTranscript ??= "";
      this.#pass("wake");
    }
    if (type === "audio-chunk") {
      this.#framer ??= new Framer(dataOf(event, formatSchema));
      for (const frame of this.#framer.push(payload)) this.#pass(frame.slice());
    }
    if (type === "audio-stop") {
      // No more audio is coming, and it takes a pause to end a request.
      const frames = ((this.base.config.VOICE_PAUSE_MS + 500) * RATE) / 1000 / FRAME_SAMPLES;
      for (let count = 0; count < frames; count++) this.#pass(new Int16Array(FRAME_SAMPLES));
    }
  }

  #pass(item: Int16Array | "wake"): void {
    if (this.#heard.push(item) > FRAMES_MAX) this.#heard.shift();
    this.#changes.emit("heard");
  }

  /** Some say `played` once their player has taken the audio, so the audio's own length is waited for too. */
  async #played(endMs: number, signal: AbortSignal): Promise<void> {
    const { clock } = this.base;
    const leftMs = Math.max(endMs - clock.uptimeMs(), 0);
    const waitMs = leftMs + (this.#hasPonged ? PLAYED_WAIT_MS : PLAYED_GUESS_MS);
    try {
      await Promise.all([
        within(clock, waitMs, once(this.#changes, "played", { signal })),
        sleep(clock, leftMs, signal),
      ]);
    } finally {
      // Releases a wait that ran out.
      this.#changes.emit("played");
    }
  }

  #explain(error: unknown): Error {
    return explain(error, "satellite", this.url, "VOICE_SATELLITES and that no other server uses it");
  }
}
