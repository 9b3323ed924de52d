// An MCP server on stdio that behaves as its first argument says. It uses no SDK, so it can break the protocol.
import { createInterface } from "node:readline";

const [mode] = process.argv.slice(2);
const send = (message) => console.log(JSON.stringify({ jsonrpc: "2.0", ...message }));
const text = (value) => ({ content: [{ type: "text", text: String(value) }] });
const tool = (name, readOnlyHint) => ({ name, inputSchema: { type: "object" }, annotations: { readOnlyHint } });
const pages = [
  [tool("heard", true), tool("env", true)],
  ["fail", "die", "hang", "grow", "huge"].map((name) => tool(name)),
];
const heard = [];

const calls = {
  heard: () => text(heard.join(" ")),
  env: () => text(JSON.stringify({ ...process.env, pid: process.pid })),
  fail: () => ({ ...text("No such page."), isError: true }),
  die: () => process.exit(3),
  hang() {},
  huge: () => text("x".repeat(5e6)),
  grow() {
    pages[1].push(tool("grown"));
    send({ method: "notifications/tools/list_changed" });
    return text("ok");
  },
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: { listChanged: true } },
    serverInfo: { name: "mock", version: "1" },
  }),
  // A cursor is opaque, so an empty one is no end.
  "tools/list": ({ cursor } = {}) => (cursor === "" ? { tools: pages[1] } : { tools: pages[0], nextCursor: "" }),
  "tools/call": ({ name }) => calls[name](),
};

if (mode === "stubborn") setInterval(() => {}, 1000);
console.log("Mock server starting");
createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  heard.push(params?.name ?? method);
  const result = methods[method]?.(params);
  if (result) send({ id, result });
});
