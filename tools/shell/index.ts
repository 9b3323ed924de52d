import { once } from "node:events";
import * as z from "zod/mini";
import {
  defineTool,
  MoteError,
  type Services,
  type Tool,
  type ToolContext,
  type ToolResult,
} from "../../src/api/index.js";
import { commandLine } from "./policy.js";

/** Mote's own environment holds its secrets, so a program gets only these. */
const INHERITED = ["PATH", "HOME", "LANG", "LC_ALL", "TZ", "USER"];

async function runProgram(
  [program, ...args]: [string, ...string[]],
  cwd: string,
  context: ToolContext,
): Promise<ToolResult> {
  const { spawn } = await import("node:child_process");
  const { signal } = context;
  signal.throwIfAborted();
  const output = context.output();
  const env = Object.fromEntries(INHERITED.map((name) => [name, process.env[name]]));
  // A process group of its own, so that whatever it starts ends with it.
  const child = spawn(program, args, { cwd, env, detached: true, stdio: ["ignore", "pipe", "pipe"] });
  const killGroup = (): void => {
    try {
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    } catch {
      // All of them have ended already.
    }
  };
  const collect = (chunk: Buffer): void => {
    if (!output.write(chunk)) killGroup();
  };
  child.stdout.on("data", collect);
  child.stderr.on("data", collect);
  child.on("exit", killGroup);
  signal.addEventListener("abort", () => {
    killGroup();
    // A daemon that has left the group could hold these open for ever.
    child.stdout.destroy();
    child.stderr.destroy();
  });
  const [status] = await once(child, "close").catch((error: NodeJS.ErrnoException) => {
    throw new MoteError("not_found", `${program} could not be started (${error.code}). Is it installed and on PATH?`);
  });
  signal.throwIfAborted();
  const text = output.text().trimEnd();
  if (output.overflowed) {
    const note = "[cut: it printed more than TOOL_OUTPUT_MAX_KB and was stopped]";
    return { text: `${text}\n${note}`, outcome: status === 0 ? "done" : "unknown" };
  }
  if (status === 0) return { text: text || "It ran and printed nothing." };
  const end = status === null ? `was ended by ${child.signalCode}` : `failed with status ${status}`;
  return { text: `The command ${end}.\n${text}`.trim(), outcome: "failed" };
}

export default function shellTools({ workspace }: Services): Tool[] {
  return [
    defineTool({
      name: "run_shell",
      description: "Run one command in the workspace and get its output.",
      input: z.strictObject({ command: z.string().check(z.trim(), z.minLength(1), z.maxLength(4096)) }),
      effect: "risky",
      speaks: true,
      keywords: ["run", "execute", "shell", "command"],
      assess({ command }, { config }) {
        commandLine(command, config, workspace);
        return { summary: `run ${JSON.stringify(command)}` };
      },
      run: ({ command }, context) =>
        runProgram(commandLine(command, context.config, workspace), workspace.root(), context),
    }),
  ];
}
