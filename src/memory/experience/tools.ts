import * as z from "zod/mini";
import type { Home } from "../../home/home.js";
import { fold, hasPhrase } from "../../home/names.js";
import { MoteError } from "../../kernel/errors.js";
import { clip, listOf } from "../../kernel/text.js";
import { defineTool, type Tool } from "../../toolbox/tool.js";
import type { Experience } from "./experience.js";
import { COUNTERS, type Counter, type Lesson, type Stored } from "./lesson.js";

const LISTED_MAX = 100;
const NAMED_MAX = 5;

type Counters = Record<Counter, number>;
type Listed = Pick<Lesson, "id" | "said" | "source" | "namespace" | "area" | "at" | "usedAt"> & {
  does: string[];
  demoted?: string;
  counters: Counters;
};

export interface Listing {
  lessons: Listed[];
  counters: Counters;
}

const filled = (counters: Partial<Counters>): Counters =>
  Object.fromEntries(COUNTERS.map((counter) => [counter, counters[counter] ?? 0])) as Counters;

/** Those with this id, or failing that just these words, or failing that all of them. */
function matching(lessons: readonly Lesson[], query = ""): Lesson[] {
  const words = fold(query);
  const tests = [
    ({ id }: Lesson) => query === "" || id === query,
    ({ said }: Lesson) => fold(said) === words,
    ({ said }: Lesson) => words !== "" && words.split(" ").every((word) => hasPhrase(fold(said), word)),
  ];
  return tests.map((test) => lessons.filter(test)).find(({ length }) => length > 0) ?? [];
}

function stepsOf({ source, steps, names }: Lesson, home: Home): string[] {
  return steps.map(({ tool, args, devices, wish }) => {
    if (source === "card") return String(args.text);
    if (!devices) return `${tool} ${clip(JSON.stringify(args), 120)}`;
    const order = wish ? [wish.verb, wish.amount && `by ${wish.amount}`] : Object.values(args);
    const named = devices.slice(0, NAMED_MAX).map((id) => home.get(id)?.name ?? `${names[id]} (gone)`);
    if (devices.length > NAMED_MAX) named.push(`${devices.length - NAMED_MAX} more`);
    return `${listOf(named)}: ${order.filter((part) => part !== undefined).join(" ") || "read"}`;
  });
}

/** The latest used first. */
export function listingOf({ lessons, counters }: Stored, home: Home, query?: string): Listing {
  const listed = matching(lessons, query).map((lesson): Listed => {
    const { id, said, source, namespace, area, at, usedAt, demoted } = lesson;
    const does = stepsOf(lesson, home);
    return {
      id,
      said,
      source,
      namespace,
      area,
      at,
      usedAt,
      does,
      demoted: demoted?.why,
      counters: filled(lesson.counters),
    };
  });
  return { lessons: listed.sort((a, b) => b.usedAt - a.usedAt), counters: filled(counters) };
}

function lineOf({ id, said, source, area, does, demoted, counters }: Listed): string {
  const standing = demoted ? `demoted: ${demoted}` : `${source}, verified ${counters.verified} of ${counters.applied}`;
  return `${id}  "${said}"${area ? ` in ${area}` : ""} → ${does.join("; ")} (${standing})`;
}

function told({ lessons, counters }: Listing, query: string | undefined): string {
  const lines = lessons.slice(0, LISTED_MAX).map(lineOf);
  if (lessons.length > LISTED_MAX) lines.push(`${lessons.length - LISTED_MAX} more. Give words to narrow the list.`);
  if (lessons.length === 0)
    lines.push(query ? "No lesson has those words." : "Nothing has been learned or taught yet.");
  return [...lines, `In all: ${COUNTERS.map((counter) => `${counters[counter]} ${counter}`).join(", ")}.`].join("\n");
}

export function experienceTools(experience: Experience): Tool[] {
  const words = z.string().check(z.trim(), z.minLength(1), z.maxLength(300));

  function doomed(lesson: string): { lessons: readonly Lesson[]; what: string } {
    const lessons = lesson === "all" ? experience.lessons : matching(experience.lessons, lesson);
    const [first] = lessons;
    if (!first) throw new MoteError("not_found", `No lesson fits "${clip(lesson, 64)}". See mote experience.`);
    const named = lessons.slice(0, NAMED_MAX).map(({ said }) => `"${said}"`);
    const many = `${lessons.length} lessons${lessons.length > NAMED_MAX ? "" : `: ${listOf(named)}`}`;
    return { lessons, what: lessons.length === 1 ? `the lesson "${first.said}"` : many };
  }

  const list = defineTool({
    name: "experience_list",
    description: "List the requests and phrases that Mote has learned or been taught.",
    input: z.strictObject({ query: z.optional(words) }),
    effect: "read",
    speaks: true,
    keywords: ["lesson", "lessons", "learned", "learnt", "taught"],
    run: ({ query }) => told(experience.list(query), query),
  });

  const remove = defineTool({
    name: "experience_delete",
    description: "Delete a learned or taught lesson.",
    input: z.strictObject({ lesson: words.check(z.describe('Its id or its words, or "all"')) }),
    effect: "act",
    speaks: true,
    keywords: ["lesson", "lessons", "unlearn"],
    assess({ lesson }) {
      const { lessons, what } = doomed(lesson);
      return { summary: `delete ${what}`, wants: lessons.length > 1 ? "confirmation" : undefined };
    },
    run({ lesson }) {
      const { lessons, what } = doomed(lesson);
      experience.delete(lessons);
      return `Deleted ${what}.`;
    },
  });

  return [list, remove];
}
