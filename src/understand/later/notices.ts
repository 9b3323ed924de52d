/** Timers, alarms and reminders. */
import type { Plan } from "../plan.js";
import { reflex } from "../reflex.js";
import { adding, asking, type Context, planOf, refusal, scheduling } from "./context.js";
import { type Groups, isTime, type Word } from "./marked.js";
import { has, momentOf, momentsOf } from "./moment.js";
import { stepsOf } from "./steps.js";
import { type Problem, type Timing, timingOf } from "./timing.js";
import { timeWordsIn } from "./when.js";

const TIMES_MAX = 6;
const TRAIL_WORDS_MAX = 16;

/** One for each time that the words give: "at 8 and at 20". */
function timingsOf(words: readonly Word[], context: Context): Timing[] | Problem | undefined {
  const groups: Word[][] = [[]];
  for (const word of words) context.marked.isJoiner(word) ? groups.push([]) : groups.at(-1)?.push(word);
  if (groups.length > TIMES_MAX) return undefined;
  const timings: Timing[] = [];
  for (const { start, end } of momentsOf(groups) ?? []) {
    const timing = has(start, "for")
      ? undefined
      : timingOf(start, { ...context, afterMs: timings.at(-1)?.firstMs }, end);
    if (!timing || "problem" in timing) return timing;
    timings.push(timing);
  }
  return timings.length > 0 ? timings : undefined;
}

/** Words where a time must stand, so that a bare "7" or "ten minutes" is one. */
function timeIn(words: readonly Word[] | undefined, { marked, grammar }: Context): Word[] | undefined {
  return words ? timeWordsIn(marked.said(words), grammar) : [];
}

function planFor(
  words: Word[] | undefined,
  args: Record<string, unknown>,
  context: Context,
  question: "when" | "howLong" = "when",
): Plan | undefined {
  const { answer } = context.pending;
  const all = words?.length === 0 && answer ? timeWordsIn(answer, context.grammar) : words;
  if (all?.length === 0) return asking(context, question);
  const timings = all && timingsOf(all, context);
  if (!Array.isArray(timings)) return timings && refusal(context, timings);
  return scheduling(
    context,
    timings.map(({ when }) => adding({ when, ...args })),
    timings,
  );
}

export function timer({ length, when = length, name, about, title, text }: Groups, context: Context): Plan | undefined {
  const { marked, scene, pending, grammar } = context;
  // The 5 of "a timer for 5" is minutes.
  const minutes = /^\W*(\d+)\W*$/.exec(when?.map(({ word }) => word).join(" ") ?? pending.answer ?? "")?.[1];
  const words = minutes ? [{ word: `<in=${minutes}*60>`, from: 0, to: 0 }] : timeIn(when, context);
  const order = text && reflex(marked.said(text), { ...scene, languages: [grammar.code] });
  // "A timer to turn off the lamp in an hour" is a command like any other.
  if (text?.some(isTime) && !when) return undefined;
  if (order?.question) return planOf(context, { text: order.text });
  const label = marked.said(title ?? about ?? name ?? text);
  const args = order?.wish && order.wish.verb !== "read" ? { steps: stepsOf(order) } : label ? { name: label } : {};
  return planFor(words, args, context, "howLong");
}

/** An alarm is a timer that is set by the clock. One that says what it is for is a reminder. */
export function alarm({ lead = [], early = [], when, name, title, text }: Groups, context: Context): Plan | undefined {
  const { marked } = context;
  const words = timeIn(when, context);
  const label = marked.said(title ?? name);
  const args = { ...(label && { name: label }), ...(text && { steps: [{ say: marked.said(text) }] }) };
  const all = words && [...lead, ...early, ...words];
  // On some other day, an alarm for five is one to get up by.
  const said = all?.map(({ word }) => word).join("") ?? "";
  const isWaking = context.isWaking || (/<at=[45]\b/.test(said) && /<(days|date|repeat|day=[1-9])/.test(said));
  return planFor(all, args, { ...context, isWaking });
}

/** How many words at the end of a reminder's text are its time. "Book a table for Friday at 5" keeps its Friday. */
function trailOf(text: Word[], given: Word[], context: Context): number {
  const { marked } = context;
  const isOfTime = (word: Word): boolean => (isTime(word) && !word.word.startsWith("<for=")) || marked.isJoiner(word);
  const { start = {} } = momentOf(given) ?? {};
  if (has(start, "at", "in", "after", "every", "sun")) return 0;
  for (
    let from = Math.max(1, text.length - TRAIL_WORDS_MAX, text.findLastIndex((word) => !isOfTime(word)) + 1);
    from < text.length;
    from++
  ) {
    const trail = text.slice(from);
    // The rest of "every hour until five" is not a time of its own.
    if (/^<(every|until)=/.test(text[from - 1]?.word ?? "")) break;
    const isWhole = !marked.isJoiner(trail[0]) && !marked.match("dangling", text.slice(0, from));
    const addsHour = given.length === 0 || trail.some(({ word }) => word.startsWith("<at="));
    if (isWhole && addsHour && timingsOf([...given, ...trail], context)) return trail.length;
  }
  return 0;
}

export function reminder({ lead = [], when, text = [], fact }: Groups, context: Context): Plan | undefined {
  const { marked, grammar } = context;
  const middle = timeIn(when, context);
  if (!middle) return undefined;
  const given = [...lead, ...middle];
  // In "remind me tomorrow that the match is at 5", the hour is the match's.
  const end = text.length - (fact && given.length > 0 ? 0 : trailOf(text, given, context));
  const say = marked.said(text.slice(0, end)) || grammar.say("reminder");
  if (text.length === 0 && given.length === 0) return undefined;
  return planFor([...given, ...text.slice(end)], { steps: [{ say }] }, context);
}
