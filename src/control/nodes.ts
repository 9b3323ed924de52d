import { NODE_CHANNEL } from "../agent/lender.js";
import { systemClock } from "../kernel/clock.js";
import { MoteError } from "../kernel/errors.js";
import { addressesOf, isLoopback } from "../kernel/net/addresses.js";
import { Hub } from "../mesh/hub/hub.js";
import type { RunningHub } from "../mesh/hub/index.js";
import { Credentials } from "../mesh/node/credentials.js";
import { type Member, ownName } from "../mesh/parts.js";
import type { Runtime } from "../runtime.js";
import { dismiss } from "../tasks/leftovers.js";
import type { Params, Result } from "./methods.js";

type Mesh = Result<"mesh">;

const shown = <T extends Member>({ dialect, ...rest }: T): Omit<T, "dialect"> & { kind: string } => ({
  ...rest,
  kind: dialect,
});

function whyNoHub({ config, isService }: Runtime): string {
  const start = isService ? "restart the service" : "start the service: mote run";
  if (config.HUB && config.WS) {
    return isService ? "The hub is not on yet. Restart the service." : "No service is running. Start it: mote run";
  }
  if (config.HUB_URL && !config.HUB) return "This is a node, and HUB is off here. Run this command on its hub.";
  const off = config.WS ? "HUB" : "WS";
  return `${off} is off. To accept nodes, run: mote config set ${off} true, and ${start}`;
}

export function runningHub(runtime: Runtime): RunningHub {
  if (runtime.hub) return runtime.hub;
  throw new MoteError("unavailable", whyNoHub(runtime));
}

/** A hub that does not listen still knows its members, from their file. */
function anyHub({ hub, config, log, settings }: Runtime): Hub {
  return hub?.hub ?? new Hub({ config, log, clock: systemClock, folder: settings.inputs.folder });
}

function reachOf({ http: { port, fingerprint } }: RunningHub, host: string): Mesh["hub"] {
  const urls = addressesOf(host).map((address) => `${fingerprint ? "wss" : "ws"}://${address}:${port}`);
  return { urls, fingerprint, isLoopback: isLoopback(host) };
}

function selfOf({ node, config, log, settings }: Runtime): Mesh["self"] {
  if (!config.HUB_URL) return undefined;
  const self = { kind: "self", name: ownName(config), area: config.NODE_AREA || undefined };
  if (node) {
    const { id, hub, connected, problem } = node.node.state();
    return { ...self, id, hub, online: connected, problem: problem && settings.redact(problem) };
  }
  const { key } = new Credentials({ config, log, folder: settings.inputs.folder, hide: (text) => settings.hide(text) });
  const hub = URL.canParse(config.HUB_URL) ? new URL(config.HUB_URL).origin : config.HUB_URL;
  return { ...self, id: key.id, hub, online: false, problem: "No service is running. Start it: mote run" };
}

/** The names by what comes before their first `mark`, which is the lender. */
function byLender(names: string[], mark: string): Map<string, string[]> {
  const groups = new Map<string, string[]>();
  for (const name of names) {
    const [lender = "", own] = name.split(mark, 2);
    if (own !== undefined) groups.set(lender, [...(groups.get(lender) ?? []), name]);
  }
  return groups;
}

export function survey(runtime: Runtime): Mesh {
  const { hub, fleet, home, registry, config, isService } = runtime;
  const ids = home.devices.map(({ id }) => id);
  const names = registry.all().map(({ name }) => name);
  const [devices, tools] = [byLender(ids, "/"), byLender(names, "__")];
  return {
    isService,
    hub: hub && reachOf(hub, config.WS_HOST),
    noHub: hub ? undefined : whyNoHub(runtime),
    nodes: anyHub(runtime)
      .list()
      .map((node) => ({
        ...shown(node),
        commands: [...node.commands],
        devices: hub && (devices.get(node.name)?.length ?? 0),
        tools: hub && (tools.get(node.name) ?? []),
      })),
    pending: hub?.hub.pending().map(shown) ?? [],
    self: selfOf(runtime),
    agents: fleet?.agents(),
  };
}

export function approve(runtime: Runtime, { ref, ...naming }: Params<"approveNode">): Result<"approveNode"> {
  return shown(runningHub(runtime).hub.approve(ref, naming));
}

export async function revoke(runtime: Runtime, { ref }: Params<"revokeNode">): Promise<Result<"revokeNode">> {
  const node = anyHub(runtime).revoke(ref);
  await dismiss(runtime.agenda, { channel: NODE_CHANNEL, sender: node.id });
  return node;
}
