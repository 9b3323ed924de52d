const REASONING = ["think", "thinking", "thought", "reasoning"];
const CALLS = ["tool_call", "tool_calls", "tool_response", "function_call", "function_calls"];
const END_OF_OBJECT = "}";
const END_OF_REPLY = "\0never";

/** What opens a span that is not for the ear, and what closes it. */
const SPANS = new Map<string, string>([
  ...[...REASONING, ...CALLS].flatMap((tag) =>
    [">", " "].map((end): [string, string] => [`<${tag}${end}`, `</${tag}>`]),
  ),
  ["<function=", "</function>"],
  ["[think]", "[/think]"],
  ["[tool_calls]", END_OF_REPLY],
  ["<!--", "-->"],
  ["```", "```"],
  ["~~~", "~~~"],
  ...['{"', '{ "', "{\n"].map((start): [string, string] => [start, END_OF_OBJECT]),
]);
/** Some chat templates put the opening tag in the prompt, so a reply has only this. */
const LONE_CLOSER = "</think>";
const MARKS = [...SPANS.keys(), LONE_CLOSER];

/** Keeps reasoning, tool calls, JSON and code blocks out of a stream of characters, whether they are closed or not. */
export class Sieve {
  /** Outside a span, what may be the start of one. Inside, the last few characters. */
  #held = "";
  #closer: string | undefined;
  #depth = 0;
  #isInString = false;
  #isEscaped = false;

  /** `onRetract` says that all so far was reasoning. */
  constructor(
    private readonly onChar: (char: string) => void,
    private readonly onRetract: () => void,
  ) {}

  push(char: string): void {
    if (this.#closer === undefined) this.#sift(char);
    else if (this.#closes(char, this.#closer)) {
      this.#closer = undefined;
      this.#held = "";
      this.onChar(" ");
    }
  }

  end(): void {
    // A reply that is cut off in "<thi" has nothing more to say.
    if (this.#closer !== undefined || /^[<[]./.test(this.#held)) return;
    for (const char of this.#held) this.onChar(char);
  }

  #sift(char: string): void {
    this.#held += char;
    while (this.#held && !MARKS.some((mark) => mark.startsWith(this.#held.toLowerCase()))) {
      this.onChar(this.#held.charAt(0));
      this.#held = this.#held.slice(1);
    }
    const mark = this.#held.toLowerCase();
    if (!MARKS.includes(mark)) return;
    if (mark === LONE_CLOSER) this.onRetract();
    this.#closer = SPANS.get(mark);
    this.#held = "";
    this.#depth = 1;
    this.#isInString = char === '"';
  }

  #closes(char: string, closer: string): boolean {
    if (closer !== END_OF_OBJECT) {
      this.#held = (this.#held + char.toLowerCase()).slice(-closer.length);
      return this.#held === closer;
    }
    if (this.#isEscaped) this.#isEscaped = false;
    else if (char === '"') this.#isInString = !this.#isInString;
    else if (this.#isInString) this.#isEscaped = char === "\\";
    else this.#depth += Number(char === "{") - Number(char === "}");
    return this.#depth === 0;
  }
}
