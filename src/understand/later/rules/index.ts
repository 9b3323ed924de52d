import { handleOf } from "../../../home/select.js";
import type { ToolCall } from "../../../toolbox/tool.js";
import { type Plan, Planner } from "../../plan.js";
import type { Scene } from "../../scene.js";
import type { Now } from "../when.js";
import { type Found, grammarFor, hasCue } from "./grammar.js";
import { trimmed } from "./outline.js";
import { type Reading, type RuleData, ruleIn } from "./sentence.js";
import { valuesOf } from "./states.js";
import { type Context, findSubject, type Problem } from "./subject.js";

const TEXT_CHARS_MAX = 400;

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
    const { words = plain, ...lead } = grammar.first("lead", plain) ?? {};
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
  const { tool, name, all, enabled, rename } = grammar.first("manage", words) ?? {};
  const unquoted = (text: string): string => text.replace(/^["'“「](.*)["'”」]$/, "$1");
  const args = {
    ...(name && { name: unquoted(name) }),
    ...(all !== undefined && { all: true }),
    ...(enabled && { enabled: enabled === "true" }),
    ...(rename && { rename: unquoted(rename) }),
  };
  return tool ? { name: `rule_${tool}`, args } : undefined;
}

function asking(sentence: Sentence): Partial<Plan> | undefined {
  const { grammar, words, scene } = sentence;
  for (const { subject = "", state, not } of grammar.all("why", words)) {
    const isNamed = state !== undefined && state !== "changed";
    const found = findSubject(subject, sentence, {
      fit: (device) => (isNamed && !valuesOf(device, state) ? 0 : device.verbs.length > 0 ? 2 : 1),
    });
    if ("problem" in found && !found.isForeign) return { text: found.problem, lacks: "device" };
    if ("problem" in found) continue;
    const name = found.devices.map((device) => handleOf(scene.home, device));
    const args = { name, ...(isNamed && not === undefined && { state }) };
    return { calls: [{ name: "device_why", args }], devices: found.devices };
  }
  return undefined;
}

function planOf(sentence: Sentence, now: Now): Partial<Plan> | undefined {
  const call = managing(sentence);
  if (call) return { calls: [call] };
  const why = asking(sentence);
  const rule = why?.calls ? undefined : standing(sentence, now);
  if (!rule) return why;
  if ("problem" in rule) return { text: rule.problem };
  const { reading, ...args } = rule;
  return {
    calls: [{ name: "rule_add", args: sentence.lead.name ? { ...args, name: sentence.lead.name } : args }],
    text: reading,
  };
}

/** The plan for a sentence that makes or manages a rule, or asks why a device changed. */
export function rulePlan(text: string, scene: Scene, now: Now): Plan | undefined {
  for (const sentence of sentencesOf(text, scene)) {
    const plan = planOf(sentence, now);
    if (plan) return new Planner(scene.home, sentence.grammar.code).of(plan);
  }
  return undefined;
}
