import { existsSync, statSync } from "node:fs";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import * as z from "zod/mini";
import { METHODS, type Method, type Params, type Result } from "../control/methods.js";
import { sleep, systemClock, within } from "../kernel/clock.js";
import { SYMBOL_NAMES } from "../kernel/config/kconfig.js";
import type { Assignments, ConfigInputs } from "../kernel/config/layers.js";
import { Settings } from "../kernel/config/settings.js";
import { MoteError } from "../kernel/errors.js";
import { type FinalFrame, isFinal, type OutFrame } from "../kernel/frames.js";
import { parseJson } from "../kernel/json.js";
import { connectToOwner } from "../kernel/net/control-socket.js";
import { SYSTEM } from "../kernel/paths.js";
import { listOf } from "../kernel/text.js";
import { check } from "../kernel/zod.js";
import { remark } from "./command.js";

const GREETING_MS = 20_000;
const CLAIM_TRIES = 100;
const CLAIM_RETRY_MS = 100;

const incomingSchema = z.union([
  z.object({ type: z.literal("result"), value: z.unknown() }),
  z.looseObject({ type: z.string(), content: z.string() }),
]);
type Incoming = OutFrame | { type: "result"; value: unknown };

export interface Chat {
  chat_id: string;
  area?: string;
}

/** A connection to the process that owns the data folder. It carries one exchange at a time. */
export class Client {
  /** Gets the frames that do not end an exchange: progress, and notices at any time. */
  onFrame: (frame: OutFrame) => void = ({ type, content }) => void (type === "notice" && remark(content));
  /** The runtime is this process's own, and ends with it. */
  isOwn = false;
  readonly #socket: Socket;
  #finish: ((frame: Incoming) => void) | undefined;

  private constructor(socket: Socket) {
    this.#socket = socket;
    createInterface({ input: socket })
      .on("error", () => socket.destroy())
      .on("line", (line) => {
        // The owner is this same program, so the outline is checked and the rest is trusted.
        const raw = parseJson(line);
        if (!incomingSchema.safeParse(raw).success) return;
        const frame = raw as Incoming;
        if (frame.type === "result" || isFinal(frame)) this.#finish?.(frame);
        else this.onFrame(frame);
      });
    socket.on("error", () => socket.destroy()).on("close", () => this.#finish?.(GONE));
  }

  /** Undefined if no process owns the folder. */
  static async connect(folder: string): Promise<Client | undefined> {
    const socket = await connectToOwner(folder);
    if (!socket) return undefined;
    const client = new Client(socket);
    // An owner that was just leaving hangs up here, before anything that matters has been sent.
    const greeting = await within(
      systemClock,
      GREETING_MS,
      client.#exchange({ type: "request", method: "status", params: {} }),
    );
    if (greeting?.type === "result") return client;
    client.close();
    if (greeting) return undefined;
    throw new MoteError("timeout", `The Mote process that owns ${folder} does not answer. Restart it.`);
  }

  /** Connects to a runtime that this process has just started. */
  static async expect(folder: string): Promise<Client> {
    const client = await Client.connect(folder);
    if (!client) throw new MoteError("unavailable", `The socket in ${folder} has gone. Is the folder being deleted?`);
    client.isOwn = true;
    return client;
  }

  async request<M extends Method>(method: M, params: Params<M>): Promise<Result<M>> {
    const frame = await this.#exchange({ type: "request", method, params });
    if (frame.type === "error") throw new MoteError(frame.code, frame.content);
    const value = frame.type === "result" ? frame.value : undefined;
    const what = "The running Mote gave an unexpected answer. Restart it if you have upgraded";
    return check<unknown>(METHODS[method].result, value, "unavailable", what) as Result<M>;
  }

  ask(content: string, chat: Chat): Promise<FinalFrame> {
    return this.#exchange({ type: "message", content, ...chat }) as Promise<FinalFrame>;
  }

  /** Asks for the chat's notices from now on. An older Mote answers with an error, and sends those of its turns alone. */
  async listen({ chat_id }: Chat): Promise<void> {
    await this.#exchange({ type: "listen", chat_id });
  }

  cancel({ chat_id }: Chat): void {
    this.#socket.write(`${JSON.stringify({ type: "cancel", chat_id })}\n`);
  }

  get isOpen(): boolean {
    return !this.#socket.destroyed;
  }

  close(): void {
    this.#socket.destroy();
  }

  #exchange(frame: object): Promise<Incoming> {
    if (!this.isOpen) return Promise.resolve(GONE);
    return new Promise((resolve) => {
      this.#finish = resolve;
      this.#socket.write(`${JSON.stringify(frame)}\n`);
    });
  }
}

const GONE: FinalFrame = {
  type: "error",
  code: "unavailable",
  content: "Mote stopped before it answered, so the outcome is unknown. See mote trace once it is back.",
  chat_id: "cli",
};

/** Whether this is the system service's folder, and this is not its user: one who only ever asks the service. */
export function isVisitor(folder: string): boolean {
  return folder === SYSTEM.data && existsSync(folder) && statSync(folder).uid !== process.geteuid?.();
}

/** One request to the process that owns the data folder. Undefined if there is none. */
export async function askOwner<M extends "status" | "settings" | "reload" | "mcpServers">(
  folder: string,
  method: M,
): Promise<Result<M> | undefined> {
  const client = await Client.connect(folder);
  return client?.request(method, {} as Params<M>).finally(() => client.close());
}

/** The process that owns the folder has its own settings, whatever this command's flags and variables say. */
async function remarkOnIgnored(running: Client, { inputs, config, sources }: Settings): Promise<void> {
  if (Object.keys(inputs.overrides ?? {}).length > 0) remark("Mote is already running, so --set has no effect.");
  const variables = SYMBOL_NAMES.filter((name) => sources[name].startsWith("variable "));
  if (variables.length === 0) return;
  const values = Object.fromEntries(variables.map((name) => [name, String(config[name])]));
  // If the owner is gone or older, the request that matters will say so.
  const names = (await running.request("differing", values).catch(() => [])).map((name) => `MOTE_${name}`);
  if (names.length === 0) return;
  remark(
    `Mote is already running with other settings, so ${listOf(names)} ${names.length > 1 ? "have" : "has"} no effect.`,
  );
}

async function visit({ folder, overrides = {} }: ConfigInputs): Promise<Client> {
  const running = await Client.connect(folder);
  if (!running) throw new MoteError("unavailable", "The service is not running. Run: sudo systemctl start mote");
  if (Object.keys(overrides).length > 0) remark("Mote is already running, so --set has no effect.");
  return running;
}

/**
 * Runs `work` against the running service or, if there is none, against a runtime that lasts just as long.
 * Jobs, rules and tasks run in that one only if it `isTicking`.
 */
export async function withClient<T>(
  inputs: ConfigInputs,
  work: (client: Client) => Promise<T>,
  presets?: Assignments,
  isTicking = false,
): Promise<T> {
  const use = (client: Client): Promise<T> => work(client).finally(() => client.close());
  if (isVisitor(inputs.folder)) return use(await visit(inputs));
  const settings = await Settings.load({ ...inputs, presets: { LOG_LEVEL: "warn", ...presets } });
  for (let tries = 1; ; tries++) {
    const running = await Client.connect(inputs.folder);
    if (running) {
      await remarkOnIgnored(running, settings);
      return use(running);
    }
    const { Runtime } = await import("../runtime.js");
    const runtime = new Runtime(settings, { isService: false });
    try {
      await runtime.start();
    } catch (error) {
      // Another command took the folder first, or is just letting go of it.
      if (!(error instanceof MoteError && error.code === "busy") || tries === CLAIM_TRIES) throw error;
      await sleep(systemClock, CLAIM_RETRY_MS);
      continue;
    }
    try {
      if (isTicking) await runtime.agenda.start();
      return await use(await Client.expect(inputs.folder));
    } finally {
      await runtime.socket.retire();
      await runtime.stop();
    }
  }
}
