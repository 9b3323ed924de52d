import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as delay } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../support/basics.js";
import { fakeBoard } from "../support/board.js";
import { eventually, testBroker } from "../support/broker.js";
import { cli } from "../support/cli.js";
import { pullModel } from "./support/model.js";

const json = async (mote, ...args) => JSON.parse((await mote.run([...args, "--json"])).stdout);

/** A Pi Zero 2 W with a fan on line 17. */
function shed(env = {}) {
  const board = fakeBoard({});
  const hardware = { Fan: { type: "gpio_out", line: 17 } };
  board.write("../boards/rig.json", JSON.stringify({ extends: "pi-zero-2w", hardware }));
  const rig = { PATH: board.path, MOTE_BOARD: "rig", MOTE_SYSTEM_ROOT: board.root };
  return { board, node: cli({ ...rig, MOTE_NODE_NAME: "shed", MOTE_NODE_AREA: "Shed", ...env }, board) };
}

async function house(env = {}) {
  const port = await freePort();
  const hub = cli({ MOTE_HUB: "true", MOTE_WS_PORT: String(port), ...env });
  const service = hub.start(["run"]);
  await eventually(() => expect(service.stderr).toContain("listening on"));
  const sawFan = () =>
    eventually(async () => expect((await json(hub, "devices")).devices).toMatchObject([{ available: true }]));
  return { hub, service, port, sawFan };
}

/** A way to the hub that can be cut, and is then down until `isDown` is cleared. */
async function roadTo(port) {
  const sockets = [];
  const server = createServer((near) => {
    if (road.isDown) return near.destroy();
    const far = connect(port, "127.0.0.1");
    sockets.push(near, far);
    for (const [from, to] of [
      [near, far],
      [far, near],
    ])
      from
        .on("error", () => {})
        .on("close", () => to.destroy())
        .pipe(to);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const cut = () => {
    road.isDown = true;
    for (const socket of sockets.splice(0)) socket.destroy();
  };
  const road = { url: `ws://127.0.0.1:${server.address().port}`, isDown: false, cut };
  return road;
}

test("the hub's rules and timers work on nodes through lost links and restarts", async () => {
  const { hub, service, port } = await house({ MOTE_RULE_COOLDOWN_S: "0" });
  const [road, broker] = [await roadTo(port), await testBroker()];
  const joining = async () => ({ MOTE_HUB_URL: road.url, MOTE_HUB_TOKEN: (await json(hub, "nodes", "code")).code });
  const door = (state) => broker.publish("door", state, { retain: true });
  const sensor = { name: "Door", device_class: "door", state_topic: "door" };
  await broker.publish("homeassistant/binary_sensor/door/config", sensor, { retain: true });
  await door("OFF");
  const { board, node } = shed(await joining());
  const porch = cli({ ...(await joining()), MOTE_NODE_NAME: "porch", MOTE_MQTT_URL: broker.url });
  const [, porchService] = [await node.serve(), await porch.serve()];
  const sees = (...online) =>
    eventually(async () => {
      const { devices } = await json(hub, "devices");
      expect(devices.map(({ available }) => available).sort()).toEqual(online);
    });
  const driven = (levels) => eventually(() => expect(board.levels(17)).toBe(levels));
  await sees(true, true);

  expect(await json(hub, "ask", "when the porch door opens, turn on the shed fan")).toMatchObject({
    expects: "approval",
  });
  await hub.run("ask yes");
  await door("ON");
  await driven("01");
  await hub.run(["ask", "turn on the shed fan for 2 seconds"]);
  road.cut();
  await delay(2500);
  expect(board.levels(17)).toMatch(/1$/);
  road.isDown = false;
  await eventually(() => expect(board.levels(17)).toMatch(/10$/));
  await sees(true, true);

  // The door is still open, and neither a new link nor a new hub takes that for its opening.
  const before = board.levels(17);
  await service.kill("SIGKILL");
  const restarted = hub.start(["run"]);
  await eventually(() => expect(restarted.stderr).toMatch(/joined.*joined/s));
  await sees(true, true);
  expect(board.levels(17)).toBe(before);
  await door("OFF");
  await delay(200);
  await door("ON");
  await driven(`${before}1`);

  const chat = porch.start(["chat"]);
  await porch.run(["ask", "turn off the shed fan in 2 seconds"]);
  await eventually(() => expect(chat.stdout + chat.stderr).toContain("Turned off the Fan"));
  await chat.kill();

  await porchService.kill();
  await broker.stop();
  await porch.serve({}, { wait: false });
  await eventually(async () =>
    expect((await json(hub, "ask", "is the porch door open?")).content).toContain("porch cannot reach"),
  );
  await sees(false, true);
});

test("a request at the hub switches the pin of an approved node, until that node is revoked", async () => {
  const { hub, port, sawFan } = await house();
  const { board, node } = shed({ MOTE_HUB_URL: `ws://127.0.0.1:${port}` });
  await node.serve({}, { wait: false });
  await eventually(async () => expect(await json(hub, "nodes", "pending")).toHaveLength(1));
  const [{ id }] = await json(node, "nodes", "list");
  expect((await hub.run(["nodes", "approve", id.slice(0, 12)])).status).toBe(0);
  await sawFan();

  expect(await json(hub, "ask", "turn on the shed fan")).toMatchObject({
    tier: "reflex",
    actions: [{ outcome: "confirmed" }],
  });
  expect(board.levels(17)).toBe("01");
  const off = await hub.run(["nodes", "invoke", "shed", "device_set", '{"name":"Fan","action":"off"}']);
  expect([off.status, board.levels(17)]).toEqual([0, "010"]);
  const shell = await hub.run(["nodes", "invoke", "shed", "run_shell", '{"command":"date"}', "--yes"]);
  expect([shell.status, shell.stderr]).toEqual([1, expect.stringContaining("NODE_TOOLS")]);

  await hub.run("nodes revoke shed");
  await eventually(async () => expect(await json(node, "nodes", "list")).toMatchObject([{ online: false }]));
  expect((await json(hub, "devices")).devices).toEqual([]);
});

test("a node with no model joins by code over TLS, borrows the hub's, and still obeys once the hub is dead", async () => {
  const models = {
    MOTE_LLM_LOCAL_MODEL: await pullModel(),
    MOTE_INTERPRETER_MODEL: "none",
    MOTE_EMBEDDING_MODEL: "none",
  };
  const { hub, service, sawFan } = await house({ MOTE_WS_TLS: "true", ...models });
  const { board, node } = shed();
  const { stdout } = await hub.run("nodes code");
  const commands = [...stdout.matchAll(/^\s*mote (config set .*)$/gm)].map(([, command]) => command);
  expect(commands.join()).toMatch(/HUB_URL wss:.*HUB_FINGERPRINT.*HUB_TOKEN/);
  for (const command of commands) expect((await node.run(command)).status).toBe(0);
  await node.serve();
  await sawFan();

  const answer = await json(node, "ask", "What is the capital of France?");
  expect(answer).toMatchObject({ type: "response", content: expect.stringContaining("Paris") });

  await service.kill("SIGKILL");
  expect(await json(node, "ask", "turn on the fan")).toMatchObject({ tier: "reflex", content: "Turned on the Fan." });
  expect(board.levels(17)).toBe("01");
  expect((await json(node, "ask", "What is the capital of Spain?")).content).toMatch(/hub/i);
});
