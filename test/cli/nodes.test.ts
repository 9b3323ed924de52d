import { expect, it, vi } from "vitest";
import { dispatch } from "../../src/cli/dispatch.js";
import { meshFindings } from "../../src/cli/mesh-findings.js";
import { tempFolder } from "../support/basics.js";
import { eventually } from "../support/broker.js";
import { startMote } from "../support/mote.js";

/** Runs `mote nodes` in this process. */
async function nodes(folder, ...args) {
  const output = { stdout: "", stderr: "" };
  vi.stubEnv("MOTE_HOME", folder);
  const spies = ["stdout", "stderr"].map((name) =>
    vi.spyOn(process[name], "write").mockImplementation((text) => {
      output[name] += text;
      return true;
    }),
  );
  try {
    return { status: await dispatch(["nodes", ...args]), ...output };
  } finally {
    for (const spy of spies) spy.mockRestore();
    vi.unstubAllEnvs();
  }
}

const json = async (...command) => JSON.parse((await nodes(...command, "--json")).stdout);

it("pairs by code, calls only that node's device, and revokes with no service", async () => {
  const hub = await startMote({ WS: true, WS_PORT: 0, HUB: true });
  const own = hub.add("switch", "Fan", { id: "house-fan" });
  const { code, url } = await json(hub.folder, "code");
  const node = await startMote({ HUB_URL: url, HUB_TOKEN: code, NODE_NAME: "Shed" });
  const lent = node.add("switch", "Fan");
  await eventually(() => expect(hub.runtime.home.devices).toHaveLength(2));
  const [{ id }] = await json(node.folder, "list");
  const [{ name, ...listed }] = await json(hub.folder, "list");
  expect(listed).toMatchObject({ id, kind: "mote", online: true, devices: 1, tools: [`${name}__get_current_time`] });
  expect((await nodes(hub.folder, "list")).stdout).toMatch(/^shed +mote +- +online +1 +1 +0 s/m);

  const set = (args) => json(hub.folder, "invoke", id.slice(0, 6), "device_set", JSON.stringify(args));
  expect(await set({ name: "fan", action: "on" })).toMatchObject({ outcome: "confirmed" });
  for (const args of [{ name: own.id }, { kind: "switch" }, { name: [] }, { name: "Fan", area: "Attic" }]) {
    expect(await set({ ...args, action: "off" })).toMatchObject({ outcome: "refused" });
  }
  expect([own.sent.length, lent.sent.length]).toEqual([0, 1]);
  expect(await nodes(hub.folder, "invoke", name, "get_current_time")).toMatchObject({ status: 0 });
  expect(await nodes(hub.folder, "invoke", name, "run_shell")).toMatchObject({ status: 1, stdout: "" });

  await hub.runtime.stop();
  expect(await json(hub.folder, "list")).toMatchObject([{ id, online: false }]);
  expect(await json(hub.folder, "revoke", name)).toEqual({ id, name, wasPaired: true });
  expect(await json(hub.folder, "list")).toEqual([]);
});

it("names the fix when there is no hub", async () => {
  const { status, stderr } = await nodes(tempFolder(), "code");
  expect([status, stderr]).toEqual([1, expect.stringContaining("mote config set HUB true")]);
});

it("has doctor warn of waiting nodes, skew and links in the clear", () => {
  const warnings = (mesh, config) =>
    meshFindings({ isService: true, nodes: [], pending: [], ...mesh }, config).flatMap(({ result, detail }) =>
      result === "ok" ? [] : detail,
    );
  const hub = { urls: ["ws://192.0.2.1:1"], isLoopback: false };
  const busy = { hub, pending: [{ name: "attic" }], nodes: [{ name: "shed", online: true, skewS: -90 }] };
  expect(warnings(busy, { HUB: true }).join()).toMatch(/attic.*skew.*shed.*WS_TLS/);
  expect(warnings({ hub: { ...hub, fingerprint: "AB" } }, { HUB: true })).toEqual([]);
  const countFor = (url) => warnings({ self: { hub: url, online: true } }, {}).length;
  expect(["ws://[::1]:1", "wss://192.0.2.1", "ws://127.0.0.1.example"].map(countFor)).toEqual([0, 0, 1]);
});
