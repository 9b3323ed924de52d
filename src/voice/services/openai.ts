/** The audio routes of OpenAI, and of the many servers that copy them. */
import { randomUUID } from "node:crypto";
import * as z from "zod/mini";
import { abortable, within } from "../../kernel/clock.js";
import { MoteError, messageOf } from "../../kernel/errors.js";
import { parseJson } from "../../kernel/json.js";
import type { Web, WebReply } from "../../kernel/net/web.js";
import { decodeWav, encodeWav } from "../audio/wav.js";
import { RATE, type Sound, type Synthesizer, type Transcriber, type VoiceBase } from "../speech.js";
import {
  type Direction,
  quoted,
  SPEECH_BYTES_MAX,
  SPEECH_SECONDS_MAX,
  soundOf,
  TEXT_BYTES_MAX,
  tooSlow,
} from "./common.js";

const ROUTES = {
  STT: { path: "/audio/transcriptions", bytesMax: TEXT_BYTES_MAX, settings: "STT and STT_MODEL" },
  TTS: { path: "/audio/speech", bytesMax: SPEECH_BYTES_MAX, settings: "TTS, TTS_MODEL and TTS_VOICE" },
};
/** OpenAI's, for samples that come with no header. */
const PCM_RATE = 24_000;
const COMPRESSED = /^(ID3|OggS|fLaC|\xff[\xfb\xf3\xf1])/;

const transcript = z.object({ text: z.string() });
const complaint = z.union([z.string(), z.object({ message: z.string() })]);
const failure = z.object({
  error: z.optional(complaint),
  detail: z.optional(complaint),
  message: z.optional(complaint),
});

type Base = VoiceBase & { web: Web };

interface Payload {
  type: string;
  body: string | Buffer;
}

/** Where the route may be, likeliest first. */
function urlsOf(setting: string, route: string): string[] {
  const url = new URL(setting);
  const written = url.pathname.replace(/\/+$/, "");
  const root = written.replace(/\/audio(\/transcriptions|\/speech)?$/, "");
  const roots = root !== written || /\/v\d/.test(root) ? [root] : [`${root}/v1`, root];
  return roots.map((start) => Object.assign(url, { pathname: start + route }).href);
}

function refusal({ status, body, type }: WebReply, direction: Direction, key: string): MoteError {
  const who = `The ${direction} server`;
  // Its words are left out, because they tend to show a part of the key.
  if (status === 401 || status === 403) {
    return new MoteError("setting", `${who} refused access (${status}). ${key ? "Check" : "Set"} ${direction}_KEY.`);
  }
  const { error, detail, message } = failure.safeParse(parseJson(body.toString())).data ?? {};
  const cause = error ?? detail ?? message ?? (type.startsWith("text/plain") ? body.toString() : "");
  const words = quoted(typeof cause === "string" ? cause : cause.message, key);
  const said = `${who} answered ${status}${words && `: ${words}`}.`;
  if (status === 429 || status >= 500) return new MoteError("unavailable", `${said} Try again later.`);
  return new MoteError("setting", `${said} Check ${ROUTES[direction].settings}.`);
}

async function post(
  { config, clock, web }: Base,
  direction: Direction,
  payload: Payload,
  signal: AbortSignal,
): Promise<WebReply> {
  signal.throwIfAborted();
  const { path, bytesMax } = ROUTES[direction];
  const key = config[`${direction}_KEY`].trim();
  const headers = { "content-type": payload.type, ...(key && { authorization: `Bearer ${key}` }) };
  const over = new AbortController();
  const send = async ([url = "", ...others]: string[]): Promise<WebReply> => {
    const reply = await web({
      url,
      method: "POST",
      headers,
      body: payload.body,
      bytesMax,
      isTrusted: true,
      signal: over.signal,
    });
    if (reply.status !== 404 || others.length === 0) return reply;
    // The first refusal may be about the model, and so say more than the second.
    return send(others).then((second) => (second.status === 404 ? reply : second));
  };
  const sent = send(urlsOf(config[direction], path)).catch((error) => {
    throw new MoteError("unavailable", `The ${direction} server failed. ${quoted(messageOf(error), key)}.`);
  });
  const reply = await within(clock, config.SPEECH_TIMEOUT_S * 1000, abortable(sent, signal)).finally(() =>
    over.abort(),
  );
  if (!reply) throw tooSlow(`The ${direction} server`, config.SPEECH_TIMEOUT_S);
  if (reply.status >= 300) throw refusal(reply, direction, key);
  if (reply.isCut) throw new MoteError("too_large", `The ${direction} server sent more than ${bytesMax} bytes.`);
  return reply;
}

function multipart(fields: Record<string, string>, wav: Buffer): Payload {
  const boundary = randomUUID();
  const start = (name: string): string => `--${boundary}\r\nContent-Disposition: form-data; name="${name}"`;
  const texts = Object.entries(fields).map(([name, value]) => `${start(name)}\r\n\r\n${value}\r\n`);
  const head = `${texts.join("")}${start("file")}; filename="speech.wav"\r\nContent-Type: audio/wav\r\n\r\n`;
  const body = Buffer.concat([Buffer.from(head), wav, Buffer.from(`\r\n--${boundary}--\r\n`)]);
  return { type: `multipart/form-data; boundary=${boundary}`, body };
}

function textIn({ body, type }: WebReply): string {
  const json = parseJson(body.toString());
  const isPlain = type.startsWith("text/plain") && typeof json !== "object";
  const text = isPlain ? body.toString() : transcript.safeParse(json).data?.text;
  if (text !== undefined) return text.trim();
  throw new MoteError(
    "unavailable",
    "The STT server sent no transcript. Check that STT is an OpenAI-compatible server.",
  );
}

/** Servers do not all send the format that was asked for, or name the one that they send. */
function soundIn({ body, type }: WebReply): Sound {
  const start = body.toString("latin1", 0, 4);
  const unusable = (why: string): MoteError =>
    new MoteError("unavailable", `The TTS server sent no usable audio: ${why}. Check ${ROUTES.TTS.settings}.`);
  if (start === "RIFF") {
    try {
      return decodeWav(body, SPEECH_SECONDS_MAX);
    } catch (error) {
      throw unusable(quoted(messageOf(error), ""));
    }
  }
  if (body.length < 2) throw unusable("the reply is empty");
  const isUnnamed = /^$|octet-stream|wav/i.test(type);
  const isRaw = /pcm|l16|raw/i.test(type) || (isUnnamed && !COMPRESSED.test(start) && !start.startsWith('{"'));
  if (!isRaw) throw unusable(`it is ${isUnnamed ? "encoded" : quoted(type, "")}, not WAV or PCM`);
  return soundOf(body, Number(/rate=([1-9]\d{3,4})\b/.exec(type)?.[1] ?? PCM_RATE));
}

export default function openAiSpeech(base: Base): Transcriber & Synthesizer {
  const { config } = base;
  return {
    async transcribe(samples, { language, signal }) {
      const model = config.STT_MODEL || "whisper-1";
      const fields = { model, language: language.replace(/[-_].*/, ""), response_format: "json" };
      return textIn(await post(base, "STT", multipart(fields, encodeWav({ rate: RATE, samples })), signal));
    },
    async *synthesize(input, { signal }) {
      const [model, voice] = [config.TTS_MODEL || "tts-1", config.TTS_VOICE || "alloy"];
      const body = JSON.stringify({ model, voice, input, response_format: "wav" });
      yield soundIn(await post(base, "TTS", { type: "application/json", body }, signal));
    },
  };
}
