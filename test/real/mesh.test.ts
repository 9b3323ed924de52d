import { expect, test } from "vitest";
import { freePort } from "../support/basics.js";
import { fakeBoard } from "../support/board.js";
import { eventually } from "../support/broker.js";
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
