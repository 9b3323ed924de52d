/** Mote's public names, read from the code. A fact is a name, or a name and one thing that it can be. */

import { readFileSync } from "node:fs";
import { vi } from "vitest";
import * as z from "zod/mini";
import { dispatch } from "../../src/cli/dispatch.js";
import { METHODS } from "../../src/control/methods.js";
import { serialTools } from "../../src/home/sources/board/serial-tools.js";
import * as mote from "../../src/index.js";
import { SYMBOLS } from "../../src/kernel/config/kconfig.js";
import { readFrame } from "../../src/kernel/frames.js";
import { packagePath } from "../../src/kernel/paths.js";
import { forwardSchema } from "../../src/mesh/forward.js";
import * as lent from "../../src/mesh/lent-devices.js";
import * as loans from "../../src/mesh/loans.js";
import * as protocol from "../../src/mesh/protocol.js";
import { embedSchema } from "../../src/mesh/vectors.js";
import { ROUTES } from "../../src/web/routes/index.js";
import { STATUS } from "../../src/web/routes/wire.js";
import { filesIn } from "../support/basics.js";
import { cli } from "../support/cli.js";
import { startMote } from "../support/mote.js";

const DEPTH_MAX = 6;
const NODE_FRAMES = {
  frame: protocol.frameSchema,
  challenge: protocol.challengeSchema,
  connect: protocol.connectSchema,
  invoke: protocol.invokeSchema,
  "invoke-result": protocol.invokeResultSchema,
  receipt: protocol.receiptSchema,
  forward: forwardSchema,
  embed: embedSchema,
  ask: loans.askSchema,
  response: loans.responseSchema,
  progress: loans.progressSchema,
  notice: loans.noticeSchema,
  record: loans.recordSchema,
  transcribe: loans.transcribeSchema,
  speak: loans.speakSchema,
  piece: loans.pieceSchema,
  devices: lent.newsSchema,
  heed: lent.heedSchema,
  refresh: lent.refreshSchema,
};

/** For what is taken in, `absent` says that it may be left out. For what is given out, `always` says that it never is. */
function shape(path, schema, io, depth = 0) {
  const { anyOf = schema.oneOf, properties, items, required = [], type = "any" } = schema;
  if (anyOf) return anyOf.flatMap((each) => shape(path, each, io, depth));
  const values = "const" in schema ? [schema.const] : schema.enum;
  if (values) return values.map((value) => `${path}: ${JSON.stringify(value)}`);
  if (items && depth < DEPTH_MAX) return shape(`${path}[]`, items, io, depth + 1);
  if (!properties || depth === DEPTH_MAX) return [type].flat().map((each) => `${path}: ${each}`);
  return Object.entries(properties).flatMap(([key, member]) => [
    ...shape(`${path}.${key}`, member, io, depth + 1),
    ...(io === "input" && !required.includes(key) ? [`${path}.${key}: absent`] : []),
    ...(io === "output" && required.includes(key) ? [`${path}.${key}: always`] : []),
  ]);
}

const zodShape = (path, schema, io) =>
  schema ? shape(path, z.toJSONSchema(schema, { io, unrepresentable: "any" }), io) : [];

const matches = (text, pattern) => [...text.matchAll(pattern)].map((match) => match[1]);
const sourceOf = (...path) =>
  filesIn(packagePath("src", ...path))
    .map((file) => readFileSync(file, "utf8"))
    .join("");

/** The compiler follows them to their members in test/real/surface.test.ts, which is too slow for here. */
function exported() {
  const source = readFileSync(packagePath("src", "index.ts"), "utf8");
  const types = matches(source, /\b(?:type|interface) (\w+)/g).filter((name) =>
    new RegExp(`^export [^;=(]*\\b${name}\\b`, "m").test(source),
  );
  return [...Object.keys(mote).map((name) => `export ${name}`), ...types.map((name) => `export type ${name}`)];
}

const errorCodes = () => Object.entries(STATUS).map(([code, status]) => `error ${code}: ${status}`);

async function printed(...argv) {
  const write = vi.spyOn(process.stdout, "write").mockReturnValue(true);
  const remark = vi.spyOn(process.stderr, "write").mockReturnValue(true);
  await dispatch(argv);
  const text = write.mock.calls.map(([chunk]) => chunk).join("");
  for (const spy of [write, remark]) spy.mockRestore();
  return text;
}

async function commands() {
  const facts = [];
  for (const name of new Set(matches(await printed("help"), /^mote (\S+)/gm))) {
    const help = await printed("help", name);
    const forms = matches(help, /^mote \S+ (\S.*?)(?: {2}|$)/gm).join(" ");
    const words = [...matches(forms, /\b([a-z][a-z-]+)\b/g), ...matches(help, /^(--\S+)/gm)];
    facts.push(...words.map((word) => `command ${name}: ${word}`));
  }
  for (const flag of ["--help", "--version", ...[..."abcdefghijklmnopqrstuvwxyz"].map((letter) => `-${letter}`)]) {
    if (await printed("help", flag)) facts.push(`flag ${flag}`);
  }
  return facts;
}

const settings = () =>
  Object.entries(SYMBOLS).flatMap(([name, { type, choices = [], schemes = [], range }]) =>
    [type, ...choices.map((choice) => `"${choice}"`), ...schemes.map((scheme) => `${scheme}://`)]
      .concat(range ? range.join("..") : [])
      .map((form) => `setting ${name}: ${form}`),
  );

const routes = () => [
  ...ROUTES.flatMap(({ method, path, role, input, output }) => [
    ...["guest", "member", "owner"]
      .filter((_, n, all) => n >= all.indexOf(role))
      .map((each) => `route ${method} ${path}: ${each}`),
    ...zodShape(`route ${method} ${path} in`, input, "input"),
    ...zodShape(`route ${method} ${path} out`, output, "output"),
  ]),
  ...matches(sourceOf(), /"(\/(?:healthz|readyz|hooks\/|mcp|openapi\.json))"/g).map((path) => `route ${path}`),
];

const methods = () =>
  Object.entries(METHODS).flatMap(([name, { params, result }]) => [
    `control ${name}`,
    ...zodShape(`control ${name} in`, params, "input"),
    ...zodShape(`control ${name} out`, result, "output"),
  ]);

/** Those that Mote sends are the exported type `OutFrame`. */
function chatFrames() {
  const read = (frame) => readFrame(JSON.stringify(frame), { bytesMax: 1024, defaultChat: "", lenient: false });
  const { address, request } = read({
    type: "message",
    content: "content",
    area: "area",
    chat_id: "chat_id",
    id: "id",
  });
  const kept = [request.text, request.area, address.chat_id, address.id].filter(Boolean);
  return [...kept.map((key) => `chat ${request.type}.${key}`), `chat ${read({ type: "cancel" }).request.type}`];
}

const nodeFrames = () => [
  `node protocol: ${protocol.PROTOCOL.min}`,
  `node protocol: ${protocol.PROTOCOL.max}`,
  ...Object.values(protocol.CLOSE).map((code) => `node close code: ${code}`),
  ...matches(sourceOf("mesh"), /"((?:mote|node|chat|connect)\.(?!json)[\w.]+)"/g).map((name) => `node method ${name}`),
  ...Object.entries(NODE_FRAMES).flatMap(([name, schema]) => zodShape(`node ${name}`, schema, "input")),
];

function metrics(runtime) {
  let text = "";
  const response = { writeHead: () => ({ end: (body) => (text = body) }) };
  ROUTES.find(({ path }) => path === "/metrics").run({ runtime, response });
  const labels = [...text.matchAll(/^(\w+)\{(.*)\}/gm)].flatMap(([, name, pairs]) =>
    matches(pairs, /(\w+)="/g).map((label) => `metric ${name} label: ${label}`),
  );
  return [...matches(text, /^# TYPE (.*)/gm).map((line) => `metric ${line.replace(" ", ": ")}`), ...labels];
}

/** From the built command, which loads every family in a fraction of the time that their sources take here. */
async function tools() {
  const settings = Object.entries(EVERYTHING).flatMap(([name, value]) => ["--set", `${name}=${value}`]);
  const listed = JSON.parse((await cli().run(["tools", "list", "--json", ...settings])).stdout);
  const serial = serialTools([], []).map(({ name, input }) => ({
    name,
    parameters: z.toJSONSchema(input, { io: "input" }),
  }));
  const ofLinks = matches(sourceOf("mesh"), /name: "(\w+_say)",\n/g).map((name) => `tool ${name}`);
  const own = [...listed, ...serial].flatMap((tool) => [
    `tool ${tool.name}`,
    ...shape(`tool ${tool.name}`, tool.parameters, "input"),
  ]);
  return [...own, ...ofLinks];
}

/** Turns every family of tools on. Only the embedded broker is dialled. */
const EVERYTHING = {
  ...Object.fromEntries(
    Object.keys(SYMBOLS)
      .filter((name) => name.endsWith("_TOOLS") && SYMBOLS[name].type === "bool")
      .map((name) => [name, true]),
  ),
  HUB: true,
  MQTT_URL: "embedded",
  MQTT_EMBEDDED_PORT: 0,
  MPD_URL: "mpd://127.0.0.1:1",
  FEISHU_APP_ID: "app",
  FEISHU_APP_SECRET: "made-up",
};

export async function runningFacts() {
  const [{ runtime, say }, called] = await Promise.all([startMote(), tools()]);
  const slashes = matches((await say("/help")).content, /^(\/\w+)/gm).map((name) => `slash ${name}`);
  const named = await commands();
  return [
    exported(),
    errorCodes(),
    named,
    slashes,
    settings(),
    called,
    routes(),
    methods(),
    chatFrames(),
    nodeFrames(),
    metrics(runtime),
  ].flat();
}
