/** Talk about what is scheduled already. */
import { isRecord } from "../../kernel/json.js";
import type { Plan } from "../plan.js";
import { latticeOf } from "../words/reading.js";
import { wordsOf } from "../words/tokens.js";
import { type Context, planOf } from "./context.js";
import type { Frame } from "./grammar.js";
import { type Groups, Marked } from "./marked.js";
import { sumOf } from "./moment.js";
import { type Problem, readWhen } from "./when.js";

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
  const isListed = wordsOf(label).every((word) =>
    wordsOf(scene.said ?? "").some((each) => [word, `${word}s`].includes(each)),
  );
  return label && (isListed || name?.some(({ word }) => word.startsWith("<length"))) ? { name: label } : undefined;
}

function jobOf(groups: Groups, context: Context): Args | undefined {
  const { marked, pending, scene, grammar } = context;
  if (groups.device) {
    const device = marked.said(groups.device);
    const isKnown = latticeOf(device, scene, grammar.code).all.some(({ devices, isWeak }) => devices && !isWeak);
    if (!isKnown || pending.answer === undefined) return isKnown ? { name: device, kind: "action" } : undefined;
  }
  const { name, about, detail, kind: [noun] = [] } = groups;
  const said = /=(\w+)/.exec(noun?.word ?? "")?.[1] ?? Object.keys(KINDS).find((each) => `${each}s` in groups) ?? "";
  const words = [marked.said(name), marked.said(about ?? detail), said === "alarm" && said];
  const label = words.filter(Boolean).join(" ");
  const job =
    "it" in groups ? lastJob(context) : { ...(label && { name: label }), ...(KINDS[said] && { kind: KINDS[said] }) };
  if (pending.answer === undefined) return job;
  const picked = pickedIn(pending.answer, context);
  return picked && { ...job, ...picked };
}

function changeOf(frame: Frame, groups: Groups, context: Context): Args | Problem | undefined {
  const { marked, grammar } = context;
  if (frame === "pause" || frame === "resume") return { paused: frame === "pause" };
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
  const call = (verb: string, args?: Args): Plan =>
    planOf(context, {
      calls: [{ name: `schedule_${verb}`, args: { ...job, ...args } }],
      ifRefused: { later: context.pending },
    });
  if (frame === "list") return call("list");
  const isAll = all === true || "all" in groups || groups.kind?.[0]?.word.startsWith("<kinds=");
  if (frame === "cancel") return call("cancel", isAll ? { all: true } : {});
  const args = changeOf(frame, groups, context);
  return (
    args &&
    ("problem" in args
      ? planOf(context, { text: String(args.problem) })
      : call("change", { ...args, ...(isAll && { all: true }) }))
  );
}
