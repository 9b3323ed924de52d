import { once } from "node:events";
import { readdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { eventually, testBroker } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { mockLlm } from "../support/mock-llm.js";

const containing = (text) => expect.stringContaining(text);

it("is what every command talks to, and reads no terminal", async () => {
  const broker = await testBroker();
  const lamp = { name: "Lamp", cmd_t: "lamp/set", stat_t: "lamp/state" };
  await broker.publish("homeassistant/light/lamp/config", lamp, { retain: true });
  await broker.publish("homeassistant/light/bad/config", "{", { retain: true });
  broker.onPublish("lamp/set", ({ payload }) => broker.publish("lamp/state", payload));
  const { run, serve } = cli();
  const service = await serve({ MOTE_MQTT_URL: broker.url, MOTE_MQTT_PASSWORD: "hunter2", MOTE_MQTT_USERNAME: "me" });
  service.child.stdin.end("turn off the lamp\n");

  expect(await run("ask turn on the lamp")).toMatchObject({ status: 0, stdout: "Turned on the Lamp.\n", stderr: "" });
  const [devices, doctor, second] = await Promise.all([
    run("devices"),
    run("doctor --json"),
    run("run --set WS_PORT=0"),
  ]);
  expect(devices.stdout).toMatch(/Lamp +light +on .*\nskipped .*bad.*JSON/);
  expect(JSON.parse(doctor.stdout)).toContainEqual({
    check: "devices",
    result: "warn",
    detail: containing("1 skipped"),
  });
  expect(second).toMatchObject({ status: 1, stderr: containing("Another Mote process owns") });
  expect(await service.kill()).toMatchObject({ status: 0, stdout: "", stderr: containing("MQTT_PASSWORD=********") });
  expect(broker.payloads("lamp/set")).toEqual(["ON"]);
});

it("takes up live settings and another model, and says what needs a restart", async () => {
  const { run, serve, home } = cli({ MOTE_LLM_LOCAL_MODEL: "" });
  writeFileSync(join(home, "config.json"), '{"LLM_LOCAL_MODEL": "none"}');
  const model = join(home, "other.gguf");
  writeFileSync(model, "not a model");
  const service = await serve();
  expect((await run("config set REFLEX false")).stderr).toContain("now uses REFLEX");
  expect((await run("config set POOL_BLOCKS 3")).stderr).toContain("Restart the service to apply POOL_BLOCKS");
  expect((await run(["model", "use", model])).stderr).toContain("now uses LLM_LOCAL_MODEL");
  expect(await run("ask who wrote Hamlet")).toMatchObject({ status: 1, stderr: containing(`${model} is not a GGUF`) });
  writeFileSync(join(home, "config.json"), "{");
  service.child.kill("SIGHUP");
  await eventually(() => expect(service.stderr).toContain("not reloaded"));
  expect(await service.get("/readyz")).toBe(200);
});

it("starts again after kill -9", async () => {
  const { serve, home } = cli();
  await (await serve()).kill("SIGKILL");
  expect(readdirSync(home)).toContain("mote.sock");
  expect((await (await serve()).kill()).status).toBe(0);
  expect(readdirSync(home)).not.toContain("mote.sock");
});

it("waits for a command that holds the data folder", async () => {
  const { start, serve } = cli();
  const chat = start(["chat"]);
  chat.child.stdin.write("what time is it\n");
  await eventually(() => expect(chat.stdout).toContain("It is"));
  const service = await serve({}, { wait: false });
  await eventually(() => expect(service.stderr).toContain("waiting for another mote command"));
  chat.child.stdin.end();
  await eventually(async () => expect(await service.get("/readyz")).toBe(200));
});

it("is not ready while its broker hangs, and exits 0 on SIGTERM during that start", async () => {
  const silent = createServer((socket) => socket.resume().on("error", () => {})).listen(0, "127.0.0.1");
  onTestFinished(() => void silent.close());
  await once(silent, "listening");
  const service = await cli().serve({ MOTE_MQTT_URL: `mqtt://127.0.0.1:${silent.address().port}` }, { wait: false });
  await eventually(async () => expect(await service.get("/healthz")).toBe(200));
  expect(await service.get("/readyz")).toBe(503);
  expect((await service.kill()).status).toBe(0);
});

it("exits 0 on SIGTERM in the middle of a turn, and ends that turn", async () => {
  const llm = await mockLlm(["hang"]);
  const { run, serve } = cli();
  const service = await serve({ MOTE_LLM_REMOTE_URL: llm.url });
  const asking = run("ask tell me a story");
  await eventually(() => expect(llm.requests).toHaveLength(1));
  expect((await service.kill()).status).toBe(0);
  expect(await asking).toMatchObject({ status: 1, stderr: containing("shutting down") });
});

it("says which of a command's variables differ from its own settings, and so have no effect", async () => {
  const { run, serve } = cli({ MOTE_MQTT_PASSWORD: "hunter2" });
  await serve();
  const [same, other] = await Promise.all([
    run("tools", { env: { MOTE_SHELL_POLICY: "Allowlist" } }),
    run("tools", { env: { MOTE_SHELL_POLICY: "deny", MOTE_MQTT_PASSWORD: "another" } }),
  ]);
  expect(same).toMatchObject({ status: 0, stderr: "" });
  expect(other.stderr).toMatch(/MOTE_SHELL_POLICY and MOTE_MQTT_PASSWORD have no effect/);
});
