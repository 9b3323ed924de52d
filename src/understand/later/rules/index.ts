import { handleOf } from "../../../home/select.js";
import { listOf } from "../../../kernel/text.js";
import type { ToolCall } from "../../../toolbox/tool.js";
import { type Plan, Planner } from "../../plan.js";
import type { Scene } from "../../scene.js";
import type { Now } from "../when.js";
import { devicesIn } from "./actions.js";
import { type Found, grammarFor, hasCue } from "./grammar.js";
import { trimmed } from "./outline.js";
import { type Reading, type RuleData, ruleIn } from "./sentence.js";
import { valuesOf } from "./states.js";
import { type Context, findSubject, isProblem, type Problem } from "./subject.js";

const TEXT_CHARS_MAX = 400;

type Sketch = Partial<Plan> & Pick<Problem, "choices">;

interface Sentence extends Context {
  /** Less its politeness and its last mark. */
  words: string;
  lead: Found;
}

/** The sentence in each language of which it has a telling word. No other's grammar is loaded. */
function* sentencesOf(text: string, { home, area, recent, languages = ["en"] }: Scene): Generator<Sentence> {
  if (text.length > TEXT_CHARS_MAX) return;
  for (const code of languages.filter((each) => hasCue(text, each))) {
    const grammar = grammarFor(code);
    const plain = trimmed(
      text
        .replace(/\s+/g, " ")
        .replaceAll("’", "'")
        .replace(/(\D),(?=\S)/g, "$1, "),
    );
    // In "a rule that turns on the fan", the lead holds the verb.
    const { words: rest = plain, verb = "", ...lead } = grammar.first("lead", plain) ?? {};
    const words = `${verb} ${rest}`.trim();
    if (/[?？]\s*$/.test(text)) lead.query = "";
    yield { grammar, scene: { home, area, recent, languages: [code] }, words, lead };
  }
}

function standing({ words, lead, ...context }: Sentence, now: Now): Reading | Problem | undefined {
  return ruleIn(words, lead, context, { ...now, language: context.grammar.code });
}

/** A sentence that is a standing rule and nothing else. */
export function readRule(words: string, scene: Scene, now: Now): RuleData | { problem: string } | undefined {
  for (const sentence of sentencesOf(words, scene)) {
    // Whoever hands these words in has said that they are a rule.
    const rule = standing({ ...sentence, lead: { about: sentence.lead.about, standing: "" } }, now);
    if (rule && "problem" in rule) return { problem: rule.problem };
    if (rule) return { trigger: rule.trigger, conditions: rule.conditions, steps: rule.steps };
  }
  return undefined;
}

function managing({ grammar, words }: Sentence): ToolCall | undefined {
  const { tool, name, all, enabled, rename, verb = "", change } = grammar.first("manage", words) ?? {};
  const unquoted = (text: string): string => text.replace(/^["'“「](.*)["'”」]$/, "$1");
  const args = {
    ...(name && { name: unquoted(name) }),
    ...(all !== undefined && { all: true }),
    ...(enabled && { enabled: enabled === "true" }),
    ...(rename && { rename: unquoted(rename) }),
    ...(change && { words: `${verb} ${change}`.trim() }),
  };
  return tool ? { name: `rule_${tool}`, args } : undefined;
}

function asking(sentence: Sentence): Sketch | undefined {
  const { grammar, words, scene } = sentence;
  for (const { subject = "", state, not } of grammar.all("why", words)) {
    const isNamed = state !== undefined && state !== "changed";
    const found = findSubject(subject, sentence, {
      fit: (device) => (isNamed && !valuesOf(device, state) ? 0 : device.verbs.length > 0 ? 2 : 1),
    });
    if ("problem" in found && !found.isForeign) return { text: found.problem, choices: found.choices, lacks: "device" };
    if ("problem" in found) continue;
    const name = found.devices.map((device) => handleOf(scene.home, device));
    const args = { name, ...(isNamed && not === undefined && { state }) };
    return { calls: [{ name: "device_why", args }], devices: found.devices };
  }
  return undefined;
}

/** "Turn the fan on when it is above 70 and off when it is below 60" is two rules about the same devices. */
function pairIn(sentence: Sentence, now: Now): Reading[] | undefined {
  const { grammar, scene, lead } = sentence;
  for (const { one = "", other = "", way } of grammar.all("pair", sentence.words)) {
    const first = standing({ ...sentence, words: one }, now);
    if (!first || isProblem(first)) continue;
    const namesOf = (ids: string[]): string[] => ids.map((id) => scene.home.get(id)?.name ?? id);
    const names = listOf(namesOf(devicesIn(first.steps, sentence)));
    const watched = namesOf("device" in first.trigger ? [first.trigger.device].flat() : []).join(" or ");
    const words = grammar.say("pairOrder", { way: way ?? "", names, other });
    const second = standing({ ...sentence, words, lead: { ...lead, about: watched, standing: "" } }, now);
    if (second && !isProblem(second)) return [first, second];
  }
  return undefined;
}

function planOf(sentence: Sentence, now: Now): Sketch | undefined {
  const call = managing(sentence);
  if (call) return { calls: [call] };
  const why = asking(sentence);
  const read = why?.calls ? undefined : (pairIn(sentence, now) ?? standing(sentence, now));
  if (!read) return why;
  if (isProblem(read)) {
    const isMissing = read.isForeign !== undefined;
    return { text: read.problem, choices: read.choices, lacks: isMissing ? "device" : undefined };
  }
  const rules = [read].flat();
  const { name } = sentence.lead;
  const calls = rules.map(({ reading: _, ...args }, n) => ({
    name: "rule_add",
    args: name && n === 0 ? { ...args, name } : args,
  }));
  return { calls, text: rules[0]?.reading };
}

/**
 * The plan for a sentence that makes or manages a rule, or asks why a device changed. With `picks`, the answers so
 * far, it asks which device is meant, and is to be called again with one more.
 */
export function rulePlan(text: string, scene: Scene, now: Now, picks?: string[][]): Plan | undefined {
  for (const sentence of sentencesOf(text, scene)) {
    const sketch = planOf({ ...sentence, picks }, now);
    if (!sketch) continue;
    const { choices, ...plan } = sketch;
    const planner = new Planner(scene.home, sentence.grammar.code);
    return choices && picks ? planner.which(choices, { verb: "read", later: { text, picks } }) : planner.of(plan);
  }
  return undefined;
}
