import type { Result } from "../control/methods.js";
import type { Config } from "../kernel/config/symbols.gen.js";
import { isLoopback } from "../kernel/net/addresses.js";
import { clip, listOf } from "../kernel/text.js";
import { type Finding, finding } from "./finding.js";

type Mesh = Result<"mesh">;

const SKEW_S_MAX = 60;
const NO_SERVICE = "No service is running. Start one: mote run";

export const LOOPBACK_ADVICE =
  "The hub listens on loopback, which no other board can reach. Run: mote config set WS_HOST 0.0.0.0, and restart it.";
export const PLAIN_ADVICE =
  "Anyone on the network can read and alter what the hub and its nodes say. On the hub, run: mote config set WS_TLS true";

const namesOf = (all: { name: string }[]): string => clip(listOf(all.map(({ name }) => name)), 120);
const warnings = (check: string, problems: (string | false)[]): Finding[] =>
  problems.flatMap((problem) => (problem ? finding(check, "warn", problem) : []));

function hubFindings({ hub, noHub = "", nodes, pending }: Mesh, { HUB_UNSIGNED }: Config): Finding[] {
  if (!hub) return warnings("hub", [noHub]);
  const away = nodes.filter(({ online }) => !online);
  const skewed = nodes.filter(({ online, skewS = 0 }) => online && Math.abs(skewS) >= SKEW_S_MAX);
  return [
    finding("hub", "ok", `${hub.urls[0]}, ${nodes.length} paired, ${nodes.length - away.length} online`),
    ...warnings("hub", [
      pending.length > 0 && `Waiting to be paired: ${namesOf(pending)}. See: mote nodes pending`,
      away.length > 0 && `Offline: ${namesOf(away)}. Run mote doctor there, or here: mote nodes revoke NAME`,
      skewed.length > 0 && `Clock skew of a minute or more: ${namesOf(skewed)}. Turn on NTP where the time is wrong.`,
      hub.isLoopback && LOOPBACK_ADVICE,
      !hub.isLoopback && !hub.fingerprint && PLAIN_ADVICE,
      HUB_UNSIGNED && "Whoever reaches the port can pose as an openvela node. If you have none, unset HUB_UNSIGNED.",
    ]),
  ];
}

/** The node itself warns of a link that is down, and of its clock. */
function nodeFindings({ self, isService }: Mesh): Finding[] {
  if (!self) return [];
  const url = URL.canParse(self.hub) ? new URL(self.hub) : undefined;
  const isExposed = url?.protocol === "ws:" && !isLoopback(url.hostname);
  return [
    ...(self.online ? [finding("node", "ok", `${self.name} has joined ${self.hub}`)] : []),
    ...warnings("node", [
      !isService && NO_SERVICE,
      isExposed &&
        `${self.hub} is not encrypted. Turn on TLS at the hub, then set a wss:// HUB_URL and HUB_FINGERPRINT.`,
    ]),
  ];
}

function fleetFindings({ agents }: Mesh, { FLEET }: Config): Finding[] {
  if (!agents) return warnings("fleet", [NO_SERVICE]);
  return [
    finding("fleet", "ok", `${FLEET}, ${agents.filter(({ online }) => online).length} of ${agents.length} online`),
  ];
}

export function meshFindings(mesh: Mesh, config: Config): Finding[] {
  return [
    ...(config.HUB ? hubFindings(mesh, config) : []),
    ...nodeFindings(mesh),
    ...(config.FLEET && config.MQTT_URL ? fleetFindings(mesh, config) : []),
  ];
}
