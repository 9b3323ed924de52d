/** What passes between Mote and a sandbox process. */

export interface Job {
  /** `code` runs the source as it stands. The others load it as a script tool, to ask what it is or to run it. */
  mode: "code" | "declare" | "run";
  source: string;
  /** Names the source in errors. */
  file: string;
  args?: unknown;
}

export interface Limits {
  cpuMs: number;
  memoryMb: number;
  outputKb: number;
  argumentsKb: number;
}

export interface Call {
  name: string;
  /** The arguments. */
  json: string;
}

/** The end of a call or of a job: its result, or why there is none. */
export interface Answer {
  isOk: boolean;
  text: string;
}

export interface Ending extends Answer {
  printed: string;
}
