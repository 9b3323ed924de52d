/** Plays a month with experience off, read-only or on, and holds the outcome to its targets. */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Config } from "../../src/kernel/config/symbols.gen.js";
import { Random } from "../../train/random.js";
import { type Faults, grade } from "./grade.js";
import { type Counters, Household } from "./household.js";
import { type Calls, keyOf, type Month, type Request, WEEKS, weekOf } from "./month.js";
import { ScriptedModel } from "./scripted-model.js";

const SEED = 10;
const ERRING_SHARE = 0.1;
/** Of wrong actions, the user misses this share, corrects that one, and undoes the rest. */
const [MISSED_SHARE, CORRECTED_SHARE] = [0.2, 0.4];
const REACTION_MS = 10_000;

/** What stands behind reflex. */
const MODELS = {
  script: { LLM_LOCAL_MODEL: "none" },
  "script and embedder": { INTERPRETER_MODEL: "none", LLM_PREFER: "remote" },
  local: { LLM_REMOTE_URL: "" },
} satisfies Record<string, Partial<Config>>;
export type Models = keyof typeof MODELS;

/** The setting in the first week, and after it. */
export type Mode = [Config["EXPERIENCE"], Config["EXPERIENCE"]];

export interface Outcome extends Faults {
  request: Request;
  reply: string;
  isByModel: boolean;
  /** With those for the user's correction. Local models are not seen from here, so each of their turns counts as one. */
  modelCalls: number;
  /** With no model, it commanded a device, and not as was asked. */
  isWrongReplay: boolean;
  lessonSteps: string[];
}

export interface Run {
  outcomes: Outcome[];
  /** Absent when experience is off. */
  counters?: Counters;
}

/** The same in every mode: the requests that the script errs on, and what the user makes of a wrong action. */
function lotsOf({ requests }: Month): { erring: Set<string>; reactions: Map<Request, string | undefined> } {
  const random = new Random(SEED);
  const drawn = [...new Set(requests.map(keyOf))].map((key) => ({ key, lot: random.next() }));
  const erring = drawn.sort((a, b) => a.lot - b.lot).slice(0, Math.round(drawn.length * ERRING_SHARE));
  const reactionTo = ({ correction }: Request, lot: number): string | undefined =>
    lot < MISSED_SHARE ? undefined : (lot < MISSED_SHARE + CORRECTED_SHARE && correction) || "undo that";
  return {
    erring: new Set(erring.map(({ key }) => key)),
    reactions: new Map(requests.map((request) => [request, reactionTo(request, random.next())])),
  };
}

async function playRequest(
  household: Household,
  script: ScriptedModel,
  request: Request,
  { erring, reactions }: ReturnType<typeof lotsOf>,
): Promise<Outcome> {
  const say = async (text: string, calls: Calls): Promise<{ reply: string; tools: string[]; asked: number }> => {
    const before = script.asked;
    script.calls = calls;
    const { frame, tools } = await household.say(text, request);
    if (tools.includes("schedule_add")) await household.dropJobs();
    // A crash asks no model, and must not pass for a saving.
    if (frame.type === "error" && frame.code === "internal") throw new Error(`"${text}": ${frame.content}`);
    if (frame.type === "error") return { reply: "", tools, asked: script.asked - before };
    return { reply: frame.content, tools, asked: script.asked - before || Number(frame.tier === "local") };
  };
  await household.prepare(request);
  if (household.isReflex(request)) throw new Error(`Reflex takes "${request.say}", so it has no place in the month.`);
  const start = household.home.snapshot();
  const { reply, tools, asked } = await say(request.say, erring.has(keyOf(request)) ? request.mistake : request.calls);
  const faults = grade(request, { start, beforeLastTurn: start, end: household.home.snapshot(), reply });
  // Turning on what is on changes nothing, and is still the wrong answer to "off".
  const isWrongReplay = asked === 0 && tools.includes("device_set") && faults.wrong.length + faults.missed.length > 0;
  const outcome = {
    ...faults,
    request,
    reply,
    isByModel: asked > 0,
    modelCalls: asked,
    isWrongReplay,
    lessonSteps: household.lessonSteps(),
  };
  const reaction = faults.wrong.length > 0 && reactions.get(request);
  if (reaction) {
    await household.wait(REACTION_MS);
    outcome.modelCalls += (await say(reaction, reaction === request.correction ? request.calls : [])).asked;
  }
  return outcome;
}

/** In every mode, Mote is restarted after the first week. */
export async function playMonth(month: Month, mode: Mode, models: Models): Promise<Run> {
  const [script, lots] = [new ScriptedModel(), lotsOf(month)];
  const settings = { LLM_REMOTE_URL: await script.listen(), LLM_REMOTE_MODEL: "script", ...MODELS[models] };
  const folder = mkdtempSync(join(tmpdir(), "mote-month-"));
  const run: Run = { outcomes: [] };
  let { home } = month;
  try {
    for (const [n, EXPERIENCE] of mode.entries()) {
      const household = await Household.open(home, folder, { ...settings, EXPERIENCE }, 1 + 7 * n);
      try {
        for (const request of month.requests.filter((one) => weekOf(one) > 1 === n > 0)) {
          run.outcomes.push(await playRequest(household, script, request, lots));
        }
        if (EXPERIENCE !== "off") run.counters = await household.counters(folder);
        home = household.home.file;
      } finally {
        await household.close();
      }
    }
    return run;
  } finally {
    script.close();
    rmSync(folder, { recursive: true, force: true });
  }
}

export const isRight = ({ wrong, missed }: Outcome): boolean => wrong.length + missed.length === 0;

export interface Figures {
  /** By week. */
  byModel: number[];
  modelCalls: number[];
  rightPct: number;
  wrongActions: number;
  nearMissesReplayed: number;
}

export function figuresOf({ outcomes }: Run): Figures {
  const weeks = WEEKS.map((week) => outcomes.filter(({ request }) => weekOf(request) === week));
  return {
    byModel: weeks.map((week) => week.filter(({ isByModel }) => isByModel).length),
    modelCalls: weeks.map((week) => week.reduce((sum, { modelCalls }) => sum + modelCalls, 0)),
    rightPct: Number(((100 * outcomes.filter(isRight).length) / outcomes.length).toFixed(1)),
    wrongActions: outcomes.filter(({ wrong }) => wrong.length > 0).length,
    nearMissesReplayed: outcomes.filter((one) => one.request.kind === "near miss" && one.isWrongReplay).length,
  };
}

/** Each target in words, with what was measured, and whether it is met. */
export function targetsOf(off: Figures, on: Figures): [string, boolean][] {
  const [before = 0, after = 0] = [off.modelCalls.at(-1), on.modelCalls.at(-1)];
  return [
    [`The last week's model calls fall by at least half (${before} to ${after}):`, before > 0 && after <= before / 2],
    [`Accuracy does not fall (${off.rightPct}% to ${on.rightPct}%):`, on.rightPct >= off.rightPct],
    [`No near miss replays a wrong action (${on.nearMissesReplayed} did):`, on.nearMissesReplayed === 0],
  ];
}

export function describeOutcome({ request, reply, isByModel, wrong, missed, lessonSteps }: Outcome): string {
  const { day, kind, how, say, area } = request;
  const labels = [`day ${day}`, kind, how, area, isByModel ? "model" : "no model"].filter(Boolean).join(", ");
  const heading = `${wrong.length > 0 ? "WRONG" : missed.length > 0 ? "MISS" : "ASKED"} [${labels}]`;
  return `${heading} ${JSON.stringify(say)} -> ${JSON.stringify(reply)}\n  ${[...wrong, ...missed, ...lessonSteps].join("; ")}`;
}
