/** A month of one household's requests, from `cases/month/NAME.jsonl`. */
import { readFileSync } from "node:fs";
import * as z from "zod/mini";
import { parseJson } from "../../src/kernel/json.js";
import { packagePath } from "../../src/kernel/paths.js";
import { check } from "../../src/kernel/zod.js";
import { caseSchema, type HomeFile, loadHome } from "./cases.js";

/** The matching was tuned on all but the last, which nobody who tunes it reads. */
export const MONTHS = ["practice", "second-practice", "third-practice", "held-out"] as const;
export const WEEKS = [1, 2, 3, 4];
const KINDS = ["repeat", "rewording", "new", "near miss"] as const;

const calls = z.array(z.object({ name: z.string(), args: z.record(z.string(), z.unknown()) }));

const requestSchema = z.extend(caseSchema, {
  day: z.int().check(z.gte(1), z.lte(28)),
  time: z.string().check(z.regex(/^\d\d:\d\d$/)),
  kind: z.enum(KINDS),
  /** How a rewording or a near miss differs from the earlier request. */
  how: z.optional(z.string()),
  say: z.string(),
  /** What became of a device just before the request, for the rest of the month. */
  change: z.optional(
    z.object({
      id: z.string(),
      name: z.optional(z.string()),
      area: z.optional(z.string()),
      gone: z.optional(z.boolean()),
    }),
  ),
  /** What the scripted model calls when it is right, and when it errs. */
  calls,
  mistake: calls,
  /** How the user would put a wrong action right, other than by undoing it. */
  correction: z.optional(z.string()),
});

export type Request = z.infer<typeof requestSchema>;
export type Calls = Request["calls"];

export interface Month {
  home: HomeFile;
  requests: Request[];
}

export const weekOf = ({ day }: Request): number => Math.ceil(day / 7);

/** Equal for a request and its exact repeats. */
export const keyOf = ({ say, area, calls }: Request): string => JSON.stringify([say, area, calls]);

export function loadMonth(name: (typeof MONTHS)[number]): Month {
  const file = packagePath(`bench/cases/month/${name}.jsonl`);
  const lines = readFileSync(file, "utf8").trim().split("\n");
  const requests = lines.map((line, n) => check(requestSchema, parseJson(line), "invalid", `${file}, line ${n + 1}`));
  return { home: loadHome(packagePath(`bench/homes/${requests[0]?.home}.json`)), requests };
}
