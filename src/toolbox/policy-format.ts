import * as z from "zod/mini";
import { foldKeys, parseUserJson, tidy, withoutVersion } from "../kernel/storage/user-file.js";
import { check } from "../kernel/zod.js";
import type { Matcher, Rule } from "./policy.js";

const RULES_MAX = 256;

const fold = (text: string): string => tidy(text).normalize().toLowerCase();

const name = z.string().check(z.trim(), z.minLength(1), z.maxLength(256));
const names = z.optional(z.union([name, z.array(name).check(z.minLength(1))], "expected a name, or a list of names"));
const decision = z.pipe(z.string().check(z.trim(), z.toLowerCase()), z.enum(["allow", "ask", "deny"]));
const ruleSchema = z.strictObject({ tool: names, device: names, channel: names, decision });
const fileSchema = z.strictObject({
  rules: z._default(z.array(z.unknown()).check(z.maxLength(RULES_MAX)), []),
});

/** `*` stands for any text. Not a regular expression, since a device's name is anyone's text and could make one crawl. */
function fits([first = "", ...pieces]: string[], text: string): boolean {
  const last = pieces.pop();
  if (last === undefined) return text === first;
  let at = first.length;
  for (const piece of pieces) {
    const found = text.indexOf(piece, at);
    if (found === -1) return false;
    at = found + piece.length;
  }
  return text.startsWith(first) && text.slice(at).endsWith(last);
}

export function matcherOf(patterns: string | readonly string[]): Matcher {
  const cut = [patterns].flat().map((pattern) => fold(pattern).split("*"));
  return (text) => cut.some((pieces) => fits(pieces, fold(text)));
}

export async function readRules(text: string, path: string): Promise<Rule[]> {
  const written = withoutVersion(await parseUserJson(text, path), path);
  const { rules } = check(fileSchema, foldKeys(written, path), "setting", path);
  return rules.map((raw, n) => {
    const { tool, device, channel, decision } = check(ruleSchema, raw, "setting", `${path}: rule ${n + 1}`);
    const [isTool, isDevice, isChannel] = [tool, device, channel].map((part) =>
      part === undefined ? part : matcherOf(part),
    );
    return { tool: isTool, device: isDevice, channel: isChannel, decision, number: n + 1 };
  });
}
