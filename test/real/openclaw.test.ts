import { expect, test, vi } from "vitest";
import { freePort } from "../support/basics.js";
import { fakeBoard } from "../support/board.js";
import { cli } from "../support/cli.js";
import { openclaw } from "./support/openclaw.js";

const TOKEN = "test-token-0123456789abcdef";

/** OpenClaw takes a quarter of a minute to start. */
const patiently = (check) => vi.waitFor(check, { timeout: 120_000, interval: 500 });
const nodes = async (mote, ...args) => JSON.parse((await mote.run(["nodes", ...args, "--json"])).stdout);

test("a node pairs with the OpenClaw gateway, serves its calls, and returns with its device token alone", async () => {
  const port = await freePort();
  const claw = openclaw({ port, token: TOKEN, allow: ["device_set", "device_get", "get_current_time"] });
  claw.start(["gateway", "run"]);
  await patiently(async () => expect((await fetch(`http://127.0.0.1:${port}/readyz`)).status).toBe(200));

  const board = fakeBoard({ Fan: { type: "gpio_out", line: 17 } });
  const shed = { MOTE_HUB_URL: `ws://127.0.0.1:${port}`, MOTE_NODE_NAME: "shed" };
  const mote = cli({ PATH: board.path, MOTE_BOARD: "rig", MOTE_SYSTEM_ROOT: board.root, ...shed }, board);
  const joined = () =>
    patiently(async () => {
      const [hub] = await nodes(mote, "list");
      expect(hub).toMatchObject({ kind: "self", online: true });
      return hub.id;
    });
  const first = await mote.serve({ MOTE_HUB_TOKEN: TOKEN });
  const id = await joined();
  const [request] = await claw.json("nodes", "pending");
  expect(request).toMatchObject({ nodeId: id, displayName: "shed" });
  await claw.json("nodes", "approve", request.requestId);

  const invoke = (command, params) =>
    claw.json("nodes", "invoke", "--node", id, "--command", command, "--params", JSON.stringify(params));
  const on = await invoke("device_set", { name: "Fan", action: "on" });
  expect(on).toMatchObject({ ok: true, payload: { text: "Turned on the Fan." } });
  expect(board.levels(17)).toBe("01");
  const { nodePluginTools } = await claw.json("nodes", "describe", "--node", id);
  expect(nodePluginTools.map(({ command }) => command)).toContain("device_set");

  await first.kill();
  await mote.serve();
  await joined();
  expect((await invoke("device_get", { name: "Fan" })).payload.text).toContain("is off");
});

test("OpenClaw's node pairs with a hub, and runs its command", async () => {
  const port = await freePort();
  const mote = cli({ MOTE_HUB: "true" });
  await mote.serve({ MOTE_WS_PORT: String(port) }, { wait: false });
  const where = ["--host", "127.0.0.1", "--port", String(port), "--display-name", "Laptop"];
  openclaw({ port, token: TOKEN }).start(["node", "run", ...where], { OPENCLAW_GATEWAY_TOKEN: TOKEN });

  const { requestId } = await patiently(async () => {
    const [request] = await nodes(mote, "pending");
    expect(request).toMatchObject({ kind: "openclaw" });
    return request;
  });
  await nodes(mote, "approve", requestId);
  await patiently(async () => expect(await nodes(mote, "list")).toMatchObject([{ name: "laptop", online: true }]));

  const { status, stdout } = await mote.run(["nodes", "invoke", "laptop", "system.which", '{"bins":["sh"]}', "--yes"]);
  expect([status, stdout]).toEqual([0, expect.stringContaining("/bin/sh")]);
  const failure = await nodes(mote, "invoke", "laptop", "system.run", '{"command":["false"]}', "--yes");
  expect(failure).toMatchObject({ outcome: "failed", text: expect.stringContaining('"exitCode":1') });
  await nodes(mote, "revoke", "laptop");
  expect(await nodes(mote, "list")).toEqual([]);
});
