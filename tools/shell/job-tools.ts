import * as z from "zod/mini";
import { clip, defineTool, MoteError, type Services, type Tool, within } from "../../src/api/index.js";
import type { Job } from "./job.js";
import { idsOf, Jobs } from "./jobs.js";
import { commandLine, readsWeb, requireShell } from "./policy.js";

/** Long enough for a mistyped command to fail, so that it is not reported as running. */
const SETTLE_MS = 150;
/** A read of a quiet job waits a little, so that a model does not spend all its steps in an instant. */
const QUIET_MS = 2000;
const PEEK_BYTES = 512;

export const commandField = z.string().check(z.trim(), z.minLength(1), z.maxLength(4096));
const id = z.int().check(z.gte(1));

const nameOf = (job: Job): string => `${job.id} (${clip(job.command, 60)})`;
const stateOf = (job: Job): string => `Job ${nameOf(job)} ${job.state}.`;

function startTool(jobs: Jobs, { config, workspace, clock }: Services): Tool {
  return defineTool({
    name: "job_start",
    description: "Start a long command in the background.",
    input: z.strictObject({ command: commandField }),
    effect: "risky",
    reruns: true,
    speaks: true,
    keywords: ["background", "start a job"],
    assess({ command }) {
      commandLine(command, config, workspace);
      jobs.requireRoom();
      return { summary: `run ${JSON.stringify(command)} in the background` };
    },
    async run({ command }, { notify }) {
      const job = await jobs.start(command);
      await within(clock, SETTLE_MS, job.ended);
      if (!job.isRunning) {
        return {
          text: `${stateOf(job)}\n${job.peek(PEEK_BYTES)}`.trim(),
          outcome: job.status === 0 ? "done" : "failed",
          untrusted: readsWeb(command),
        };
      }
      job.ended.then(() => job.wasStopped || notify(stateOf(job))).catch(() => {});
      const text = `Started job ${nameOf(job)}. It ends when Mote does, which is at once unless Mote runs as a service or a chat.`;
      return { text, undo: [{ name: "job_stop", args: { id: job.id } }] };
    },
  });
}

function readTool(jobs: Jobs, { clock }: Services): Tool {
  return defineTool({
    name: "job_read",
    description: "Read the new output of a background job.",
    input: z.strictObject({ id: z.optional(id) }),
    effect: "read",
    polls: true,
    speaks: true,
    keywords: ["job output", "output of job", "job print", "job printed"],
    async run({ id }, { config, signal }) {
      const job = jobs.get(id);
      const isQuiet = (): boolean => job.isRunning && job.unreadBytes === 0 && !signal.aborted;
      for (let ms = 0; ms < QUIET_MS && isQuiet(); ms += SETTLE_MS) await within(clock, SETTLE_MS, job.ended);
      const { text, droppedBytes } = job.take(config.TOOL_OUTPUT_MAX_KB * 1024);
      const dropped = droppedBytes > 0 && `[${droppedBytes} earlier bytes were dropped]`;
      const more = text && job.unreadBytes > 0 && `[${job.unreadBytes} more bytes wait; call again]`;
      const lines = [stateOf(job), dropped, text.trimEnd() || "No new output.", more];
      return { text: lines.filter(Boolean).join("\n"), untrusted: readsWeb(job.command) };
    },
  });
}

function writeTool(jobs: Jobs): Tool {
  return defineTool({
    name: "job_write",
    description: "Send a line of input to a background job.",
    input: z.strictObject({ id, text: z.string(), close: z.optional(z.boolean().check(z.describe("End its input"))) }),
    effect: "risky",
    speaks: true,
    keywords: ["stdin", "to job", "to the job"],
    assess({ id, text }, { config }) {
      requireShell(config);
      const job = jobs.get(id);
      if (!job.isRunning) throw new MoteError("unavailable", `${stateOf(job)} It takes no more input.`);
      return { summary: `send ${JSON.stringify(text)} to job ${nameOf(job)}` };
    },
    async run({ id, text, close = false }) {
      const line = text.endsWith("\n") || (close && !text) ? text : `${text}\n`;
      const isTaken = await jobs.get(id).write(line, close);
      const sent = isTaken ? `Sent it to job ${id}.` : `Queued it for job ${id}, which is not reading its input yet.`;
      return close ? `${sent} Its input is now closed.` : sent;
    },
  });
}

function stopTool(jobs: Jobs): Tool {
  function chosen(id: number | undefined): Job {
    const running = jobs.running();
    if (id !== undefined || running.length < 2) return jobs.get(id ?? running[0]?.id);
    throw new MoteError("invalid", `Jobs ${idsOf(running)} are running. Say which one to stop.`);
  }

  return defineTool({
    name: "job_stop",
    description: "Stop a background job.",
    input: z.strictObject({ id: z.optional(id) }),
    effect: "act",
    speaks: true,
    keywords: ["stop job", "stop the job", "kill", "cancel the job"],
    assess: ({ id }) => ({ summary: `stop job ${nameOf(chosen(id))}` }),
    async run({ id }) {
      const job = chosen(id);
      if (!job.isRunning) return { text: `${stateOf(job)} There was nothing to stop.`, undo: [] };
      await job.stop();
      return { text: stateOf(job), outcome: job.isRunning ? "failed" : "done" };
    },
  });
}

export function jobTools(services: Services): Tool[] {
  const jobs = new Jobs(services);
  const list = defineTool({
    name: "job_list",
    description: "List the background jobs.",
    input: z.strictObject({}),
    effect: "read",
    speaks: true,
    keywords: ["jobs"],
    run: () => jobs.list().map(stateOf).join("\n") || "There are no jobs.",
  });
  return [startTool(jobs, services), readTool(jobs, services), writeTool(jobs), stopTool(jobs), list];
}
