import type { Clock } from "../../../kernel/clock.js";
import type { DeviceSpec } from "../../device.js";
import type { SourceContext } from "../source.js";
import type { Wiring } from "./wiring.js";

export interface PartContext extends Pick<SourceContext, "clock" | "log" | "folder" | "sink"> {
  /** Holds what is wrong with this part, until it is called with nothing. */
  fault(problem?: string): void;
}

/** One entry of the board file at work. */
export interface Part {
  /** Resolves after the first try, whether or not that worked. */
  start(): Promise<void>;
  stop(): void | Promise<void>;
}

export interface OutputSpec extends DeviceSpec {
  safe: "on" | "off";
}

export const SOURCE = "board";

export const idOf = (name: string): string => `${SOURCE}:${name.toLowerCase()}`;

export function identityOf({ name, area, aliases }: Wiring): Pick<DeviceSpec, "id" | "source" | "name"> {
  return { id: idOf(name), source: SOURCE, name, ...(area && { area }), ...(aliases && { aliases }) };
}

/** What puts a device to its safe level, if it is one of the board's outputs. */
export function safeVerbOf({ source, safe }: Partial<OutputSpec>): OutputSpec["safe"] | undefined {
  return source === SOURCE ? safe : undefined;
}

/** Runs `step`, which never rejects, again and again. Each run says how many seconds to wait before the next. */
export function repeating(clock: Clock, step: () => Promise<number>): Part {
  let cancel = (): void => {};
  let isStopped = false;
  const start = async (): Promise<void> => {
    if (isStopped) return;
    const waitS = await step();
    if (!isStopped) cancel = clock.after(waitS * 1000, start);
  };
  const stop = (): void => {
    isStopped = true;
    cancel();
  };
  return { start, stop };
}
