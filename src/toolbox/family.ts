import type { Clock } from "../kernel/clock.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import type { Log } from "../kernel/log.js";
import type { Web } from "../kernel/net/web.js";
import type { Tool } from "./tool.js";

/** What the runtime gives every family of tools. */
export interface Host {
  config: Config;
  clock: Clock;
  log: Log;
  /** The data folder. */
  folder: string;
  web: Web;
  /** Logs a fault once and holds it for `mote doctor`, until it is called with none. `name` says whose it is. */
  warn(name: string, problem: string | undefined): void;
  /** Keeps a secret out of logs, traces, the journal and errors from now on. */
  hide(secret: string): void;
  onStop(stop: () => unknown): void;
}

/**
 * A family's tools. One whose tools can change gives a function, which is asked before each use of them and so should
 * be quick. It must give the same objects for as long as nothing has changed.
 */
export type Supply = Tool[] | (() => Promise<Tool[]>);

/** A family that is imported only when it is on and a tool is first needed that the registry lacks. */
export interface FamilyUnit<Parts = Host> {
  name: string;
  /** Asked again and again until it says yes. */
  isOn(config: Config, folder: string): boolean;
  load(): Promise<{ default: (parts: Parts) => Supply }>;
}
