import type { HelperOptions } from "../llm/helpers.js";
import type { Runtime } from "../runtime.js";
import type { Params, Result } from "./methods.js";

export async function list({ memory }: Runtime, { of, query }: Params<"memory">): Promise<Result<"memory">> {
  return (await memory.require(of)).list(query);
}

export async function addKnowledge(
  { memory }: Runtime,
  { paths }: Params<"addKnowledge">,
  asker: HelperOptions,
): Promise<Result<"addKnowledge">> {
  return (await memory.require("knowledge")).add(paths, asker);
}
