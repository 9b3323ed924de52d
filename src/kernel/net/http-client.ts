import { type Dispatcher, EnvHttpProxyAgent, ProxyAgent } from "undici";
import { exemptHosts, proxyIn } from "./proxy.js";

/** Most proxies allow CONNECT to port 443 only, so plain HTTP is forwarded and only HTTPS is tunnelled. */
const FORWARD_PLAIN_HTTP = { proxyTunnel: false };

/**
 * The way out for HTTP requests. `proxyUrl` carries every one. When it is empty the environment decides.
 *
 * undici costs about 20 MiB, so reach this file only through `import()`.
 */
export function createDispatcher(proxyUrl: string): Dispatcher {
  if (proxyUrl) return new ProxyAgent({ ...FORWARD_PLAIN_HTTP, uri: proxyUrl });
  return new EnvHttpProxyAgent({
    ...FORWARD_PLAIN_HTTP,
    httpProxy: proxyIn("HTTP_PROXY"),
    httpsProxy: proxyIn("HTTPS_PROXY"),
    noProxy: exemptHosts().join(),
  });
}
