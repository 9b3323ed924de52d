/** Finds the project's regular expressions, and makes up text that nearly matches one. */
import { readdirSync, readFileSync } from "node:fs";
import { parseAst } from "vitest/node";
import { packagePath } from "../../../src/kernel/paths.js";
import type { Dice } from "./dice.js";

export interface Pattern {
  regex: RegExp;
  place: string;
}

export function writtenPatterns(): Pattern[] {
  const files = ["src", "tools", "channels"].flatMap((folder) =>
    readdirSync(packagePath(folder), { recursive: true, encoding: "utf8" }).map((name) => `${folder}/${name}`),
  );
  const found: Pattern[] = [];
  for (const file of files.filter((name) => /(?<!\.d)\.ts$/.test(name)).sort()) {
    const source = readFileSync(packagePath(file), "utf8");
    const visit = (node: unknown): void => {
      if (typeof node !== "object" || node === null) return;
      const { regex, start } = node as { regex?: { pattern: string; flags: string }; start: number };
      Object.values(node).forEach(visit);
      if (!regex) return;
      const place = `${file}:${source.slice(0, start).split("\n").length}`;
      found.push({ regex: new RegExp(regex.pattern, regex.flags), place });
    };
    visit(parseAst(source, { lang: "ts" }));
  }
  return found;
}

/** The expressions that run during `work`, which includes those built from the language files. */
export async function patternsUsedIn(work: () => Promise<unknown>): Promise<RegExp[]> {
  const used = new Map<string, RegExp>();
  const { exec } = RegExp.prototype;
  RegExp.prototype.exec = function (this: RegExp, text) {
    used.set(this.source, this);
    return exec.call(this, text);
  };
  try {
    await work();
  } finally {
    RegExp.prototype.exec = exec;
  }
  return [...used.values()];
}

const TOKEN = /\[(?:\\.|[^\]\\])*\]|\\[pPu]\{[^}]*\}|\\u\w{4}|\\x\w\w|\\.|\((?:\?<?[=!]|\?<\w+>|\?:)?|\{[\d,]+\}|./gsu;
const CHARACTERS = [..."aeA10 \t\n.,;:-_*#/\\<>()[]{}\"'`=&!?%+~|@$é中。"];

/** The pieces of one way through an expression. */
export function wayThrough({ source, unicode }: RegExp, dice: Dice): string[] {
  const tokens = (source.match(TOKEN) ?? []).reverse();
  const characterFor = (token: string): string => {
    if (!/^[[\\.]/.test(token)) return token;
    const one = new RegExp(`^${token}$`, unicode ? "u" : "");
    const fitting = [...CHARACTERS, ...token].filter((character) => one.test(character));
    return (dice.below(2) && fitting.includes(" ") ? " " : dice.pick(fitting)) ?? "";
  };
  const group = (): string[] => {
    const choices: string[][] = [[]];
    for (let token = tokens.pop(); token !== undefined && token !== ")"; token = tokens.pop()) {
      if (token === "|") choices.push([]);
      else if (token.startsWith("(")) choices.at(-1)?.push(...group().filter(() => !token.endsWith("!")));
      else if (!/^(?:[*+?^$]|\{\d|\\[bBk1-9])/.test(token)) choices.at(-1)?.push(characterFor(token));
    }
    return dice.pick(choices);
  };
  return group();
}
