import { readFileSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { json } from "node:stream/consumers";
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, Server } from "@modelcontextprotocol/server";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import * as z from "zod/mini";
import { packagePath } from "../../../src/kernel/paths.js";
import mcpTools from "../../../src/toolbox/mcp/client.js";
import { parseServers } from "../../../src/toolbox/mcp/config.js";
import { addServer, removeServer } from "../../../src/toolbox/mcp/edit.js";
import { SESSIONS_MAX } from "../../../src/toolbox/mcp/http.js";
import { nameOf, resultOf, sift, TOOLS_MAX } from "../../../src/toolbox/mcp/tools.js";
import { fakeClock, freePort, memoryLog, tempFolder, testConfig } from "../../support/basics.js";
import { startMote } from "../../support/mote.js";

const MOCK = { command: process.execPath, args: [packagePath("test", "support", "mcp-server.mjs")] };
const shell = (script) => ({ command: "/bin/sh", args: ["-c", script] });
const soon = (check) => vi.waitFor(check, { timeout: 10_000, interval: 5 });

/** The client alone, on a clock that stands still. */
async function client(servers) {
  const [folder, clock, config] = [tempFolder(), fakeClock(), await testConfig()];
  const [warnings, hidden] = [{}, []];
  const write = (mcpServers) => writeFileSync(join(folder, "mcp.json"), JSON.stringify({ mcpServers }));
  const warn = (name, problem) => Object.assign(warnings, { [name.replace("mcp server ", "")]: problem });
  const onStop = (stop) => onTestFinished(() => Promise.all([stop(), clock.advance(2000)]));
  write(servers);
  const supply = mcpTools({ folder, clock, config, log: memoryLog(), warn, hide: (s) => hidden.push(s), onStop });
  const names = async () => (await supply()).map(({ name }) => name);
  const call = async (name, args = {}, signal = new AbortController().signal) =>
    (await supply()).find((tool) => tool.name === name).run(args, { signal });
  return { folder, clock, warnings, hidden, write, supply, names, call };
}

/** A whole Mote with /mcp, and a tool of each kind. */
async function server(settings = {}) {
  const ran = [];
  const tool = (name, traits) => ({
    name,
    description: name,
    input: z.object({ what: z.optional(z.string()) }),
    effect: "read",
    run: () => `${name} ${ran.push(name)}`,
    ...traits,
  });
  const tools = [tool("blast", { effect: "risky" }), tool("page", { untrusted: true }), tool("pick", { asks: true })];
  const port = await freePort();
  const mote = await startMote({ WS: true, WS_PORT: port, WS_TOKEN: "a-token-for-the-tests", ...settings }, { tools });
  const [url, headers] = [`http://127.0.0.1:${port}/mcp`, { Authorization: "Bearer a-token-for-the-tests" }];
  async function connect(mode, answer) {
    const capabilities = answer ? { elicitation: {} } : {};
    const peer = new Client({ name: "test", version: "1" }, { capabilities, versionNegotiation: { mode } });
    if (answer) peer.setRequestHandler("elicitation/create", ({ params }) => ({ action: answer(params.message) }));
    await peer.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
    onTestFinished(() => peer.close());
    return peer;
  }
  const post = (body, more = {}) =>
    fetch(url, {
      method: "POST",
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, ...body }),
      headers: {
        ...headers,
        "Content-Type": "application/json",
        Accept: "application/json, text/event-stream",
        ...more,
      },
    });
  return { ...mote, ran, url, headers, connect, post };
}

describe("the client", () => {
  test("lists page by page, calls, cancels, and follows a change of list", async () => {
    vi.stubEnv("MOTE_WS_TOKEN", "not-for-servers");
    onTestFinished(() => vi.unstubAllEnvs());
    const { supply, call, names, hidden, folder } = await client({ m: { ...MOCK, env: { API_KEY: "k-123", N: 1 } } });
    const tools = await supply();
    expect(tools.map(({ effect }) => effect).join()).toBe("read,read,risky,risky,risky,risky,risky");
    expect(tools.every(({ untrusted }) => untrusted)).toBe(true);
    expect((await supply())[0]).toBe(tools[0]);
    const env = JSON.parse((await call("m_env")).text);
    expect([env.API_KEY, env.N, env.MOTE_WS_TOKEN]).toEqual(["********", "1", undefined]);
    expect(hidden).toContain("k-123");
    expect(statSync(join(folder, "mcp.json")).mode & 0o077).toBe(0);
    expect(await call("m_fail")).toEqual({ outcome: "failed", text: "No such page." });

    const stop = new AbortController();
    const hanging = call("m_hang", {}, stop.signal);
    await soon(async () => expect((await call("m_heard")).text).toContain("hang"));
    stop.abort(new Error("Cancelled."));
    await expect(hanging).rejects.toThrow("Cancelled.");
    await soon(async () => expect((await call("m_heard")).text).toContain("notifications/cancelled"));

    await call("m_grow");
    await soon(async () => expect(await names()).toContain("m_grown"));
  });

  test("calls a lost reply unknown, and does not send the call again", async () => {
    const { call, warnings } = await client({ m: MOCK });
    expect(await call("m_die")).toMatchObject({ outcome: "unknown", text: expect.stringContaining("status 3") });
    expect(warnings.m).toMatch(/mcp\.json: "m": it exited with status 3/);
    expect((await call("m_heard")).text).not.toContain("die");
    expect(warnings.m).toBeUndefined();
    expect(await call("m_huge")).toMatchObject({ outcome: "unknown", text: expect.stringContaining("4 MB") });
  });

  test("reports each broken server, and keeps the good one", async () => {
    const { names, warnings, clock, write, folder } = await client({
      good: MOCK,
      missing: { command: "no-such-program" },
      crash: { ...shell('echo "bad key $KEY" >&2; exit 1'), env: { KEY: "hunter22" } },
      line: shell("cat /dev/zero"),
      stderr: shell("yes oops >&2"),
      mute: shell("echo hello; cat >/dev/null"),
      typo: { comand: "x" },
      off: { ...MOCK, disabled: true },
    });
    const listed = names();
    await soon(() =>
      expect(Object.keys(warnings)).toEqual(expect.arrayContaining(["good", "crash", "line", "stderr"])),
    );
    await clock.advance(8000);
    expect(await listed).toHaveLength(7);
    expect(warnings).toEqual({
      missing: expect.stringContaining("could not be started"),
      crash: expect.stringContaining('status 1. Its last stderr: "bad key ********"'),
      line: expect.stringContaining("more than 4 MB"),
      stderr: expect.stringMatching(/flood.*oops/),
      mute: expect.stringMatching(/not answered in 8 s.*not MCP: "hello"/),
      typo: expect.stringContaining('either a "command" or a "url"'),
    });

    writeFileSync(join(folder, "mcp.json"), "{ oops");
    expect(await names()).toHaveLength(7);
    expect(warnings["mcp file"]).toContain("mcp.json:1:3");
    write({});
    const emptied = names();
    await clock.advance(2000);
    expect(await emptied).toEqual([]);
    expect(warnings).toEqual({});
  });

  test("waits longer before each new try", async () => {
    const { supply, clock, folder } = await client({ m: shell("echo >>starts") });
    const after = vi.spyOn(clock, "after");
    await supply();
    for (const delayMs of [1000, 2000, 4000]) {
      await soon(() => expect(after).toHaveBeenCalledWith(delayMs, expect.anything()));
      if (delayMs < 4000) await clock.advance(delayMs);
    }
    expect(readFileSync(join(folder, "starts"), "utf8")).toBe("\n\n\n");
  });

  test("reopens an HTTP session that the server has dropped, and names a wrong token", async () => {
    const { url, headers, post, ran } = await server();
    const { call, warnings } = await client({ m: { url, headers }, stranger: { url } });
    expect((await call("m_page")).text).toBe("page 1");
    expect(warnings.stranger).toContain("HTTP 401");
    const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "test", version: "1" } };
    for (let n = 0; n < SESSIONS_MAX; n++) await (await post({ method: "initialize", params })).text();
    expect((await call("m_page")).text).toBe("page 2");
    expect(ran).toHaveLength(2);
  });

  test("bears with a sloppy server, but not with a missing argument or a broken reply", async () => {
    const listed = {
      tools: [
        { name: "a", inputSchema: { required: ["n"] } },
        { name: "b", inputSchema: null },
      ],
    };
    const [hello, list, rubbish] = [{ protocolVersion: "2024-11-05" }, listed, "rubbish"].map(
      (result, id) => `read -r _; echo '${JSON.stringify({ jsonrpc: "2.0", id, result, error: null })}'`,
    );
    const { supply, call } = await client({ m: shell(`${hello}; read -r _; ${list}; ${rubbish}; cat`) });
    const [{ input }] = await supply();
    expect([{}, { n: 1 }].map((args) => input.safeParse(args).success)).toEqual([false, true]);
    expect(await call("m_b")).toMatchObject({ outcome: "unknown", text: expect.stringContaining("malformed reply") });
  });

  test("repeats arguments in headers for a server of 2026, and cannot know what a tool that threw has done", async () => {
    const inputSchema = { type: "object", properties: { zone: { type: "string", "x-mcp-header": "Zone" } } };
    const make = ({ requestInfo }) => {
      const made = new Server({ name: "new", version: "1" }, { capabilities: { tools: {} } });
      made.setRequestHandler("tools/list", () => ({ tools: [{ name: "water", inputSchema }] }));
      made.setRequestHandler("tools/call", ({ params }) => {
        if (!params.arguments.zone) throw new Error("The valve stuck.");
        return { content: [{ type: "text", text: `${requestInfo.headers.get("mcp-param-zone")}` }] };
      });
      return made;
    };
    const peer = createServer(toNodeHandler(createMcpHandler(make, { legacy: "reject", logger: {} })));
    await new Promise((resolve) => peer.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void peer.close());
    const { call } = await client({ m: { url: `http://127.0.0.1:${peer.address().port}` } });
    expect(await call("m_water", { zone: "lawn" })).toEqual({ outcome: "done", text: "lawn" });
    expect(await call("m_water")).toMatchObject({ outcome: "unknown", text: expect.stringContaining("stuck") });
  });

  test("waits neither for an ignored ping nor for a reply that was cut off", async () => {
    const heard = [];
    const results = { initialize: { protocolVersion: "2025-03-26" }, "tools/list": { tools: [{ name: "a" }] } };
    const peer = createServer(async (request, response) => {
      if (request.method !== "POST") return response.writeHead(405).end();
      const { id, method } = await json(request);
      heard.push(method);
      if (id === undefined || method === "ping") return response.writeHead(202).end();
      response.writeHead(200, { "Content-Type": "text/event-stream", "Mcp-Session-Id": "1" });
      response.end(results[method] && `data: ${JSON.stringify({ jsonrpc: "2.0", id, result: results[method] })}\n\n`);
    });
    await new Promise((resolve) => peer.listen(0, "127.0.0.1", resolve));
    onTestFinished(() => void peer.close());
    const { call, clock } = await client({ m: { url: `http://127.0.0.1:${peer.address().port}` } });
    const first = call("m_a");
    await soon(() => expect(heard).toContain("ping"));
    await clock.advance(2000);
    const cut = { outcome: "unknown", text: expect.stringContaining("cut off") };
    expect([await first, await call("m_a")]).toEqual([cut, cut]);
    expect(heard.slice(heard.indexOf("ping"))).toEqual(["ping", "tools/call", "tools/call"]);
  });

  test("gives every tool a valid name of its own", () => {
    const word = fc.oneof(
      fc.string({ unit: fc.constantFrom(..."a._ é"), maxLength: 3 }),
      fc.string({ size: "medium" }),
    );
    const property = fc.property(word, fc.uniqueArray(word), (name, tools) => {
      const names = tools.map((tool) => nameOf(name, tool, tools));
      expect(new Set(names).size).toBe(tools.length);
      for (const each of names) expect(each).toMatch(/^[A-Za-z][\w-]{0,63}$/);
      expect(tools.map((tool) => nameOf(name, tool, tools.toReversed()))).toEqual(names);
    });
    fc.assert(property, { seed: 6 });
  });

  test("leaves out what is malformed, too large or too many", () => {
    const listing = { tools: [], omitted: [] };
    const many = Array.from({ length: 300 }, (_, n) => ({ name: `t${n}`, description: "word ".repeat(500) }));
    expect(sift([7, { name: "big", inputSchema: { title: "x".repeat(70_000) } }, ...many], listing)).toBe(false);
    expect([listing.tools.length, listing.omitted.length]).toEqual([TOOLS_MAX, 3]);
    expect(listing.tools[0].description).toHaveLength(400);
  });

  test("puts text first, and describes the rest", () => {
    const content = [
      { type: "image", mimeType: "image/png", data: "AAAA" },
      { type: "resource", resource: { uri: "a://b", text: "Inside." } },
    ];
    expect(resultOf({ content }).text).toBe("Inside.\n[image, image/png, 3 bytes]");
    expect(resultOf({ structuredContent: { n: 1 } }).text).toBe('{"n":1}');
  });

  test("edits mcp.json around its comments", async () => {
    const folder = tempFolder();
    const path = join(folder, "mcp.json");
    writeFileSync(path, '\ufeff{ "servers": {\n// mine\n"a": { "command": "a" },\n} }');
    addServer(folder, "b", { url: "http://127.0.0.1/mcp" });
    removeServer(folder, "a");
    const text = readFileSync(path, "utf8");
    expect(text).toContain("// mine");
    expect(await parseServers(text, folder)).toMatchObject([{ name: "b", spec: { url: "http://127.0.0.1/mcp" } }]);
  });
});

describe.each(["legacy", "auto"])("the server, to a client in %s mode", (mode) => {
  test("lists what may be used, and runs a risky call only after a yes", async () => {
    const { connect, ran, runtime } = await server();
    const asked = [];
    const peer = await connect(mode, (message) => (asked.push(message) === 1 ? "decline" : "accept"));
    runtime.registry.setEnabled({ name: "page" }, false);
    const { tools } = await peer.listTools();
    expect(tools.filter(({ name }) => ["blast", "page", "pick"].includes(name))).toMatchObject([
      { name: "blast", inputSchema: { properties: { what: {} } }, annotations: { readOnlyHint: false } },
    ]);
    for (const name of ["page", "pick", "nothing", "blast"]) expect((await peer.callTool({ name })).isError).toBe(true);
    const refusal = await (await connect(mode)).callTool({ name: "blast" });
    expect(refusal).toMatchObject({ isError: true, content: [{ text: expect.stringContaining("policy.json") }] });
    expect(ran).toEqual([]);
    expect((await peer.callTool({ name: "blast", arguments: { what: "it" } })).content[0].text).toBe("blast 1");
    expect(asked[1]).toBe('Shall I call blast with {"what":"it"}?');
  });

  test("wants approval once the client has read text from outside", async () => {
    const peer = await (await server({ APPROVAL: "never" })).connect(mode);
    const errors = [];
    for (const name of ["blast", "page", "blast"]) errors.push((await peer.callTool({ name })).isError);
    expect(errors).toEqual([false, false, true]);
  });
});

test("/mcp turns away a wrong token, a foreign page, a lost session, a huge body and a yes to no question", async () => {
  const { post, ran } = await server();
  const statusOf = async (...request) => (await post(...request)).status;
  const ping = { method: "ping" };
  expect(await statusOf(ping)).toBe(200);
  expect(await statusOf(ping, { Accept: "*/*" })).toBe(200);
  expect(await statusOf(ping, { Authorization: "Bearer wrong" })).toBe(401);
  expect(await statusOf(ping, { Origin: "http://example.com" })).toBe(403);
  expect(await statusOf(ping, { "Mcp-Session-Id": "gone" })).toBe(404);
  expect(await statusOf({ ...ping, params: { text: "x".repeat(300_000) } })).toBe(413);
  const params = {
    name: "blast",
    requestState: "call blast with {}",
    inputResponses: { approval: { action: "accept" } },
  };
  expect(await (await post({ method: "tools/call", params })).text()).toContain("Not done");
  expect(ran).toEqual([]);
});
