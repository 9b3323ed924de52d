import * as z from "zod/mini";
import type { Caller } from "../../kernel/trust.js";
import { type Assessment, defineTool, type Tool } from "../../toolbox/tool.js";
import type { TaskParts } from "../parts.js";
import { needApproval } from "../steps.js";
import type { Book } from "./book.js";
import { draftChange, draftRule } from "./draft.js";
import { nameInput, TERMS_SHOWN, type TermsInput, termsIn, termsInput, toolsIn } from "./input.js";
import { Phrasing, theRules } from "./phrasing.js";
import { alreadySo, dryRun, hookOf, lineOf, nextOf, problemsOf } from "./report.js";
import { callsOf, type Rule } from "./rule.js";

const LISTED_MAX = 20;
const KEYWORDS = ["rule", "rules", "automation", "automations"];
const shared = { role: "member", speaks: true, keywords: KEYWORDS } as const;
const TEXT = { type: "string" };

const which = z.optional(z.string().check(z.maxLength(256)));

const ignored = z.optional(z.unknown());
/** It also takes a rule as `Rules.list` gives it, so that one can be listed, edited and handed back. */
const changeInput = z.pipe(
  z.extend(termsInput, {
    ...{ name: which, id: which, enabled: z.optional(z.boolean()), rename: z.optional(nameInput) },
    ...{ summary: ignored, ranMs: ignored, problems: ignored },
  }),
  z.transform(({ id, name = id, summary: _summary, ranMs: _ranMs, problems: _problems, ...rest }) => ({
    name,
    ...rest,
  })),
);

const whole = (rule: Rule, parts: TaskParts): string => new Phrasing(rule, parts).whole();

/** It names no devices, or the journal would give the making of a rule as the reason why one changed. */
function asking(summary: string, rule: Rule): Assessment {
  const risky = callsOf(rule.steps).some((call) => call.risky);
  return { summary, risky, wants: needApproval(rule.steps) ? "approval" : "confirmation" };
}

function needs(input: TermsInput, parts: TaskParts, old?: Partial<Rule>): string[] {
  try {
    return toolsIn(termsIn(input, {}, parts, old));
  } catch {
    // `assess` says what is wrong with the words, if it still is in the speaker's room and language.
    return toolsIn(input);
  }
}

function outlook(rule: Rule, caller: Caller, book: Book, parts: TaskParts): string[] {
  return [
    ...alreadySo(rule, parts),
    ...nextOf(rule, book.marks, parts),
    ...problemsOf(rule, parts),
    ...(parts.isTicking() ? [] : ["Rules work only while the service runs: start it with mote run."]),
    ...hookOf(rule, caller),
  ];
}

function addTool(book: Book, parts: TaskParts): Tool {
  return defineTool({
    ...shared,
    name: "rule_add",
    description: "Make a standing rule: when something happens, take steps.",
    input: z.extend(termsInput, { name: z.optional(nameInput) }),
    parameters: { type: "object", properties: { ...TERMS_SHOWN, name: TEXT } },
    effect: "act",
    keywords: [...KEYWORDS, "whenever", "every time", "webhook"],
    needs: (input) => needs(input, parts),
    assess(input, { caller }) {
      const { rule, twin } = draftRule(input, caller, book, parts);
      return twin ? { summary: `keep the rule "${twin.name}"` } : asking(`make a rule: ${whole(rule, parts)}`, rule);
    },
    async run(input, { caller }) {
      const { rule, twin } = draftRule(input, caller, book, parts);
      if (twin) return { text: `There is already such a rule. ${lineOf(twin, book.marks, parts)}`, undo: [] };
      await book.put(rule);
      const text = [
        `Made the rule "${rule.name}" (${rule.id}): ${whole(rule, parts)}.`,
        ...outlook(rule, caller, book, parts),
      ].join(" ");
      return { text, undo: [{ name: "rule_remove", args: { name: rule.id } }] };
    },
  });
}

function listTool(book: Book, parts: TaskParts): Tool {
  return defineTool({
    ...shared,
    name: "rule_list",
    description: "List the rules.",
    input: z.strictObject({ name: which }),
    effect: "read",
    run({ name }, { caller }) {
      if (book.seenBy(caller).length === 0) return "There are no rules.";
      const rules = book.matching(name, caller);
      const lines = rules.slice(0, LISTED_MAX).map((rule) => lineOf(rule, book.marks, parts));
      if (rules.length > LISTED_MAX)
        lines.push(`That is ${LISTED_MAX} of ${rules.length}. For all: mote rules list --json`);
      return [...lines, ...(name && rules.length === 1 ? rules.flatMap((rule) => hookOf(rule, caller)) : [])].join(
        "\n",
      );
    },
  });
}

function changeTool(book: Book, parts: TaskParts): Tool {
  return defineTool({
    ...shared,
    name: "rule_change",
    description: "Turn a rule on or off, rename it, or replace any field of rule_add.",
    input: changeInput,
    parameters: {
      type: "object",
      properties: {
        name: TEXT,
        enabled: { type: "boolean" },
        rename: TEXT,
        words: TEXT,
        cooldown_s: { type: "number" },
      },
    },
    effect: "act",
    needs: (input) => [...needs(input, parts, {}), ...new Set(toolsIn(book.all()))],
    assess({ name, ...input }, { caller }) {
      const old = book.one(name, caller);
      const { rule, isRewritten } = draftChange(input, old, caller, book, parts);
      if (isRewritten) return asking(`change the rule "${old.name}" to this: ${whole(rule, parts)}`, rule);
      if (rule.enabled === old.enabled) return { summary: `call the rule "${old.name}" "${rule.name}"` };
      const summary = `turn ${rule.enabled ? "on" : "off"} the rule "${old.name}"`;
      // Turning it on sets its time anew, and the yes was given for the time that it had.
      const isRearmed = rule.enabled && needApproval(rule.steps) && ("time" in rule.trigger || caller.role !== "owner");
      return isRearmed ? asking(`${summary}: ${whole(rule, parts)}`, rule) : { summary };
    },
    async run({ name, ...input }, { caller }) {
      const old = book.one(name, caller);
      const { rule, isRewritten } = draftChange(input, old, caller, book, parts);
      if (!isRewritten && rule.name === old.name && rule.enabled === old.enabled) {
        return { text: `Nothing has changed. ${lineOf(old, book.marks, parts)}`, undo: [] };
      }
      await book.put(rule);
      const turned =
        rule.enabled === old.enabled ? `The rule "${old.name}" is now` : `Turned ${rule.enabled ? "on" : "off"}`;
      const deed = isRewritten ? "Changed" : turned;
      const isAfresh = rule.enabled && rule.epoch !== old.epoch;
      const text = [
        `${deed} the rule "${rule.name}": ${whole(rule, parts)}.`,
        ...(isAfresh ? outlook(rule, caller, book, parts) : []),
      ];
      const back = { name: "rule_change", args: { name: old.id, enabled: old.enabled, rename: old.name } };
      return { text: text.join(" "), undo: isRewritten ? undefined : [back] };
    },
  });
}

function removeTool(book: Book, parts: TaskParts): Tool {
  const doomed = ({ name, all }: { name?: string; all?: boolean }, caller: Caller): Rule[] =>
    all ? book.matching(name, caller) : [book.one(name, caller)];

  return defineTool({
    ...shared,
    name: "rule_remove",
    description: "Remove a rule, or all.",
    input: z.strictObject({ name: which, all: z.optional(z.boolean()) }),
    effect: "act",
    assess(input, { caller }) {
      const rules = doomed(input, caller);
      return { summary: `remove ${theRules(rules)}`, wants: rules.length > 1 ? "confirmation" : undefined };
    },
    async run(input, { caller }) {
      const rules = doomed(input, caller);
      await book.remove(rules);
      return `Removed ${theRules(rules)}${rules[0] && rules.length === 1 ? `: ${whole(rules[0], parts)}` : ""}.`;
    },
  });
}

function tryTool(book: Book, parts: TaskParts): Tool {
  return defineTool({
    ...shared,
    name: "rule_try",
    description: "Dry-run a rule. Nothing is done.",
    input: z.strictObject({ name: which }),
    effect: "read",
    async run({ name }, { caller }) {
      const rule = book.one(name, caller);
      for (const tool of toolsIn(rule.steps)) await parts.registry.update(tool);
      return dryRun(rule, book.marks, parts);
    },
  });
}

export function ruleTools(book: Book, parts: TaskParts): Tool[] {
  return [addTool, listTool, changeTool, removeTool, tryTool].map((make) => make(book, parts));
}
