import { createInterface, type Interface } from "node:readline";
import { abortable, systemClock, within } from "../../kernel/clock.js";
import { MoteError } from "../../kernel/errors.js";
import { printable, remark, stopSignal, usageError } from "../command.js";
import { Echo } from "../echo.js";

const TRIES_MAX = 8;
const FIRST_ANSWER_MS = 2000;

/** Asks on plain lines, so that a serial console and a pipe will do. With nobody to ask, the offer is the answer. */
export class Asker {
  readonly #stop = new AbortController();
  /** Aborts when the user gives up. */
  readonly signal = this.#stop.signal;
  readonly #echo = new Echo(process.stderr);
  #reader: Interface | undefined;
  #lines: AsyncIterator<string, undefined> | undefined;
  #next: Promise<IteratorResult<string, undefined>> | undefined;

  constructor() {
    stopSignal().addEventListener("abort", () => this.#giveUp());
  }

  /** A script that gives flags or variables may have no input, or one that it never writes to. */
  async open(hasFlags: boolean): Promise<void> {
    const { isTTY } = process.stdin;
    // What is typed or pasted ahead of its question may be a secret.
    const mute = (): void => {
      this.#echo.isMuted = true;
    };
    this.#reader = createInterface({ input: process.stdin, output: this.#echo, terminal: isTTY, historySize: 0 });
    this.#lines = this.#reader
      .on("line", mute)
      .on("SIGINT", () => this.#giveUp())
      [Symbol.asyncIterator]();
    mute();
    if (isTTY || !hasFlags) return;
    this.#next = this.#lines.next();
    if ((await within(systemClock, FIRST_ANSWER_MS, this.#next))?.done !== false) this.close();
  }

  get isAttended(): boolean {
    return this.#reader !== undefined;
  }

  /** Enter takes the offer, which is displayed as `shown`. */
  async text(question: string, offer = "", { shown = offer, isSecret = false } = {}): Promise<string> {
    if (!this.#reader) return offer;
    const prompt = printable(`${question}${shown && ` [${shown}]`}: `);
    this.#reader.setPrompt(prompt);
    process.stderr.write(prompt);
    this.#echo.isMuted = isSecret;
    const line = await this.line().finally(
      () => (isSecret || !process.stdin.isTTY || this.signal.aborted) && remark(""),
    );
    if (line && /[\0\ufffd]/.test(line))
      throw usageError("The answers are not UTF-8, so nothing was changed. Save them as UTF-8.");
    if (line !== undefined) return line.trim() || offer;
    if (process.stdin.isTTY) remark("");
    throw usageError("The answers ended early, so nothing was changed. To take what is offered, run: mote init --yes");
  }

  /** Undefined at the end of input. */
  async line(): Promise<string | undefined> {
    const next = this.#next ?? this.#lines?.next();
    this.#next = undefined;
    return next && (await abortable(next, this.signal)).value;
  }

  confirm(question: string, offer: boolean): Promise<boolean> {
    return this.persist(async () => {
      const answer = await this.text(question, offer ? "y" : "n", { shown: offer ? "Y/n" : "y/N" });
      if (/^(y|yes|n|no)$/i.test(answer)) return /^y/i.test(answer);
      throw new MoteError("invalid", "Answer y or n.");
    });
  }

  /** `choices` has a description for each name. The answer is a name or its number. */
  choose(question: string, choices: Map<string, string>, offer: string): Promise<string> {
    const names = [...choices.keys()];
    const width = Math.max(...names.map(({ length }) => length));
    const rows = names.map((name, n) => `  ${n + 1}  ${name.padEnd(width)}  ${choices.get(name)}`.trimEnd());
    if (this.isAttended) remark(["", question, ...rows].join("\n"));
    return this.persist(async () => {
      const answer = await this.text("Number or name", offer);
      const name = names.find((each, n) => [each.toLowerCase(), `${n + 1}`].includes(answer.toLowerCase()));
      if (name) return name;
      throw new MoteError("invalid", `Pick a number from 1 to ${names.length}.`);
    });
  }

  /** Says why a step has failed and takes it again, as long as there is someone who can answer differently. */
  async persist<T>(step: (isFirst: boolean) => Promise<T>): Promise<T> {
    for (let tries = 1; ; tries++) {
      try {
        return await step(tries === 1);
      } catch (error) {
        this.signal.throwIfAborted();
        if (!(error instanceof MoteError) || error.code === "usage") throw error;
        if (this.isAttended && tries < TRIES_MAX) remark(error.message);
        else throw new MoteError(error.code, `${error.message}\nNothing was changed.`);
      }
    }
  }

  close(): void {
    if (!this.#reader) return;
    this.#reader.close();
    this.#reader = undefined;
    process.stdin.destroy();
  }

  #giveUp(): void {
    this.#stop.abort(new MoteError("cancelled", "Stopped. Nothing was changed."));
  }
}
