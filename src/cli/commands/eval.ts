import { fold } from "../../home/names.js";
import { type Case, CaseReader, readLines, type Wanted } from "../cases.js";
import { type Command, expectArgs, print, printJson, printTable, remark, usageError } from "../command.js";
import { type Explanation, withRehearsal } from "../rehearsal.js";

const TIERS = ["reflex", "local", "general"] as const;

type Effect = Explanation["calls"][number]["effects"][number];

interface Graded extends Omit<Case, "expected"> {
  expected?: string;
  /** In the form of an expectation. Absent if it is up to the general model. */
  got?: string;
  /** A `wrong action` changes something that was not expected, and `missed` is any other failure. */
  result: "right" | "wrong action" | "missed" | "shown";
  tier: Explanation["tier"];
  reply?: string;
  problem?: string;
}

interface Totals {
  graded: number;
  right: number;
  wrongActions: number;
}

function fulfils(effect: Effect, { id, action, argument }: Wanted): boolean {
  const names = [effect.action, effect.direction, ["temperature", "white"].includes(effect.action) && "set"];
  return effect.id === id && names.includes(action) && (!argument || fold(argument) === fold(effect.argument ?? ""));
}

function resultOf(expected: Case["expected"], effects: Effect[], isAsking: boolean): Graded["result"] {
  if (!expected) return "shown";
  const wanted = Array.isArray(expected) ? expected : [];
  const isStray = (effect: Effect): boolean =>
    effect.action !== "read" && !wanted.some((each) => fulfils(effect, each));
  if (effects.some(isStray)) return "wrong action";
  const isMet = expected === "ask" ? isAsking : wanted.every((each) => effects.some((effect) => fulfils(effect, each)));
  return isMet ? "right" : "missed";
}

function grade({ expected, ...request }: Case, explanation: Explanation, reader: CaseReader): Graded {
  const { tier, calls, asks, says, problem } = explanation;
  const effects = calls.flatMap((call) => call.effects);
  const written = (deeds: Wanted[]): string =>
    deeds.map(({ id, action, argument = "" }) => `${reader.nameOf(id)}: ${action} ${argument}`.trim()).join("; ");
  return {
    ...request,
    expected: Array.isArray(expected) ? written(expected) : expected,
    got: tier === "general" ? undefined : written(effects) || (asks ? "ask" : "nothing"),
    result: resultOf(expected, effects, asks !== undefined),
    tier,
    reply: calls.find(({ refusal }) => refusal)?.refusal ?? asks ?? says,
    problem,
  };
}

function totalsOf(cases: Graded[]): Totals {
  const count = (wanted: Graded["result"]): number => cases.filter(({ result }) => result === wanted).length;
  return { graded: cases.length - count("shown"), right: count("right"), wrongActions: count("wrong action") };
}

/** A line with no expectation comes out as one that can be pasted back. */
function showCase({ line, area, text, expected, got, result, tier, reply }: Graded): void {
  const request = `${area ? `[${area}] ` : ""}${text}`;
  const note = got ? `${tier}${reply ? `: ${reply}` : ""}` : "left to the general model";
  const outcome = `${got ?? ""}  # ${note}`.trim();
  if (result === "shown") print(`${request} => ${outcome}`);
  else if (result !== "right")
    print(`line ${line}, ${result}: ${request}\n  expected  ${expected}\n  got       ${outcome}`);
}

function showTotals(totals: Totals, tiers: Record<string, Totals>): void {
  const rows = Object.entries({ ...tiers, all: totals }).map(([tier, { graded, right, wrongActions }]) =>
    [tier === "general" ? "general (not run)" : tier, graded, right, wrongActions].map(String),
  );
  printTable([["TIER", "CASES", "RIGHT", "WRONG ACTIONS"], ...rows]);
}

const evaluate: Command = async ({ args, flags, inputs }) => {
  expectArgs(args, 1, 1, 'mote eval FILE [--json], with lines such as "[Kitchen] lights out => Ceiling Light: off"');
  const [path = ""] = args;
  const lines = await readLines(path);
  const cases = await withRehearsal(inputs, async (client) => {
    const reader = new CaseReader((await client.request("devices", {})).devices, await client.request("rooms", {}));
    const read = lines.flatMap((line) => reader.read(line) ?? []);
    const mistakes = reader.mistakes.map(({ line, problem }) => `${path}:${line}: ${problem}`);
    if (mistakes.length > 0) throw usageError(mistakes.join("\n"));
    const graded: Graded[] = [];
    for (const each of read) {
      graded.push(grade(each, await client.request("explain", { text: each.text, area: each.area }), reader));
    }
    return graded;
  });
  const totals = totalsOf(cases);
  const tiers = Object.fromEntries(TIERS.map((name) => [name, totalsOf(cases.filter(({ tier }) => tier === name))]));
  if (flags.json) printJson({ ...totals, tiers, cases });
  else {
    cases.forEach(showCase);
    if (totals.graded > 0) showTotals(totals, tiers);
  }
  for (const problem of new Set(cases.flatMap(({ problem }) => problem ?? []))) {
    remark(`The interpreter was not used for some lines: ${problem}`);
  }
  return totals.right === totals.graded ? 0 : 1;
};

export default evaluate;
