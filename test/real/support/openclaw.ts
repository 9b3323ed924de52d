import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { tempFolder } from "../../support/basics.js";

const cache = process.env.XDG_CACHE_HOME ?? join(homedir(), ".cache");
const root = process.env.OPENCLAW_PEER ?? join(cache, "mote-ci", "openclaw-2026.9.6");

// Left to itself it calls home for updates and a model catalogue, announces itself, and tries SSH to nodes that ask to pair.
const QUIET_ENV = {
  OPENCLAW_DISABLE_BONJOUR: "1",
  OPENCLAW_SKIP_CHANNELS: "1",
  OPENCLAW_NO_AUTO_UPDATE: "1",
  OPENCLAW_OFFLINE: "1",
  OPENCLAW_NO_RESPAWN: "1",
  DO_NOT_TRACK: "1",
};
const quietConfig = (port, token, allow) => ({
  gateway: {
    mode: "local",
    bind: "loopback",
    port,
    auth: { mode: "token", token },
    nodes: { pairing: { autoApproveLocal: true, sshVerify: false }, commands: { allow } },
  },
  update: { checkOnStart: false },
  telemetry: { enabled: false },
  discovery: { mdns: { mode: "off" } },
  models: { catalogRefresh: { enabled: false } },
  agents: { defaults: { heartbeat: { every: "0m" } } },
  nodeHost: { autoUpdate: { enabled: false }, browserProxy: { enabled: false } },
});

/**
 * The real `openclaw` command, with a home of its own. Its gateway is on `port`, and lets nodes offer the commands in
 * `allow`. Whatever is still running when the current test ends is killed.
 */
export function openclaw({ port, token, allow = [] }) {
  if (!existsSync(join(root, "installed"))) throw new Error(`OpenClaw is not in ${root}. Install it as .ci/run does.`);
  const home = tempFolder();
  mkdirSync(join(home, ".openclaw"));
  const config = { ...quietConfig(port, token, allow), logging: { file: join(home, "openclaw.log") } };
  writeFileSync(join(home, ".openclaw", "openclaw.json"), JSON.stringify(config));
  const env = { ...QUIET_ENV, HOME: home, TMPDIR: home, PATH: `${root}/node/bin:${process.env.PATH}` };

  function start(args, extra = {}) {
    // In a group of its own, because the gateway has helper processes.
    const child = spawn(join(root, "node_modules/.bin/openclaw"), args, {
      cwd: home,
      env: { ...env, ...extra },
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    const running = { stdout: "", stderr: "", done: once(child, "close") };
    for (const name of ["stdout", "stderr"])
      child[name].setEncoding("utf8").on("data", (text) => (running[name] += text));
    onTestFinished(async () => {
      if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid, "SIGKILL");
      await running.done;
    });
    return running;
  }

  /** Runs a command to its end, and fails unless it exits 0. */
  async function json(...args) {
    const running = start([...args, "--json"]);
    const [status] = await running.done;
    if (status !== 0)
      throw new Error(`openclaw ${args.join(" ")} exited ${status}:\n${running.stdout}${running.stderr}`);
    return JSON.parse(running.stdout);
  }

  return { start, json };
}
