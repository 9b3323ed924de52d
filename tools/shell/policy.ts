import { existsSync, realpathSync } from "node:fs";
import { basename, delimiter, dirname, isAbsolute } from "node:path";
import { type CommandLine, type Config, clip, MoteError, type Workspace } from "../../src/api/index.js";
import { isFolder, WALK_ENTRIES_MAX, walk } from "../files/walk.js";
import { type Rule, ruleFor } from "./programs.js";
import { refusal, splitWords } from "./words.js";

const FULL = "SHELL_POLICY=full";

/** The words of an entry of SHELL_ALLOW. One that cannot be split allows nothing. */
function wordsOf(entry: string): string[] {
  try {
    return splitWords(entry);
  } catch {
    return [];
  }
}

/** What the owner should know about SHELL_ALLOW. */
export function allowlistProblem({ SHELL_POLICY, SHELL_ALLOW }: Config): string | undefined {
  if (SHELL_POLICY !== "allowlist") return undefined;
  const broken = SHELL_ALLOW.find((entry) => wordsOf(entry).length === 0);
  if (broken)
    return `SHELL_ALLOW: "${broken}" allows nothing. An entry is a program and arguments, with no shell syntax.`;
  const open = SHELL_ALLOW.filter((entry) => {
    const [program = "", ...fixed] = wordsOf(entry);
    const rule = ruleFor(program);
    return rule.uncontainable && (rule.escape ? fixed.length > 0 : fixed.every((word) => word.startsWith("-")));
  });
  if (open.length === 0) return undefined;
  return `SHELL_ALLOW: ${open.join(", ")} cannot be contained, and may run anything as Mote's user. Allow narrower commands.`;
}

/** The argument itself, and the file names that can ride in it: `--file=NAME`, `of=NAME`, `-xfNAME`. */
function possiblePaths(argument: string): Set<string> {
  const letters = argument.match(/^-[A-Za-z0-9]+/)?.[0].length ?? 0;
  const tails = Array.from({ length: Math.max(0, letters - 1) }, (_, n) => argument.slice(n + 2));
  // A tail that starts further back begins with a name too long for any file.
  return new Set([argument, argument.slice(argument.indexOf("=") + 1), ...tails.slice(-256)]);
}

/** Links in /proc, such as self/cwd, lead elsewhere for the program than they do for the check. */
function crossesProc(path: string, root: string): boolean {
  let real = isAbsolute(path) ? "/" : root;
  for (const step of path.split("/")) {
    if (!existsSync(`${real}/${step}`)) return false;
    real = realpathSync.native(`${real}/${step}`);
    if (/^\/proc(\/|$)/.test(real)) return true;
  }
  return false;
}

function checkPaths(argument: string, rule: Rule, workspace: Workspace): void {
  for (const path of possiblePaths(argument)) {
    // To grep, "~/bin" is text to look for.
    const local = rule.opens === "existing" ? path.replace(/^~/, "./~") : path;
    if (workspace.find(path) && !crossesProc(path, workspace.root())) workspace.resolve(local);
    else if (rule.opens !== "existing" || !isAbsolute(path) || existsSync(`/${path.split("/")[1]}`)) {
      throw refusal(`the argument "${clip(argument, 64)}" leads outside the workspace`, FULL);
    }
  }
  // As in git's HEAD:NAME.
  if (argument.includes(":") && workspace.blocks(argument.slice(argument.lastIndexOf(":") + 1))) {
    throw new MoteError("refused", `Refused: "${clip(argument, 64)}" is blocked by FILE_BLOCK.`);
  }
}

/** The folders that a program is given, and the root if it may start there for want of any. */
function foldersOf(args: string[], { namesPath }: Rule, workspace: Workspace): Set<string> {
  const given = args.flatMap((argument) => [...possiblePaths(argument)]);
  const folders = new Set(given.filter((path) => path !== "" && isFolder(workspace.find(path))));
  return !namesPath || namesPath(args) ? folders : folders.add(".");
}

function blockedNames(folders: Set<string>, isDeep: boolean, workspace: Workspace): Set<string> {
  const names = new Set<string>();
  let seen = 0;
  for (const folder of folders) {
    for (const { kind, path } of walk(workspace, folder, isDeep)) {
      if (++seen > WALK_ENTRIES_MAX) throw refusal("there are too many files to check against FILE_BLOCK", FULL);
      if (kind === "blocked") names.add(basename(path));
    }
  }
  return names;
}

/** `ls` can be told what to leave out. Any other program is kept from folders that hold something blocked. */
function hidingBlocked(name: string, args: string[], rule: Rule, workspace: Workspace): string[] {
  const { descends } = rule;
  const isDeep = descends === true || args.some((argument) => descends?.test(argument));
  if (workspace.config.FILE_BLOCK.length === 0 || !(isDeep || name === "ls")) return [];
  const names = [...blockedNames(foldersOf(args, rule, workspace), isDeep, workspace)];
  if (name === "ls" || names.length === 0) return names.map((each) => `--ignore=${each.replace(/[*?[\\]/g, "\\$&")}`);
  const fix = "Name a narrower folder, or use grep_files or glob_files";
  throw new MoteError("refused", `Refused: ${name} would reach a path that is blocked by FILE_BLOCK. ${fix}.`);
}

/** How many leading words of a command the owner has written into SHELL_ALLOW. */
function countAllowed(words: string[], { SHELL_ALLOW }: Config): number {
  const entries = SHELL_ALLOW.map(wordsOf).filter(([program]) => program === words[0]);
  const fitting = entries.filter((entry) => entry.every((word, n) => word === words[n]));
  const count = Math.max(0, ...fitting.map(({ length }) => length));
  if (count > 0) return count;
  const shown = clip(words.slice(0, Math.max(1, ...entries.map(({ length }) => length))).join(" "), 64);
  throw refusal(
    `"${shown}" is not on the allowlist (${SHELL_ALLOW.join(", ") || "empty"})`,
    "Adding it to SHELL_ALLOW",
  );
}

export function requireShell({ SHELL_POLICY }: Config): void {
  if (SHELL_POLICY === "deny") throw refusal("SHELL_POLICY is deny", "SHELL_POLICY=allowlist");
}

/** The program and arguments to start for a command, or a refusal that names the rule and the setting. */
export function commandLine(command: string, config: Config, workspace: Workspace): CommandLine {
  requireShell(config);
  if (command.includes("\0")) throw new MoteError("invalid", "A command cannot hold a NUL character.");
  if (config.SHELL_POLICY === "full") return ["/bin/sh", "-c", command];
  const words = splitWords(command);
  const fixed = countAllowed(words, config) - 1;
  const [program = "", ...written] = words;
  const [name, rule] = [basename(program), ruleFor(program)];
  const args = written.map((word, n) => (n < fixed || rule.opens === "none" ? word : workspace.localize(word)));
  for (const [n, argument] of args.entries()) {
    if (n < fixed) continue;
    if (rule.escape instanceof RegExp ? rule.escape.test(argument) : rule.escape?.(argument, n, args)) {
      const fix = `An entry in SHELL_ALLOW that spells it out, or ${FULL},`;
      throw refusal(`the argument "${clip(argument, 64)}" lets ${name} do more than it is allowed for`, fix);
    }
    if (rule.opens !== "none") checkPaths(argument, rule, workspace);
  }
  return [program, ...(rule.restraints ?? []), ...hidingBlocked(name, args, rule, workspace), ...args];
}

/** Whether what a command prints is likely to be a stranger's text. */
export const readsWeb = (command: string): boolean => /\b(curl|wget)\b/.test(command);

/** Where and how a command runs. A relative folder on PATH would let a file in the workspace pass for a program. */
export function surroundings(workspace: Workspace): { cwd: string; env: Record<string, string>; endsDaemons: true } {
  const cwd = workspace.root();
  const PATH = (process.env.PATH ?? "").split(delimiter).filter(isAbsolute).join(delimiter) || "/usr/bin:/bin";
  return { cwd, env: { PATH, GIT_CEILING_DIRECTORIES: dirname(cwd) }, endsDaemons: true };
}
