import { MoteError } from "../errors.js";

/** A system-wide proxy would take these to mean itself. */
const THIS_MACHINE = ["localhost", "127.0.0.1", "[::1]", "0.0.0.0"];

const variable = (name: string): string => (process.env[name.toLowerCase()] || process.env[name] || "").trim();

/** The hosts that the environment's proxies do not serve, or only `*`. */
export function exemptHosts(): string[] {
  const hosts: string[] = variable("NO_PROXY").match(/[^,\s]+/g) ?? [];
  return hosts.includes("*") ? ["*"] : [...hosts, ...THIS_MACHINE];
}

/** Like curl, takes a bare `host:port` as an HTTP proxy. */
export function proxyIn(name: "HTTP_PROXY" | "HTTPS_PROXY"): string {
  const value = variable(name);
  const url = !value || value.includes("://") ? value : `http://${value}`;
  if (!url || URL.canParse(url)) return url;
  throw new MoteError("setting", `The ${name} variable is not a URL. Correct it, or set PROXY_URL.`);
}

/** The proxy that the environment gives for `url`, or nothing. undici matches hosts alike, but cannot be asked. */
export function proxyFor({ hostname, port, protocol }: URL): string {
  const isSecure = protocol === "https:";
  const names = [`.${hostname}`, `.${hostname}:${port || (isSecure ? 443 : 80)}`];
  const isExempt = exemptHosts().some(
    (host) => host === "*" || names.some((name) => name.endsWith(`.${host.toLowerCase().replace(/^\*?\./, "")}`)),
  );
  return isExempt ? "" : (isSecure && proxyIn("HTTPS_PROXY")) || proxyIn("HTTP_PROXY");
}
