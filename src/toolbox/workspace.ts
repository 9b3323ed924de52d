import { lstatSync, realpathSync } from "node:fs";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import type { Config } from "../kernel/config/symbols.gen.js";
import { errnoOf, MoteError } from "../kernel/errors.js";
import { makeFolder } from "../kernel/storage/durable.js";
import { clip } from "../kernel/text.js";

/** No file has a longer name, so such a word is safe to pass on, as a pattern for instance. */
const NAME_BYTES_MAX = 255;
const PATH_BYTES_MAX = 4095;

/** Skills written for the openvela agent name files by its data folder. */
const OPENVELA_FOLDER = /^\/data\/agent(\/+|$)/;

const WILDCARD = /\*\*\/|\*+|\?|\[[^\]]+\]|\{[^{}]*\}|[^\w/]/gu;
const WILDCARDS: Record<string, string> = { "**/": "(.*/)?", "**": ".*", "?": "[^/]" };

/** picomatch would do this, at a cost to every idle service. */
function globSource(glob: string): string {
  return glob.replace(WILDCARD, (token) => {
    if (/^\[.+\]$/s.test(token)) return token.replace(/^\[!/, "[^");
    if (/^\{.*\}$/s.test(token)) return `(${token.slice(1, -1).split(",").map(globSource).join("|")})`;
    return WILDCARDS[token] ?? (token.startsWith("*") ? "[^/]*" : token.replace(/[$()+.[\\\]^{|}]/, "\\$&"));
  });
}

/** Matches what a pattern names and all that lies under it, in any case, since FAT cards ignore case. */
function blockRule(pattern: string): RegExp {
  const glob = pattern.replace(/\/+$/, "");
  const source = globSource(glob.replace(/^\.?\/+/, ""));
  try {
    return new RegExp(`${glob.includes("/") ? "^" : "(^|/)"}${source}(/|$)`, "is");
  } catch {
    throw new MoteError("setting", `FILE_BLOCK has a broken pattern, "${pattern}". No file is used until it is fixed.`);
  }
}

/** Where a path leads, for a file that need not exist yet. Undefined if it passes through a link to nothing. */
function realPathOf(path: string): string | undefined {
  try {
    // The native call resolves `link/..` as the kernel does. The other one shortens the text first.
    return realpathSync.native(path);
  } catch (error) {
    const isMissing =
      ["ENOENT", "ENOTDIR"].includes(errnoOf(error) ?? "") || Buffer.byteLength(basename(path)) > NAME_BYTES_MAX;
    if (!isMissing || basename(path) === "..") return undefined;
    if (errnoOf(error) === "ENOENT") {
      if (Buffer.byteLength(path) > PATH_BYTES_MAX) return undefined;
      if (lstatSync(path.replace(/(?<!\/)\/+$/, ""), { throwIfNoEntry: false })) return undefined;
    }
    const parent = realPathOf(dirname(path));
    return parent && join(parent, basename(path));
  }
}

/** The folder that tools work in, and the one rule for what lies inside it. */
export class Workspace {
  #block?: { patterns: readonly string[]; rules: RegExp[] };

  constructor(
    private readonly folder: string,
    readonly config: Pick<Config, "FILE_BLOCK">,
  ) {}

  root(): string {
    makeFolder(this.folder);
    return realpathSync.native(this.folder);
  }

  /** The real path, with every link followed, or undefined if that is outside. */
  find(path: string): string | undefined {
    const root = this.root();
    const real = realPathOf(isAbsolute(path) ? path : `${root}/${path}`);
    return real === root || real?.startsWith(root + sep) ? real : undefined;
  }

  /** Whether FILE_BLOCK covers a path, which is relative to the root and has no `.` or `..` in it. */
  blocks(path: string): boolean {
    const patterns = this.config.FILE_BLOCK;
    if (this.#block?.patterns !== patterns) this.#block = { patterns, rules: patterns.map(blockRule) };
    return path !== "" && this.#block.rules.some((rule) => rule.test(path));
  }

  /** The path as it is spelled from the root. The root itself is "". */
  nameOf(path: string): string {
    const [root, local] = [this.root(), this.localize(path)];
    const name = relative(root, resolve(root, local));
    // It may leave and come back, as through a link that is the workspace itself.
    return name.startsWith("../") ? relative(root, this.find(local) ?? root) : name;
  }

  /** A path in openvela's data folder as one in the workspace, and any other as it is. */
  localize(path: string): string {
    return OPENVELA_FOLDER.test(path) && !this.find(path) ? path.replace(OPENVELA_FOLDER, "./") : path;
  }

  /** The real path of a file that a tool may use. Both its name and where it leads must be free of FILE_BLOCK. */
  resolve(path: string): string {
    const real = this.find(this.localize(path));
    const refusal = (why: string): MoteError => new MoteError("refused", `Refused: "${clip(path, 200)}" ${why}.`);
    // Nobody who writes ~/notes.txt means a folder named "~".
    if (!real || path.startsWith("~/")) throw refusal("leads outside the workspace. Use a path inside it");
    if ([path, real].some((each) => this.blocks(this.nameOf(each)))) throw refusal("is blocked by FILE_BLOCK");
    return real;
  }
}
