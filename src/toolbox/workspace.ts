import { lstatSync, mkdirSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, sep } from "node:path";
import type { Config } from "../kernel/config/symbols.gen.js";
import { errnoOf, MoteError } from "../kernel/errors.js";
import { FOLDER_MODE } from "../kernel/storage/durable.js";
import { clip } from "../kernel/text.js";

/** No file has a longer name, so such a word is safe to pass on, as a pattern for instance. */
const NAME_BYTES_MAX = 255;

/** Where a path leads, for a file that need not exist yet. Undefined if it passes through a link to nothing. */
function realPathOf(path: string): string | undefined {
  try {
    // The native call resolves `link/..` as the kernel does. The other one shortens the text first.
    return realpathSync.native(path);
  } catch (error) {
    const isMissing =
      ["ENOENT", "ENOTDIR"].includes(errnoOf(error) ?? "") || Buffer.byteLength(basename(path)) > NAME_BYTES_MAX;
    if (!isMissing || basename(path) === "..") return undefined;
    if (errnoOf(error) === "ENOENT" && lstatSync(path.replace(/\/+$/, ""), { throwIfNoEntry: false })) return undefined;
    const parent = realPathOf(dirname(path));
    return parent && join(parent, basename(path));
  }
}

/** The folder that tools work in, and the one rule for what lies inside it. */
export class Workspace {
  constructor(
    private readonly folder: string,
    readonly config: Pick<Config, "FILE_BLOCK">,
  ) {}

  root(): string {
    mkdirSync(this.folder, { recursive: true, mode: FOLDER_MODE });
    return realpathSync.native(this.folder);
  }

  /** The real path, with every link followed, or undefined if that is outside. */
  find(path: string): string | undefined {
    const root = this.root();
    const real = realPathOf(isAbsolute(path) ? path : `${root}/${path}`);
    return real === root || real?.startsWith(root + sep) ? real : undefined;
  }

  resolve(path: string): string {
    const real = this.find(path);
    if (real) return real;
    throw new MoteError("refused", `Refused: "${clip(path, 200)}" leads outside the workspace. Use a path inside it.`);
  }
}
