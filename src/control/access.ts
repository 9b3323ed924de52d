import { isIPv6 } from "node:net";
import type { Config } from "../kernel/config/symbols.gen.js";
import { isLoopback, lanAddresses, nameIn, ownNames } from "../kernel/net/addresses.js";
import type { Invitation, Phone } from "../kernel/net/http-phone.js";
import type { Runtime } from "../runtime.js";
import { dismiss } from "../tasks/leftovers.js";
import type { Params } from "./methods.js";

/** Where a browser finds the console. An address comes before a name, since not every phone knows `.local`. */
export function consoleUrl(config: Config, port = config.WS_PORT): string {
  const isEverywhere = ["0.0.0.0", "::", ""].includes(config.WS_HOST);
  const [address] = lanAddresses().filter((each) => config.WS_HOST !== "0.0.0.0" || !isIPv6(each));
  const bound = isEverywhere ? (address ?? ownNames(config).find((name) => name.endsWith(".local"))) : config.WS_HOST;
  // The owner's own certificate is made out to a name.
  const host = (config.WS_CERT_FILE && nameIn(config.WS_NAMES[0] ?? "")) || bound || "localhost";
  return `${config.WS_TLS ? "https" : "http"}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
}

/** Makes a token, and the link that logs a browser in with it. `origin` is where the one who asks has found Mote. */
export async function invite(runtime: Runtime, { name, role }: Params<"addPhone">, origin = ""): Promise<Invitation> {
  const { config, http } = runtime;
  const phone = (await runtime.keyring()).add(name, role);
  const base = origin && !isLoopback(nameIn(origin)) ? origin : consoleUrl(config, http?.port);
  return { ...phone, ...linkTo(base, phone.token, config) };
}

export async function revoke({ keyring, agenda }: Runtime, ref: string): Promise<Phone> {
  const phone = (await keyring()).revoke(ref);
  await dismiss(agenda, { channel: "http", sender: phone.id });
  return phone;
}

/** A fragment is never sent, so the token stays out of every log. */
export function linkTo(base: string, token: string, config: Config): Pick<Invitation, "link" | "warning"> {
  return { link: `${base}/#token=${token}`, warning: warningFor(base, config) };
}

function warningFor(base: string, config: Config): string | undefined {
  const off = (["WS", "CONSOLE", "HTTP_API"] as const).find((name) => !config[name]);
  if (off) return `The link needs ${off}, which is off. Run: mote config set ${off} true`;
  if (base.endsWith(":0")) return "WS_PORT is 0, so the port changes at each start. Set it, and put it in the link.";
  if (isLoopback(nameIn(base))) return "The link works only on this machine. To let phones in, run: mote init --lan";
  return base.startsWith("https:") ? undefined : "Others on the network can read this token in transit. Set WS_TLS.";
}
