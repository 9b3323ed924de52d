import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { proxyFor } from "../../src/kernel/net/proxy.js";
import { ReplyLost, request } from "../../src/kernel/net/web-client.js";
import { checkedAddresses, hostOf, isPublic, mayReach } from "../../src/kernel/net/web-guard.js";
import { mockSite, toLoopback } from "../support/web.js";

function get(url, { settings, resolve = toLoopback, ...more } = {}) {
  const config = { PROXY_URL: "", TOOL_TIMEOUT_S: 5, WEB_ALLOW_PRIVATE: ["site.test"], ...settings };
  return request({ url, signal: new AbortController().signal, bytesMax: 1000, ...more }, config, resolve);
}

beforeEach(() => {
  for (const name of ["http_proxy", "https_proxy", "no_proxy"]) vi.stubEnv(name, "").stubEnv(name.toUpperCase(), "");
  onTestFinished(() => vi.unstubAllEnvs());
});

describe("the address check, with no connection", () => {
  test("only global addresses are public", () => {
    const barred = `0.0.0.0 10.1.2.3 100.64.0.1 127.9.9.9 169.254.1.1 172.31.255.255 192.168.0.1 198.18.0.1 224.0.0.1
      255.255.255.255 :: ::1 ::ffff:8.8.8.8 ::7f00:1 64:ff9b::a00:1 2002:a00:1:: 2001::1 fd00::1 fe80::1%eth0 ff02::1 x`;
    expect(barred.split(/\s+/).filter(isPublic)).toEqual([]);
    expect(["8.8.8.8", "172.32.0.1", "100.128.0.1", "2606:4700::1"].every(isPublic)).toBe(true);
  });

  test("no spelling makes a private address public", () => {
    const byte = fc.nat(255);
    const property = fc.property(fc.constantFrom(0, 10, 127), byte, byte, byte, (...bytes) => {
      const whole = bytes.reduce((sum, each) => sum * 256 + each);
      const dotted = bytes.join(".");
      const octal = bytes.map((each) => `0${each.toString(8)}`).join(".");
      const wrapped = [`[::ffff:${dotted}]`, `[64:ff9b::${dotted}]`, `[::${dotted}]`];
      const spellings = [whole, `0x${whole.toString(16)}`, octal, `${dotted}.`, ...wrapped];
      return spellings.map((host) => new URL(`http://${host}/`)).every((url) => !mayReach(url, hostOf(url), []));
    });
    fc.assert(property, { seed: 6, numRuns: 50 });
  });

  test("names, ports, addresses and ranges allow what they cover and no more", () => {
    const allows = (entry) => mayReach(new URL("http://nas.lan:81/"), "192.168.1.7", [entry]);
    const good = ["NAS.lan", "*.lan", "nas.lan:81", "http://nas.lan:81/", "192.168.1.7", "192.168.1.0/24"];
    expect(good.filter(allows)).toEqual(good);
    expect(["lan", "as.lan", "nas.lan:80", "192.168.2.0/24", "192.168.1.7/", "10.0.0.0/99"].filter(allows)).toEqual([]);
  });

  test("one private answer among public ones refuses, and a proxy is given no local name", async () => {
    const check = (host, addresses, isProxied) =>
      checkedAddresses(new URL(`http://${host}`), { allowed: [], isProxied, resolve: async () => addresses });
    await expect(check("a.test", ["8.8.8.8", "10.0.0.1"])).rejects.toThrow("a.test (10.0.0.1) is a private");
    await expect(check("router.lan", [], true)).rejects.toThrow("Cannot find router.lan");
    expect(await check("a.test", [], true)).toEqual([]);
  });

  test("the proxy variables apply, except to this machine and NO_PROXY", () => {
    vi.stubEnv("HTTP_PROXY", "proxy.test:3128").stubEnv("NO_PROXY", ".lan, b.test:443");
    const urls = ["https://a.test", "http://b.test", "https://b.test", "http://nas.lan", "http://localhost:1"];
    const proxy = "http://proxy.test:3128";
    expect(urls.map((url) => proxyFor(new URL(url)))).toEqual([proxy, proxy, "", "", ""]);
    vi.stubEnv("NO_PROXY", "");
    expect(proxyFor(new URL("http://a.test./"))).toBe(proxy);
  });
});

describe("a request", () => {
  test("is refused before it connects, at the start and after a redirect", async () => {
    const inner = await mockSite(() => "secret");
    const outer = await mockSite((_, response) => response.writeHead(302, { location: inner.url }).end());
    for (const url of [inner.url, `http://other.test:${inner.port}`, `http://site.test:${outer.port}`]) {
      await expect(get(url)).rejects.toThrow("WEB_ALLOW_PRIVATE");
    }
    await expect(get(outer.url, { isTrusted: true })).rejects.toThrow("WEB_ALLOW_PRIVATE");
    await expect(get(`ftp://site.test:${inner.port}`)).rejects.toThrow("is not an http");
    expect([outer.seen.length, inner.seen.length]).toEqual([2, 0]);
  });

  test("connects to the address that was checked, and keeps credentials to their origin", async () => {
    const other = await mockSite(() => "there");
    const site = await mockSite(({ url }, response) =>
      response.writeHead(302, { location: url === "/" ? "/next" : `http://site.test:${other.port}/end` }).end(),
    );
    const resolve = vi.fn(toLoopback);
    const reply = await get(`http://me:p%40ss@site.test:${site.port}`, { headers: { "X-Key": "k" }, resolve });
    expect([reply.url, String(reply.body)]).toEqual([`http://site.test:${other.port}/end`, '"there"']);
    expect(resolve).toHaveBeenCalledTimes(3);
    expect(site.seen[1].headers).toMatchObject({ "x-key": "k", authorization: `Basic ${btoa("me:p@ss")}` });
    expect(Object.keys(other.seen[0].headers).filter((name) => /x-key|authorization/.test(name))).toEqual([]);
  });

  test("is bounded in redirects, unpacked size and time", async () => {
    const packers = { gzip: gzipSync, br: brotliCompressSync, deflate: deflateSync, Deflate: deflateRawSync };
    const site = await mockSite(({ url }, response) => {
      const name = url.slice(1);
      if (name === "loop") response.writeHead(307, { location: url }).end();
      else if (name === "slow") response.write("a");
      else response.writeHead(200, { "content-encoding": name }).end(packers[name]("a".repeat(50_000)));
    });
    const at = (path, more) => get(`${site.url}/${path}`, { isTrusted: true, ...more });
    for (const name in packers) expect(await at(name)).toMatchObject({ body: Buffer.alloc(1000, "a"), isCut: true });
    expect((await at("gzip", { bytesMax: 50_000 })).isCut).toBe(false);
    await expect(at("loop")).rejects.toThrow("redirected more than 5 times");
    await expect(at("slow", { settings: { TOOL_TIMEOUT_S: 0.05 } })).rejects.toMatchObject({ code: "timeout" });
  });

  test("says whether the server may have got it", async () => {
    const site = await mockSite((_, response) => void response.destroy());
    const post = () => get(site.url, { isTrusted: true, method: "POST", body: "x" }).catch((error) => error);
    expect(await post()).toBeInstanceOf(ReplyLost);
    site.close();
    expect(await post()).not.toBeInstanceOf(ReplyLost);
  });

  test("goes through PROXY_URL, and is checked all the same", async () => {
    const proxy = await mockSite(({ url }) => url);
    const settings = { PROXY_URL: proxy.url };
    const url = `http://site.test:${proxy.port}/a?b`;
    expect(String((await get(url, { settings })).body)).toBe(`"${url}"`);
    await expect(get(proxy.url, { settings })).rejects.toThrow("WEB_ALLOW_PRIVATE");
  });
});
