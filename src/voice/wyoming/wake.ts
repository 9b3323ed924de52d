import * as z from "zod/mini";
import { RATE, type VoiceBase, type Waker } from "../speech.js";
import { chunksOf, dataOf, explain, keepDialling, monoAt, type Peer } from "./peer.js";

const HEARTBEAT_MS = 10_000;
const PATIENCE_MS = 30_000;
const BACKLOG_BYTES_MAX = 64 * 1024;
/** Some servers report one utterance of the word several times. */
const ECHO_SAMPLES = 1.5 * RATE;

const modelSchema = z.object({ name: z.string(), phrase: z.nullish(z.string()) });
const infoSchema = z.object({ wake: z.nullish(z.array(z.object({ models: z.array(modelSchema) }))) });

/** Streams what it hears to the server in VOICE_WAKE, for as long as it is open. */
export function wyomingWaker(
  { config, clock }: VoiceBase,
  onWake: () => void,
  warn: (problem: string | undefined) => void,
): Waker {
  const url = config.VOICE_WAKE;
  const closing = new AbortController();
  let stream: Peer | undefined;
  let samplesSinceWake = Infinity;

  async function session(peer: Peer): Promise<never> {
    // Every server answers this, and not every one a ping.
    peer.every(HEARTBEAT_MS, () => peer.post("describe"));
    const models = (dataOf(await peer.expect("info"), infoSchema).wake ?? []).flatMap((program) => program.models);
    await peer.send("detect", { names: [modelFor(config.VOICE_WAKE_WORD, models)] });
    await peer.send("audio-start", monoAt(RATE));
    stream = peer;
    warn(undefined);
    for (;;) {
      const { type } = await peer.expect("detection", "info");
      if (type !== "detection" || samplesSinceWake < ECHO_SAMPLES) continue;
      samplesSinceWake = 0;
      onWake();
    }
  }

  void keepDialling(url, { clock, signal: closing.signal, patienceMs: PATIENCE_MS }, session, (error) => {
    stream = undefined;
    warn(explain(error, "wake word server", url, "VOICE_WAKE and VOICE_WAKE_WORD").message);
  });

  return {
    hear(samples) {
      samplesSinceWake += samples.length;
      if (!stream || stream.isBehind(BACKLOG_BYTES_MAX)) return;
      for (const chunk of chunksOf(samples)) stream.post("audio-chunk", monoAt(RATE), chunk);
    },
    close() {
      stream = undefined;
      closing.abort();
    },
  };
}

function modelFor(word: string, models: z.infer<typeof modelSchema>[]): string {
  const model =
    models.find(({ name }) => name === word) ??
    models.find(({ name, phrase }) => [name, phrase ?? name].map(plain).includes(plain(word)));
  if (model) return model.name;
  const names = models.slice(0, 20).map(({ name }) => name);
  throw new Error(`it has no model for "${word}" (it has ${names.join(", ") || "none"})`);
}

/** "Okay, Nabu" and `ok_nabu_v0.1` are the same word. */
function plain(name: string): string {
  return name
    .toLowerCase()
    .replace(/_v[\d.]+$/, "")
    .replace(/^okay/, "ok")
    .replace(/[^\p{L}\p{N}]/gu, "");
}
