import { MoteError } from "../../src/api/index.js";

/** A quoted string, an escaped character, a run of plain characters, a gap, or anything else. */
const PIECE = /'([^']*)'|"((?:[^"\\]|\\.)*)"|\\([^\n])|([^\s'"\\;&|<>()$`]+)|([ \t]+)|(.)/gsy;

export function refusal(rule: string, fix: string): MoteError {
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
