/** Writes data/train.jsonl and data/held-out.jsonl: `npm run train:data -- [EXAMPLES] [SEED]`. */
import { closeSync, mkdirSync, openSync, writeSync } from "node:fs";
import type { KnownDevice } from "../src/home/home.js";
import { isRisky } from "../src/home/kinds.js";
import { ACTS, type Act, actsOf, VERDICTS } from "../src/understand/acts.js";
import { shortlist } from "../src/understand/shortlist.js";
import { readLines } from "./corpus.js";
import type { Situation } from "./meaning.js";
import { Mix } from "./mix.js";
import { Random } from "./random.js";
import type { Sentence } from "./sentences.js";

/** Each line but the last. Its first four lists have one entry for each candidate. */
interface Example {
  /** Indexes into the table. */
  labels: number[];
  features: number[];
  /** A bit for each of `ACTS`. */
  acts: number[];
  risky: number[];
  /** For compare_lm.py, which cannot read features: the first few candidates' states in words. */
  notes: string[];
  text: string;
  form: string;
  answer: string;
  /** The candidates that are meant. With none, an act's device was not on the shortlist. */
  targets: number[];
  isMany: boolean;
}

/** The last line. */
interface Table {
  acts: readonly string[];
  verdicts: readonly string[];
  labels: string[];
  features: number[][];
}

const EXAMPLES_PER_HOME = 150;
const NOTES_MAX = 8;
const HELD_OUT_EXAMPLES = 4000;

function intern(known: Map<string, number>, key: string): number {
  if (!known.has(key)) known.set(key, known.size);
  return known.get(key) as number;
}

const maskOf = (acts: Act[]): number => acts.reduce((mask, act) => mask | (1 << ACTS.indexOf(act)), 0);

function isRiskyAct(device: KnownDevice, act: Act): boolean {
  if (act === "read") return false;
  return isRisky(device, {
    verb: act === "up" || act === "down" ? "set" : act === "heat" || act === "cool" ? "mode" : act,
  });
}

function noteOn(device: KnownDevice, { speaker, recent }: Situation): string {
  const isRecent = recent.some((item) => item.device === device);
  const state = device.verbs.length > 1 && device.state.value;
  return [state, device.areaKey === speaker?.key && "here", isRecent && "recent"].filter(Boolean).join(" ");
}

function toExample(sentence: Sentence, labels: Map<string, number>, features: Map<string, number>): Example {
  const { text, form, answer, items, isMany, situation } = sentence;
  const { world, speaker, recent } = situation;
  const { devices, candidates } = shortlist(text, {
    home: world.home,
    area: speaker?.name,
    recent: recent.map(({ device }) => device.id),
  });
  return {
    labels: candidates.map(({ label }) => intern(labels, label)),
    features: candidates.map((each) =>
      intern(features, each.features.map((value) => Math.round(value * 100) / 100).join()),
    ),
    acts: devices.map((device) => maskOf(actsOf(device))),
    risky: devices.map((device) => maskOf(actsOf(device).filter((act) => isRiskyAct(device, act)))),
    notes: devices.slice(0, NOTES_MAX).map((device) => noteOn(device, situation)),
    ...{ text, form, answer, isMany },
    targets: items.map(({ device }) => devices.indexOf(device)).filter((at) => at >= 0),
  };
}

function write(name: string, mix: Mix, count: number): void {
  const file = openSync(new URL(`data/${name}.jsonl`, import.meta.url), "w");
  const [labels, features] = [new Map<string, number>(), new Map<string, number>()];
  const tally: Record<string, number> = {};
  for (let n = 0; n < count; n++) {
    const sentence = mix.next();
    const example = toExample(sentence, labels, features);
    const { length } = sentence.items;
    const isLost = length > 0 && example.targets.length === 0;
    const shape = length > 1 ? (sentence.isMany ? "group" : "tie") : length === 1 ? "one" : sentence.answer;
    const key = `${shape}${isLost ? ", off the shortlist" : example.targets.length < length ? ", partly off it" : ""}`;
    tally[key] = (tally[key] ?? 0) + 1;
    // There is no right answer to learn, but held-out examples count it against the model.
    if (!isLost || name === "held-out") writeSync(file, `${JSON.stringify(example)}\n`);
  }
  const rows = [...features.keys()].map((row) => row.split(",").map(Number));
  const table: Table = { acts: ACTS, verdicts: VERDICTS, labels: [...labels.keys()], features: rows };
  writeSync(file, `${JSON.stringify(table)}\n`);
  closeSync(file);
  console.log(name, tally);
}

const [count = 120_000, seed = 1] = process.argv.slice(2).map(Number);
mkdirSync(new URL("data", import.meta.url), { recursive: true });
write("train", new Mix(new Random(seed), readLines("corpus"), readLines("plain"), count / EXAMPLES_PER_HOME), count);
write("held-out", new Mix(new Random(0), readLines("corpus/held-out"), [], 100), HELD_OUT_EXAMPLES);
