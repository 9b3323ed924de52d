import * as z from "zod/mini";
import { defineTool, runProgram, type Services, type Tool } from "../../src/api/index.js";
import { commandField, jobTools } from "./job-tools.js";
import { allowlistProblem, commandLine, readsWeb, surroundings } from "./policy.js";

export default function shellTools(services: Services): () => Promise<Tool[]> {
  const { workspace, config, warn } = services;
  const shell = defineTool({
    name: "run_shell",
    description: "Run one command in the workspace and get its output.",
    input: z.strictObject({ command: commandField }),
    effect: "risky",
    reruns: true,
    speaks: true,
    keywords: ["run", "execute", "shell", "command"],
    assess({ command }) {
      commandLine(command, config, workspace);
      return { summary: `run ${JSON.stringify(command)}` };
    },
    async run({ command }, context) {
      const line = commandLine(command, config, workspace);
      const output = context.output();
      const status = await runProgram(line, { ...surroundings(workspace), signal: context.signal, output });
      const [text, untrusted] = [output.text().trimEnd(), readsWeb(command)];
      if (output.overflowed) {
        const note = "[cut: it printed more than TOOL_OUTPUT_MAX_KB and was stopped]";
        return { text: `${text}\n${note}`, outcome: status === 0 ? "done" : "unknown", untrusted };
      }
      if (status === 0) return { text: text || "It ran and printed nothing.", untrusted };
      const end = typeof status === "string" ? `was ended by ${status}` : `failed with status ${status}`;
      const hint = config.SHELL_POLICY !== "full" && text.includes("*") ? " The allowlist does not expand *." : "";
      return { text: `The command ${end}.${hint}\n${text}`.trim(), outcome: "failed", untrusted };
    },
  });
  const tools = [shell, ...jobTools(services)];
  // SHELL_ALLOW is live, so it is looked over at each use.
  return async () => {
    warn("shell allowlist", allowlistProblem(config));
    return tools;
  };
}
