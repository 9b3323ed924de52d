// A file of its own, because the bundle gives `import("yaml")`, which is CommonJS, no named exports.
import { parse, YAMLParseError } from "yaml";
import { MoteError, messageOf } from "../../kernel/errors.js";

/** The parser needs far more memory for a byte than JSON's. */
const CHARS_MAX = 1024 * 1024;
const ALIASES_MAX = 5000;
/** Finding a repeated key compares all pairs. In a longer text the last one counts, as in JSON. */
const COMPARED_CHARS_MAX = 16 * 1024;

/** Throws the first mistake. The library's own wording quotes the line of every one, which takes quadratic time. */
export function readYaml(text: string, options: Parameters<typeof parse>[2]): unknown {
  try {
    return parse(text, {
      ...options,
      prettyErrors: false,
      uniqueKeys: text.length <= COMPARED_CHARS_MAX,
      logLevel: "error",
    });
  } catch (error) {
    if (/call stack/.test(messageOf(error))) throw new Error("it is nested too deeply");
    if (!(error instanceof YAMLParseError)) throw error;
    const lines = text.slice(0, error.pos[0]).split("\n");
    throw new Error(`${error.message} at line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`);
  }
}

export function parseYaml(text: string, path: string): unknown {
  if (text.length > CHARS_MAX)
    throw new MoteError("too_large", `${path}: YAML may be 1 MB at most. Use the JSON form.`);
  try {
    return readYaml(text.replace(/\r\n?/g, "\n"), { merge: true, maxAliasCount: ALIASES_MAX });
  } catch (error) {
    throw new MoteError("invalid", `${path}: ${messageOf(error).split(/:?\n/)[0]}.`);
  }
}
