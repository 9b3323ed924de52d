import { type ChildProcess, fork } from "node:child_process";
import { existsSync, readdirSync, realpathSync, rmSync, statSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Config } from "../../kernel/config/symbols.gen.js";
import { errnoOf, MoteError, messageOf } from "../../kernel/errors.js";
import type { Log } from "../../kernel/log.js";
import { MB } from "../../kernel/memory-guard.js";
import { offlineError } from "../../kernel/net/offline.js";
import { defaultModelFolder, expandPath, packagePath } from "../../kernel/paths.js";
import { storageError } from "../../kernel/storage/durable.js";
import { CATALOGUE } from "./catalogue.js";
import { type Job, type Progress, type Report, WORK_SUFFIX } from "./job.js";
import { parseReference, referenceOfFile } from "./reference.js";
import { isOn, MODEL_SETTINGS, type ModelSetting } from "./settings.js";

interface Location {
  name: string;
  /** Empty for `none`. */
  path: string;
  present: boolean;
  downloadable: boolean;
  /** What the loaded model is expected to take. 0 when nothing is known of it. */
  residentMb: number;
}

export interface Listing extends Location {
  /** A setting that is in force names it. */
  active: boolean;
  /** A download has begun and not finished. */
  partial: boolean;
  /** On disk when present, else as the catalogue expects, else 0. */
  fileMb: number;
  measured: boolean;
  summary: string;
}

export interface Download {
  /** Changes in place. */
  readonly progress: Progress;
  /** The model's path. It may be left unawaited. */
  done: Promise<string>;
}

/** Weights, plus a cache that grows with them, plus the engine: a line through the catalogue's measured models. */
function estimateResidentMb(fileMb: number): number {
  return fileMb > 0 ? Math.round(fileMb * 1.4 + 150) : 0;
}

function bytesOfFile(path: string): number {
  try {
    const stats = statSync(path);
    return stats.isFile() ? stats.size : 0;
  } catch {
    return 0;
  }
}

/** "smollm2-360m: 41% of 690 MB". */
export function describeProgress(name: string, { bytes, totalBytes }: Progress): string {
  if (totalBytes === 0) return `${name}: starting`;
  return `${name}: ${Math.floor((100 * bytes) / totalBytes)}% of ${Math.ceil(totalBytes / MB)} MB`;
}

/** The models in MODEL_DIR. Every method throws a `setting` error when given a wrong reference. */
export class ModelStore {
  readonly #config: Config;
  readonly #log: Log;
  readonly #running = new Map<string, { download: Download; child: ChildProcess }>();

  constructor({ config, log }: { config: Config; log: Log }) {
    this.#config = config;
    this.#log = log;
  }

  get folder(): string {
    return this.#config.MODEL_DIR ? expandPath(this.#config.MODEL_DIR) : defaultModelFolder(process.env);
  }

  locate(reference: string): Location {
    const { name, path, sources, entry } = parseReference(reference, this.folder);
    const bytes = bytesOfFile(path);
    const residentMb = entry?.residentMb ?? estimateResidentMb(bytes / MB);
    return { name, path, present: bytes > 0, downloadable: sources.length > 0, residentMb };
  }

  /** The catalogue, then whatever else the folder holds, then any model in use that is neither. */
  list(): Listing[] {
    const files = this.#fileNames().map((name) => name.replace(`.gguf${WORK_SUFFIX}`, ".gguf"));
    const found = files.filter((name) => name.endsWith(".gguf")).map((name) => referenceOfFile(name, this.folder));
    const active = MODEL_SETTINGS.filter((setting) => isOn(setting, this.#config)).map((each) => this.#nameIn(each));
    const references = new Set([...CATALOGUE.map(({ name }) => name), ...found.sort(), ...active]);
    references.delete("none");
    return [...references].map((reference) => {
      const location = this.locate(reference);
      const entry = CATALOGUE.find(({ name }) => name === reference);
      return {
        ...location,
        active: active.includes(reference),
        partial: !location.present && existsSync(location.path + WORK_SUFFIX),
        fileMb: Math.ceil(bytesOfFile(location.path) / MB) || (entry?.fileMb ?? 0),
        measured: entry?.measured ?? false,
        summary: entry?.summary ?? "",
      };
    });
  }

  /** Fetches a model unless it is there, joining a download that is already running. */
  pull(reference: string): Download {
    const { name, path, sources } = parseReference(reference, this.folder);
    const running = this.#running.get(path);
    if (running) return running.download;
    const bytes = bytesOfFile(path);
    if (bytes === 0 && sources.length > 0 && !this.#config.OFFLINE) {
      return this.#start({ name, path, sources, hubUrl: this.#config.MODEL_HUB_URL, proxyUrl: this.#config.PROXY_URL });
    }
    const lack = path ? `There is no GGUF file at ${path}` : "No local model is set";
    const fault =
      sources.length > 0
        ? offlineError(`the model ${name}`, `Copy it to ${path}`)
        : new MoteError("not_found", `${lack}. Choose one with \`mote model use NAME\`.`);
    const done = bytes > 0 ? Promise.resolve(path) : Promise.reject(fault);
    done.catch(() => undefined);
    return { progress: { bytes, totalBytes: bytes }, done };
  }

  /** Deletes a model and its unfinished download, which stops whoever is fetching it. Returns the model's path. */
  remove(reference: string): string {
    const { name, path } = parseReference(reference, this.folder);
    const targets = path ? [path, path + WORK_SUFFIX].filter((target) => existsSync(target)) : [];
    if (targets.length === 0) throw new MoteError("not_found", `${name} is not downloaded. See \`mote model list\`.`);
    const inside = existsSync(this.folder) && join(realpathSync(dirname(path)), "/").startsWith(this.#realFolder());
    if (!inside || !/\.gguf$/i.test(path)) {
      throw new MoteError("refused", `${path} is not a model in MODEL_DIR (${this.folder}), so Mote leaves it alone.`);
    }
    try {
      for (const target of targets) rmSync(target, { recursive: target !== path, force: true, maxRetries: 3 });
    } catch (error) {
      throw storageError(`delete ${path}`, error);
    }
    return path;
  }

  /** Stops every download. The next pull continues from there. */
  async close(): Promise<void> {
    const running = [...this.#running.values()];
    for (const { child } of running) child.kill("SIGKILL");
    await Promise.allSettled(running.map(({ download }) => download.done));
  }

  #nameIn(setting: ModelSetting): string {
    try {
      const { name, path } = parseReference(this.#config[setting], this.folder);
      return dirname(path) === this.folder ? referenceOfFile(basename(path), this.folder) : name;
    } catch (error) {
      // The list is where a wrong name is looked up, so it must still appear.
      this.#log.warn(messageOf(error));
      return "none";
    }
  }

  #realFolder(): string {
    return join(realpathSync(this.folder), "/");
  }

  #fileNames(): string[] {
    try {
      return readdirSync(this.folder);
    } catch (error) {
      if (errnoOf(error) === "ENOENT") return [];
      throw storageError(`read MODEL_DIR (${this.folder})`, error);
    }
  }

  #start(job: Job): Download {
    // A small young generation is collected often, which frees each network buffer soon after its use.
    const execArgv = ["--max-semi-space-size=1"];
    const child = fork(packagePath("dist/model-fetcher.js"), {
      execArgv,
      stdio: ["ignore", "ignore", "ignore", "ipc"],
    });
    const progress: Progress = { bytes: 0, totalBytes: 0 };
    const done = this.#follow(child, job, progress).finally(() => this.#running.delete(job.path));
    done.catch(() => undefined);
    const download = { progress, done };
    this.#running.set(job.path, { download, child });
    return download;
  }

  #follow(child: ChildProcess, job: Job, progress: Progress): Promise<string> {
    const stopped = (why: string): MoteError =>
      new MoteError(
        child.killed ? "cancelled" : "unavailable",
        `The download of ${job.name} stopped${child.killed ? "" : ` (${why})`}. \`mote model pull ${job.name}\` continues it.`,
      );
    return new Promise((resolve, reject) => {
      let failure: MoteError | undefined;
      child.on("message", (report: Report) => {
        if (report.type === "progress") Object.assign(progress, report.progress);
        else if (report.type === "note") this.#log.info(report.text);
        else failure = new MoteError(report.code, report.message);
      });
      child.on("error", (error) => reject(stopped(error.message)));
      child.on("close", (status, signal) => {
        if (bytesOfFile(job.path) > 0) resolve(job.path);
        else reject(failure ?? stopped(signal ?? `exit status ${status}`));
      });
      // Not in the arguments, where any user could read a proxy's password. A failed send shows as an exit.
      if (child.connected) child.send(job, () => undefined);
    });
  }
}
