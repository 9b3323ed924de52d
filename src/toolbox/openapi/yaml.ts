// A file of its own, because the bundle gives `import("yaml")`, which is CommonJS, no named exports.
import { parse } from "yaml";
import { MoteError, messageOf } from "../../kernel/errors.js";

/** The parser needs far more memory for a byte than JSON's. */
const CHARS_MAX = 1024 * 1024;
const ALIASES_MAX = 5000;

export function parseYaml(text: string, path: string): unknown {
  if (text.length > CHARS_MAX)
    throw new MoteError("too_large", `${path}: YAML may be 1 MB at most. Use the JSON form.`);
  try {
    return parse(text.replace(/\r\n?/g, "\n"), { merge: true, maxAliasCount: ALIASES_MAX, logLevel: "error" });
  } catch (error) {
    throw new MoteError("invalid", `${path}: ${messageOf(error).split(/:?\n/)[0]}.`);
  }
}
