import * as z from "zod/mini";
import { counted, defineTool, MoteError, type Tool } from "../../src/api/index.js";
import { collect, complaintOf, outputOf } from "./program.js";

const SHOWN_MAX = 15;
const NMCLI_TIMED_OUT = 3;
/** Lets nmcli give up, and say so, before the call is stopped. */
const MARGIN_S = 3;
/** nmcli has no `--`. It takes a dash for an option anywhere, and any start of "help" for a plea for help. */
const MISREAD_NAME = /^-|^h(e(lp?)?)?$/;

interface Network {
  isJoined: boolean;
  ssid: string;
  signal: number;
  security: string;
  bssid: string;
}

/** A line of `nmcli --terse`, which puts a backslash before each colon and backslash in a value. */
export function splitTerse(line: string): string[] {
  return [...`${line}:`.matchAll(/((?:\\.|[^\\:])*):/gsy)].map(([, field = ""]) => field.replace(/\\(.)/gs, "$1"));
}

/** Strongest first. */
export async function listNetworks(rescan: "no" | "auto", signal: AbortSignal): Promise<Network[]> {
  const fields = "IN-USE,SSID,SIGNAL,SECURITY,BSSID";
  const text = await outputOf(["nmcli", "-t", "-f", fields, "device", "wifi", "list", "--rescan", rescan], signal);
  return text
    .split("\n")
    .map(splitTerse)
    .flatMap(([inUse, ssid = "", strength = "", security = "", bssid = ""]) =>
      /^\d+$/.test(strength) ? { isJoined: inUse === "*", ssid, signal: Number(strength), security, bssid } : [],
    )
    .sort((a, b) => b.signal - a.signal);
}

/** What to call a network so that nmcli cannot mistake it: its name if possible, or else its strongest access point. */
async function targetOf(ssid: string, signal: AbortSignal): Promise<string> {
  if (!MISREAD_NAME.test(ssid)) return ssid;
  const network = (await listNetworks("auto", signal)).find((each) => each.ssid === ssid);
  if (!network) throw new MoteError("not_found", `No network named "${ssid}" is in range. Try wifi_scan.`);
  return network.bssid;
}

const scan = defineTool({
  name: "wifi_scan",
  description: "List the Wi-Fi networks in range.",
  input: z.object({}),
  effect: "read",
  speaks: true,
  untrusted: true,
  keywords: ["scan", "networks", "hotspots", "access points", "ssids"],
  async run(_input, { signal }) {
    const all = (await listNetworks("auto", signal)).filter(({ ssid }) => ssid !== "");
    const joined = all.find(({ isJoined }) => isJoined)?.ssid;
    const networks = all.filter(({ ssid }, n) => all.findIndex((other) => other.ssid === ssid) === n);
    if (networks.length === 0) return "No Wi-Fi network was found. The radio may be off or absent.";
    const lines = networks.slice(0, SHOWN_MAX).map(({ ssid, signal, security }) => {
      const lock = /\w/.test(security) ? security : "open";
      return `"${ssid}": signal ${signal}%, ${lock}${ssid === joined ? ", connected" : ""}`;
    });
    const cut = networks.length > SHOWN_MAX ? `. The ${SHOWN_MAX} strongest` : "";
    return [`Found ${counted(networks.length, "Wi-Fi network")}${cut}:`, ...lines].join("\n");
  },
});

const oneLine = (charsMax: number): z.ZodMiniString<string> =>
  z.string().check(
    z.minLength(1),
    z.maxLength(charsMax),
    z.refine((text) => !/\p{Cc}/u.test(text), "must not hold control characters"),
  );

export function wifiTools(hide: (secret: string) => void): Tool[] {
  const connect = defineTool({
    name: "wifi_connect",
    description: "Join a Wi-Fi network.",
    input: z.strictObject({ ssid: oneLine(32).check(z.describe("Network name")), password: z.optional(oneLine(128)) }),
    effect: "risky",
    speaks: true,
    keywords: ["join", "connect to", "ssid", "wifi password"],
    assess({ ssid, password }) {
      if (password) hide(password);
      return { summary: `join the Wi-Fi network ${JSON.stringify(ssid)}, which may cut the present connection` };
    },
    async run({ ssid, password }, { config, signal }) {
      const waitS = String(Math.max(1, config.TOOL_TIMEOUT_S - MARGIN_S));
      const command = ["--wait", waitS, "device", "wifi", "connect", await targetOf(ssid, signal)];
      // With --ask the password goes by stdin, and so stays out of the list of processes.
      const { status, text } = await (password
        ? collect(["nmcli", "--ask", ...command], signal, `${password}\n`)
        : collect(["nmcli", ...command], signal));
      // Some versions report a failed activation and exit with 0 all the same.
      if (status === 0 && !/^Error: /m.test(text)) return `Connected to "${ssid}".`;
      const cause = complaintOf("nmcli", { status, text: password ? text.replaceAll(password, "********") : text });
      if (status !== NMCLI_TIMED_OUT) return { outcome: "failed", text: `Could not join "${ssid}". ${cause}` };
      return { outcome: "unknown", text: `"${ssid}" was not joined within ${waitS} s, but may still be. ${cause}` };
    },
  });
  return [scan, connect];
}
