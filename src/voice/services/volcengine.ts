/** ASR v2 and TTS v1: the pair of Volcengine's APIs that take the same app id and access token. */
import { randomUUID } from "node:crypto";
import { createWebSocketStream, WebSocket } from "ws";
import * as z from "zod/mini";
import { abortable, within } from "../../kernel/clock.js";
import { errnoOf, MoteError, messageOf } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import { RATE, type Synthesizer, type Transcriber, type VoiceBase } from "../speech.js";
import { type Direction, quoted, SPEECH_BYTES_MAX, soundOf, tooSlow } from "./common.js";
import { audioFrames, type Frame, KIND, readFrame, requestFrame } from "./volcengine-wire.js";

const APIS = {
  STT: { path: "/api/v2/asr", cluster: "volcengine_streaming_common", settings: "STT_KEY and STT_MODEL" },
  TTS: { path: "/api/v1/tts/ws_binary", cluster: "volcano_tts", settings: "TTS_KEY, TTS_MODEL and TTS_VOICE" },
};
const VOICE = "zh_male_beijingxiaoye_emo_v2_mars_bigtts";
const VOICE_RATE = 24_000;
const WORKFLOW = "audio_in,resample,partition,vad,fe,decode";
const LOCALES: Record<string, string> = { en: "en-US", zh: "zh-CN", de: "de-DE", es: "es-MX" };
const [SUCCESS, NO_SPEECH] = [1000, 1013];
const FRAMES_MAX = 20_000;

const report = z.object({
  code: z.optional(z.number()),
  message: z.optional(z.string()),
  sequence: z.optional(z.number()),
  result: z.nullish(z.array(z.object({ text: z.string() }))),
});

const fault = (what: string): MoteError => new MoteError("unavailable", `Volcengine ${what}.`);
const damaged = (): MoteError => fault("sent a damaged frame. Check VOLCENGINE_URL");

/** One token serves both ways, but a key that is meant for another service is never sent here. */
function tokenFor({ config }: VoiceBase, direction: Direction): string {
  const other = direction === "STT" ? "TTS" : "STT";
  const token = (config[`${direction}_KEY`] || (config[other] === "volcengine" ? config[`${other}_KEY`] : "")).trim();
  if (!config.VOLCENGINE_APP_ID) throw new MoteError("setting", "Set VOLCENGINE_APP_ID to the id of your speech app.");
  if (/^[!-~]+$/.test(token)) return token;
  throw new MoteError("setting", `Set ${direction}_KEY to the access token of your Volcengine speech app.`);
}

function refusal(base: VoiceBase, direction: Direction, code: number, words = ""): MoteError {
  const cause = quoted(words, tokenFor(base, direction));
  return fault(`answered ${code}${cause && `: ${cause}`}. Check VOLCENGINE_APP_ID, ${APIS[direction].settings}`);
}

function explain(error: unknown, base: VoiceBase, direction: Direction): MoteError {
  if (error instanceof MoteError) return error;
  const status = /server response: (40[013])/.exec(messageOf(error))?.[1];
  if (status) return refusal(base, direction, Number(status));
  const cause = errnoOf(error) ?? quoted(messageOf(error), "");
  return fault(`cannot be reached (${cause}). Check VOLCENGINE_URL, and that this device is online`);
}

/** The frames that answer one request. The caller leaves at the last, so an end before that is a fault. */
async function* exchange(
  base: VoiceBase,
  direction: Direction,
  request: object,
  audio: Buffer[],
  signal: AbortSignal,
): AsyncGenerator<Frame> {
  signal.throwIfAborted();
  const { config, clock } = base;
  const token = tokenFor(base, direction);
  const { path, cluster } = APIS[direction];
  const app = { appid: config.VOLCENGINE_APP_ID, token, cluster: config[`${direction}_MODEL`] || cluster };
  const url = config.VOLCENGINE_URL.replace(/^http/i, "ws").replace(/\/*$/, path);
  const options = {
    headers: { authorization: `Bearer;${token}` },
    maxPayload: SPEECH_BYTES_MAX,
    perMessageDeflate: false,
  };
  const socket = new WebSocket(url, options);
  const stream = createWebSocketStream(socket, { readableObjectMode: true });
  const messages: AsyncIterator<Buffer | string> = stream[Symbol.asyncIterator]();
  socket.once("open", () => {
    for (const frame of [requestFrame({ app, user: { uid: "mote" }, ...request }), ...audio]) socket.send(frame);
  });
  try {
    for (let count = 0, bytes = 0; count < FRAMES_MAX && bytes <= SPEECH_BYTES_MAX; count++) {
      const next = await within(clock, config.SPEECH_TIMEOUT_S * 1000, abortable(messages.next(), signal));
      if (!next) throw tooSlow("Volcengine", config.SPEECH_TIMEOUT_S);
      if (next.done) throw fault("closed the connection before its answer was complete. Try again");
      const frame = typeof next.value === "string" ? undefined : readFrame(next.value);
      if (!frame) throw damaged();
      if (frame.kind === KIND.error) {
        const words = frame.payload.toString();
        throw refusal(base, direction, frame.number, report.safeParse(parseJson(words)).data?.message ?? words);
      }
      bytes += frame.payload.length;
      yield frame;
    }
    throw new MoteError("too_large", "Volcengine sent more than one sentence can need.");
  } catch (error) {
    throw signal.aborted ? signal.reason : explain(error, base, direction);
  } finally {
    stream.on("error", () => {}).destroy();
  }
}

export default function volcengineSpeech(base: VoiceBase): Transcriber & Synthesizer {
  return {
    async transcribe(samples, { language, signal }) {
      const audio = { format: "raw", rate: RATE, bits: 16, channel: 1, language: LOCALES[language] ?? language };
      const request = { reqid: randomUUID(), sequence: 1, nbest: 1, workflow: WORKFLOW };
      let text = "";
      for await (const { kind, payload } of exchange(base, "STT", { audio, request }, audioFrames(samples), signal)) {
        if (kind !== KIND.result) continue;
        const answer = report.safeParse(parseJson(payload.toString())).data;
        if (!answer) throw damaged();
        const { code = SUCCESS, message, sequence = 0, result } = answer;
        if (code === NO_SPEECH) return "";
        if (code !== SUCCESS) throw refusal(base, "STT", code, message);
        text = result?.[0]?.text ?? text;
        if (sequence < 0) break;
      }
      return text.trim();
    },
    async *synthesize(text, { signal }) {
      const audio = { voice_type: base.config.TTS_VOICE || VOICE, encoding: "pcm", sample_rate: VOICE_RATE };
      const request = { reqid: randomUUID(), text, text_type: "plain", operation: "submit" };
      // A frame may end in the middle of a sample.
      let odd = Buffer.alloc(0);
      for await (const { kind, number, payload } of exchange(base, "TTS", { audio, request }, [], signal)) {
        if (kind !== KIND.audioOut) continue;
        const pcm = Buffer.concat([odd, payload]);
        odd = pcm.subarray(pcm.length & ~1);
        if (pcm.length > 1) yield soundOf(pcm, VOICE_RATE);
        if (number < 0) return;
      }
    },
  };
}
