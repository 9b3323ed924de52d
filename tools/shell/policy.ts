import { type Config, clip, MoteError, type Workspace } from "../../src/api/index.js";

/** A quoted string, an escaped character, a run of plain characters, a gap, or anything else. */
const PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\([^\n])|([^\s'"\\;&|<>()$`]+)|([ \t]+)|(.)/gsy;

/** Programs that neither read nor write the files that their arguments name. */
const OPENS_NO_FILES = ["date", "df", "echo", "printf"];

/** Formats and ways to show a time. Each `date` has its own ways to set the clock, so nothing else passes. */
const DATE_SHOWS =
  /^(\+|-[uR]+$|-[uR]*[Id]|--(utc|universal|help|version|rfc-email|iso-8601|date)$|--(date|iso-8601|rfc-3339)=)/;

/** Arguments that make a harmless program do something else. Long options can be shortened, so prefixes count. */
const FORBIDDEN_ARGUMENTS = new Map<string, (argument: string, previous: string) => boolean>([
  [
    "date",
    (arg, previous) => !DATE_SHOWS.test(arg) && !(/^(-[uR]*d|--date)$/.test(previous) && !/^-[-a-z]/i.test(arg)),
  ],
  ["find", (arg) => /^-(exec|ok|delete|fprint|fls|follow|L)/.test(arg)],
  ["ls", (arg) => /^(-[^-]*L|--de)/.test(arg)],
]);

function refusal(rule: string, fix: string): MoteError {
  return new MoteError("refused", `Refused: ${rule}. ${fix} would allow it.`);
}

/** Splits a command as a shell would, but expands nothing, and refuses whatever only a shell could do. */
export function splitWords(command: string): string[] {
  const words: string[] = [];
  let word: string | undefined;
  for (const [, single, double, escaped, plain, gap, other] of command.matchAll(PIECE)) {
    if (other === "'" || other === '"') throw new MoteError("invalid", `The command has an unclosed ${other}.`);
    if (other) throw refusal(`${JSON.stringify(other)} needs a shell, and the allowlist has none`, "SHELL_POLICY=full");
    if (gap === undefined) word = (word ?? "") + (single ?? double?.replace(/\\(["\\$`])/g, "$1") ?? escaped ?? plain);
    else if (word !== undefined) words.push(word);
    if (gap !== undefined) word = undefined;
  }
  return word === undefined ? words : [...words, word];
}

/** The argument itself, and the file names that can ride in it: `--file=NAME`, `of=NAME`, `-xfNAME`. */
function possiblePaths(argument: string): string[] {
  const letters = argument.match(/^-[A-Za-z0-9]{1,16}/)?.[0].length ?? 0;
  const tails = Array.from({ length: Math.max(0, letters - 1) }, (_, n) => argument.slice(n + 2));
  return [argument, argument.slice(argument.indexOf("=") + 1), ...tails];
}

/** The program and arguments to start for a command, or a refusal that names the rule and the setting. */
export function commandLine(command: string, config: Config, workspace: Workspace): [string, ...string[]] {
  if (config.SHELL_POLICY === "deny") throw refusal("SHELL_POLICY is deny", "SHELL_POLICY=allowlist");
  if (config.SHELL_POLICY === "full") return ["/bin/sh", "-c", command];
  const [program = "", ...args] = splitWords(command);
  if (!config.SHELL_ALLOW.includes(program)) {
    const allowed = config.SHELL_ALLOW.join(", ") || "empty";
    throw refusal(`"${clip(program, 64)}" is not on the allowlist (${allowed})`, "Adding it to SHELL_ALLOW");
  }
  const name = program.slice(program.lastIndexOf("/") + 1);
  for (const [n, argument] of args.entries()) {
    const shown = `the argument "${clip(argument, 64)}"`;
    if (FORBIDDEN_ARGUMENTS.get(name)?.(argument, args[n - 1] ?? "")) {
      throw refusal(`${shown} lets ${name} do more than it is allowed for`, "SHELL_POLICY=full");
    }
    if (!OPENS_NO_FILES.includes(name) && !possiblePaths(argument).every((path) => workspace.find(path))) {
      throw refusal(`${shown} leads outside the workspace`, "SHELL_POLICY=full");
    }
  }
  return [program, ...args];
}
