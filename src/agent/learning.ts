import { DEVICE_GET, DEVICE_SET } from "../home/select.js";
import { messageOf } from "../kernel/errors.js";
import type { Response } from "../kernel/frames.js";
import { chatKey, isAtLeast } from "../kernel/trust.js";
import type { Experience } from "../memory/experience/experience.js";
import { digestOf, isLook, type Lesson, type Step } from "../memory/experience/lesson.js";
import { namespaceOf } from "../memory/notes/namespace.js";
import type { Action } from "../toolbox/action.js";
import type { Plan } from "../understand/plan.js";
import type { Order } from "../understand/wish.js";
import { TEXT_CHARS_MAX } from "../understand/words/reading.js";
import type { AgentOptions } from "./agent.js";
import type { Entry, Session } from "./session.js";
import { hasRun, type Turn, wentWell } from "./turn.js";

/** A device that is set again within this time was not set as wanted. */
const SOON_MS = 2 * 60_000;
/** A turn that is older has no bearing on the next. */
const CHAT_MS = 30 * 60_000;
const BRIEF_CHARS_MAX = 160;
const AT_REST = /^(?:off|close|lock|pause|stop|dock)$/;
const HOUR_MS = 60 * 60_000;
/** How long a plan is kept from being learned again. A failure, or a change of mind, says less against it. */
const BAR_MS = { corrected: 30 * 24 * HOUR_MS, reset: 24 * HOUR_MS, failed: HOUR_MS };

/** All that has come of a request. An approval makes that span two messages. */
interface Course {
  actions: Action[];
  plan: Plan | undefined;
  before: readonly Entry[];
}

const waiting = new WeakMap<Session, Course>();

/** Draws the lesson of a turn that has ended. It never rejects. */
export async function learnFrom(turn: Turn, response: Response, options: AgentOptions): Promise<void> {
  try {
    const experience = await options.memory.experience();
    const course = courseOf(turn, response);
    const used = experience.find(course?.plan?.lesson);
    if (turn.finding) experience.count("recalled", experience.find(turn.finding.id));
    if (used && turn.plan) experience.count("adopted", used);
    if (experience.isWritable && !turn.inbound.caller.cause) await reconsider(turn, response, used, experience);
    if (!course || turn.isWaiting) return;
    if (used) verify(turn, course, used, experience);
    else if (response.tier === "local" || response.tier === "remote") await learn(turn, course, experience, options);
  } catch (error) {
    options.memory.parts.log.warn(`experience: ${messageOf(error)}`);
  }
}

/** Undefined if the message answered any question but one for approval. */
function courseOf(turn: Turn, { expects }: Response): Course | undefined {
  const { session, plan, before } = turn;
  const isAnswer = session.lastTurn.some(({ isAnswer }) => isAnswer);
  const earlier = isAnswer ? waiting.get(session) : { actions: [], plan, before };
  const actions = turn.actions.filter(({ needsApproval }) => !needsApproval);
  const course = earlier && { ...earlier, actions: [...earlier.actions, ...actions] };
  waiting.delete(session);
  if (course && expects === "approval") waiting.set(session, course);
  return isAnswer && turn.actions.length === 0 ? undefined : course;
}

const markOf = ({ inbound }: Turn, [request]: readonly Entry[]): string =>
  digestOf([chatKey(inbound.caller), request?.at, request?.message.content]);

/** Whether the turn set a device that still stood as the lesson had left it, as far as the turn's undo tells. */
function changesWorkOf({ steps }: Lesson, { actions }: Turn): boolean {
  const wasAsLeft = ({ args }: Step, back: Order): boolean =>
    AT_REST.test(back.action) === AT_REST.test(String(args.action)) &&
    (back.action !== args.action || back.value === args.value);
  return actions.some((action) => {
    if (action.name !== DEVICE_SET || !hasRun(action) || action.undo?.length === 0) return false;
    const backs = action.undo?.map(({ args }) => args as Order & { name: string });
    return action.proposal?.devices?.some((id) => {
      const [step, back] = [
        steps.findLast(({ devices }) => devices?.includes(id)),
        backs?.find(({ name }) => name === id),
      ];
      return step && (!back || wasAsLeft(step, back));
    });
  });
}

/** Demotes what this message takes back, corrects or sets anew. */
async function reconsider(
  turn: Turn,
  { tier }: Response,
  used: Lesson | undefined,
  experience: Experience,
): Promise<void> {
  const { text, caller } = turn.inbound;
  const nowMs = experience.parts.clock.now();
  const mark = markOf(turn, turn.before);
  const learned = experience.lessons.filter((lesson) => lesson.source === "learned" && lesson !== used);
  const last = learned.find((lesson) => lesson.turn === mark);
  if (last) {
    const { correctionIn } = await import("../memory/experience/correction.js");
    const why = correctionIn(
      text,
      [...new Set([last.language, caller.language ?? "en"])],
      nowMs - last.usedAt < CHAT_MS,
    );
    const isRelapse = last.demoted !== undefined;
    if (why) demote(turn, [last], why, BAR_MS.corrected, experience);
    if (why === "it was corrected") await learnCorrection(turn, last, isRelapse, experience);
  }
  const isSoon = ({ usedAt }: Lesson): boolean => nowMs >= usedAt && nowMs - usedAt < SOON_MS;
  // Another person's wish, or a later one for something else, says nothing against a lesson.
  const isAbout = (lesson: Lesson): boolean =>
    lesson === last || (tier === "reflex" && !used && lesson.namespace === namespaceOf(caller));
  const reset = learned.filter(
    (lesson) => isSoon(lesson) && !lesson.demoted && !isLook(lesson) && isAbout(lesson) && changesWorkOf(lesson, turn),
  );
  if (reset.length > 0) demote(turn, reset, "a device was set again soon after", BAR_MS.reset, experience);
}

/** What the user did about a mistake is the plan for those words, if the words bear it or the mistake was made before. */
async function learnCorrection(turn: Turn, wrong: Lesson, isRelapse: boolean, experience: Experience): Promise<void> {
  const { session, inbound, before } = turn;
  const isDone = turn.actions.every((action) => action.name === DEVICE_SET && wentWell(action));
  const actions = turn.actions.filter(({ proposal }) => !proposal?.devices?.some((id) => id in wrong.names));
  if (!isDone || session.isTainted || turn.isWaiting || actions.length === 0) return;
  const episode = {
    text: before[0]?.message.content ?? "",
    caller: { ...inbound.caller, area: before[0]?.area },
    actions,
    isPicked: true,
  };
  const { draw, isRereading } = await import("../memory/experience/draw.js");
  if (!isRelapse && !isRereading(wrong, actions, experience.parts.home)) return;
  traceDrawn(turn, draw(episode, markOf(turn, session.lastTurn), experience));
}

const traceDrawn = ({ trace }: Turn, drawn: Lesson | string): void =>
  trace.step("experience", typeof drawn === "string" ? { notLearned: drawn } : { learned: drawn.id });

function demote({ trace }: Turn, lessons: Lesson[], why: string, barMs: number, experience: Experience): void {
  for (const { id } of lessons) trace.step("experience", { lesson: id, demoted: why });
  experience.demote(lessons, why, barMs);
}

function verify(turn: Turn, { actions }: Course, lesson: Lesson, experience: Experience): void {
  const sent = actions.filter(hasRun);
  if (sent.length === 0) return;
  experience.count("applied", lesson);
  if (actions.every(wentWell)) experience.count("verified", lesson);
  if (!experience.isWritable) return;
  lesson.usedAt = experience.parts.clock.now();
  lesson.turn = markOf(turn, turn.session.lastTurn);
  if (lesson.source === "learned" && !sent.every(wentWell))
    demote(turn, [lesson], "a replay was not confirmed", BAR_MS.failed, experience);
}

/** What rules a lesson out, whatever the words say. */
async function objectionTo(
  turn: Turn,
  course: Course,
  text: string,
  { memory }: AgentOptions,
): Promise<string | undefined> {
  const { session, inbound } = turn;
  const { caller, signal } = inbound;
  const { actions, before } = course;
  if (session.isTainted) return "the chat holds text from outside";
  if (caller.cause || session.notes.plan || text.startsWith("/") || text.length > TEXT_CHARS_MAX)
    return "it is no plain request of a person";
  if (new Set(actions.map(({ name }) => name)).size > 1) return "it took more than device commands";
  if (!actions.every(wentWell) || !session.entries.at(-1)?.isSettled) return "not all of it was confirmed";
  const hasAsked = /[?？]$/.test(before.at(-1)?.message.content ?? "") && !before.some(({ undo }) => undo);
  if (hasAsked && memory.parts.clock.now() - (before.at(-1)?.at ?? 0) < SOON_MS) return "it may answer a question";
  const notes =
    !course.plan && memory.has("notes") ? await (await memory.notes()).recall(text, { caller, signal, count: 1 }) : [];
  return notes.length > 0 ? "a note bears on it" : undefined;
}

async function learn(turn: Turn, course: Course, experience: Experience, options: AgentOptions): Promise<void> {
  const { session, inbound } = turn;
  const { actions, plan, before } = course;
  // With no reflex, nothing is ever replayed.
  if (!experience.isWritable || !options.config.REFLEX || !isAtLeast(inbound.caller.role, "member")) return;
  // A long reply holds more than the reading.
  const isBrief = !plan && (session.entries.at(-1)?.message.content.length ?? 0) <= BRIEF_CHARS_MAX;
  if (!actions.some(({ name }) => name === DEVICE_SET || (name === DEVICE_GET && isBrief))) return;
  const text = session.lastTurn[0]?.message.content ?? "";
  const isRecent = !turn.isRetry && options.clock.now() - (before.at(-1)?.at ?? Number.NEGATIVE_INFINITY) < CHAT_MS;
  const earlier = { text: before[0]?.message.content ?? "", devices: before.flatMap(({ devices = [] }) => devices) };
  const episode = { text, caller: inbound.caller, actions, plan, before: isRecent ? earlier : undefined };
  const drawn =
    (await objectionTo(turn, course, text, options)) ??
    (await import("../memory/experience/draw.js")).draw(episode, markOf(turn, session.lastTurn), experience);
  traceDrawn(turn, drawn);
}
