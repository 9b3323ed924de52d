import { createPrivateKey, X509Certificate } from "node:crypto";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test, vi } from "vitest";
import * as z from "zod/mini";
import { objectIn } from "../../src/cli/agenda.js";
import { readLines } from "../../src/cli/cases.js";
import { readOverrides } from "../../src/home/overrides-format.js";
import { readWiring } from "../../src/home/sources/board/wiring.js";
import { readDevices } from "../../src/home/sources/file/format.js";
import { loadBoard } from "../../src/kernel/config/boards.js";
import { editConfig } from "../../src/kernel/config/edit.js";
import { Settings } from "../../src/kernel/config/settings.js";
import { readLanguageFile } from "../../src/kernel/languages.js";
import { readPem } from "../../src/kernel/net/pem.js";
import { selfSigned } from "../../src/kernel/net/self-signed.js";
import { readUserText } from "../../src/kernel/storage/user-file.js";
import { watchUserFile } from "../../src/kernel/storage/watched-file.js";
import { extract } from "../../src/memory/knowledge/reading/extract.js";
import { NoteFile } from "../../src/memory/notes/note-file.js";
import { readRole } from "../../src/tasks/planned/agents/role-file.js";
import { parseServers } from "../../src/toolbox/mcp/config.js";
import { addServer } from "../../src/toolbox/mcp/edit.js";
import { parseDocument } from "../../src/toolbox/openapi/document.js";
import { readAccess } from "../../src/toolbox/openapi/files.js";
import { readRules } from "../../src/toolbox/policy-format.js";
import { parseSkill } from "../../src/toolbox/skills/format.js";
import { fakeClock, memoryLog, tempFolder } from "../support/basics.js";

const utf16 = (text) => Buffer.from(text, "utf16le");
const crlf = (text) => text.replaceAll("\n", "\r\n");
const SAVED = {
  BOM: (text) => `\ufeff${text}`,
  CRLF: crlf,
  "UTF-16": (text) => utf16(`\ufeff${crlf(text)}`),
  "UTF-16, big-endian": (text) => utf16(`\ufeff${text}`).swap16(),
  "UTF-16 with no mark": utf16,
  "trailing spaces": (text) => `${text.replaceAll("\n", " \t\n")}\n \n`,
};

const json = (value) => JSON.stringify(value, null, 2);
const { cert, key } = selfSigned(["mote.example"]);
const indented = (text) => text.replace(/^/gm, "    ");
const inputs = (path) => ({ folder: dirname(path), env: {}, presets: { BOARD: "generic" } });
const servers = (path) => parseServers(readUserText(path), dirname(path));

function notesIn(file) {
  file.refresh();
  if (file.problem) throw new Error(file.problem);
  return [...file].map(({ text }) => text);
}

/** Each has its file's name, a clean text, the same as another person would type it, and its reader. */
const FORMATS = [
  [
    "config.json",
    json({ version: 1, NODE_AREA: "Küche", LOG_LEVEL: "warn", WS: false }),
    json({ Version: "1", " node_area": "Küche ", Log_Level: " WARN", ws: "False" }),
    async (path) => {
      await editConfig(inputs(path), { NODE_NAME: "Büro" });
      const { NODE_AREA, NODE_NAME, LOG_LEVEL, WS } = (await Settings.load(inputs(path))).config;
      return [NODE_AREA, NODE_NAME, LOG_LEVEL, WS];
    },
  ],
  [
    "boards/mine.json",
    json({ extends: "generic", hardware: { Küche: { type: "gpio_out", line: 4, active_low: true, kind: "fan" } } }),
    json({
      Extends: " Generic",
      "HARDWARE ": { "Küche ": { Type: "GPIO_OUT ", LINE: 4, activeLow: true, Kind: "Fan" } },
    }),
    async (path) => {
      const { config, hardware } = await loadBoard("Mine", dirname(dirname(path)), "test");
      return [config, readWiring(hardware)];
    },
  ],
  [
    "overrides.json",
    json({ Plug: { area: "Küche", in_all: false } }),
    json({ " Plug": { "Area ": " Küche", "In All": "FALSE" } }),
    (path) => readOverrides(readUserText(path), path),
  ],
  [
    "devices.json",
    json({ Küche: { kind: "switch", command_topic: "Fan/set" } }),
    json({ "Küche ": { KIND: " Switch", " Command_Topic": "Fan/set" } }),
    async (path) =>
      (await readDevices(readUserText(path), path)).map((each) => ({
        ...each,
        settings: { ...each.settings, kind: undefined },
      })),
  ],
  [
    "policy.json",
    json({ rules: [{ device: "Küche*", decision: "deny" }] }),
    json({ "Rules ": [{ DEVICE: " KÜCHE*", Decision: "Deny " }] }),
    async (path) => (await readRules(readUserText(path), path)).map((rule) => [rule.decision, rule.device("Küche 2")]),
  ],
  [
    "rule, job or task.json",
    json({
      name: "Küche",
      conditions: [{ after: "sunset" }],
      cooldown_s: 5,
      ranMs: 1,
      steps: [{ tool: "x", args: { Own: 1 } }],
    }),
    json({
      Name: "Küche",
      Conditions: [{ After: " Sunset" }],
      "Cooldown_S ": 5,
      ranMs: 1,
      STEPS: [{ " Tool": "x", Args: { Own: 1 } }],
    }),
    (path) => objectIn(path, "words"),
  ],
  [
    "agents/cook.json",
    json({ type: "critic", system_prompt: "Küche", limits: { max_steps: 3 } }),
    json({ Type: " Critic", "System Prompt": "Küche ", LIMITS: { maxSteps: "3" } }),
    readRole,
  ],
  [
    "mcp.json",
    json({ mcpServers: { a: { command: "x", env: { Room: "Küche" } }, b: { command: "y", disabled: true } } }),
    json({ MCPServers: { a: { Command: " x", "ENV ": { Room: "Küche" } }, b: { command: "y", Disabled: "True" } } }),
    (path) => {
      addServer(dirname(path), "c", { url: "https://mote.example/" });
      expect(readUserText(path)).not.toMatch(/\r\n.*[^\r]\n/s);
      return servers(path);
    },
  ],
  [
    "openapi/garden.yaml",
    "openapi: 3.1.0\ninfo:\n  title: Küche\n",
    undefined,
    (path) => parseDocument(readFileSync(path), path),
  ],
  [
    "openapi/garden.access",
    json({ baseUrl: "https://mote.example/Küche", headers: { "X-Key": "k" } }),
    json({ BASEURL: " https://mote.example/Küche ", Headers: { "X-Key": "k" } }),
    readAccess,
  ],
  [
    "skills/tea.md",
    "---\nname: brew\ndescription: For the Küche\n---\nBoil.",
    "\n---  \nName:\u00a0brew\nDESCRIPTION: For the Küche \n---\n\nBoil.",
    (path) => parseSkill(readUserText(path), path),
  ],
  [
    "language.json",
    json({ room: "Küche" }),
    undefined,
    (path) => readLanguageFile(path, z.object({ room: z.string() })),
  ],
  [
    "MEMORY.md",
    "# Notes\n\n- the key is in the Küche\n- tea at five\n",
    "#  NOTES\n\n *  the key is  in the Küche\n\n * tea at five",
    (path) => {
      const file = new NoteFile(dirname(path), "MEMORY.md");
      file.add("- Tür");
      file.remove(new Set(["tea at five"]));
      return notesIn(new NoteFile(dirname(path), "MEMORY.md"));
    },
  ],
  ["MANUAL.MD", "# Oven\n\n## Küche\n\nE24 means\nthat it is hot.\n", undefined, (path) => extract(path, () => {})],
  ["cases.txt", "# Küche\nlights out => Lamp: off\n", "  # küche\n  lights out => Lamp: off  ", readLines],
  ["cert.pem", cert, indented(cert), (path) => new X509Certificate(readPem("FILE", path)).subject],
  ["key.pem", key, indented(key), (path) => createPrivateKey(readPem("FILE", path)).export({ format: "jwk" })],
];

function saved(folder, name, content) {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return path;
}

test.each(FORMATS)("%s reads the same however it is saved or typed", async (name, clean, typed, read) => {
  const folder = tempFolder();
  const resultOf = async (content) => read(saved(folder, name, content));
  const expected = await resultOf(clean);
  for (const [how, save] of Object.entries(SAVED)) expect(await resultOf(save(clean)), how).toEqual(expected);
  if (typed) expect(await resultOf(typed), "case and spaces").toEqual(expected);

  const codePage = await resultOf(Buffer.from(clean, "latin1")).catch((error) => error);
  if (codePage instanceof Error) expect(codePage.message).toMatch(/Save the file as UTF-8/);
  else expect(codePage, "Windows-1252").toEqual(expected);
});

test.each([
  ["a no-break space", '{\n\u00a0"WS": true }', /config\.json:2:1: an invisible character/],
  ["UTF-32", Buffer.from("\xff\xfe\0\0{\0\0\0}\0\0\0", "latin1"), /not UTF-8/],
])("%s is named as the cause", async (_, content, message) => {
  await expect(Settings.load(inputs(saved(tempFolder(), "config.json", content)))).rejects.toThrow(message);
});

test("what other programs keep in a skill or an MCP entry is no mistake", async () => {
  const front = "description: Tides\nuser-invocable: true\nuser_invocable: true\nloop: &a [*a]";
  expect(await parseSkill(`---\n${front}\n---\nBody`, "SKILL.md")).toMatchObject({ description: "Tides" });
  const tides = { command: "node", autoApprove: [], auto_approve: [] };
  expect(await parseServers(json({ mcpServers: { tides } }), tempFolder())).toMatchObject([{ spec: {} }]);
});

test("a key that is there in two spellings is refused", async () => {
  const rules = json({ rules: [{ decision: "allow", Decision: "deny" }] });
  await expect(readRules(rules, "policy.json")).rejects.toThrow('policy.json: "decision" is set twice');
});

test.each([
  ["Policy.JSON", "policy.json"],
  ["devices.json.txt", "devices.json"],
  ["overrides.json ", "overrides.json"],
  ["Skills/tea.md", "skills"],
  ["config/soul.md", "SOUL.md"],
  ["memory/Memory.md", "MEMORY.md"],
])("%s is not passed over in silence", async (name, right) => {
  const folder = tempFolder();
  for (const each of [name, "mcp.json", "mcp.json.bak"]) saved(folder, each, "{}");
  const { warnings } = await Settings.load(inputs(join(folder, "config.json")));
  expect(warnings).toEqual([expect.stringContaining(`is not read under that name. Call it ${right}.`)]);
});

test("deleting a file does not delete a newer Mote's good copy of it", async () => {
  const folder = tempFolder();
  const copy = saved(folder, "policy.json.good", json({ version: 2, data: [] }));
  const warn = vi.fn();
  const prepare = async () => () => {};
  (
    await watchUserFile({ path: join(folder, "policy.json"), clock: fakeClock(), log: memoryLog(), warn, prepare })
  ).stop();
  expect(warn).toHaveBeenCalledWith(expect.stringContaining("Upgrade Mote"));
  expect(readFileSync(copy, "utf8")).toContain('"version": 2');
});
