import { listOf, MoteError, type Services, startProgram } from "../../src/api/index.js";
import { Job } from "./job.js";
import { commandLine, surroundings } from "./policy.js";

const ENDED_KEPT_MAX = 16;
const ENDED_KEPT_MS = 3600_000;

/** The jobs that run, and those that ended lately. */
export class Jobs {
  #all: Job[] = [];
  #lastId = 0;
  #starting = 0;

  constructor(private readonly services: Services) {
    services.onStop(() => Promise.all(this.running().map((job) => job.stop())));
  }

  /** Oldest first. */
  list(): Job[] {
    const nowMs = this.services.clock.uptimeMs();
    const recent = this.#all.filter(({ endedAtMs }) => endedAtMs !== undefined && nowMs - endedAtMs < ENDED_KEPT_MS);
    const kept = recent.sort((a, b) => Number(a.endedAtMs) - Number(b.endedAtMs)).slice(-ENDED_KEPT_MAX);
    this.#all = this.#all.filter((job) => job.isRunning || kept.includes(job));
    return this.#all;
  }

  running(): Job[] {
    return this.list().filter((job) => job.isRunning);
  }

  /** The newest, if no id is given. */
  get(id: number | undefined): Job {
    const all = this.list();
    const job = id === undefined ? all.at(-1) : all.find((each) => each.id === id);
    if (job) return job;
    const known = all.length > 0 ? `There is no job ${id}, only ${idsOf(all)}.` : "There are no jobs.";
    throw new MoteError("not_found", `${known} Jobs last only as long as the Mote that started them.`);
  }

  requireRoom(): void {
    const { JOBS_MAX } = this.services.config;
    if (this.running().length + this.#starting < JOBS_MAX) return;
    throw new MoteError("busy", `Refused: at most ${JOBS_MAX} jobs may run at once. Stop one, or raise JOBS_MAX.`);
  }

  async start(command: string): Promise<Job> {
    const { config, workspace, clock } = this.services;
    const line = commandLine(command, config, workspace);
    this.requireRoom();
    this.#starting++;
    try {
      const program = await startProgram(line, { ...surroundings(workspace), stdio: "pipe" });
      const job = new Job(++this.#lastId, command, program, clock, config.JOB_TIMEOUT_S);
      this.#all.push(job);
      return job;
    } finally {
      this.#starting--;
    }
  }
}

export function idsOf(jobs: Job[]): string {
  return listOf(jobs.map(({ id }) => String(id)));
}
