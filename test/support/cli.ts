import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { freePort, tempFolder } from "./basics.js";
import { eventually } from "./broker.js";

/**
 * The built `mote` command, with a data folder of its own and no model. `shared` variables go to every run.
 * Whatever is still running when the current test ends is killed.
 */
export function cli(shared = {}, { home = tempFolder(), bin = packagePath("dist", "mote.cjs") } = {}) {
  /** Starts a command and leaves its stdin open. `done` resolves to `{ status, signal, stdout, stderr }`. */
  function start(args, env = {}) {
    const own = { MOTE_HOME: home, MOTE_LLM_LOCAL_MODEL: "none", XDG_CACHE_HOME: join(home, "cache") };
    const child = spawn(process.execPath, [bin, ...args], {
      env: { PATH: process.env.PATH, ...own, ...shared, ...env },
    });
    const running = { child, stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (running[name] += text));
    child.stdin.on("error", () => {});
    running.done = once(child, "close").then(([status, signal]) => ({
      status,
      signal,
      stdout: running.stdout,
      stderr: running.stderr,
    }));
    running.kill = (signal = "SIGTERM") => {
      child.kill(signal);
      return running.done;
    };
    onTestFinished(() => running.kill("SIGKILL"));
    return running;
  }

  /** Runs a command to its end. A string is split at spaces. */
  function run(args, { env, input = "" } = {}) {
    const { child, done } = start(typeof args === "string" ? args.split(" ") : args, env);
    child.stdin.end(input);
    return done;
  }

  /** Starts `mote run` on a free port and, unless `wait` is false, waits for /readyz. */
  async function serve(env = {}, { wait = true } = {}) {
    const port = await freePort();
    const service = start(["run"], { MOTE_WS_PORT: String(port), ...env });
    service.get = async (path) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;
    if (wait) await eventually(async () => expect(await service.get("/readyz")).toBe(200));
    return service;
  }

  return { home, start, run, serve };
}
