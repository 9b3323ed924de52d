import { prefer } from "../../home/select.js";
import { within } from "../../kernel/clock.js";
import { isAtLeast } from "../../kernel/trust.js";
import { dot } from "../../llm/dot.js";
import type { Plan } from "../../understand/plan.js";
import { namespaceOf } from "../notes/namespace.js";
import type { Heard, MemoryParts } from "../parts.js";
import type { Experience } from "./experience.js";
import { devicesOf, Namer, planOf } from "./fit.js";
import { type Gist, gistOf, says } from "./gist.js";
import { effectOf, type Lesson } from "./lesson.js";
import { gistOfLesson, type Match, match, symbolsOf } from "./match.js";

const COSINE_MIN = 0.75;
const EMBED_WAIT_MS = 1500;
const EMBEDDED_MAX = 4;

interface Candidate extends Match {
  lesson: Lesson;
  gist: Gist;
}

/** The caller's learned lessons that say what the text does, the latest used first. */
export function candidatesFor(
  { text, scene, caller }: Pick<Heard, "text" | "scene" | "caller">,
  lessons: readonly Lesson[],
): Candidate[] {
  const namespace = namespaceOf(caller);
  const gists = new Map<string, Gist>();
  const candidates = lessons.flatMap((lesson) => {
    if (lesson.source !== "learned" || lesson.namespace !== namespace) return [];
    const gist = gists.get(lesson.language) ?? gistOf(text, lesson.language);
    gists.set(lesson.language, gist);
    const found = match(gist, lesson, scene);
    return found ? { ...found, lesson, gist } : [];
  });
  return candidates.sort((a, b) => b.lesson.usedAt - a.lesson.usedAt);
}

/** Those that the embedder finds close to the text. None if it is absent, slow or failing. */
async function vouched(
  near: Candidate[],
  { text, signal, caller }: Heard,
  { embed, shunsEmbedder, clock }: MemoryParts,
): Promise<Candidate[]> {
  const few = near.slice(0, EMBEDDED_MAX);
  if (few.length === 0 || shunsEmbedder(caller)) return [];
  const embedding = embed([text, ...few.map(({ lesson }) => lesson.said)], { signal }).catch(() => undefined);
  const [own, ...rows] = (await within(clock, EMBED_WAIT_MS, embedding))?.rows ?? [];
  return few.filter((_, n) => own && rows[n] && dot(own, rows[n]) >= COSINE_MIN);
}

function planFor({ lesson, symbols, gist }: Candidate, { scene, caller }: Heard): Plan | string {
  if (!isAtLeast(caller.role, "member")) return "a guest commands no devices";
  const namer = Namer.of(scene.home, lesson.language);
  const devices = devicesOf(lesson.steps, scene.home);
  const own = new Set(gist.telling.keys());
  const isVague =
    says(gist, "cue", "pronoun") && !says(gist, "here") && devices.every((each) => namer.score(each, own) === 0);
  const isRival = (id: string): boolean =>
    !(id in lesson.names) && devices.some(({ kind }) => kind === scene.home.get(id)?.kind);
  if (isVague && scene.recent?.some(isRival)) return "it may be about the device that the chat last dealt with";
  return planOf(lesson, symbols, symbolsOf(gistOfLesson(lesson), lesson.area, namer), namer);
}

/** The plan of the learned lesson that is likest the request, if it still applies and no other disputes it. */
export async function recall(heard: Heard, { lessons, parts }: Experience): Promise<Plan | undefined> {
  const all = candidatesFor(heard, lessons);
  const near = all.filter(({ likeness }) => likeness === "near");
  const pool =
    near.length < all.length ? all.filter((each) => !near.includes(each)) : await vouched(near, heard, parts);
  const judged = pool.map((candidate) => {
    const effect = effectOf(candidate.lesson);
    const why = pool.find(({ lesson }) => lesson.demoted && effectOf(lesson) === effect)?.lesson.demoted?.why;
    return { ...candidate, plan: why ? `it was demoted: ${why}` : planFor(candidate, heard) };
  });
  const fit = prefer(
    judged.filter(({ plan }) => typeof plan !== "string"),
    ({ likeness }) => likeness === "same",
  );
  const chosen = fit[0] ?? judged[0];
  if (!chosen) return undefined;
  const { id, said } = chosen.lesson;
  const isDisputed = fit.some(({ lesson }) => effectOf(lesson) !== effectOf(chosen.lesson));
  const plan = isDisputed ? "another lesson with such words does something else" : chosen.plan;
  heard.onLesson?.({ id, said, passedOver: typeof plan === "string" ? plan : undefined });
  return typeof plan === "string" ? undefined : plan;
}
