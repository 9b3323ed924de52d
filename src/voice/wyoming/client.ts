import * as z from "zod/mini";
import { Framer } from "../audio/resample.js";
import { RATE, type Sound, type Synthesizer, type Transcriber, type VoiceBase } from "../speech.js";
import { chunksOf, dataOf, explain, formatSchema, monoAt, Peer } from "./peer.js";

const SENTENCE_S_MAX = 300;
const transcriptSchema = z.object({ text: z.nullable(z.string()) });

/** Speech to text and text to speech on Wyoming servers, with a connection for each call. */
export default function wyomingSpeech({ config, clock }: VoiceBase): Transcriber & Synthesizer {
  const dial = (url: string, signal: AbortSignal): Peer =>
    Peer.dial(url, { clock, signal, patienceMs: config.SPEECH_TIMEOUT_S * 1000 });

  return {
    async transcribe(samples, { signal, language }) {
      const url = config.STT;
      let peer: Peer | undefined;
      try {
        peer = dial(url, signal);
        await peer.send("transcribe", { name: config.STT_MODEL || undefined, language });
        await peer.send("audio-start", monoAt(RATE));
        for (const chunk of chunksOf(samples)) await peer.send("audio-chunk", monoAt(RATE), chunk);
        await peer.send("audio-stop");
        return dataOf(await peer.expect("transcript"), transcriptSchema).text?.trim() ?? "";
      } catch (error) {
        signal.throwIfAborted();
        throw explain(error, "speech-to-text server", url, "STT, STT_MODEL and SPEECH_TIMEOUT_S");
      } finally {
        peer?.close();
      }
    },

    async *synthesize(text, { signal }) {
      const url = config.TTS;
      let peer: Peer | undefined;
      try {
        peer = dial(url, signal);
        await peer.send("synthesize", { text, voice: config.TTS_VOICE ? { name: config.TTS_VOICE } : undefined });
        for await (const sound of soundsFrom(peer)) {
          signal.throwIfAborted();
          yield sound;
        }
      } catch (error) {
        signal.throwIfAborted();
        throw explain(error, "text-to-speech server", url, "TTS, TTS_VOICE and SPEECH_TIMEOUT_S");
      } finally {
        peer?.close();
      }
    },
  };
}

async function* soundsFrom(peer: Peer): AsyncGenerator<Sound> {
  let framer: Framer | undefined;
  let halfSample: Buffer = Buffer.alloc(0);
  for (let seconds = 0; seconds < SENTENCE_S_MAX; ) {
    const event = await peer.expect("audio-chunk", "audio-stop");
    if (event.type === "audio-stop") return;
    const format = dataOf(event, formatSchema);
    const { rate, width, channels } = format;
    // An empty chunk counts too, so that a stream of them ends.
    seconds += Math.max(event.payload.length / (rate * width * channels), 0.001);
    if (width === 2 && channels === 1) {
      const bytes = Buffer.concat([halfSample, event.payload]);
      const samples = new Int16Array(bytes.length >> 1);
      halfSample = bytes.subarray(bytes.copy(Buffer.from(samples.buffer)));
      if (samples.length > 0) yield { rate, samples };
    } else {
      framer ??= new Framer(format);
      for (const frame of framer.push(event.payload)) yield { rate: RATE, samples: frame.slice() };
    }
  }
  throw new Error(`it sent over ${SENTENCE_S_MAX} s of audio for one sentence`);
}
