import { clip } from "../../../kernel/text.js";
import { fail, type Value } from "./value.js";

/** `text` lies outside any tag. A `word` is a name, an operator or a tag's bracket. */
type Token = { kind: "text" | "word"; text: string } | { kind: "literal"; text: string; value: Value };

const TOKENS_MAX = 4000;
const NESTING_MAX = 32;

const TAG_START = /\{([{%#])([-+]?)/g;
const TAG_END = /\s*(?:-(\}\}|%\})\s*|(\}\}|%\}))/y;
const STRING = /"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'/s.source;
// In `a.0.1` the numbers are two indexes.
const FLOAT = /(?<!\.)\d+(?:\.\d+(?:e[+-]?\d+)?|e[+-]?\d+)/.source;
const INTEGER = /0x[\da-f]+|0b[01]+|\d+/.source;
const WORD = /[a-z_]\w*|\*\*|\/\/|[=!<>]=|[-+*/%~|.,:()[\]{}<>=]/.source;
const IN_TAG = new RegExp(`\\s*(?:(${STRING})|(${FLOAT})|(${INTEGER})|(${WORD}))`, "isy");

const ESCAPES: Record<string, string> = { n: "\n", r: "\r", t: "\t", "\\": "\\", "'": "'", '"': '"' };

function unquote(quoted: string): string {
  return quoted
    .slice(1, -1)
    .replace(/\\(x[\da-fA-F]{2}|u[\da-fA-F]{4}|.)/gs, (whole, code: string) =>
      code.length > 1 ? String.fromCharCode(Number.parseInt(code.slice(1), 16)) : (ESCAPES[code] ?? whole),
    );
}

function matchAt(pattern: RegExp, source: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(source);
}

/** Adds the tokens of a tag's inside and of its end, and returns where the text after it starts. */
function scanTag(source: string, start: number, tokens: Token[]): number {
  let openBraces = 0;
  for (let at = start; ; ) {
    const end = openBraces > 0 ? null : matchAt(TAG_END, source, at);
    if (end) {
      tokens.push({ kind: "word", text: end[1] ?? end[2] ?? "" });
      return at + end[0].length;
    }
    const match = matchAt(IN_TAG, source, at);
    if (!match) fail(source.slice(at).trim() ? `cannot read "${clip(source.slice(at), 20)}"` : "a tag is not closed");
    const [whole, string, float, integer, word = ""] = match;
    if (string) tokens.push({ kind: "literal", text: string, value: unquote(string) });
    else if (float) tokens.push({ kind: "literal", text: float, value: Number(float) });
    else if (integer) tokens.push({ kind: "literal", text: integer, value: BigInt(integer) });
    else tokens.push({ kind: "word", text: word });
    openBraces += Number(word === "{") - Number(word === "}");
    at += whole.length;
  }
}

function skipComment(source: string, start: number): number {
  const end = matchAt(/-#\}\s*|#\}/g, source, start) ?? fail("a comment is not closed");
  return end.index + end[0].length;
}

function scan(source: string): Token[] {
  const tokens: Token[] = [];
  for (let at = 0; ; ) {
    const tag = matchAt(TAG_START, source, at);
    const before = source.slice(at, tag?.index);
    const text = tag?.[2] === "-" ? before.trimEnd() : before;
    if (text) tokens.push({ kind: "text", text });
    if (!tag) return tokens;
    at = tag.index + tag[0].length;
    if (tag[1] !== "#") tokens.push({ kind: "word", text: `{${tag[1]}` });
    at = tag[1] === "#" ? skipComment(source, at) : scanTag(source, at, tokens);
  }
}

/** A cursor over the tokens of one template. */
export class Tokens {
  readonly #tokens: Token[];
  #at = 0;
  #depth = 0;

  constructor(source: string) {
    this.#tokens = scan(source);
    if (this.#tokens.length > TOKENS_MAX) fail(`it has more than ${TOKENS_MAX} parts`);
  }

  peek(ahead = 0): Token | undefined {
    return this.#tokens[this.#at + ahead];
  }

  /** The word that comes next, or "". */
  word(ahead = 0): string {
    const token = this.peek(ahead);
    return token?.kind === "word" ? token.text : "";
  }

  skip(): void {
    this.#at++;
  }

  /** Passes over `words` if they come next. */
  accept(...words: string[]): boolean {
    const found = words.every((word, n) => this.word(n) === word);
    if (found) this.#at += words.length;
    return found;
  }

  expect(...words: string[]): void {
    if (!this.accept(...words)) this.unexpected(`"${words.join(" ")}"`);
  }

  name(): string {
    const name = this.word();
    if (!/^\w/.test(name)) this.unexpected("a name");
    this.skip();
    return name;
  }

  unexpected(wanted: string): never {
    const token = this.peek();
    return fail(`expected ${wanted} but found ${token ? `"${clip(token.text, 20)}"` : "the end"}`);
  }

  /** Every recursion of the parser goes through here, which keeps it far from the stack's limit. */
  nested<T>(parse: () => T): T {
    if (++this.#depth > NESTING_MAX) fail(`it is nested too deeply, past ${NESTING_MAX} levels`);
    const result = parse();
    this.#depth--;
    return result;
  }
}
