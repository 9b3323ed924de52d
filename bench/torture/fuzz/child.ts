/** Runs the parsers, where the trial can end them. */
import { ftruncateSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import { Settings } from "../../../src/kernel/config/settings.js";
import { Runtime } from "../../../src/runtime.js";
import devices from "./devices.js";
import { Dice } from "./dice.js";
import documents from "./documents.js";
import { Inputs } from "./inputs.js";
import { patternsUsedIn, wayThrough, writtenPatterns } from "./patterns.js";
import { Probe, RATIO_MAX } from "./probe.js";
import type { Rig, Target } from "./target.js";
import wires from "./wires.js";
import words from "./words.js";

export interface Order {
  folder: string;
  seed: number;
  isShort: boolean;
  only: string | undefined;
  /** The parts that an earlier child began. */
  begun: string[];
}
export type News = { begins: string } | { fault: string } | { inputs: number; refused: number };

const PATTERNS = "regular expressions";
const FAULTS_EACH_MAX = 4;
const DEVICES = [
  ["light", "Kitchen Light", "Kitchen", ["on", "off", "set", "color"]],
  ["light", "Hall Lamp", "Hall", ["on", "off", "set"]],
  ["light", "Porch Light", "Porch", ["on", "off"]],
  ["cover", "Study Blinds", "Study", ["open", "close", "stop", "set"]],
  ["lock", "Front Door", "Hall", ["lock", "unlock"]],
  ["binary_sensor", "Back Door", "Kitchen", []],
  ["sensor", "Freezer Temperature", "Kitchen", []],
] as const;

const { folder, seed, isShort, only, begun }: Order = JSON.parse(process.argv[2] ?? "");
const effort = isShort ? { inputs: 60, pumps: 3, ways: 1 } : { inputs: 1000, pumps: 40, ways: 20 };
const tell = (news: News): Promise<unknown> => new Promise((sent) => process.send?.(news, sent));

const slate = openSync(join(folder, "input"), "w");
const announce = (input: string): void => ftruncateSync(slate, writeSync(slate, input.slice(0, 8192), 0));

async function startRig(): Promise<Rig> {
  const overrides = { BOARD: "generic", LLM_LOCAL_MODEL: "none", OFFLINE: true, LANGUAGES: "en,de,es,zh" };
  const settings = await Settings.load({ folder: join(folder, "data"), env: {}, overrides });
  const runtime = new Runtime(settings, { isService: false, writeLog() {} });
  await runtime.start();
  for (const [kind, name, area, verbs] of DEVICES) {
    runtime.home.put({
      id: name,
      source: "test",
      kind,
      name,
      area,
      verbs: [...verbs],
      reports: ["value"],
      send: async () => {},
    });
  }
  return { runtime, folder };
}

async function part(name: string, work: (dice: Dice) => Promise<void>): Promise<void> {
  if (begun.includes(name) || !name.includes(only ?? "")) return;
  await tell({ begins: name });
  // Its own dice, so that `--only` repeats what a whole run did.
  await work(new Dice([...name].reduce((hash, letter) => (hash * 31 + letter.charCodeAt(0)) | 0, seed)));
}

async function conclude(name: string, { faults, inputs, refused }: Probe): Promise<void> {
  for (const [cause, input] of [...faults].slice(0, FAULTS_EACH_MAX))
    await tell({ fault: `${name} ${cause}: ${input}` });
  await tell({ inputs, refused });
}

const used = new Map<string, RegExp>();
const repeats = ({ source }: RegExp): boolean => /[*+]|,\}/.test(source);

async function fuzz(name: string, target: Target, dice: Dice): Promise<void> {
  const probe = new Probe(target, announce);
  const { cost = 1 } = target;
  const samples = Array.from({ length: isShort ? 6 : 40 }, () => dice.pick(target.samples));
  const feedSamples = async (): Promise<void> => {
    for (const sample of new Set(samples)) await probe.feed(sample);
  };
  // The first pass loads modules, whose expressions are not the parser's.
  await feedSamples();
  if (probe.refused === probe.inputs && name !== "Wyoming") probe.fault("refuses every sample", samples[0] ?? "");
  const own = (await patternsUsedIn(() => Promise.allSettled(samples.map(async (one) => target.read(one))))).filter(
    repeats,
  );
  for (const regex of own) used.set(regex.source, regex);
  const inputs = new Inputs(dice, target.samples, () => (own.length > 0 ? wayThrough(dice.pick(own), dice) : []));
  for (let n = 0; n < effort.inputs / cost; n++) await probe.feed(inputs.next());
  for (let n = 1; n <= Math.ceil(effort.pumps / cost) && probe.faults.size < FAULTS_EACH_MAX; n++) {
    await probe.grow(inputs.pump(), n % 40 === 0);
  }
  await conclude(name, probe);
}

/** Alone, an expression may be quadratic, as its caller may bound the text. Worse than that is felt in one sentence. */
async function tryPatterns(dice: Dice): Promise<void> {
  const built = [...used.values()].map((regex) => ({ regex, place: `/${regex.source.slice(0, 200)}/` }));
  const all = new Map([...built, ...writtenPatterns()].map((one) => [one.regex.source, one]));
  for (const { regex, place } of [...all.values()].filter((one) => repeats(one.regex))) {
    const read = (text: string): void => void text.replace(regex, "");
    // The grammars of the language files are given no sentence longer than this.
    const sizeMax = place.startsWith("/") ? 1000 : 2000;
    const probe = new Probe({ samples: [], sizeMax, read }, announce, 5 * RATIO_MAX);
    const inputs = new Inputs(dice, [""], () => wayThrough(regex, dice));
    for (let n = 0; n < effort.ways && probe.faults.size === 0; n++) await probe.grow(inputs.pump(), true);
    await conclude(place, probe);
  }
}

process.on("disconnect", () => process.exit(1));
const rig = await startRig();
for (const [name, target] of [wires, devices, words, documents].flatMap((group) => Object.entries(group(rig)))) {
  await part(name, (dice) => fuzz(name, target, dice));
}
await part(PATTERNS, tryPatterns);
await rig.runtime.stop();
process.exit(0);
