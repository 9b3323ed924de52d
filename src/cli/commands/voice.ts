import { readFile, stat, writeFile } from "node:fs/promises";
import { systemClock } from "../../kernel/clock.js";
import { Settings } from "../../kernel/config/settings.js";
import { MoteError } from "../../kernel/errors.js";
import { createLog } from "../../kernel/log.js";
import { MemoryGuard } from "../../kernel/memory-guard.js";
import { readMemory } from "../../kernel/memory-probe.js";
import type { Web } from "../../kernel/net/web.js";
import { checkAudio } from "../../voice/audio/check.js";
import { boardStation } from "../../voice/audio/station.js";
import { decodeWav, encodeWav } from "../../voice/audio/wav.js";
import { SpeechBackends } from "../../voice/backends.js";
import { fetchSpeechModels } from "../../voice/models/fetch.js";
import type { VoiceBase } from "../../voice/speech.js";
import { withClient } from "../client.js";
import {
  type Command,
  expectArgs,
  type Invocation,
  print,
  printJson,
  remark,
  stopSignal,
  subcommands,
} from "../command.js";
import { converse, PATIENT } from "../conversation.js";
import { statusOf } from "./ask.js";

const RECORDING_MAX_S = 300;
const RECORDING_MAX_MB = 128;

type Tools = { base: VoiceBase; speech: SpeechBackends; signal: AbortSignal };

function withSpeech(work: (invocation: Invocation & Tools) => Promise<number>): Command {
  return async (invocation) => {
    const { config, redact } = await Settings.load({ ...invocation.inputs, presets: { LOG_LEVEL: "warn" } });
    const log = createLog({ level: () => config.LOG_LEVEL, redact, write: (line) => void process.stderr.write(line) });
    const base = { config, log, clock: systemClock };
    const web: Web = async (request) => (await import("../../kernel/net/web-client.js")).request(request, config);
    const speech = new SpeechBackends({ ...base, web, guard: new MemoryGuard({ ...base, read: readMemory }) });
    return work({ ...invocation, base, speech, signal: stopSignal() }).finally(() => speech.close());
  };
}

const ask = withSpeech(async ({ args, flags, inputs, speech, signal }) => {
  expectArgs(args, 1, 1, "mote voice ask IN.wav [--out OUT.wav] [--json]");
  const [path = ""] = args;
  if ((await stat(path)).size > RECORDING_MAX_MB * 2 ** 20) {
    throw new MoteError("failed", `${path} is larger than ${RECORDING_MAX_MB} MB. Use a shorter recording.`);
  }
  const transcript = await speech.wordsIn(decodeWav(await readFile(path), RECORDING_MAX_S), signal);
  if (transcript === "") throw new MoteError("failed", `No speech was heard in ${path}, so nothing was done.`);
  const chat = { chat_id: flags.chat ?? "cli", area: flags.area };
  const { frame } = await withClient(inputs, (client) => converse(client, transcript, chat, false, signal), PATIENT);
  if (flags.json) printJson({ ...frame, transcript });
  else (frame.type === "error" ? remark : print)(frame.content);
  if (flags.out) await writeFile(flags.out, encodeWav(await speech.soundOf(frame.content, signal)));
  return statusOf(frame);
});

const say = withSpeech(async ({ args, flags, base, speech, signal }) => {
  expectArgs(args, 1, Number.POSITIVE_INFINITY, "mote voice say TEXT [--out OUT.wav]");
  const text = args.join(" ");
  const warn = (problem: string | undefined): void => void (problem && remark(problem));
  if (flags.out) await writeFile(flags.out, encodeWav(await speech.soundOf(text, signal)));
  else await boardStation({ ...base, warn }).play(speech.speak(text, signal), signal);
  return 0;
});

const setup = withSpeech(async ({ args, base, speech, signal }) => {
  expectArgs(args, 0, 0, "mote voice setup");
  await fetchSpeechModels(base.config, { onStatus: remark, signal });
  const heard = await speech.wordsIn(await speech.soundOf("Turn on the kitchen light.", signal), signal);
  if (heard === "") throw new MoteError("failed", "Mote did not hear its own test sentence. Check STT and TTS.");
  print(`speech: spoke a sentence and heard "${heard}"`);
  for (const { name, ...finding } of await checkAudio(base, true))
    print(`${name}: ${Object.values(finding).join(" ")}`);
  return 0;
});

export default subcommands("voice", { ask, say, setup });
