import { clip } from "../../../kernel/text.js";
import { Expressions, NOTHING } from "./expression.js";
import { assignment, choice, constant, type Node, output, STEPS_MAX, type Variables } from "./nodes.js";
import { Tokens } from "./tokens.js";
import { fail, print } from "./value.js";

export { readJson } from "./json.js";
export type { Variables } from "./nodes.js";
export { readFloat, roundHalfEven } from "./numbers.js";
export { print, TEXT_CHARS_MAX, TemplateError, UndefinedError, type Value } from "./value.js";

/** Gives the text without the white space around it, or throws a `TemplateError`. */
export type Template = (variables: Variables) => string;

interface Compiled {
  template: Template;
  /** The variables that it reads without setting them. */
  needs: string[];
}

const SOURCE_CHARS_MAX = 16_384;
const SHARED_MAX = 256;
const BLOCK_ENDS = ["elif", "else", "endif"];

/** Compiles what lies around expressions: text, `{{ }}`, `{% if %}` and `{% set %}`. */
class Statements {
  readonly assigns = new Set<string>();

  constructor(
    private readonly tokens: Tokens,
    private readonly expressions: Expressions,
  ) {}

  block(): Node {
    const parts: Node[] = [];
    for (let token = this.tokens.peek(); token; token = this.tokens.peek()) {
      if (this.tokens.word() === "{%" && BLOCK_ENDS.includes(this.tokens.word(1))) break;
      this.tokens.skip();
      if (token.kind === "text") parts.push(constant(token.text));
      else parts.push(token.text === "{{" ? this.#expression("}}") : this.#statement());
    }
    return output(parts);
  }

  #expression(close: string): Node {
    const node = this.expressions.parse();
    this.tokens.expect(close);
    return node;
  }

  #statement(): Node {
    const keyword = this.tokens.name();
    if (keyword === "if") return this.tokens.nested(() => this.#branches());
    if (keyword !== "set") fail(`{% ${clip(keyword, 40)} %} is not supported`);
    const name = this.tokens.name();
    this.tokens.expect("=");
    this.assigns.add(name);
    return assignment(name, this.#expression("%}"));
  }

  #branches(): Node {
    const condition = this.#expression("%}");
    const body = this.block();
    if (this.tokens.accept("{%", "elif")) return choice(condition, body, this.#branches());
    const otherwise = this.tokens.accept("{%", "else", "%}") ? this.block() : NOTHING;
    this.tokens.expect("{%", "endif", "%}");
    return choice(condition, body, otherwise);
  }
}

function toTemplate(root: Node): Template {
  return (variables) => print(root({ variables, stepsLeft: STEPS_MAX })).trim();
}

function build(source: string): Compiled {
  if (source.length > SOURCE_CHARS_MAX) fail(`it is longer than ${SOURCE_CHARS_MAX} characters`);
  const tokens = new Tokens(source);
  const expressions = new Expressions(tokens);
  const statements = new Statements(tokens, expressions);
  const root = statements.block();
  if (tokens.peek()) fail(`{% ${tokens.word(1)} %} has no {% if %}`);
  return { template: toTemplate(root), needs: [...expressions.reads].filter((name) => !statements.assigns.has(name)) };
}

/** A home repeats a few templates over hundreds of devices. */
const shared = new Map<string, Compiled>();

/**
 * Compiles a template in a subset of Home Assistant's Jinja, which may read the variables named in `provided`.
 * Throws a `TemplateError` that names the first thing outside the subset.
 */
export function compile(source: string, provided: readonly string[]): Template {
  const compiled = shared.get(source) ?? build(source);
  const unknown = compiled.needs.find((name) => !provided.includes(name));
  if (unknown) fail(`the variable "${clip(unknown, 40)}" is not available here, only ${provided.join(", ")}`);
  if (!shared.has(source) && shared.size >= SHARED_MAX) shared.clear();
  shared.set(source, compiled);
  return compiled.template;
}
