import { join } from "node:path";
import * as z from "zod/mini";
import { messageOf } from "../../kernel/errors.js";
import { StateFile } from "../../kernel/storage/state-file.js";
import type { MemoryParts } from "../parts.js";

const FORMAT = { version: 1, schema: z.array(z.tuple([z.string(), z.array(z.string())])) };

/**
 * Gives the home the names that its devices were taught. A copy of them rests in a file of its own, so that a start
 * need not read the lessons. `taught` is what the lessons hold, and replaces the copy.
 */
export function giveNicknames({ folder, log, home }: MemoryParts, taught?: Map<string, string[]>): void {
  if (taught?.size) home.setNicknames(taught);
  try {
    const copy = new StateFile(join(folder, "experience-names.json"), FORMAT, [], log).load();
    if (!taught?.size && copy.data.length > 0) home.setNicknames(taught ?? new Map(copy.data));
    if (taught && JSON.stringify([...taught]) !== JSON.stringify(copy.data)) copy.save([...taught]);
  } catch (error) {
    log.warn(`experience: ${messageOf(error)}`);
  }
}
