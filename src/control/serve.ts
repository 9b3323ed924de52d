import * as z from "zod/mini";
import { SYMBOL_NAMES } from "../kernel/config/kconfig.js";
import { Settings } from "../kernel/config/settings.js";
import { MoteError, messageOf } from "../kernel/errors.js";
import { parseJson } from "../kernel/json.js";
import type { SocketPeer } from "../kernel/net/control-socket.js";
import { once } from "../kernel/once.js";
import { check } from "../kernel/zod.js";
import type { HelperOptions } from "../llm/helpers.js";
import type { Runtime } from "../runtime.js";
import { deskOf } from "../toolbox/mcp/desk.js";
import { callTool, OWNER } from "./call.js";
import { listDevices } from "./devices.js";
import { METHODS, type Method, type Params, type Result } from "./methods.js";

const nodes = once(() => import("./nodes.js"));
const nodeCalls = once(() => import("./node-calls.js"));

type Handlers = {
  [M in Method]: (runtime: Runtime, params: Params<M>, asker: HelperOptions) => Result<M> | Promise<Result<M>>;
};

export const HANDLERS: Handlers = {
  status: ({ health, pool, isService }) => ({
    pid: process.pid,
    isService,
    units: health.list(),
    warnings: health.warnings(),
    pool: pool.usage,
  }),
  async examine(runtime) {
    const { health, home, registry, config, settings } = runtime;
    await Promise.all([registry.update(), runtime.probeChatApps()]);
    const warn = (name: string, problem?: string): void => health.warning(name)(problem);
    const { folder } = settings.inputs;
    if (config.TASKS) (await import("../tasks/planned/agents/roles.js")).loadRoles({ folder, warn });
    return health.examine(home.devices.length > 0);
  },
  differing: ({ config }, values) =>
    SYMBOL_NAMES.filter((name) => name in values && values[name] !== String(config[name])),
  settings: ({ settings }) => settings.list() as Result<"settings">,
  async configure({ settings: { inputs } }, given) {
    const changes = Object.entries(given).map(([name, value]) => [name, value ?? undefined]);
    const { editConfig } = await import("../kernel/config/edit.js");
    if (changes.length > 0) await editConfig(inputs, Object.fromEntries(changes));
    return (await Settings.load(inputs)).list() as Result<"configure">;
  },
  reload: ({ settings }) => settings.reload(),
  token: ({ config }) => config.WS_TOKEN,
  phones: async ({ keyring }) => (await keyring()).list(),
  addPhone: async (runtime, params) => (await import("./access.js")).invite(runtime, params),
  revokePhone: async (runtime, { ref }) => (await import("./access.js")).revoke(runtime, ref),
  traces: ({ tracer }, { count }) => tracer.last(count),
  devices: ({ home }) => listDevices(home),
  async tools({ registry }) {
    await registry.update();
    return registry.all().map((tool) => {
      const { name, description, effect, role = "owner" } = tool;
      return {
        name,
        description,
        effect,
        role,
        enabled: registry.isEnabled(tool),
        parameters: registry.parameters(tool),
      };
    });
  },
  async switchTool({ registry }, { name, enabled }) {
    await registry.update(name);
    registry.setEnabled(registry.named(name), enabled);
    return null;
  },
  callTool,
  mesh: async (runtime) => (await nodes()).survey(runtime),
  approveNode: async (runtime, params) => (await nodes()).approve(runtime, params),
  revokeNode: async (runtime, params) => (await nodes()).revoke(runtime, params),
  pairingCode: async (runtime) => (await nodes()).runningHub(runtime).hub.newCode(),
  invokeNode: async (...request) => (await nodeCalls()).invoke(...request),
  sayToNode: async (...request) => (await nodeCalls()).say(...request),
  chats: async (runtime, request) => (await import("./chats.js")).chats(runtime, request),
  agenda: async (runtime, params) => (await import("./agenda.js")).list(runtime, params),
  submitTask: async (runtime, params) => (await import("./agenda.js")).submitTask(runtime, params),
  readTask: async (...request) => (await import("./agenda.js")).readTask(...request),
  memory: async (runtime, params) => (await import("./memory.js")).list(runtime, params),
  addKnowledge: async (...request) => (await import("./memory.js")).addKnowledge(...request),
  removeKnowledge: async ({ memory }, { name, path }) => (await memory.require("knowledge")).remove(name, path),
  mcpList: (runtime, _, { signal }) => deskOf(runtime).list(signal),
  mcpCall: (runtime, order, { signal }) => deskOf(runtime).call(order, signal),
  async mcpServers({ config, registry, health }) {
    await registry.update();
    const owners = registry.all().flatMap((tool) => ("mcpServer" in tool ? String(tool.mcpServer) : []));
    return { isOn: config.MCP_CLIENT, owners, warnings: health.warnings() };
  },
  rooms: ({ home }) => [
    ...home.areas.values(),
    ...[...home.places.keys()].filter((name) => home.areas.has(home.areaKeyOf(name))),
  ],
  explain: async (runtime, { text, area }, asker) =>
    (await import("./explain.js")).explain(runtime, text, { ...OWNER, area }, asker),
  voice: async (...request) => (await import("./voice.js")).voice(...request),
  bench: async (runtime, _, asker) => (await import("./bench.js")).bench(runtime, asker),
};

const requestSchema = z.object({ method: z.enum(Object.keys(METHODS) as Method[]), params: z.unknown() });

function dispatch<M extends Method>(runtime: Runtime, method: M, raw: unknown, peer: SocketPeer): unknown {
  const params = check<unknown>(METHODS[method].params, raw, "bad_frame", method) as Params<M>;
  const onStatus = (content: string): void => void peer.send({ type: "status", content });
  return HANDLERS[method](runtime, params, { signal: peer.gone, onStatus });
}

/** Answers one request from the data folder's socket with one `result` or `error` frame. */
export async function serve(runtime: Runtime, line: string, cut: boolean, peer: SocketPeer): Promise<void> {
  try {
    if (cut)
      throw new MoteError("too_large", "The request is larger than 64 KB. Send less; see also TOOL_INPUT_MAX_KB.");
    const what = "The running Mote does not know this request. Restart it if you have upgraded";
    const { method, params } = check(requestSchema, parseJson(line), "bad_frame", what);
    await peer.send({ type: "result", value: await dispatch(runtime, method, params, peer) });
  } catch (error) {
    const code = error instanceof MoteError ? error.code : "internal";
    await peer.send({ type: "error", code, content: runtime.settings.redact(messageOf(error)) });
  }
}
