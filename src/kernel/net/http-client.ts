import { type Dispatcher, EnvHttpProxyAgent, ProxyAgent } from "undici";
import { MoteError } from "../errors.js";

/** Most proxies allow CONNECT to port 443 only, so plain HTTP is forwarded and only HTTPS is tunnelled. */
const FORWARD_PLAIN_HTTP = { proxyTunnel: false };

const THIS_MACHINE = "localhost,127.0.0.1,[::1],0.0.0.0";

/**
 * The way out for HTTP requests. `proxyUrl` carries every one. When it is empty the environment decides, except for
 * this machine: a system-wide proxy would take "localhost" to mean itself.
 *
 * undici costs about 20 MiB, so reach this file only through `import()`.
 */
export function createDispatcher(proxyUrl: string): Dispatcher {
  if (proxyUrl) return new ProxyAgent({ ...FORWARD_PLAIN_HTTP, uri: proxyUrl });
  const exempt = variable("NO_PROXY");
  return new EnvHttpProxyAgent({
    ...FORWARD_PLAIN_HTTP,
    httpProxy: proxyIn("HTTP_PROXY"),
    httpsProxy: proxyIn("HTTPS_PROXY"),
    noProxy: exempt === "*" ? exempt : `${exempt},${THIS_MACHINE}`,
  });
}

function variable(name: string): string {
  return (process.env[name.toLowerCase()] || process.env[name] || "").trim();
}

/** Like curl, takes a bare `host:port` as an HTTP proxy. */
function proxyIn(name: string): string {
  const value = variable(name);
  const url = !value || value.includes("://") ? value : `http://${value}`;
  if (url && !URL.canParse(url)) {
    throw new MoteError("setting", `The ${name} variable is not a URL. Correct it, or set PROXY_URL.`);
  }
  return url;
}
