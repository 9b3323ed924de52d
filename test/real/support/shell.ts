import { spawn } from "node:child_process";
import { once } from "node:events";
import { packagePath } from "../../../src/kernel/paths.js";

/** This shell's variables, less those through which the npm script that runs the tests would steer another npm. */
const inherited = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^(npm_|MOTE_|NODE_ENV)/.test(name)),
);

/** Runs a program to its end, and fails unless it exits 0. Resolves to its stdout. */
export async function run(program, args, { cwd = packagePath(), env = {}, input = "" } = {}) {
  const child = spawn(program, args, { cwd, env: { ...inherited, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] += text;
    });
  }
  child.stdin.on("error", () => {}).end(input);
  const [status] = await once(child, "close");
  if (status !== 0) throw new Error(`${program} ${args.join(" ")} exited ${status}:\n${output.stdout}${output.stderr}`);
  return output.stdout;
}
