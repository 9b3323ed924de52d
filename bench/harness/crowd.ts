/**
 * Many nodes in one process: crowd.ts FOLDER URL CODE... Each is the product's own node, with its own key and socket.
 * It prints how many are connected whenever that changes.
 */
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod/mini";
import type { Services } from "../../src/api/index.js";
import { Control } from "../../src/home/control.js";
import type { DeviceSpec } from "../../src/home/device.js";
import { Home } from "../../src/home/home.js";
import { systemClock as clock } from "../../src/kernel/clock.js";
import { resolveConfig } from "../../src/kernel/config/layers.js";
import { createLog } from "../../src/kernel/log.js";
import { lendDevices } from "../../src/mesh/node/devices.js";
import { MeshNode } from "../../src/mesh/node/node.js";
import type { MeshParts } from "../../src/mesh/parts.js";
import { Journal } from "../../src/toolbox/journal.js";
import { Policy } from "../../src/toolbox/policy.js";
import { Registry } from "../../src/toolbox/registry.js";
import { defineTool } from "../../src/toolbox/tool.js";
import { Toolbox, type ToolboxOptions } from "../../src/toolbox/toolbox.js";
import deviceTools from "../../tools/devices.js";

const LOOK_MS = 20;

const [root = "", HUB_URL = "", ...codes] = process.argv.slice(2);
const { config: shared } = await resolveConfig({ folder: root, env: {}, overrides: { HUB_URL, NODE_TOOLS: "*" } });
const redact = (text: string): string => text;
const log = createLog({ level: () => "error", redact, write: console.error });

const TOOLS = [
  defineTool({
    name: "soil_moisture",
    description: "Read how moist the soil of a bed is, in percent.",
    input: z.object({ bed: z.optional(z.int().check(z.describe("The bed, counted from 1"))) }),
    effect: "read",
    run: () => "41%",
  }),
  defineTool({
    name: "water",
    description: "Water a bed for a number of seconds.",
    input: z.object({ bed: z.int(), seconds: z.number().check(z.gte(1), z.lte(600)) }),
    effect: "act",
    run: () => "Watered.",
  }),
  defineTool({
    name: "show",
    description: "Show a line of text on the board's display.",
    input: z.object({ text: z.string().check(z.maxLength(64)) }),
    effect: "act",
    run: () => "Shown.",
  }),
];

function addDevices(home: Home): void {
  const common: Pick<DeviceSpec, "source" | "reports" | "send"> = {
    source: "bench",
    reports: ["value"],
    async send() {},
  };
  home.put({ ...common, id: "fan", kind: "fan", name: "Fan", verbs: ["on", "off"] });
  home.put({ ...common, id: "air", kind: "sensor", name: "Air", verbs: [], deviceClass: "temperature", unit: "°C" });
  home.report("fan", { value: "off" }, true);
  home.report("air", { value: "19.5" }, true);
}

/** Its tools are only described, never run, so it goes without the parts that running one takes. */
function startMember(HUB_TOKEN: string, n: number): MeshNode {
  const config = { ...shared, HUB_TOKEN, NODE_NAME: `node-${n}`, NODE_AREA: `Room ${n}` };
  const folder = join(root, config.NODE_NAME);
  mkdirSync(folder, { recursive: true });
  const base = { config, clock, log, folder, redact, warn(): void {}, hide(): void {} };
  const [home, registry] = [new Home(config.DEVICES_MAX), new Registry(folder, log)];
  const journal = new Journal({ ...base, bytesMax: config.JOURNAL_MAX_KB * 1024 });
  const policy = new Policy((id) => home.get(id));
  const toolbox = new Toolbox({ ...base, registry, journal, policy } as Partial<ToolboxOptions> as ToolboxOptions);
  const tools = [...deviceTools({ home, control: new Control(home, config, clock) } as Services), ...TOOLS];
  registry.addSupplier({ name: "tools", open: async () => tools, warn: base.warn });
  addDevices(home);
  const parts = { ...base, home, registry, journal, toolbox } as Partial<MeshParts> as MeshParts;
  const node = new MeshNode(parts);
  node.start([lendDevices(parts)]);
  return node;
}

const nodes = codes.map(startMember);
let told = 0;
setInterval(() => {
  const connected = nodes.filter((node) => node.state().connected).length;
  if (connected !== told) console.log(String(connected));
  told = connected;
}, LOOK_MS);
