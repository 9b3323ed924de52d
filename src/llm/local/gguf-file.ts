import { open, stat } from "node:fs/promises";
import { errnoOf, messageOf } from "../../kernel/errors.js";
import { ModelError } from "../model.js";
import type { ModelSetting } from "../store/settings.js";
import type { Target } from "./protocol.js";

const MAGIC = "GGUF";

export function chooseModel(setting: ModelSetting): string {
  return `Set ${setting} to a GGUF file or to a name from \`mote model list\`.`;
}

/** The size of a model file. It throws if the file is absent or of another kind, before any process is started. */
export async function ggufBytes({ path, setting }: Target): Promise<number> {
  let problem = "is not a GGUF file";
  try {
    // A pipe or a device could block on opening.
    const stats = await stat(path);
    if (stats.isFile() && (await head(path)) === MAGIC) return stats.size;
  } catch (error) {
    problem = errnoOf(error) === "ENOENT" ? "does not exist" : `cannot be read (${messageOf(error)})`;
  }
  throw new ModelError("missing", `The local model ${path} ${problem}. ${chooseModel(setting)}`);
}

async function head(path: string): Promise<string> {
  const file = await open(path);
  try {
    return (await file.read(Buffer.alloc(MAGIC.length))).buffer.toString("latin1");
  } finally {
    await file.close();
  }
}
