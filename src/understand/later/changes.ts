/** Talk about what is scheduled already. */
import { isRecord } from "../../kernel/json.js";
import type { Plan } from "../plan.js";
import { latticeOf } from "../words/reading.js";
import { wordsOf } from "../words/tokens.js";
import { type Context, planOf } from "./context.js";
import type { Frame } from "./grammar.js";
import { type Groups, isTime, Marked, type Word } from "./marked.js";
import { momentOf, sumOf } from "./moment.js";
import { dayOf, type Problem } from "./timing.js";
import { readWhen } from "./when.js";

type Args = Record<string, unknown>;

const KINDS: Partial<Record<string, string>> = {
  timer: "timer",
  alarm: "timer",
  reminder: "reminder",
  action: "action",
};

/** "It" is the job that the last turn made or changed. */
function lastJob({ scene: { called, undo } }: Context): Args | undefined {
  if (!called?.startsWith("schedule_")) return undefined;
  const { args } = undo?.find(({ name }) => name.startsWith("schedule_")) ?? {};
  return isRecord(args) && args.name !== undefined ? { name: args.name } : {};
}

/** The name has to be among the jobs that the refusal listed. */
function pickedIn(answer: string, { grammar, scene }: Context): Args | undefined {
  const marked = new Marked(answer, grammar);
  const { all, name } = marked.match("pick") ?? { name: marked.words };
  if (all) return { all: true };
  const label = marked.said(name);
  // A timer is listed by what is left of it, so its length need not be there.
  const lengths = marked.words.filter(({ word }) => word.startsWith("<length"));
  const isListed = wordsOf(marked.without(name ?? [], lengths)).every((word) =>
    wordsOf(scene.said ?? "").some((each) => [word, `${word}s`].includes(each)),
  );
  return label && isListed ? { name: label } : undefined;
}

/** The one day in "tomorrow's alarm" or "my alarm on Sunday". In "the Sunday alarm" it is a name. */
function dayWordsIn({ name = [], about = [], when = [], to = [] }: Groups, { marked }: Context): Word[] {
  const words = marked.words.filter((word) => !when.includes(word) && !to.includes(word));
  if (words.some(({ word }) => /<(repeat|every|until)=/.test(word))) return [];
  const isName = (word: Word): boolean => name.includes(word) || (about.includes(word) && !about.every(isTime));
  return words.filter((word) => /^<day=/.test(word.word) || (/^<(days|date)=/.test(word.word) && !isName(word)));
}

/** A job by its noun and the words around that, or by its device. */
function namedIn(groups: Groups, context: Context): Args | undefined {
  const { marked, scene, grammar } = context;
  const dayWords = dayWordsIn(groups, context);
  const day = dayWords.length > 0 && { day: dayOf(momentOf(dayWords)?.start ?? {}, context) };
  if (day && !day.day) return undefined;
  if (groups.device) {
    const name = marked.said(groups.device);
    const isKnown = latticeOf(name, scene, grammar.code).all.some(({ devices, isWeak }) => devices && !isWeak);
    return isKnown ? { name, kind: "action", ...day } : undefined;
  }
  const { name, about, detail, kind: [noun] = [] } = groups;
  const said = /=(\w+)/.exec(noun?.word ?? "")?.[1] ?? Object.keys(KINDS).find((each) => `${each}s` in groups) ?? "";
  const parts = day ? marked.words.filter(({ word }) => word.startsWith("<part=")) : [];
  const own = (words: Word[] = []): string => marked.without(words, [...dayWords, ...parts]).replace(/\?$/, "");
  const label = [own(name), own(about ?? detail), said === "alarm" && said].filter(Boolean).join(" ");
  return { ...(label && { name: label }), ...(KINDS[said] && { kind: KINDS[said] }), ...day };
}

function jobOf(groups: Groups, context: Context): Args | undefined {
  const { answer } = context.pending;
  const job = "it" in groups ? lastJob(context) : namedIn(groups, context);
  if (answer === undefined || (groups.device && !job)) return job;
  const picked = pickedIn(answer, context);
  return picked && { ...job, ...picked };
}

function changeOf(frame: Frame, groups: Groups, context: Context): Args | Problem | undefined {
  const { marked, grammar } = context;
  if (frame === "pause" || frame === "resume") return { paused: frame === "pause" };
  if (frame === "restart") return { restart: true };
  if (frame === "rename") return { rename: marked.said(groups.to) };
  if (frame === "move") {
    // It goes as words, because what "7:30" means depends on the time that it replaces.
    const when = marked.said(groups.when);
    const timing = readWhen(when, { ...context, language: grammar.code });
    return timing && ("problem" in timing ? timing : { when });
  }
  const lengthS = sumOf(/=([^>]*)/.exec(groups.length?.[0]?.word ?? "")?.[1]);
  return lengthS > 0 ? { by_s: frame === "delay" ? lengthS : -lengthS } : undefined;
}

export function change(frame: Frame, groups: Groups, context: Context): Plan | undefined {
  const found = jobOf(groups, context);
  if (!found) return undefined;
  const { all, ...job } = found;
  const isAll = all === true || "all" in groups || groups.kind?.[0]?.word.startsWith("<kinds=");
  // A node's timed commands for devices that it lacks are kept by its hub, which is asked first about one of them.
  const mayBeHubs = context.scene.hasHub && !("it" in groups) && (job.kind ?? "action") === "action";
  const call = (verb: string, args?: Args): Plan =>
    planOf(context, {
      calls: [{ name: `schedule_${verb}`, args: { ...job, ...args } }],
      ifRefused: { later: context.pending },
      ...(mayBeHubs && (verb === "list" || isAll ? { text: context.grammar.say("atHub") } : { isLoose: true })),
    });
  if (frame === "list") return call("list");
  // To pause it for one day is to leave that day out.
  const isSkip = frame === "skip" || (frame === "pause" && "day" in job);
  if (frame === "cancel" || isSkip)
    return call("cancel", { ...(isSkip && { day: job.day ?? "next" }), ...(isAll && { all: true }) });
  const args = changeOf(frame, groups, context);
  return (
    args &&
    ("problem" in args
      ? planOf(context, { text: String(args.problem) })
      : call("change", { ...args, ...(isAll && { all: true }) }))
  );
}
