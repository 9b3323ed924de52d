import { spawn } from "node:child_process";
import { on, once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { WebSocket } from "ws";
import { packagePath } from "../../../src/kernel/paths.js";
import { freePort } from "./mosquitto.js";

const START_WAIT_MS = 240_000;

/**
 * Starts the real server on a free loopback port. The caller stops it. `config` is configuration.yaml as an object,
 * such as `{ demo: {} }`; with none, the server has no devices.
 */
export async function startHomeAssistant({ config = {} } = {}) {
  const python = process.env.HOME_ASSISTANT_PYTHON;
  if (!python) throw new Error("Set HOME_ASSISTANT_PYTHON to a Python that has Home Assistant. .ci/run installs one.");
  const port = await freePort();
  const folder = mkdtempSync(join(tmpdir(), "mote-home-assistant-"));
  const args = [packagePath("test/real/support/serve.py"), folder, String(port), JSON.stringify(config)];
  let running;
  let output = "";

  const server = {
    url: `http://127.0.0.1:${port}`,
    /** An administrator's. */
    get token() {
      return readFileSync(join(folder, "token"), "utf8");
    },
    get userToken() {
      return readFileSync(join(folder, "user-token"), "utf8");
    },
    output: () => output,

    /** GET, or POST when there is a body. */
    async rest(path, body?) {
      const response = await fetch(`${server.url}/api/${path}`, {
        method: body ? "POST" : "GET",
        headers: { authorization: `Bearer ${server.token}` },
        body: JSON.stringify(body),
      });
      if (!response.ok) throw new Error(`${path}: ${response.status} ${await response.text()}`);
      return response.json();
    },

    /** One WebSocket command. Resolves to its result. */
    async call(type, fields = {}) {
      const socket = new WebSocket(`ws://127.0.0.1:${port}/api/websocket`);
      try {
        for await (const [data] of on(socket, "message", { signal: AbortSignal.timeout(60_000) })) {
          const frame = JSON.parse(data);
          if (frame.type === "auth_required") socket.send(JSON.stringify({ type: "auth", access_token: server.token }));
          else if (frame.type === "auth_ok") socket.send(JSON.stringify({ id: 1, type, ...fields }));
          else if (frame.success) return frame.result;
          else throw new Error(`${type}: ${data}`);
        }
      } finally {
        socket.terminate();
      }
    },

    /** Adds an integration, giving `answers` to its one form. */
    async addIntegration(handler, answers = {}) {
      const { flow_id } = await server.rest("config/config_entries/flow", { handler });
      const step = await server.rest(`config/config_entries/flow/${flow_id}`, answers);
      if (step.result?.state !== "loaded") throw new Error(`${handler} was not added: ${JSON.stringify(step)}`);
    },

    /** Connects it to a broker that is listening on loopback. */
    addMqtt: (brokerPort) =>
      server.addIntegration("mqtt", {
        broker: "127.0.0.1",
        port: brokerPort,
        protocol: "5",
        other_settings: { set_client_cert: false, set_ca_cert: "off", transport: "tcp" },
      }),

    /** Starts it again after `halt`, with the same port, tokens and registries. */
    async start() {
      const child = spawn(python, args, { stdio: ["ignore", "ignore", "pipe"] });
      const kill = () => child.kill("SIGKILL");
      process.once("exit", kill);
      child.stderr.on("data", (chunk) => {
        output += chunk;
      });
      running = { child, gone: once(child, "close").finally(() => process.off("exit", kill)) };
      const deadline = performance.now() + START_WAIT_MS;
      while ((await server.rest("config").catch(() => ({}))).state !== "RUNNING") {
        if (child.exitCode !== null || performance.now() > deadline) {
          await server.stop();
          throw new Error(`Home Assistant did not start:\n${output}`);
        }
        await sleep(200);
      }
    },
    /** Lets it save what it knows and exit. */
    async halt() {
      running.child.kill("SIGTERM");
      await running.gone;
    },
    async restart() {
      await server.halt();
      await server.start();
    },
    /** Ends it for good. */
    async stop() {
      running.child.kill("SIGKILL");
      await running.gone;
      rmSync(folder, { recursive: true, force: true });
    },
  };
  await server.start();
  return server;
}
