import { type Context, createContext, runInContext } from "node:vm";
import { fromJSONSchema } from "zod";
import * as z from "zod/mini";

import { isRecord } from "../kernel/json.js";

const CHECK_MS_MAX = 500;

let stopwatch: Context | undefined;

/** It has a registry of its own, so that nothing of it outlives it. Throws if the schema cannot be understood. */
export function validatorOf(schema: Record<string, unknown>): z.core.$ZodType {
  return fromJSONSchema(schema, { registry: z.registry() });
}

/** Someone else's pattern can backtrack for hours, and only `vm` can interrupt one. Faults are added to `issues`. */
export function parseInTime(validator: z.core.$ZodType, args: unknown, issues: z.core.$ZodRawIssue[]): unknown {
  const work = () => z.safeParse(validator, args);
  stopwatch ??= createContext();
  stopwatch.work = work;
  try {
    const { data, error }: ReturnType<typeof work> = runInContext("work()", stopwatch, { timeout: CHECK_MS_MAX });
    for (const { path, message } of error?.issues ?? []) issues.push({ code: "custom", input: args, path, message });
    return data;
  } catch (error) {
    if (!isRecord(error) || error.code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
    return void issues.push({
      code: "custom",
      input: args,
      message: "they took too long to check against the schema's patterns",
    });
  }
}
