import { type Context, createContext, runInContext } from "node:vm";
import { fromJSONSchema } from "zod";
import * as z from "zod/mini";

import { isRecord } from "../kernel/json.js";

const CHECK_MS_MAX = 500;

let stopwatch: Context | undefined;

/** It has a registry of its own, so that nothing of it outlives it. Throws if the schema cannot be understood. */
export function validatorOf(schema: Record<string, unknown>): z.core.$ZodType {
  try {
    return fromJSONSchema(schema, { registry: z.registry() });
  } catch (error) {
    // The library trusts its input, and trips over these with words that name nothing in the schema.
    if (error instanceof TypeError) throw new Error("a keyword of the schema has a value of the wrong type");
    throw error instanceof RangeError ? new Error("the schema is nested too deeply") : error;
  }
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
