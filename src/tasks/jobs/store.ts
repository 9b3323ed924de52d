import { randomBytes } from "node:crypto";
import { join } from "node:path";
import * as z from "zod/mini";
import { messageOf } from "../../kernel/errors.js";
import { StateFile } from "../../kernel/storage/state-file.js";
import type { Host } from "../../toolbox/family.js";
import { type Job, jobSchema } from "./job.js";

const FORMAT = { version: 1, schema: z.object({ jobs: z.array(jobSchema) }) };

/** jobs.json. What a person asks for is on the disk or is refused; what a run changes is held in memory if it must be. */
export class Store {
  /** What became of the jobs, if the file was damaged when it was read. */
  readonly damage: "restored" | "lost" | undefined;
  readonly #file: StateFile<{ jobs: Job[] }>;
  #jobs: Job[];
  #isUnsaved = false;

  constructor(private readonly host: Pick<Host, "folder" | "log" | "warn">) {
    let isDamaged = false;
    const warn = (message: string): void => {
      isDamaged = true;
      host.log.warn(message);
    };
    const empty = { jobs: [] };
    this.#file = new StateFile<{ jobs: Job[] }>(join(host.folder, "jobs.json"), FORMAT, empty, { ...host.log, warn });
    this.#jobs = this.#file.load().data.jobs;
    if (isDamaged) this.damage = this.#file.data === empty ? "lost" : "restored";
  }

  get all(): readonly Job[] {
    return this.#jobs;
  }

  get(id: string): Job | undefined {
    return this.#jobs.find((job) => job.id === id);
  }

  /** All of them, with these in place of their older selves. */
  with(changed: readonly Job[]): Job[] {
    return this.#jobs.map((job) => changed.find(({ id }) => id === job.id) ?? job);
  }

  newId(): string {
    const id = randomBytes(4).toString("hex");
    return this.get(id) ? this.newId() : id;
  }

  /** Throws a `storage` error, and changes nothing, if it cannot be made durable. */
  commit(jobs: Job[]): void {
    this.#file.save({ jobs });
    this.#jobs = jobs;
    this.#isUnsaved = false;
    this.host.warn("jobs.json", undefined);
  }

  /** Adds or replaces a job, until the next `flush` only in memory. */
  put(job: Job): void {
    this.#jobs = this.get(job.id) ? this.with([job]) : [...this.#jobs, job];
    this.#isUnsaved = true;
  }

  /** Like `put`, for a job that may have been cancelled meanwhile. */
  patch(id: string, change: Partial<Job>): void {
    const job = this.get(id);
    if (job) this.put({ ...job, ...change });
  }

  drop(id: string): void {
    this.#jobs = this.#jobs.filter((job) => job.id !== id);
    this.#isUnsaved = true;
  }

  /** Returns why the disk is behind, if it is. */
  flush(): string | undefined {
    try {
      if (this.#isUnsaved) this.commit(this.#jobs);
      return undefined;
    } catch (error) {
      this.host.warn("jobs.json", messageOf(error));
      return messageOf(error);
    }
  }
}
