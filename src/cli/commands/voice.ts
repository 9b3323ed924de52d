import { createReadStream, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import * as z from "zod/mini";
import { abortable, systemClock } from "../../kernel/clock.js";
import { Settings } from "../../kernel/config/settings.js";
import { errnoOf, MoteError } from "../../kernel/errors.js";
import type { FinalFrame } from "../../kernel/frames.js";
import { parseJson } from "../../kernel/json.js";
import { MB } from "../../kernel/memory-guard.js";
import { storageError } from "../../kernel/storage/durable.js";
import { clip } from "../../kernel/text.js";
import { checkAudio } from "../../voice/audio/check.js";
import { bytesOf } from "../../voice/audio/pcm.js";
import { resample } from "../../voice/audio/resample.js";
import { decodeWav } from "../../voice/audio/wav.js";
import { forWhisper, listensWithWhisper } from "../../voice/engine/needs.js";
import { RATE, RECORDING_S_MAX, type Sound } from "../../voice/speech.js";
import { Client, withClient } from "../client.js";
import {
  type Command,
  expectArgs,
  print,
  printJson,
  printTable,
  remark,
  stopSignal,
  subcommands,
  usageError,
} from "../command.js";
import { PATIENT } from "../conversation.js";
import { statusOf } from "./ask.js";

const RECORDING_MB_MAX = 128;
/** In base64, this fits a line of the socket. */
const PIECE_BYTES = 45_000;
const TEXT_CHARS_MAX = 8000;
const PROOF = "This is a test of the loudspeaker.";

const eventSchema = z.object({ type: z.string(), text: z.optional(z.string()) });

async function readRecording(path: string): Promise<Sound> {
  const chunks: Buffer[] = [];
  try {
    for await (const chunk of createReadStream(path, { end: RECORDING_MB_MAX * MB })) chunks.push(chunk);
  } catch (error) {
    throw new MoteError("not_found", `Cannot read ${path} (${errnoOf(error)}). Give the path of a WAV file.`);
  }
  const bytes = Buffer.concat(chunks);
  if (bytes.length > RECORDING_MB_MAX * MB)
    throw new MoteError("too_large", `${path} is over ${RECORDING_MB_MAX} MB. Cut it.`);
  try {
    return decodeWav(bytes, RECORDING_S_MAX);
  } catch (error) {
    throw error instanceof MoteError ? new MoteError(error.code, `${path}: ${error.message}`) : error;
  }
}

async function render(client: Client, text: string): Promise<Buffer> {
  const { wav = "" } = await client.request("voice", { do: "render", text: clip(text, TEXT_CHARS_MAX) });
  return Buffer.from(wav, "base64");
}

async function save(client: Client, text: string, path: string): Promise<void> {
  const wav = await render(client, text);
  try {
    writeFileSync(path, wav);
  } catch (error) {
    throw storageError(`write ${path}`, error);
  }
}

async function send(client: Client, sound: Sound): Promise<void> {
  const bytes = bytesOf(resample(sound, RATE).samples);
  for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
    await client.request("voice", { do: "record", samples: bytes.toString("base64", at, at + PIECE_BYTES) });
  }
}

const ask: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, 1, "mote voice ask IN.wav [--out OUT.wav] [--json]");
  const sound = await readRecording(args[0] ?? "");
  const converse = async (client: Client): Promise<number> => {
    await send(client, sound);
    const answer = await client.request("voice", { do: "ask", chat: flags.chat ?? "cli", area: flags.area });
    const frame = answer.frame as FinalFrame & { transcript: string };
    if (flags.json) printJson(frame);
    else {
      if (frame.transcript) remark(`> ${frame.transcript}`);
      (frame.type === "error" ? remark : print)(frame.content);
    }
    if (flags.out && frame.transcript) await save(client, frame.content, flags.out);
    return statusOf(frame);
  };
  return withClient(inputs, converse, PATIENT);
};

const say: Command = async ({ args, flags, inputs }) => {
  const text = args.join(" ").trim();
  if (!/[\p{L}\p{N}]/u.test(text)) throw usageError("Usage: mote voice say TEXT [--out OUT.wav]");
  const { out } = flags;
  await withClient(inputs, async (client) => {
    await (out ? save(client, text, out) : client.request("voice", { do: "say", text: clip(text, TEXT_CHARS_MAX) }));
  });
  return 0;
};

const listen: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 0, 0, "mote voice listen [--json]");
  const stop = stopSignal();
  await withClient(inputs, async (client) => {
    client.onFrame = ({ content }) => {
      const event = eventSchema.safeParse(parseJson(content)).data;
      if (event && flags.json) printJson(event);
      else if (event?.type === "woken") remark("Listening.");
      else if (event?.text)
        (event.type === "failed" ? remark : print)(event.type === "heard" ? `> ${event.text}` : event.text);
    };
    // A connection carries one exchange at a time, so the button has its own.
    const button = await Client.expect(inputs.folder);
    const lines = createInterface({ input: process.stdin });
    lines.on("line", () => button.request("voice", { do: "press" }).catch((error) => remark(error.message)));
    remark("Say the wake word, or press Enter, and then your request. Ctrl-C ends.");
    try {
      await abortable(client.request("voice", { do: "listen" }), stop);
    } catch (error) {
      if (!stop.aborted) throw error;
    } finally {
      lines.close();
      button.close();
    }
  });
  return 0;
};

const setup: Command = async ({ args, inputs }) => {
  expectArgs(args, 0, 0, "mote voice setup");
  const { config } = await Settings.load(inputs);
  const { fetchSpeechModels } = await import("../../voice/models/fetch.js");
  const wanted = listensWithWhisper(config) ? forWhisper(config) : config;
  await fetchSpeechModels(wanted, { onStatus: remark, signal: new AbortController().signal });
  const heard = await withClient(inputs, async (client) => {
    await send(client, decodeWav(await render(client, PROOF), RECORDING_S_MAX));
    return (await client.request("voice", { do: "transcribe" })).text;
  });
  const speech = heard
    ? ["ok", "speech", `Said "${PROOF}" and heard "${heard}"`]
    : ["fail", "speech", "Mote did not hear its own sentence. Check STT and TTS."];
  const findings = await checkAudio({ config, clock: systemClock }, true);
  // A board that only serves satellites or files needs no sound card.
  const rows = findings.map(({ name, result, detail }) => [
    result === "fail" && !config.VOICE ? "warn" : result,
    name,
    detail,
  ]);
  printTable([speech, ...rows]);
  return [speech, ...rows].some(([result]) => result === "fail") ? 1 : 0;
};

export default subcommands("voice", { ask, say, listen, setup });
