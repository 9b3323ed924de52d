import type { Channel } from "./api/channel.js";
import type { BusEvent } from "./kernel/bus.js";
import { Settings } from "./kernel/config/settings.js";
import type { Config } from "./kernel/config/symbols.gen.js";
import { MoteError } from "./kernel/errors.js";
import { type FinalFrame, isFinal, type OutFrame } from "./kernel/frames.js";
import { dataFolder, expandPath } from "./kernel/paths.js";
import { MODEL_CHECKS } from "./llm/backends.js";
import { Runtime } from "./runtime.js";
import { type TaskApi, taskApi } from "./task-api.js";
import type { Tool } from "./toolbox/tool.js";

export { type Channel, type ChannelContext, defineChannel } from "./api/channel.js";
export { defineTool, type Tool, type ToolContext, type ToolResult } from "./toolbox/tool.js";
export { type BusEvent, type Config, type FinalFrame, MoteError, type OutFrame };

export interface MoteOptions {
  /** The data folder. By default, the one that the `mote` command uses. */
  home?: string;
  /** Stronger than `config.json` and the environment. */
  settings?: Partial<Config>;
  tools?: readonly Tool[];
  channels?: readonly Channel[];
}

export interface AskOptions {
  chatId?: string;
  /** The room that the speaker is in. */
  area?: string;
  /** Gets the frames that come before the last one, any notice that follows it, and the chat's until its next `ask`. */
  onFrame?(frame: OutFrame): void;
}

export interface Mote {
  /** Takes the data folder and opens the channels. */
  start(): Promise<void>;
  stop(): Promise<void>;
  /** One turn, as an owner. An error is a frame too, so this rejects only if the runtime is not running. */
  ask(text: string, options?: AskOptions): Promise<FinalFrame>;
  /** Sees every message and frame of every channel, until the returned function is called. */
  tap(listener: (event: BusEvent) => void): () => void;
  tasks: TaskApi;
}

/** Reads and checks the settings. Nothing runs until `start`, and a runtime can be started once. */
export async function createRuntime({ home, settings, tools, channels }: MoteOptions = {}): Promise<Mote> {
  const { env } = process;
  const inputs = { folder: home ? expandPath(home) : dataFolder(env), env, overrides: settings, checks: MODEL_CHECKS };
  const runtime = new Runtime(await Settings.load(inputs), { isService: true, tools, channels });
  const inbox = runtime.bus.inbox("api");
  let starting: Promise<void> | undefined;
  const started = (): Promise<void> => starting ?? Promise.reject(new MoteError("usage", "Call start() first."));
  return {
    tasks: taskApi(runtime, started),
    start: () => (starting ??= runtime.start()),
    async stop() {
      await starting?.catch(() => {});
      await runtime.stop();
    },
    tap: (listener) => runtime.bus.tap(listener),
    async ask(content, { chatId = "api", area, onFrame } = {}) {
      await started();
      return new Promise((resolve) => {
        const send = (frame: OutFrame): void => {
          if (isFinal(frame)) resolve(frame);
          else if (onFrame) onFrame(frame);
          // That is how the bus learns that nobody got it.
          else if (frame.type === "notice") throw new MoteError("unavailable", "Its chat's ask has no onFrame.");
        };
        const origin = { sender: "owner", role: "owner", defaultChat: chatId, send } as const;
        inbox.offer(JSON.stringify({ type: "message", content, area }), origin);
      });
    },
  };
}
