/** Whether understanding slows, or the interpreter's input grows, from 50 devices to 2,000. Exits 1 if so. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { printTable } from "../src/cli/command.js";
import { Home } from "../src/home/home.js";
import startHomeAssistant from "../src/home/sources/home-assistant/index.js";
import { systemClock } from "../src/kernel/clock.js";
import { resolveConfig } from "../src/kernel/config/layers.js";
import { reflex } from "../src/understand/reflex.js";
import { shortlist } from "../src/understand/shortlist.js";
import type { Case } from "./harness/cases.js";
import { estate } from "./harness/estate.js";
import { ServedHome } from "./harness/served-home.js";
import { describeFailure, describeMachine, isRight, quantile, verdict } from "./harness/summary.js";
import { type Trial, withTrial } from "./harness/trial.js";

/** The middle one is there to fill the shortlist, which the small one may not. */
const [SMALL, MIDDLE, LARGE] = [50, 500, 2000];
const [WARM_UP_ROUNDS, ROUNDS] = [20, 100];
const SLOWDOWN_MAX = 3;
const NO_MODEL = { settings: { LLM_LOCAL_MODEL: "none", LLM_REMOTE_URL: "", REFLEX: "true" } };

const OFF = { state: "off" };
const COMMANDS: (Case & { say: string })[] = [
  { kind: "by name", say: "turn on the kitchen kettle", expect: { "switch.kitchen_kettle": { state: "on" } } },
  {
    kind: "room and kind",
    say: "turn off the lights in the study",
    expect: { "light.study_chandelier": OFF, "light.study_desk_lamp": OFF },
  },
  {
    kind: "relative",
    say: "make the lounge sconce a bit brighter",
    expect: { "light.lounge_sconce": { brightness: { min: 135 } } },
  },
  { kind: "misheard", say: "turn off the study chandeleer", expect: { "light.study_chandelier": OFF } },
  { kind: "question", say: "what is the temperature in the bathroom?", reply_any: ["19.5"] },
];
const REMARKS = [
  "it is gloomy in the study",
  "I could do with a cup of tea",
  "the sun is in my eyes",
  "too many lights",
];

/** The home as Mote's own source builds it, in this process. */
async function mirror(devices: number): Promise<Home> {
  const server = await new ServedHome(estate(devices)).listen();
  const folder = mkdtempSync(join(tmpdir(), "mote-bench-"));
  const overrides = { HA_URL: server.url, HA_TOKEN: server.token };
  const { config } = await resolveConfig({ folder, env: {}, overrides });
  const home = new Home(devices);
  const status = { up: () => {}, down: console.error };
  const context = { config, folder, status, sink: home, clock: systemClock, log: console, warn: () => {} };
  const source = startHomeAssistant(context);
  await source.firstAttempt;
  await source.stop();
  server.close();
  rmSync(folder, { recursive: true, force: true });
  if (home.devices.length !== devices) throw new Error(`Mote found ${home.devices.length} of ${devices} devices.`);
  return home;
}

type Timer<T> = (side: T, command: (typeof COMMANDS)[number]) => number | Promise<number>;

/** The two sides take turns, so that both have the same neighbours. */
async function compare<T>(heading: string, small: T, large: T, time: Timer<T>): Promise<string[][]> {
  const rows = [[heading, `${SMALL} devices`, `${LARGE} devices`, "ratio", "target"]];
  for (const command of COMMANDS) {
    const [smallMs, largeMs]: [number[], number[]] = [[], []];
    for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
      smallMs.push(await time(small, command));
      largeMs.push(await time(large, command));
    }
    const median = (times: number[]): number => quantile(times.slice(WARM_UP_ROUNDS), 0.5);
    const ratio = median(largeMs) / median(smallMs);
    const medians = [smallMs, largeMs].map((times) => `${median(times).toPrecision(3)} ms`);
    rows.push([command.kind, ...medians, `${ratio.toFixed(2)}x`, verdict(`${SLOWDOWN_MAX}x`, ratio <= SLOWDOWN_MAX)]);
  }
  return [...rows, []];
}

const timeReflex: Timer<Home> = (home, { say }) => {
  const startedMs = performance.now();
  if (!reflex(say, { home })) throw new Error(`Reflex declined "${say}" among ${home.devices.length} devices.`);
  return performance.now() - startedMs;
};

const timeService: Timer<Trial> = async (trial, command) => {
  const result = await trial.play(command);
  if (!isRight(result)) throw new Error(describeFailure(result));
  return result.ms;
};

const [small, middle, large] = [await mirror(SMALL), await mirror(MIDDLE), await mirror(LARGE)];
console.log(describeMachine());
printTable(await compare("reflex alone, median", small, large, timeReflex));
await withTrial(estate(SMALL), NO_MODEL, (smallTrial) =>
  withTrial(estate(LARGE), NO_MODEL, async (largeTrial) => {
    printTable(await compare("whole service, median", smallTrial, largeTrial, timeService));
  }),
);

const texts = [...COMMANDS.map(({ say }) => say), ...REMARKS];
const sizeOf = (text: string, home: Home): number => shortlist(text, { home }).candidates.length;
const most = (home: Home): number => Math.max(...texts.map((text) => sizeOf(text, home)));
const homes = [small, middle, large];
printTable([
  ["candidates for the interpreter", ...homes.map(({ devices }) => `${devices.length} devices`), "target"],
  ...texts.map((text) => [text, ...homes.map((home) => String(sizeOf(text, home)))]),
  [
    "most",
    ...homes.map((home) => String(most(home))),
    verdict(`none more than at ${MIDDLE}:`, most(large) <= most(middle)),
  ],
]);
