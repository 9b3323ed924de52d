import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { promisify } from "node:util";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { packagePath } from "../../src/kernel/paths.js";
import { freePort } from "../support/basics.js";
import { cli } from "../support/cli.js";

const EVERYTHING = packagePath("node_modules", "@modelcontextprotocol", "server-everything", "dist", "index.js");
const TOKEN = "a-token-for-the-tests";
const support = (name) => packagePath("test", "real", "support", name);
const soon = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });

async function startEverything(transport, port) {
  const args = ["--require", support("loopback-only.cjs"), EVERYTHING, transport];
  const child = spawn(process.execPath, args, { env: { PORT: String(port) }, stdio: "ignore" });
  const ended = once(child, "exit");
  const stop = () => (child.kill("SIGKILL") ? ended : undefined);
  onTestFinished(stop);
  await soon(() => fetch(`http://127.0.0.1:${port}/`));
  return stop;
}

describe("Mote as a client", () => {
  test.each([["stdio"], ["streamableHttp", "mcp"], ["sse", "sse"]])(
    "uses server-everything over %s",
    async (...way) => {
      const [transport, path] = way;
      const mote = cli({ MOTE_TOOL_TIMEOUT_S: "3" });
      const port = await freePort();
      const stop = path && (await startEverything(transport, port));
      const target = path ? [`http://127.0.0.1:${port}/${path}`] : ["--", process.execPath, EVERYTHING, transport];
      const call = (name, args = {}) => mote.run(["tools", "call", `all_${name}`, JSON.stringify(args)]);
      const service = await mote.serve();

      const added = await mote.run(["mcp", "add", "all", ...target]);
      expect(added).toMatchObject({ status: 0, stdout: expect.stringContaining("all_echo") });
      const [listed] = JSON.parse((await mote.run("mcp list --json")).stdout);
      expect(listed).toMatchObject({ name: "all", state: "ready" });
      expect(listed.tools).toBeGreaterThan(10);
      expect((await call("echo", { message: "héllo" })).stdout).toBe("Echo: héllo\n");
      expect((await call("get-tiny-image")).stdout).toMatch(/\n\[image, image\/png, \d+ bytes\]\n$/);
      expect((await call("get-sum", { a: "x" })).status).toBe(1);
      const slow = await call("trigger-long-running-operation", { duration: 20, steps: 2 });
      expect(slow).toMatchObject({ status: 1, stderr: expect.stringContaining("TOOL_TIMEOUT_S") });
      if (stop) {
        await stop();
        expect((await call("echo", { message: "x" })).status).toBe(1);
        await startEverything(transport, port);
      }
      expect((await call("get-sum", { a: 2, b: 3 })).stdout).toContain("5");

      expect((await service.kill()).status).toBe(0);
      expect((await call("echo", { message: "alone" })).stdout).toBe("Echo: alone\n");
      expect((await mote.run("mcp remove all")).status).toBe(0);
      expect((await call("echo", { message: "x" })).stderr).toContain("no tool named");
    },
  );

  test("uses a server that refuses the handshake of 2025", async () => {
    const build = () => {
      const server = new McpServer({ name: "new", version: "1" });
      const content = [{ type: "text", text: "Hello." }];
      server.registerTool("hello", { annotations: { readOnlyHint: true } }, () => ({ content }));
      return server;
    };
    const http = createServer(toNodeHandler(createMcpHandler(build, { legacy: "reject" }))).listen(0, "127.0.0.1");
    onTestFinished(() => void http.close());
    await once(http, "listening");
    const mote = cli();
    expect((await mote.run(`mcp add new http://127.0.0.1:${http.address().port}/`)).stderr).toBe("");
    expect((await mote.run("tools call new_hello")).stdout).toBe("Hello.\n");
  });

  test("adds no server that fails, and leaves none behind after kill -9", async () => {
    const mote = cli();
    const failed = await mote.run(["mcp", "add", "bad", "--", "sh", "-c", "echo no licence >&2"]);
    expect(failed).toMatchObject({ status: 1, stderr: expect.stringMatching(/not added.*no licence/) });
    const mock = packagePath("test", "support", "mcp-server.mjs");
    await mote.run(["mcp", "add", "m", "--", process.execPath, mock, "stubborn"]);
    const service = await mote.serve();
    const stat = `/proc/${JSON.parse((await mote.run("tools call m_env")).stdout).pid}/stat`;
    const isAlive = () => existsSync(stat) && !readFileSync(stat, "utf8").includes(") Z");
    expect(isAlive()).toBe(true);
    await service.kill("SIGKILL");
    await soon(() => expect(isAlive()).toBe(false));
  });
});

describe("Mote as a server", () => {
  const ways = ["stdio", "http"].flatMap((transport) => ["legacy", "auto"].map((mode) => [transport, mode]));

  test.each(ways)("serves the Python client over %s in %s mode", async (transport, mode) => {
    const python = process.env.MCP_PYTHON;
    expect(python, "Set MCP_PYTHON to a Python that has the package mcp.").toBeTruthy();
    const settings = { MOTE_APPROVAL: "always", MOTE_WS_TOKEN: TOKEN, MOTE_LLM_LOCAL_MODEL: "none" };
    const mote = cli(settings);
    const port = await freePort();
    let target = [process.execPath, packagePath("dist", "mote.cjs"), "mcp"];
    if (transport === "http") {
      const service = mote.start(["run"], { MOTE_WS_PORT: String(port) });
      await soon(async () => expect((await fetch(`http://127.0.0.1:${port}/readyz`)).status, service.stderr).toBe(200));
      target = [`http://127.0.0.1:${port}/mcp`, TOKEN];
    }
    const options = { env: { ...settings, MOTE_HOME: mote.home }, timeout: 60_000 };
    const { stdout } = await promisify(execFile)(python, [support("mcp-client.py"), mode, ...target], options);
    expect(JSON.parse(stdout)).toEqual({
      version: expect.stringMatching(mode === "auto" ? /^2026/ : /^2025/),
      tools: expect.arrayContaining(["get_current_time", "read_file", "run_shell"]),
      asked: [expect.stringContaining(`${mode}.txt`), expect.stringContaining(`${mode}.txt`)],
      errors: [true, true, false, false],
      text: expect.stringContaining("héllo"),
    });
  });

  const clientInfo = { name: "test", version: "1" };
  const hello = { method: "initialize", params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo } };
  const time = { method: "tools/call", params: { name: "get_current_time" } };
  const lineOf = (request, id) => `${JSON.stringify({ jsonrpc: "2.0", id, ...request })}\n`;
  const repliesIn = (stdout) => stdout.split("\n").slice(0, -1).map(JSON.parse);

  async function ask(running, request) {
    const id = repliesIn(running.stdout).length;
    running.child.stdin.write(lineOf(request, id));
    return soon(() => repliesIn(running.stdout)[id].result);
  }

  test("mote mcp answers a pipe, past a line that is not JSON, and then ends", async () => {
    const { status, stdout } = await cli().run("mcp", { input: `oops\n${[hello, time].map(lineOf).join("")}` });
    expect([status, ...repliesIn(stdout)]).toMatchObject([0, { id: 0 }, { id: 1, result: { isError: false } }]);
  });

  test("mote mcp shares its runtime, and takes over from one that leaves", async () => {
    const mote = cli();
    const first = mote.start(["mcp"]);
    await ask(first, hello);
    const second = mote.start(["mcp"]);
    await ask(second, hello);
    expect((await mote.run("tools call get_current_time")).status).toBe(0);
    first.child.stdin.end();
    expect((await first.done).status).toBe(0);
    expect((await ask(second, time)).isError).toBe(false);
    expect((await second.kill()).status).toBe(0);
  });

  test("mote mcp outlives the service, and lets it start again", async () => {
    const mote = cli();
    const service = await mote.serve();
    const running = mote.start(["mcp"]);
    await ask(running, hello);
    await service.kill("SIGKILL");
    expect((await ask(running, time)).isError).toBe(false);
    await mote.serve({ MOTE_APPROVAL: "always" });
    const write = { method: "tools/call", params: { name: "write_file", arguments: { path: "a", content: "b" } } };
    expect((await ask(running, write)).content[0].text).toContain("approval");
  });
});
