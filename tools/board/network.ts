import { networkInterfaces } from "node:os";
import { basename } from "node:path";
import { defineTool, listOf, MoteError, messageOf, type Tool } from "../../src/api/index.js";
import { READING } from "./resources.js";
import type { Tree } from "./tree.js";
import { listNetworks } from "./wifi.js";
import { sentences } from "./wording.js";

const RTF_REJECT = 0x200;

/** Addresses come from the kernel and not from the tree, so the hardware address must show it is the same interface. */
function addressesOf(name: string, mac: string | undefined): string[] {
  try {
    return (networkInterfaces()[name] ?? [])
      .filter((each) => (mac ?? "00:00:00:00:00:00") === each.mac && !each.address.startsWith("fe80:"))
      .map(({ address }) => address);
  } catch {
    // A service that is denied netlink sockets can still tell the rest.
    return [];
  }
}

async function describeInterface(tree: Tree, folder: string): Promise<string | undefined> {
  const name = basename(folder);
  const state = await tree.text(`${folder}/operstate`);
  if (state === undefined) return undefined;
  const addresses = addressesOf(name, await tree.text(`${folder}/address`));
  // Tunnels never report a state.
  if (state === "unknown") return addresses.length > 0 ? `${name} is at ${listOf(addresses)}.` : undefined;
  return `${name} is ${state === "up" ? "up" : "down"}${addresses.length > 0 ? `, at ${listOf(addresses)}` : ""}.`;
}

async function describeRoute(tree: Tree): Promise<string | undefined> {
  const routes = await tree.rows("proc/net/route");
  const [best] = routes
    .filter(([, destination, , , , , , mask]) => destination === "00000000" && mask === "00000000")
    .sort((a, b) => Number(a[6]) - Number(b[6]));
  if (best) {
    const [name, , hex = ""] = best;
    const gateway = Buffer.from(hex, "hex").reverse().join(".");
    return `The default route is ${gateway === "0.0.0.0" ? "" : `through ${gateway} `}on ${name}.`;
  }
  const ipv6 = (await tree.rows("proc/net/ipv6_route")).find(
    ([, prefix, , , , , , , flags = ""]) => prefix === "00" && !(Number.parseInt(flags, 16) & RTF_REJECT),
  );
  if (ipv6) return `The only default route is over IPv6, on ${ipv6.at(-1)}.`;
  return routes.length > 0 ? "There is no default route, so no way to the internet." : undefined;
}

async function describeWifi(signal: AbortSignal): Promise<string | undefined> {
  try {
    const joined = (await listNetworks("no", signal)).find(({ isJoined }) => isJoined);
    return joined ? `Wi-Fi is connected to "${joined.ssid}", signal ${joined.signal}%.` : "Wi-Fi is not connected.";
  } catch (error) {
    const isAbsent = error instanceof MoteError && error.code === "not_found";
    return isAbsent ? undefined : `The state of Wi-Fi is unknown, since ${messageOf(error)}`;
  }
}

export function networkTool(tree: Tree): Tool {
  return defineTool({
    ...READING,
    name: "get_network",
    description: "Get this board's IP addresses, gateway and Wi-Fi connection.",
    keywords: ["ip", "network", "gateway", "ethernet", "internet", "wifi signal", "signal strength", "which wifi"],
    async run(_input, { signal }) {
      // A host of containers has a veth for each of them.
      const folders = await tree.list("sys/class/net", /^(?!lo$|veth)/);
      const interfaces = folders.map((folder) => describeInterface(tree, folder));
      const text = sentences(...(await Promise.all([...interfaces, describeRoute(tree), describeWifi(signal)])));
      if (!text) throw tree.unreadable("sys/class/net");
      return text;
    },
  });
}
