/** Talk about what is scheduled already. */
import { isRecord } from "../../kernel/json.js";
import type { Plan } from "../plan.js";
import { type Context, refusal, scheduling } from "./context.js";
import type { Frame } from "./grammar.js";
import type { Groups } from "./marked.js";
import { sumOf } from "./moment.js";
import { readWhen } from "./when.js";

type Args = Record<string, unknown>;

const KINDS = ["timer", "reminder", "action"];

/** "It" is the job that the last turn made or changed. */
function lastJob({ scene: { called, undo } }: Context): Args | undefined {
  if (!called?.startsWith("schedule_")) return undefined;
  const { args } = undo?.find(({ name }) => name.startsWith("schedule_")) ?? {};
  return isRecord(args) && args.name !== undefined ? { name: args.name } : {};
}

function jobOf(groups: Groups, context: Context): Args | undefined {
  const { marked, grammar } = context;
  const { name, about, detail, kind: [noun] = [] } = groups;
  if ("it" in groups) return lastJob(context);
  const kind =
    /=(\w+)/.exec(noun?.word ?? "")?.[1] ?? ["timer", "reminder", "alarm"].find((each) => `${each}s` in groups);
  const words = [marked.said(name), marked.said(about ?? detail), kind === "alarm" ? grammar.say("alarm") : ""];
  const label = words.filter(Boolean).join(" ");
  return { ...(label && { name: label }), ...(KINDS.includes(kind ?? "") && { kind }) };
}

export function change(frame: Frame, groups: Groups, context: Context): Plan | undefined {
  const { marked, grammar } = context;
  const job = jobOf(groups, context);
  if (!job) return undefined;
  const call = (name: string, args?: Args, reading?: string): Plan =>
    scheduling(context, [{ name: `schedule_${name}`, args: { ...job, ...args } }], [{ reading }]);
  const isAll = "all" in groups || groups.kind?.[0]?.word.startsWith("<kinds=");
  if (frame === "list") return call("list");
  if (frame === "cancel") return call("cancel", isAll ? { all: true } : {});
  if (frame === "pause" || frame === "resume")
    return call("change", { paused: frame === "pause", ...(isAll && { all: true }) });
  if (frame === "rename") return call("change", { rename: marked.said(groups.to) });
  if (frame === "move") {
    const timing = readWhen(marked.said(groups.when), { ...context, language: grammar.code });
    if (!timing || "problem" in timing) return timing && refusal(context, timing);
    return call("change", { when: timing.when }, timing.reading);
  }
  const lengthS = sumOf(/=([^>]*)/.exec(groups.length?.[0]?.word ?? "")?.[1]);
  return lengthS > 0 ? call("change", { by_s: frame === "delay" ? lengthS : -lengthS }) : undefined;
}
