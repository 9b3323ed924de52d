/** The files that make Mote a system service. */
import { realpathSync } from "node:fs";
import type { Settings } from "../../kernel/config/settings.js";
import { packagePath, SYSTEM } from "../../kernel/paths.js";
import { readIfPresent } from "../../kernel/storage/durable.js";
import { granted, grantsOf } from "./grants.js";

export const UNIT_FILE = "/etc/systemd/system/mote.service";
export const RULES_FILE = "/etc/udev/rules.d/60-mote.rules";
export const HEADER = "# Written by `mote service install`, which replaces it.";

/** The words that start Mote. The last is its entry file. */
export type Program = string[];

export const PACKAGED: Program = ["/usr/bin/env", "node", "/usr/lib/mote/dist/mote.cjs"];
export const thisProgram = (): Program => [process.execPath, realpathSync(packagePath("dist", "mote.cjs"))];

export const installedUnit = (): string => readIfPresent(UNIT_FILE)?.toString() ?? "";

/** Whether ProtectHome or PrivateTmp keeps a path from the service. */
export const isHidden = (path: string): boolean => /^\/(home|root|run\/user|tmp|var\/tmp)(\/|$)/.test(path);

/** Also escapes a line break, so that no setting can add a directive. */
function quote(word: string): string {
  return (/^[\w/.:@*+-]+$/.test(word) ? word : JSON.stringify(word)).replaceAll("%", "%%");
}

/** MemoryDenyWriteExecute and ProcSubset are missing because V8 compiles code and the memory guard reads meminfo. */
const HARDENING = `UMask=0077
NoNewPrivileges=yes
ProtectSystem=strict
ProtectHome=yes
PrivateTmp=yes
ProtectProc=invisible
ProtectClock=yes
ProtectHostname=yes
ProtectKernelLogs=yes
ProtectKernelModules=yes
ProtectKernelTunables=yes
ProtectControlGroups=yes
LockPersonality=yes
RemoveIPC=yes
RestrictNamespaces=yes
RestrictRealtime=yes
RestrictSUIDSGID=yes
# Netlink lists the board's own addresses, for mDNS, the certificate and the network watch.
RestrictAddressFamilies=AF_UNIX AF_INET AF_INET6 AF_NETLINK
SystemCallArchitectures=native
SystemCallFilter=@system-service @pkey
SystemCallFilter=~@privileged
SystemCallErrorNumber=EPERM`;

function access(settings: Settings): string[] {
  const { MODEL_DIR } = settings.config;
  const grants = grantsOf(settings);
  const [groups, devices] = [granted(grants, "groups"), granted(grants, "devices")];
  const hasOwnModels = settings.sources.MODEL_DIR !== "default" && !isHidden(MODEL_DIR);
  const writable = [...granted(grants, "writable"), ...(hasOwnModels ? [MODEL_DIR] : [])];
  const ports = Object.entries(settings.config).flatMap(([name, value]) =>
    name.endsWith("_PORT") ? Number(value) : [],
  );
  const capability = ports.some((port) => port > 0 && port < 1024) ? "CAP_NET_BIND_SERVICE" : "";
  return [
    `CapabilityBoundingSet=${capability}`,
    ...(capability ? [`AmbientCapabilities=${capability}`] : []),
    ...(groups.length > 0 ? [`SupplementaryGroups=${groups.join(" ")}`] : []),
    devices.length > 0 ? "DevicePolicy=closed" : "PrivateDevices=yes",
    ...devices.map((device) => `DeviceAllow=${quote(device)} rw`),
    ...writable.map((path) => `ReadWritePaths=${quote(`-${path}`)}`),
  ];
}

export function unitText(settings: Settings, program: Program): string {
  const drivers = granted(grantsOf(settings), "modules").map((name) => `modprobe@${name}.service`);
  return `${HEADER} Make changes with \`systemctl edit mote\`.
[Unit]
Description=Mote home agent
${drivers.map((driver) => `Wants=${driver}\n`).join("")}After=${["network.target", ...drivers].join(" ")}
ConditionPathExists=${program.at(-1)?.replaceAll("%", "%%")}
StartLimitIntervalSec=0

[Service]
Type=notify
# Node has no datagram sockets of this kind, so systemd-notify speaks for it.
NotifyAccess=all
ExecStart=${program.map(quote).join(" ").replaceAll("$", "$$$$")} run
ExecReload=/bin/sh -c 'kill -HUP $MAINPID'
SyslogIdentifier=mote
User=mote
Group=mote
Environment=MOTE_HOME=${SYSTEM.data} XDG_CACHE_HOME=${SYSTEM.cache}
WorkingDirectory=${SYSTEM.data}
StateDirectory=mote
StateDirectoryMode=0750
CacheDirectory=mote
MemoryMax=${settings.config.MEMORY_BUDGET_MB}M
# The kernel kills a model's process first, and Mote goes on without it.
OOMPolicy=continue
Restart=always
RestartSec=5
WatchdogSec=60
# SIGTERM to every process makes the pin keepers put their outputs safe. SIGABRT or SIGKILL would leave them on.
KillMode=control-group
WatchdogSignal=SIGTERM
TimeoutStopSec=30

${HARDENING}
${access(settings).join("\n")}

[Install]
WantedBy=multi-user.target
`;
}

/** Whether the installed unit grants what these settings need, and no more. */
export function isCurrent(settings: Settings): boolean {
  const limits = (unit: string): string => unit.slice(unit.indexOf("MemoryMax="));
  return limits(installedUnit()) === limits(unitText(settings, PACKAGED));
}

/** By path. The service would not start if one of its groups were missing, so they are made with its user. */
export function serviceFiles(settings: Settings, program: Program): Map<string, string> {
  const grants = grantsOf(settings);
  const groups = granted(grants, "groups").map((name) => `g ${name} -`);
  const file = (lines: string[]): string => `${[HEADER, ...lines].join("\n")}\n`;
  return new Map([
    [SYSTEM.usersFile, file([`u mote - "Mote home agent" ${SYSTEM.data}`, ...groups])],
    [RULES_FILE, file(granted(grants, "rule"))],
    [UNIT_FILE, unitText(settings, program)],
  ]);
}
