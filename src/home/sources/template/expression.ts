import { clip } from "../../../kernel/text.js";
import { type Builtin, FILTERS, FUNCTIONS, METHODS, TESTS } from "./library.js";
import { access, apply, choice, comparisons, constant, type Node, shortCircuit, variable } from "./nodes.js";
import * as op from "./operators.js";
import type { Tokens } from "./tokens.js";
import { equals, fail, isTruthy, type Value } from "./value.js";

const CONSTANTS = new Map<string, Value>(
  Object.entries({ true: true, True: true, false: false, False: false, none: null, None: null }),
);

const COMPARISONS: [string[], op.Operator][] = [
  [["=="], equals],
  [["!="], (a, b) => !equals(a, b)],
  [["<"], op.isLess],
  [[">"], (a, b) => op.isLess(b, a)],
  [["<="], (a, b) => op.isLess(a, b) || equals(a, b)],
  [[">="], (a, b) => op.isLess(b, a) || equals(a, b)],
  [["in"], op.isIn],
  [["not", "in"], (a, b) => !op.isIn(a, b)],
];

/** Jinja's order, loosest first. All of them bind to the left. */
const PRECEDENCE = [
  { "+": op.add, "-": op.subtract },
  { "~": op.concatenate },
  { "*": op.multiply, "/": op.divide, "//": op.floorDivide, "%": op.modulo },
  { "**": op.power },
].map((level) => new Map<string, op.Operator>(Object.entries(level)));

export const NOTHING = constant(undefined);
const not = (value: Value): boolean => !isTruthy(value);
const list = (...items: Value[]): Value => items;
const dict = (...flat: Value[]): Value =>
  new Map(flat.flatMap((key, n) => (n % 2 === 0 ? [[key, flat[n + 1]] as const] : [])));

/** Compiles Jinja expressions by recursive descent. */
export class Expressions {
  /** The variables that have been read so far. */
  readonly reads = new Set<string>();

  constructor(private readonly tokens: Tokens) {}

  parse(): Node {
    return this.tokens.nested(() => {
      let node = this.#or();
      while (this.tokens.accept("if")) {
        node = choice(this.#or(), node, this.tokens.accept("else") ? this.parse() : NOTHING);
      }
      return node;
    });
  }

  #or(): Node {
    let node = this.#and();
    while (this.tokens.accept("or")) node = shortCircuit(true, node, this.#and());
    return node;
  }

  #and(): Node {
    let node = this.#not();
    while (this.tokens.accept("and")) node = shortCircuit(false, node, this.#not());
    return node;
  }

  #not(): Node {
    if (this.tokens.accept("not")) return this.tokens.nested(() => apply(not, this.#not()));
    const first = this.#binary(0);
    const rest: [op.Operator, Node][] = [];
    for (;;) {
      const found = COMPARISONS.find(([words]) => this.tokens.accept(...words));
      if (!found) return rest.length > 0 ? comparisons(first, rest) : first;
      rest.push([found[1], this.#binary(0)]);
    }
  }

  #binary(level: number): Node {
    const operators = PRECEDENCE[level];
    if (!operators) return this.#filtered(this.#signed());
    let node = this.#binary(level + 1);
    for (;;) {
      const operator = operators.get(this.tokens.word());
      if (!operator) return node;
      this.tokens.skip();
      node = apply(operator, node, this.#binary(level + 1));
    }
  }

  #signed(): Node {
    if (this.tokens.accept("-")) return this.tokens.nested(() => apply(op.negate, this.#signed()));
    let node = this.#primary();
    for (;;) {
      if (this.tokens.accept(".")) node = this.#member(node);
      else if (this.tokens.accept("[")) node = this.#subscript(node);
      else return node;
    }
  }

  #filtered(subject: Node): Node {
    let node = subject;
    for (;;) {
      if (this.tokens.accept("|")) node = this.#call(this.#builtin(FILTERS, "filter"), [node]);
      else if (this.tokens.accept("is", "not")) node = apply(not, this.#test(node));
      else if (this.tokens.accept("is")) node = this.#test(node);
      else return node;
    }
  }

  #test(subject: Node): Node {
    const test = this.#builtin(TESTS, "test");
    const isBare = test.parameters.length > 0 && this.tokens.word() !== "(";
    return isBare ? apply(test.run, subject, this.#signed()) : this.#call(test, [subject]);
  }

  #member(whole: Node): Node {
    const token = this.tokens.peek();
    if (token?.kind === "literal" && typeof token.value === "bigint") return access(op.lookUp, whole, this.#primary());
    if (this.tokens.word(1) === "(") return this.#call(this.#builtin(METHODS, "method"), [whole]);
    return access(op.lookUp, whole, constant(this.tokens.name()));
  }

  #subscript(whole: Node): Node {
    const bound = (): Node => ([":", "]"].includes(this.tokens.word()) ? constant(null) : this.parse());
    const first = this.tokens.word() === ":" ? constant(null) : this.parse();
    const rest: Node[] = [];
    while (rest.length < 2 && this.tokens.accept(":")) rest.push(bound());
    this.tokens.expect("]");
    return rest.length > 0 ? apply(op.slice, whole, first, ...rest) : access(op.lookUp, whole, first);
  }

  #primary(): Node {
    const token = this.tokens.peek();
    if (token?.kind === "literal") {
      this.tokens.skip();
      return constant(token.value);
    }
    if (this.tokens.accept("[")) return apply(list, ...this.#until("]", () => this.parse()));
    if (this.tokens.accept("{")) return apply(dict, ...this.#until("}", () => this.#pair()).flat());
    if (this.tokens.accept("(")) return this.#group();
    if (!/^\w/.test(this.tokens.word())) this.tokens.unexpected("a value");
    if (this.tokens.word(1) === "(") return this.#call(this.#builtin(FUNCTIONS, "function"), []);
    const name = this.tokens.name();
    if (CONSTANTS.has(name)) return constant(CONSTANTS.get(name));
    this.reads.add(name);
    return variable(name);
  }

  #pair(): Node[] {
    const key = this.parse();
    this.tokens.expect(":");
    return [key, this.parse()];
  }

  /** Brackets, or a tuple, which is a list here. */
  #group(): Node {
    const first = this.parse();
    if (this.tokens.accept(",")) return apply(list, first, ...this.#until(")", () => this.parse()));
    this.tokens.expect(")");
    return first;
  }

  #until<T>(close: string, item: () => T): T[] {
    const items: T[] = [];
    while (!this.tokens.accept(close)) {
      items.push(item());
      if (this.tokens.word() !== close && !this.tokens.accept(",")) this.tokens.unexpected(`"," or "${close}"`);
    }
    return items;
  }

  #builtin(table: ReadonlyMap<string, Builtin>, what: string): Builtin & { name: string } {
    const name = this.tokens.name();
    return { name, ...(table.get(name) ?? fail(`the ${what} "${clip(name, 40)}" is not supported`)) };
  }

  /** Reads the arguments, if there are any, and puts those with names in their places. */
  #call({ name, parameters, run }: Builtin & { name: string }, subject: Node[]): Node {
    const inputs: (Node | undefined)[] = [...subject];
    const argument = (): void => {
      let place = inputs.length;
      if (this.tokens.word(1) === "=") {
        const keyword = this.tokens.name();
        this.tokens.skip();
        place = parameters === "any" ? 0 : parameters.indexOf(keyword) + 1;
        if (place === 0) fail(`the argument "${clip(keyword, 40)}" of ${name} is not supported`);
      }
      if (parameters !== "any" && place > parameters.length) fail(`${name} is given too many arguments`);
      inputs[place] = this.parse();
    };
    if (this.tokens.accept("(")) this.#until(")", argument);
    return apply(run, ...Array.from(inputs, (input) => input ?? NOTHING));
  }
}
