import { runInNewContext } from "node:vm";
import variant from "@jitl/quickjs-wasmfile-release-sync";
import {
  newQuickJSWASMModuleFromVariant,
  newVariant,
  type QuickJSContext,
  type QuickJSDeferredPromise,
  type QuickJSHandle,
  type QuickJSSyncVariant,
} from "quickjs-emscripten-core";
import { clip } from "../../kernel/text.js";
import { PRELUDE } from "./prelude.js";
import type { Answer, Call, Ending, Job, Limits } from "./protocol.js";

declare const WebAssembly: { Memory: new (pages: { initial: number; maximum: number }) => { grow(): void } };

const CALLS_MAX = 100;
const RESULT_CHARS_MAX = 1024 * 1024;
const STACK_BYTES = 256 * 1024;
const TOO_DEEP = "stack overflow: it went deeper than the stack limit. Use a loop in place of recursion.";

const PAGES_PER_MB = 16;
/** What QuickJS takes for its own stack and data, and the least memory that it is built to start with. */
const ENGINE_MB = 6;
const LEAST_MB = 16;
/** JS_EVAL_FLAG_ASYNC: top-level await in a script, whose last value then comes as a promise of `{ value }`. */
const ASYNC_SCRIPT = 1 << 7;

/** QuickJS's own limit misses small allocations in WebAssembly, so it gets a memory that cannot grow. */
async function newContext(memoryMb: number, onFull: () => void): Promise<QuickJSContext> {
  const spareMb = Math.max(0, LEAST_MB - ENGINE_MB - memoryMb);
  const pages = (ENGINE_MB + memoryMb + spareMb) * PAGES_PER_MB;
  const wasmMemory = new WebAssembly.Memory({ initial: pages, maximum: pages });
  wasmMemory.grow = () => {
    onFull();
    throw new RangeError("full");
  };
  // The package's types describe its CommonJS build, where the variant lies one level deeper.
  const bounded = newVariant(variant as unknown as QuickJSSyncVariant, { wasmMemory });
  const context = (await newQuickJSWASMModuleFromVariant(bounded)).newContext();
  context.runtime.setMaxStackSize(STACK_BYTES);
  context.evalCode(`new ArrayBuffer(${spareMb} * 1024 * 1024)`);
  return context;
}

/** One job in an engine of its own. Handles are left undisposed, since the whole engine is dropped after it. */
class Run {
  readonly #calls: (Call & { answer: QuickJSDeferredPromise })[] = [];
  #leftMs: number;
  #printed = "";
  #result: string | undefined;
  /** The first one stands, and no `catch` in the job can undo it. */
  #fault: string | undefined;

  constructor(
    private readonly job: Job,
    private readonly limits: Limits,
  ) {
    this.#leftMs = limits.cpuMs;
  }

  async toEnd(perform: (call: Call) => Promise<Answer>): Promise<Ending> {
    const context = await newContext(this.limits.memoryMb, () => this.#stopFull());
    context.runtime.setInterruptHandler(() => this.#fault !== undefined);
    const guest = this.#furnish(context);
    this.#compute(context, () => this.#begin(context, guest));
    for (const { name, json, answer } of this.#calls) {
      if (this.#fault) break;
      const reply = await perform({ name, json });
      if (!reply.isOk && this.#result !== undefined) this.#stop(`tools.${name}() was not awaited. ${reply.text}`);
      else this.#compute(context, () => context.newString(JSON.stringify(reply)).consume(answer.resolve));
    }
    if (this.#result === undefined) this.#stop("it waits for a promise that never settles.");
    return { isOk: !this.#fault, text: this.#fault ?? this.#result ?? "", printed: this.#printed };
  }

  #stop(why: string): void {
    this.#fault ??= `${this.job.file}: ${why}`;
  }

  #stopFull(): void {
    this.#stop(`it needed more than ${this.limits.memoryMb} MB of memory (SANDBOX_MEMORY_MB).`);
  }

  /** V8 keeps the time, because QuickJS does not look up from a regular expression or a long built-in. */
  #compute(context: QuickJSContext, begin: () => void): void {
    const step = (): void => {
      begin();
      while (!this.#fault && context.runtime.hasPendingJob()) context.runtime.executePendingJobs(100);
    };
    const startMs = performance.now();
    try {
      runInNewContext("step()", { step }, { timeout: Math.max(1, Math.ceil(this.#leftMs)) });
    } catch (error) {
      const isLate = Object(error).code === "ERR_SCRIPT_EXECUTION_TIMEOUT";
      if (isLate) this.#stop(`it computed for more than its time limit of ${this.limits.cpuMs} ms (SANDBOX_CPU_MS).`);
      else this.#stop(error instanceof RangeError ? TOO_DEEP : `the sandbox broke down: ${error}.`);
    }
    this.#leftMs -= performance.now() - startMs;
  }

  /** Runs the prelude, and gives what it returns. */
  #furnish(context: QuickJSContext): QuickJSHandle {
    const lend = (work: (...texts: string[]) => QuickJSHandle | undefined): QuickJSHandle =>
      context.newFunction("", (...handles) =>
        this.#fault ? undefined : work(...handles.map((handle) => context.getString(handle))),
      );
    const { mode, file, args = {} } = this.job;
    const given = [
      lend((line) => void this.#print(line)),
      lend((name, json) => this.#call({ name, json }, context)),
      lend((outcome, text) => void this.#finish(outcome === "done", text)),
      ...[mode, file, JSON.stringify(args)].map((text) => context.newString(text)),
    ];
    return context.callFunction(context.evalCode(PRELUDE, "prelude").unwrap(), context.undefined, given).unwrap();
  }

  #begin(context: QuickJSContext, guest: QuickJSHandle): void {
    const { mode, source, file } = this.job;
    let evaluated = context.evalCode(source, file, mode === "code" ? ASYNC_SCRIPT : { type: "module" });
    if (mode === "code" && evaluated.error && context.dump(evaluated.error).message === "return not in a function") {
      evaluated = context.evalCode(`(async () => {${source}\n})()`, file, ASYNC_SCRIPT);
    }
    // As a module it fails too, but with the real cause.
    if (evaluated.error && /^\s*import\s/.test(source)) evaluated = context.evalCode(source, file, { type: "module" });
    if (evaluated.error) context.callMethod(guest, "fail", [evaluated.error]);
    else context.callMethod(guest, "follow", [evaluated.value]);
  }

  #print(line: string): void {
    const { outputKb } = this.limits;
    if (this.#printed.length + line.length < outputKb * 1024) this.#printed += `${line}\n`;
    else this.#stop(`it printed more than the output limit of ${outputKb} KB (TOOL_OUTPUT_MAX_KB).`);
  }

  #call({ name, json }: Call, context: QuickJSContext): QuickJSHandle {
    const { argumentsKb } = this.limits;
    const answer = context.newPromise();
    if (this.#calls.length === CALLS_MAX) this.#stop(`it made more than the limit of ${CALLS_MAX} tool calls.`);
    else if (name.length + json.length > argumentsKb * 1024) {
      this.#stop(`the arguments for ${clip(name, 64)} are larger than ${argumentsKb} KB (TOOL_INPUT_MAX_KB).`);
    } else this.#calls.push({ name, json, answer });
    return answer.handle;
  }

  #finish(isOk: boolean, text: string): void {
    if (!isOk && /InternalError: (out of memory|string too long)$/.test(text)) this.#stopFull();
    else if (!isOk) this.#fault ??= clip(text.replace(/\b\w+Error: stack overflow$/, TOO_DEEP), 2000);
    else if (text.length > RESULT_CHARS_MAX) this.#stop("its result is larger than the output limit of 1 MB.");
    else this.#result = text;
  }
}

/** Runs a job to its end. Its calls are performed one at a time, in the order that it made them. */
export function evaluate(job: Job, limits: Limits, perform: (call: Call) => Promise<Answer>): Promise<Ending> {
  return new Run(job, limits).toEnd(perform);
}
