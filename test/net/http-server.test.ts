import { once } from "node:events";
import { request } from "node:http";
import { connect } from "node:net";
import { expect, it, onTestFinished } from "vitest";
import { PIPELINED_MAX, PLAIN_CONNECTIONS_MAX, startHttpPort } from "../../src/kernel/net/http-server.js";
import { memoryLog, testConfig } from "../support/basics.js";

async function start(settings) {
  const config = await testConfig({ WS_PORT: 0, WS_TOKEN: "secret", ...settings });
  const state = { ready: false };
  const http = await startHttpPort({ config, log: memoryLog(), ready: () => state.ready });
  onTestFinished(() => http.stop());
  const status = async (path, headers = {}, method = "GET") => {
    const sent = request({ host: "127.0.0.1", port: http.port, path, method, headers, agent: false }).end();
    const [response] = await once(sent, "response");
    return response.resume().statusCode;
  };
  return { config, state, http, status };
}

const upgrade = (protocol) => ({ Connection: "Upgrade", Upgrade: protocol });

it("answers health checks without a token", async () => {
  const { state, status } = await start();
  expect([await status("/healthz"), await status("/readyz")]).toEqual([200, 503]);
  state.ready = true;
  expect(await status("/readyz?verbose")).toBe(200);
  expect(await status("/readyz", {}, "HEAD")).toBe(200);
  expect(await status("/readyz", upgrade("h2c"))).toBe(200);
});

it("wants the current token for everything else", async () => {
  const { config, status } = await start();
  const statusFor = (Authorization) => status("/other", { Authorization });
  expect([await status("/"), await status("//"), await status("/healthz", {}, "POST")]).toEqual([401, 401, 401]);
  for (const header of ["Bearer secre", "Bearer secrets", "Basic secret", "secret", "Bearer"]) {
    expect(await statusFor(header)).toBe(401);
  }
  expect([await statusFor("Bearer secret"), await statusFor("bearer secret")]).toEqual([404, 404]);
  config.WS_TOKEN = "newer";
  expect([await statusFor("Bearer secret"), await statusFor("Bearer newer")]).toEqual([401, 404]);
  config.WS_TOKEN = "";
  expect([await statusFor("Bearer "), await statusFor("")]).toEqual([401, 401]);
});

it("hands only an owner's upgrade to the handler, until it is released", async () => {
  const { http, status } = await start();
  const release = http.onUpgrade((_request, socket) => socket.end("HTTP/1.1 418 Teapot\r\n\r\n"));
  const owner = { ...upgrade("websocket"), Authorization: "Bearer secret" };
  expect([await status("/", upgrade("websocket")), await status("/", owner)]).toEqual([401, 418]);
  release();
  expect(await status("/", owner)).toBe(404);
});

it("makes room by dropping the oldest idle connection, and survives one that is not HTTP", async () => {
  const { http, status } = await start();
  const idle = [];
  for (let n = 0; n < PLAIN_CONNECTIONS_MAX; n++) {
    idle.push(connect(http.port, "127.0.0.1").resume());
    await once(idle[n], "connect");
  }
  onTestFinished(() => idle.map((socket) => socket.destroy()));
  const [code] = await Promise.all([status("/healthz"), once(idle[0], "close")]);
  expect(code).toBe(200);
  await once(idle[1].end("\x16\x03\x01 hello\r\n\r\n"), "close");
  expect(await status("/healthz")).toBe(200);
});

it("names WS_PORT when the port is taken", async () => {
  const { http } = await start();
  await expect(start({ WS_PORT: http.port })).rejects.toThrow(/is taken.*WS_PORT/);
});

it("takes a connection's requests one at a time, and drops it if too many wait", async () => {
  const held = [];
  const config = await testConfig({ WS_PORT: 0 });
  const web = async (_request, response) => held.push(response) > 0;
  const http = await startHttpPort({ config, log: memoryLog(), ready: () => true, web });
  onTestFinished(() => http.stop());
  const socket = connect(http.port, "127.0.0.1").on("error", () => {});
  const ask = (count) => socket.resume().write("GET /list HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".repeat(count));
  ask(PIPELINED_MAX + 1);
  await expect.poll(() => held.length, { interval: 2 }).toBe(1);
  held[0].setTimeout(30_000).end();
  await expect.poll(() => held.length, { interval: 2 }).toBe(2);
  expect(held[1].socket.timeout).toBe(0);
  ask(2);
  await new Promise((closed) => socket.on("close", closed));
  expect(held).toHaveLength(2);
});
