/**
 * From the end of speech to the first audio of the reply: Mote against wyoming-faster-whisper and wyoming-piper, turn
 * about. It needs a quiet machine and the servers that .ci/run installs. Exits 1 if the target is missed.
 * `npx tsx bench/voice-latency.ts [--commands COUNT]`
 */
import { delimiter } from "node:path";
import { parseArgs } from "node:util";
import { printTable } from "../src/cli/command.js";
import { systemClock } from "../src/kernel/clock.js";
import type { Synthesizer, Transcriber } from "../src/voice/speech.js";
import wyomingSpeech from "../src/voice/wyoming/client.js";
import { startPiper, startWhisper } from "../test/real/support/wyoming.js";
import { Booth } from "./harness/booth.js";
import type { HomeFile } from "./harness/cases.js";
import { recorded, SPEECH_OPTIONS, Studio } from "./harness/studio.js";
import { describeMachine, quantile, verdict } from "./harness/summary.js";
import { type Trial, withTrial } from "./harness/trial.js";

const RATIO_MAX = 0.7;
/** The voice that `startPiper` serves. */
const REPLY_VOICE = "en_US-john-medium";
const SPEAKER_VOICE = "en_US-ljspeech-medium";
const WARM_UPS = 2;
/** Quieter than this, the end of a clip is no longer speech. */
const SPEECH_LEVEL_MIN = 300;
const ROOMS = [
  "Laundry",
  "Basement",
  "Kitchen",
  "Bedroom",
  "Office",
  "Garden",
  "Bathroom",
  "Living Room",
  "Dining Room",
  "Library",
  "Nursery",
];

const { values: flags } = parseArgs({ options: { commands: { type: "string", default: "20" } } });

/** Each command has a device of its own, so that no reply is said twice. */
const names = ["Light", "Lamp"].flatMap((thing) => ROOMS.map((room) => `${room} ${thing}`));
const home: HomeFile = {
  ...{ unit: "°C", language: "en", floors: [], areas: [] },
  entities: names.map((name, n) => ({ id: `light.number_${n}`, name, state: "off", attributes: {} })),
};

async function timed<T>(work: () => Promise<T>): Promise<[T, number]> {
  const startMs = performance.now();
  return [await work(), performance.now() - startMs];
}

async function firstSoundMs(voice: Synthesizer, text: string): Promise<number> {
  const startMs = performance.now();
  let firstMs: number | undefined;
  for await (const _ of voice.synthesize(text, SPEECH_OPTIONS)) firstMs ??= performance.now() - startMs;
  return firstMs ?? Number.NaN;
}

interface Sides {
  booth: Booth;
  trial: Trial;
  engine: Transcriber & Synthesizer;
  servers: Transcriber & Synthesizer;
}

/** Undefined unless both of Mote's runs did as they were told, since any other reply is not the one compared. */
async function race(
  command: string,
  speech: Int16Array,
  { booth, trial, engine, servers }: Sides,
): Promise<number[] | undefined> {
  const liveMs = await booth.ask(speech);
  const check = await trial.say({ chat_id: "check", content: command });
  const clip = recorded(speech);
  const [transcript, hearingMs] = await timed(() => engine.transcribe(clip, SPEECH_OPTIONS));
  const { content: reply, ms: turnMs, tier } = await trial.play({ kind: "direct", say: transcript });
  const enginesMs = hearingMs + turnMs + (await firstSoundMs(engine, reply));
  const [, theirHearingMs] = await timed(() => servers.transcribe(clip, SPEECH_OPTIONS));
  const serversMs = theirHearingMs + (await firstSoundMs(servers, reply));
  const isDone = check.content.includes("already") && tier === "reflex" && reply.startsWith("Turned on");
  if (!isDone) console.error(`Left out: "${command}" was heard as "${transcript}".`);
  return isDone ? [liveMs, enginesMs, serversMs] : undefined;
}

const commands = names.slice(0, WARM_UPS + Number(flags.commands)).map((name) => `Turn on the ${name.toLowerCase()}.`);
const speaker = await Studio.open(SPEAKER_VOICE);
const clips: Int16Array[] = [];
for (const command of commands) {
  const speech = await speaker.speak(command);
  clips.push(speech.subarray(0, speech.findLastIndex((sample) => Math.abs(sample) >= SPEECH_LEVEL_MIN) + 1));
}
await speaker.engine.close();

const { engine, config } = await Studio.open(REPLY_VOICE);
const [whisper, piper] = [await startWhisper(), await startPiper()];
const servers = wyomingSpeech({
  config: { ...config, STT: whisper.url, TTS: piper.url },
  clock: systemClock,
  log: console,
});
const booth = new Booth();
process.env.PATH = booth.folder + delimiter + process.env.PATH;
const rounds: number[][] = [];
try {
  await withTrial(
    home,
    { settings: { ...(await booth.open()), TTS_VOICE: REPLY_VOICE, LLM_LOCAL_MODEL: "none" } },
    async (trial) => {
      void booth.record();
      for (const [n, clip] of clips.entries()) {
        const times = await race(commands[n] ?? "", clip, { booth, trial, engine, servers });
        if (times && n >= WARM_UPS) rounds.push(times);
      }
    },
  );
} finally {
  booth.close();
  await Promise.all([engine.close(), whisper.stop(), piper.stop()]);
}

const pauseMs = config.VOICE_PAUSE_MS;
const median = (side: number): number =>
  quantile(
    rounds.map((times) => times[side] ?? Number.NaN),
    0.5,
  );
const [liveMs, enginesMs, serversMs] = [median(0), median(1), median(2)];
const rowOf = (name: string, ours: number, theirs: number): string[] => [
  name,
  `${ours.toFixed(0)} ms`,
  `${theirs.toFixed(0)} ms`,
  `${(ours / theirs).toFixed(2)}x`,
];
console.log(`Medians of ${rounds.length} commands, of ${commands.length - WARM_UPS} spoken. ${describeMachine()}.`);
printTable([
  ["", "Mote", "Wyoming servers", "ratio"],
  rowOf(`live, with the pause of ${pauseMs} ms on both sides`, liveMs, pauseMs + serversMs),
  rowOf("engines, with the pause on neither", enginesMs, serversMs),
]);
console.log(verdict(`With the pause: at most ${RATIO_MAX}x`, liveMs <= RATIO_MAX * (pauseMs + serversMs)));
console.log(verdict(`Without it: at most ${RATIO_MAX}x`, enginesMs <= RATIO_MAX * serversMs));
