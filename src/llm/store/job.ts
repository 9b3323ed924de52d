/** What the store and its child process say to each other. */
import type { ErrorCode } from "../../kernel/errors.js";
import type { Source } from "./catalogue.js";

/** Added to a model's path, names the folder that holds its unfinished download. */
export const WORK_SUFFIX = ".part";

export interface Progress {
  bytes: number;
  /** 0 while unknown. */
  totalBytes: number;
}

export interface Job {
  name: string;
  path: string;
  sources: Source[];
  hubUrl: string;
  proxyUrl: string;
}

export type Report =
  | { type: "progress"; progress: Progress }
  | { type: "note"; text: string }
  | { type: "failed"; code: ErrorCode; message: string };
