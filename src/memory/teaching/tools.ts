import * as z from "zod/mini";
import { fold } from "../../home/names.js";
import { select } from "../../home/select.js";
import { Wording } from "../../home/wording.js";
import { MoteError } from "../../kernel/errors.js";
import { type Actor, defineTool, type Tool } from "../../toolbox/tool.js";
import type { Experience } from "../experience/experience.js";
import { namesOf, stepOf } from "../experience/lesson.js";
import { namespaceOf } from "../notes/namespace.js";
import { objectionToName } from "./names.js";
import { isSettled, isSpokenFor, readCommands } from "./phrases.js";
import { grammarOf } from "./sentence.js";
import { describe, FORGET, obstacleTo, summaryOf, TEACH } from "./telling.js";
import { atRest, lastingCalls } from "./wishes.js";

const CALLS_MAX = 16;

const words = (max: number, about: string) =>
  z.string().check(z.trim(), z.minLength(1), z.maxLength(max), z.describe(about));
const phrase = words(100, "The user's words for it");
const teachInput = z.strictObject({
  phrase,
  commands: z.optional(words(300, "Plain commands to devices")),
  calls: z.optional(
    z.array(z.strictObject({ tool: z.string(), args: z.optional(z.unknown()) })).check(z.maxLength(CALLS_MAX)),
  ),
  device: z.optional(words(256, "Instead: the device that the phrase is a name for")),
});
type Teaching = z.infer<typeof teachInput>;

/** What would be kept, worded to follow "Shall I", and the way to keep it. */
interface Draft {
  summary: string;
  keep(): string;
}

const refusal = ({ language }: Actor, why: string): MoteError =>
  new MoteError("refused", grammarOf(language).say("nothing", { why }));

function draftName(name: string, said: string, caller: Actor, experience: Experience): Draft {
  const { home } = experience.parts;
  const { language = "en", scope, area, role } = caller;
  const grammar = grammarOf(language);
  const [device] = select(home.within(scope), { name: said }, "on", area);
  if (!device) throw refusal(caller, grammar.say("which"));
  const old = experience.taught(name);
  const isPlain =
    old?.source === "taught" || isSpokenFor(name, grammar, { home: home.copyWith([]), languages: [language] });
  const objection = objectionToName(name, device.id, home, grammar);
  // The objection names another device, which a caller with a scope may not know of.
  if (objection && !scope) throw refusal(caller, objection);
  if (objection || isPlain) throw refusal(caller, grammar.say("plain", { phrase: name }));
  const slots = { name, device: new Wording(home, language).name(device) };
  const steps = [{ tool: "name", args: { is: "name" }, devices: [device.id] }];
  const about = { namespace: namespaceOf(caller), language, isOwners: role === "owner" || old?.isOwners };
  const keep = (): string => {
    experience.keep({ said: name, source: "name", steps, names: namesOf(steps, home), ...about }, old);
    return grammar.say("named", slots);
  };
  return { summary: grammar.say("toName", slots), keep };
}

function draftPhrase({ phrase, commands, calls = [] }: Teaching, caller: Actor, experience: Experience): Draft {
  const { parts } = experience;
  const { language = "en", scope, area } = caller;
  const grammar = grammarOf(language);
  const home = parts.home.within(scope);
  const languages = [...new Set([language, ...parts.config.LANGUAGES])];
  if (
    isSpokenFor(phrase, grammar, { home: atRest(parts.home), area, languages }) ||
    home.named(fold(phrase)).length > 0
  )
    throw refusal(caller, grammar.say("plain", { phrase }));
  const plan = commands ? readCommands(commands, { home: atRest(home), area, languages }) : undefined;
  if (commands && !isSettled(plan)) throw refusal(caller, plan?.text || grammar.say("unread"));
  const all = [...(plan ? lastingCalls(plan) : []), ...calls.map(({ tool, args }) => ({ name: tool, args }))];
  if (all.some(({ name }) => name.startsWith("experience_"))) throw refusal(caller, grammar.say("unread"));
  // As they would be made from rest: what the teacher may not do now, no phrase of theirs will do for another.
  const judged = [...(plan?.calls ?? []), ...all.slice(all.length - calls.length)];
  const risky = judged
    .map((call) => parts.toolbox.foresee(call, caller))
    .find((each) => parts.toolbox.wantsApproval(each));
  if (risky && caller.role !== "owner") throw refusal(caller, grammar.say("ownersOnly", { summary: risky.summary }));
  const summary = summaryOf(
    all.map((call) => stepOf(call, home, area)),
    caller,
    parts,
  );
  const keep = (): string => {
    const told = describe(experience.teach(phrase, all, caller), caller, parts);
    return new Wording(home, language).sentences(risky ? [told, grammar.say("asksFirst")] : [told]);
  };
  return { summary: grammar.say("toTeach", { phrase, summary }), keep };
}

/** An owner takes on a member's phrase, after seeing what it does. */
function draftAdoption(phrase: string, caller: Actor, experience: Experience): Draft {
  const grammar = grammarOf(caller.language);
  const lesson = experience.taught(phrase);
  if (lesson?.source !== "taught" || caller.role !== "owner") throw refusal(caller, grammar.say("unread"));
  const keep = (): string => {
    if (!experience.isWritable) return describe(lesson, caller, experience.parts);
    experience.keep({ ...lesson, isOwners: true }, lesson);
    return grammar.say("adopted");
  };
  return {
    summary: grammar.say("toAdopt", { phrase, summary: summaryOf(lesson.steps, caller, experience.parts) }),
    keep,
  };
}

export function teachingTools(experience: Experience): Tool[] {
  const isAdoption = ({ commands, calls, device }: Teaching): boolean => !(commands || calls?.length || device);

  function draftOf(input: Teaching, caller: Actor): Draft {
    if (isAdoption(input)) return draftAdoption(input.phrase, caller, experience);
    const obstacle = obstacleTo(caller, grammarOf(caller.language), experience.parts);
    if (obstacle) throw refusal(caller, obstacle);
    const { phrase, device } = input;
    return device ? draftName(phrase, device, caller, experience) : draftPhrase(input, caller, experience);
  }

  const teach = defineTool({
    name: TEACH,
    description: 'Learn "when I say PHRASE, do this", or a name for a device. Carries nothing out.',
    input: teachInput,
    effect: "act",
    role: "member",
    speaks: true,
    keywords: ["say", "phrase", "means", "teach", "nickname"],
    needs: ({ phrase, commands = "", calls = experience.taught(phrase)?.steps ?? [] }) => {
      const { home, config } = experience.parts;
      const read = readCommands(commands, { home, languages: config.LANGUAGES })?.calls ?? [];
      return [...read.map(({ name }) => name), ...calls.map(({ tool }) => tool)];
    },
    assess: (input, { caller }) => ({
      summary: draftOf(input, caller).summary,
      // Only the user's own yes makes text from outside, or another's phrase, their wish.
      wants: caller.isTainted || isAdoption(input) ? "confirmation" : undefined,
    }),
    run: (input, { caller }) => draftOf(input, caller).keep(),
  });

  const forget = defineTool({
    name: FORGET,
    description: "Forget a taught phrase or name.",
    input: z.strictObject({ phrase }),
    effect: "act",
    role: "member",
    speaks: true,
    keywords: ["phrase", "nickname"],
    run({ phrase }, { caller }) {
      const grammar = grammarOf(caller.language);
      const lesson = experience.taught(phrase);
      if (!lesson) throw new MoteError("not_found", grammar.say("unknown", { phrase }));
      if (lesson.isOwners && caller.role !== "owner") throw new MoteError("refused", grammar.say("owners", { phrase }));
      experience.delete([lesson]);
      return grammar.say("forgotten", { phrase: lesson.said });
    },
  });

  return [teach, forget];
}
