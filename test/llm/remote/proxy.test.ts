import { once } from "node:events";
import { createServer, request as forward } from "node:http";
import { afterEach, beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import { explain } from "../../../src/llm/remote/faults.js";
import { freePort } from "../../support/basics.js";
import { mockLlm } from "../../support/mock-llm.js";
import { failure, remoteModel } from "./support.js";

/** A proxy that forwards every plain request to `llm`, whatever host it names, and allows no tunnel. */
async function proxyTo(llm) {
  const seen = [];
  const server = createServer((request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, authorization: headers["proxy-authorization"] });
    const relay = (answer) => answer.pipe(response.writeHead(answer.statusCode, answer.headers));
    request.pipe(forward(llm.url + new URL(url).pathname, { method, headers, agent: false }, relay));
  });
  server.on("connect", ({ method, url }, socket) => {
    seen.push({ method, url });
    socket.end("HTTP/1.1 403 Forbidden\r\n\r\n");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { seen, host: `127.0.0.1:${server.address().port}` };
}

beforeEach(() => {
  for (const name of ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"]) {
    vi.stubEnv(name, "");
    vi.stubEnv(name.toLowerCase(), "");
  }
});
afterEach(() => vi.unstubAllEnvs());

describe("proxies", () => {
  it("forwards plain HTTP through PROXY_URL with its password, from the moment it is set", async () => {
    const llm = await mockLlm(["Direct", "Proxied"]);
    const proxy = await proxyTo(llm);
    const { ask, config } = await remoteModel(llm.url);
    await ask();
    config.PROXY_URL = `http://me:s3cret@${proxy.host}`;
    expect((await ask()).message.content).toBe("Proxied");
    const authorization = `Basic ${btoa("me:s3cret")}`;
    expect(proxy.seen).toEqual([{ method: "POST", url: `${llm.url}/v1/chat/completions`, authorization }]);
  });

  it("uses the environment's proxy for other hosts and not for this one", async () => {
    const llm = await mockLlm(["Direct", "Proxied"]);
    const proxy = await proxyTo(llm);
    vi.stubEnv("HTTP_PROXY", proxy.host);
    const { ask, config } = await remoteModel(llm.url);
    await ask();
    config.LLM_REMOTE_URL = "http://model.invalid";
    await ask();
    expect(proxy.seen.map(({ url }) => url)).toEqual(["http://model.invalid/v1/chat/completions"]);
  });

  it("tunnels HTTPS, and names the setting when the proxy will not", async () => {
    const llm = await mockLlm([]);
    const proxy = await proxyTo(llm);
    const { ask } = await remoteModel(llm.url.replace("http", "https"), { PROXY_URL: `http://${proxy.host}` });
    expect((await failure(ask())).message).toMatch(/403.*PROXY_URL/);
    expect(proxy.seen).toEqual([{ method: "CONNECT", url: new URL(llm.url).host }]);
  });

  it("names the setting when the proxy is not there, or is not a URL", async () => {
    const llm = await mockLlm([]);
    const { ask, config } = await remoteModel(llm.url, { PROXY_URL: `http://127.0.0.1:${await freePort()}` });
    expect((await failure(ask())).message).toMatch(/refused.*PROXY_URL/);
    vi.stubEnv("HTTPS_PROXY", "not a url");
    config.PROXY_URL = "";
    expect((await failure(ask())).message).toMatch(/HTTPS_PROXY variable/);
  });
});

it.each(["DEPTH_ZERO_SELF_SIGNED_CERT", "CERT_NOT_YET_VALID", "UNABLE_TO_VERIFY_LEAF_SIGNATURE"])(
  "says what to do about %s",
  (code) => {
    const circumstances = { origin: "https://model.invalid", proxied: false, redact: (text) => text };
    const { message } = explain(Object.assign(new Error("bad"), { code }), circumstances);
    expect(message).toMatch(/certificate.*date.*NODE_EXTRA_CA_CERTS/);
  },
);
