import { fold } from "../../home/names.js";
import { clip } from "../../kernel/text.js";
import { type Command, printJson, printTable, remark, usageError } from "../command.js";
import { type Explanation, withRehearsal } from "../rehearsal.js";

const NAMED_MAX = 8;

const percent = (probability: number): string => `${(100 * probability).toFixed(1)}%`;

function some(names: string[]): string {
  const more = names.length > NAMED_MAX ? [`${names.length - NAMED_MAX} more`] : [];
  return [...names.slice(0, NAMED_MAX), ...more].join(", ");
}

function tierOf({ tier, model }: Explanation): string {
  if (tier === "reflex") return tier;
  if (tier === "local") return `local: the interpreter, ${model}`;
  return model ? `general: ${model}` : "general, but there is no such model. See mote model list.";
}

function candidatesOf({ judgements, devices }: Explanation): string[] {
  if (judgements.length === 0) return [some(devices.map(({ name }) => name)) || "none"];
  return judgements.map(({ text, choice, probability, candidates }) => {
    const rated = some(candidates.map(({ name, probability }) => `${name} ${percent(probability)}`));
    return `${JSON.stringify(clip(text, 60))} is "${choice}" at ${percent(probability)}${rated && `: ${rated}`}`;
  });
}

function planOf({ tier, calls }: Explanation): string[] {
  if (tier === "general") return ["unknown: the general model was not asked"];
  return calls.length > 0 ? calls.map(({ summary, refusal }) => summary ?? `refused: ${refusal}`) : ["change nothing"];
}

function show(explanation: Explanation): void {
  const { language = "unknown", tier, lesson, problem, calls, asks, says, confidence, ms } = explanation;
  const isGuarded = calls.some(({ needsApproval }) => needsApproval);
  const sections = {
    language,
    tier: tierOf(explanation),
    lesson:
      lesson &&
      `${lesson.id} "${lesson.said}": ${lesson.passedOver ? `passed over: ${lesson.passedOver}` : "replayed"}`,
    interpreter: problem && `not used: ${problem}`,
    candidates: candidatesOf(explanation),
    plan: planOf(explanation),
    calls: calls.map(({ name, args }) => `${name} ${JSON.stringify(args)}`),
    approval: calls.length > 0 && (isGuarded ? "needed" : "not needed"),
    asks,
    says,
    confidence: confidence === undefined ? tier === "reflex" && "by rule: reflex does not guess" : percent(confidence),
    time: `${ms.toFixed(1)} ms, with any loading. mote bench gives the usual times.`,
  };
  printTable(
    Object.entries(sections).flatMap(([label, lines]) => [lines || []].flat().map((line, n) => [n ? "" : label, line])),
  );
}

const explain: Command = async ({ args, flags: { json, area }, inputs }) => {
  const text = args.join(" ").trim();
  if (text === "") throw usageError("Usage: mote explain TEXT [--area ROOM] [--json]");
  const explanation = await withRehearsal(inputs, async (client) => {
    if (area && !(await client.request("rooms", {})).some((room) => fold(room) === fold(area))) {
      remark(`No room is called "${clip(area, 64)}". See mote devices.`);
    }
    return client.request("explain", { text, area });
  });
  if (json) printJson(explanation);
  else show(explanation);
  return 0;
};

export default explain;
