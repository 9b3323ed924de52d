/**
 * What happens to the devices when commands are spoken, beside the same commands typed. MOTE_* variables pass through.
 * Exits 1 if a target is missed. `npm run bench:voice -- [--from CASES.jsonl] [-v]`
 */
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { printTable } from "../src/cli/command.js";
import { packagePath } from "../src/kernel/paths.js";
import { decodeWav } from "../src/voice/audio/wav.js";
import { type Case, loadSuites, type Suite } from "./harness/cases.js";
import { fetchDefaultModels } from "./harness/models.js";
import { recorded, Studio } from "./harness/studio.js";
import { describeFailure, isRight, type Summary, summarize, verdict } from "./harness/summary.js";
import { playSuites, type Result } from "./harness/trial.js";
import { describeErrors, wordErrors } from "./harness/word-errors.js";

const COMMANDS = 100;
const VOICES = ["en_US-ljspeech-medium", "en_US-john-medium", "en_GB-cori-high"] as const;
const SNR_DB = 10;
/** How many points each condition may lose against typed text. */
const LOSS_MAX = { clean: 5, noisy: 10 };
const WRONG_PCT_MAX = 1;
const CLIPS = "/usr/share/pocketsphinx/test/data";
const SERVICE = `"${process.execPath}" --import "${import.meta.resolve("tsx")}" "${packagePath("bench/harness/spoken-service.ts")}"`;

type Condition = keyof typeof LOSS_MAX;
type Take = Case & { typed: string; voice: string; condition: Condition };

const { values: flags } = parseArgs({
  options: { from: { type: "string" }, verbose: { type: "boolean", short: "v" } },
});

/** Evenly spaced among the single sentences that should change a device. The kind `asr` is misheard already. */
function commandsOf(file: string): Suite[] {
  const suites = loadSuites([file], { english: true });
  const isCommand = ({ say, kind, expect = {} }: Case): boolean =>
    typeof say === "string" && kind !== "asr" && Object.keys(expect).length > 0;
  const all = suites.flatMap(({ cases }) => cases.filter(isCommand));
  if (all.length < COMMANDS) throw new Error(`${file} has only ${all.length} English commands, of ${COMMANDS} needed.`);
  const chosen = Array.from({ length: COMMANDS }, (_, n) => all[Math.floor((n * all.length) / COMMANDS)]);
  return suites.map((suite) => ({ ...suite, cases: suite.cases.filter((one) => chosen.includes(one)) }));
}

async function spoken(suites: Suite[]): Promise<Suite[]> {
  const takes = suites.map((): Take[] => []);
  let seed = 0;
  for (const voice of VOICES) {
    console.error(`Speaking and transcribing as ${voice}.`);
    const studio = await Studio.open(voice);
    for (const [n, { cases }] of suites.entries()) {
      for (const one of cases) {
        const typed = String(one.say);
        const speech = await studio.speak(typed);
        for (const condition of ["clean", "noisy"] as const) {
          const say = await studio.hear(
            recorded(speech, condition === "noisy" ? { snrDb: SNR_DB, seed: ++seed } : undefined),
          );
          takes[n]?.push({ ...one, say, typed, voice, condition });
        }
      }
    }
    await studio.engine.close();
  }
  return suites.map((suite, n) => ({ ...suite, cases: takes[n] ?? [] }));
}

async function humanErrors(): Promise<string> {
  if (!existsSync(CLIPS)) return "not measured. Install Debian's pocketsphinx-testdata";
  const studio = await Studio.open(VOICES[0]);
  const pairs: [string, string][] = [];
  for (const list of ["cards/cards.transcription", "librivox/transcription"].map((name) => join(CLIPS, name))) {
    for (const [, said = "", name] of readFileSync(list, "utf8").matchAll(/<s>(.*)<\/s> \((.*)\)/g)) {
      pairs.push([said, await studio.hear(decodeWav(readFileSync(join(list, `../${name}.wav`)), 30).samples)]);
    }
  }
  await studio.engine.close();
  return `${describeErrors(wordErrors(pairs))} in ${pairs.length} clips`;
}

const takeOf = ({ played }: Result): Take => played as Take;

function rowOf(name: string, results: Result[]): string[] {
  const { cases, rightPct, wrongPct } = summarize(results);
  const asked = results.filter((result) => !isRight(result) && result.content.endsWith("?")).length;
  const isOfItem = ({ wrong }: Result): boolean =>
    wrong.length > 0 && wrong.every((fault) => fault.includes("open_items"));
  const shareOf = (count: number): string => `${((100 * count) / cases).toFixed(1)}%`;
  const pairs = results.map(takeOf).map(({ typed, say }) => [typed, String(say)] as const);
  const errors = pairs[0]?.[0] ? describeErrors(wordErrors(pairs)) : "";
  return [
    name,
    String(cases),
    `${rightPct}%`,
    `${wrongPct}%`,
    shareOf(results.filter(isOfItem).length),
    shareOf(asked),
    errors,
  ];
}

const suites = commandsOf(flags.from ?? packagePath("bench/cases/practice.jsonl"));
const takes = await spoken(suites);
const human = await humanErrors();
await fetchDefaultModels();
const typed = await playSuites(suites, {});
const heard = await playSuites(takes, { command: SERVICE });

for (const result of flags.verbose ? [...typed, ...heard].filter((each) => !isRight(each)) : []) {
  const { voice, condition, typed: said } = takeOf(result);
  console.log(`${describeFailure(result)}\n  ${said ? `${voice}, ${condition}: ${said}` : "typed"}`);
}
const rows = [
  ["", "cases", "right", "wrong action", "of that, a list's item", "asked back", "word errors"],
  rowOf("typed", typed),
];
const totals: Record<string, Summary> = { typed: summarize(typed) };
const verdicts: string[] = [];
for (const [condition, lossMax] of Object.entries(LOSS_MAX)) {
  const results = heard.filter((result) => takeOf(result).condition === condition);
  const inVoice = (voice: string): Result[] => results.filter((result) => takeOf(result).voice === voice);
  rows.push(
    ...VOICES.map((voice) => rowOf(`${condition}, ${voice}`, inVoice(voice))),
    rowOf(`${condition}, all`, results),
  );
  const total = summarize(results);
  totals[condition] = total;
  verdicts.push(
    verdict(`${condition}: within ${lossMax} points of typed`, summarize(typed).rightPct - total.rightPct <= lossMax),
    verdict(`${condition}: wrong actions at most ${WRONG_PCT_MAX}%`, total.wrongPct <= WRONG_PCT_MAX),
  );
}
printTable(rows);
console.log(`The voices are synthetic. Noisy is pink noise at ${SNR_DB} dB below the speech.`);
console.log(`Word errors on human speech: ${human}.`);
console.log([...verdicts, JSON.stringify(totals)].join("\n"));
