import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { editConfig } from "../../src/kernel/config/edit.js";
import { withName, withoutName } from "../../src/kernel/config/json-edit.js";
import { parseValue, SYMBOL_NAMES, SYMBOLS } from "../../src/kernel/config/kconfig.js";
import { Settings } from "../../src/kernel/config/settings.js";
import { packagePath } from "../../src/kernel/paths.js";
import { parseUserJson } from "../../src/kernel/storage/user-file.js";
import { MODEL_CHECKS } from "../../src/llm/backends.js";
import { tempFolder } from "../support/basics.js";

/** Inputs for a data folder that holds `files`, where `tree/` stands in for the device tree. */
function folderWith(files, rest = {}) {
  const folder = tempFolder();
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
  return { folder, env: {}, deviceTree: join(folder, "tree"), checks: MODEL_CHECKS, ...rest };
}
const load = (files, rest) => Settings.load(folderWith(files, rest));
const textOf = ({ folder }) => readFileSync(join(folder, "config.json"), "utf8");
const wrong = (text) => ({ code: "setting", message: expect.stringContaining(text) });

describe("layers", () => {
  it("lets each layer beat the ones before it, and says which won", async () => {
    const names = ["POOL_BLOCKS", "LLM_QUEUE_MAX", "LOOP_STEPS_MAX", "DEVICES_MAX", "SESSIONS_MAX"];
    const from = (n, prefix = "") => Object.fromEntries(names.slice(n).map((name) => [prefix + name, String(n + 1)]));
    const { config, sources } = await load(
      {
        "boards/box.json": JSON.stringify({ config: from(0) }),
        "config.json": JSON.stringify({ BOARD: "box", ...from(2) }),
      },
      { presets: from(1), env: from(3, "MOTE_"), overrides: from(4) },
    );
    expect([config.WS_PORT, ...names.map((name) => config[name])]).toEqual([28789, 1, 2, 3, 4, 5]);
    expect(names.map((name) => sources[name].split("/").at(-1))).toEqual([
      "box.json",
      "this command",
      "config.json",
      "variable MOTE_DEVICES_MAX",
      "--set",
    ]);
  });

  it("takes an empty variable as not set, unless empty is a value", async () => {
    const files = { "config.json": '{"WS_PORT": 9, "MQTT_URL": "embedded"}' };
    const { config } = await load(files, { env: { MOTE_WS_PORT: "", MOTE_MQTT_URL: "" } });
    expect(config).toMatchObject({ WS_PORT: 9, MQTT_URL: "" });
  });

  it("refuses a misspelt time zone, and names the closest", async () => {
    await expect(load({}, { env: { MOTE_TIME_ZONE: "Berln" } })).rejects.toThrow("closest is Europe/Berlin");
  });

  it("applies live symbols on a reload, holds the others back, and survives a wrong file", async () => {
    const settings = await load({});
    const write = (text) => writeFileSync(join(settings.inputs.folder, "config.json"), text);
    write('{"REFLEX": false, "WS_PORT": 1}');
    expect(await settings.reload()).toEqual({ applied: ["REFLEX"], needRestart: ["WS_PORT"] });
    write('{"REFLEX": true, "WS_PROT": 1}');
    await expect(settings.reload()).rejects.toMatchObject(wrong("WS_PROT"));
    expect(settings.config).toMatchObject({ REFLEX: false, WS_PORT: 28789 });
  });
});

describe("mistakes", () => {
  it.each([
    [{ WS_PROT: 1 }, "unknown symbol WS_PROT; the closest is WS_PORT"],
    [{ WS_PORT: 70000 }, "WS_PORT cannot be 70000. Expected a whole number from 0 to 65535; the closest is 65535"],
    [{ WS_PORT: 1.5 }, "WS_PORT cannot be 1.5"],
    [{ WS_PORT: [1] }, "WS_PORT cannot be [1]"],
    [{ REFLEX: "ture" }, 'REFLEX cannot be "ture". Expected true or false; the closest is true'],
    [{ APPROVAL: "riksy" }, 'APPROVAL cannot be "riksy". Expected always, risky or never; the closest is risky'],
    [{ MQTT_URL: "broker:1883" }, 'MQTT_URL cannot be "broker:1883". Expected mqtt://HOST'],
    [{ MQTT_TOPIC_OUT: "a/#" }, 'MQTT_TOPIC_OUT cannot be "a/#"'],
    [{ MQTT_READ_ALLOW: ["a/#/b"] }, 'MQTT_READ_ALLOW cannot be ["a/#/b"]'],
    [{ BOARD: "pi5" }, 'BOARD cannot be "pi5". No such board; the closest is pi-5'],
    [
      { LLM_LOCAL_MODEL: "smolm2-135m" },
      'LLM_LOCAL_MODEL is wrong. Unknown model "smolm2-135m"; the closest is smollm2-135m',
    ],
    [{ WS_PORT: 1, "ws-port": 2 }, "WS_PORT is set twice"],
    [{ MEMORY_RESERVE_MB: 4096 }, "MEMORY_RESERVE_MB cannot be 4096"],
    [{ MQTT_TOPIC_OUT: "agent/in" }, 'MQTT_TOPIC_OUT cannot be "agent/in"'],
  ])("names the file, the symbol and the fix for %j", async (values, message) => {
    const inFile = load({ "config.json": JSON.stringify(values) });
    await expect(inFile).rejects.toMatchObject(wrong(`config.json: ${message}`));
    await expect(load({}, { overrides: values })).rejects.toMatchObject(wrong(`--set: ${message}`));
  });

  it.each([
    ['{"WS_PORT": 1,\n "WS_PORT": 2}', ":2:2: WS_PORT is set twice"],
    ['{"WS_PORT": 1, /**/ "WS_\\u0050ORT": 2}', ":1:21: WS_PORT is set twice"],
    ['{\r\n"WS_PORT": 1\r\n"REFLEX": true}', ":3:1: comma expected"],
    [Buffer.from('{"MQTT_PASSWORD": "café"}', "latin1"), ":1:23: this is not UTF-8"],
    ["[".repeat(50_000), ":1:33: nested too deeply"],
    ["[1]", ": expected a JSON object"],
    ['{"version": 2}', ": this Mote reads only version 1"],
  ])("refuses a file that could be misread (%#)", async (text, message) => {
    await expect(load({ "config.json": text })).rejects.toMatchObject(wrong(`config.json${message}`));
  });
});

describe("files as people save them", () => {
  const plain = '{\n  "WS_PORT": 81,\n  "MQTT_USERNAME": "Zoë // \\": x"\n}\n';
  it.each(
    Object.entries({
      BOM: `\uFEFF${plain}`,
      CRLF: plain.replaceAll("\n", "\r\n"),
      "UTF-16LE": Buffer.from(`\uFEFF${plain}`, "utf16le"),
      "UTF-16BE with no BOM": Buffer.from(plain, "utf16le").swap16(),
      comments: `// mine\n${plain.replace(",", ", /* port */")}`,
      "a trailing comma": plain.replace("\n}", ",\n}"),
      "other spellings": plain.replace('"WS_PORT": 81', '"mote_ws-port": " 81 "'),
    }),
  )("reads one with %s", async (_, content) => {
    expect((await load({ "config.json": content })).config).toMatchObject({
      WS_PORT: 81,
      MQTT_USERNAME: 'Zoë // ": x',
    });
  });
});

describe("boards", () => {
  it.each([
    ["raspberrypi,5-model-b\0brcm,bcm2712\0", "pi-5"],
    ["raspberrypi,400\0brcm,bcm2711\0", "pi-4"],
    ["raspberrypi,model-zero-2-w\0brcm,bcm2837\0", "pi-zero-2w"],
    ["raspberrypi,3-model-b\0brcm,bcm2837\0", "generic"],
    ["acme,box\0brcm,bcm2712\0", "box"],
  ])("detects %j as %s", async (compatible, board) => {
    const { config } = await load({
      "tree/compatible": compatible,
      "boards/Box.json": '{"compatible": ["acme,box"],}',
    });
    expect(config.BOARD).toBe(board);
  });

  it("prefers a board in the data folder to the built-in one", async () => {
    const { config } = await load(
      { "boards/tiny.json": '{"config": {"POOL_BLOCKS": 7}}' },
      { env: { MOTE_BOARD: "tiny" } },
    );
    expect(config).toMatchObject({ POOL_BLOCKS: 7, DEVICES_MAX: 4096 });
  });

  it.each([
    ['{"config": {"POOL_BLOKS": 1}}', "unknown symbol POOL_BLOKS; the closest is POOL_BLOCKS"],
    ['{"confg": {}}', "unknown key confg; the closest is config"],
  ])("names the board file for %s", async (text, message) => {
    await expect(load({ "boards/box.json": text }, { env: { MOTE_BOARD: "box" } })).rejects.toMatchObject(
      wrong(`box.json: ${message}`),
    );
  });
});

describe("editing", () => {
  it("keeps comments beside their lines, and line endings", async () => {
    const crlf = (text) => text.replaceAll("\n", "\r\n");
    const inputs = folderWith({
      "config.json": crlf('{\n  "WS": true, // on\n  "REFLEX": true,\n  "ws-port": 1 // low\n}\n'),
    });
    await editConfig(inputs, { WS_PORT: 2, REFLEX: undefined, APPROVAL: "never" });
    expect(textOf(inputs)).toBe(crlf('{\n  "APPROVAL": "never",\n  "WS": true, // on\n  "ws-port": 2 // low\n}\n'));
  });

  it("mends a file one fault at a time", async () => {
    const inputs = folderWith({ "config.json": '{"WS_PORT": 1, "WS_PORT": 2, "REFLX": 1, "APPROVAL": "no",}' });
    await expect(editConfig(inputs, { WS_PORT: 3 })).rejects.toMatchObject(wrong("Saved, but"));
    await expect(editConfig(inputs, { REFLX: undefined })).rejects.toMatchObject(wrong("APPROVAL cannot be"));
    await editConfig(inputs, { APPROVAL: "never" });
    expect((await Settings.load(inputs)).config).toMatchObject({ WS_PORT: 3, APPROVAL: "never" });
  });

  it.each([
    ["{}", { BOARD: "nope" }],
    ["{}", { LLM_LOCAL_MODEL: "nope" }],
    ["{}", { MQTT_TOPIC_IN: "#" }],
    ['{"MQTT_TOPIC_IN": "#"}', { BOARD: "nope" }],
    ['{"version": 2}', { WS_PORT: 1 }],
    ['{"WS": tru', { WS_PORT: 1 }],
    ["[1]", { WS_PORT: 1 }],
  ])("leaves %s as it is for %j", async (text, changes) => {
    const inputs = folderWith({ "config.json": text });
    await expect(editConfig(inputs, changes)).rejects.toMatchObject({ code: "setting" });
    expect(textOf(inputs)).toBe(text);
  });

  it("takes a certificate and its key one at a time, and loses none of several edits at once", async () => {
    const inputs = folderWith({ "config.json": "// nothing yet\n" });
    const changes = { MQTT_CERT_FILE: "c.pem", MQTT_KEY_FILE: "k.pem", WS_PORT: 5 };
    await Promise.all(Object.entries(changes).map(([name, value]) => editConfig(inputs, { [name]: value })));
    expect((await Settings.load(inputs)).config).toMatchObject(changes);
  });

  it("changes one name and nothing else, however the file is laid out", async () => {
    const gap = fc.constantFrom("", " ", "\n  ", "\r\n", " /* a, b */ ", " // c,\n");
    const name = fc.constantFrom("A", "B", "C", "D");
    const layouts = fc.uniqueArray(fc.tuple(name, gap, gap), { selector: ([key]) => key });
    const property = fc.asyncProperty(layouts, fc.boolean(), name, async (entries, trailing, target) => {
      const body = entries.map(([key, before, after]) => `${before}"${key}": 1${after}`).join(",");
      const text = `{${body}${trailing && body ? "," : ""}}`;
      const { [target]: _, ...others } = await parseUserJson(text, "f");
      expect(await parseUserJson(withoutName(text, target), "f")).toEqual(others);
      expect(await parseUserJson(withName(text, target, 2), "f")).toEqual({ ...others, [target]: 2 });
      for (const edited of [withoutName(text, target), withName(text, target, 2)]) {
        expect(edited.match(/a, b|c,/g)).toEqual(text.match(/a, b|c,/g));
      }
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

describe("secrets", () => {
  it.each([
    ['{"MQTT_PASSWORD": "abc"}', 0o600],
    ['{"MQTT_URL": "mqtt://me:hunter2@host"}', 0o600],
    ['{"WS_PORT": 1}', 0o644],
  ])("gives a hand-written %s the right mode", async (text, mode) => {
    const inputs = folderWith({ "config.json": text }, { env: { MOTE_MQTT_PASSWORD: "stronger" } });
    const path = join(inputs.folder, "config.json");
    chmodSync(path, 0o644);
    await Settings.load(inputs);
    expect(statSync(path).mode & 0o777).toBe(mode);
  });

  it("hides each whole, in every form that it travels in", async () => {
    const overrides = {
      LLM_REMOTE_KEY: "abcd",
      MQTT_PASSWORD: 'abcd"tail',
      LLM_REMOTE_URL: "https://tok3n@host/v1?api-key=k%2Fey1",
      MQTT_URL: "mqtt://me:p%40ss@host",
    };
    const settings = await load({}, { overrides });
    const forms = ['abcd"tail', 'abcd\\"tail', "tok3n", "k/ey1", "k%2Fey1", "p@ss", "p%40ss"];
    expect(forms.map(settings.redact)).toEqual(forms.map(() => "********"));
    expect(JSON.stringify(settings.list())).not.toMatch(/abcd|tok3n|ey1|40ss/);
  });

  it.each(['{"LLM_REMOTE_KEY": "hunter2\\nx"}', '{"MQTT_URL": "mqt://me:hunter2@host"}', '{"MQTT_PASSWORD": hunter2}'])(
    "keeps it out of the error for %s",
    async (text) => {
      await expect(load({ "config.json": text })).rejects.toMatchObject({
        code: "setting",
        message: expect.not.stringContaining("hunter2"),
      });
    },
  );
});

describe("Kconfig.json", () => {
  it("has defaults and boards that pass its own rules", async () => {
    for (const name of SYMBOL_NAMES) expect(parseValue(name, SYMBOLS[name].default, "")).toEqual(SYMBOLS[name].default);
    expect((await load({}, { overrides: { BOARD: "tiny" } })).config.POOL_BLOCKS).toBe(2);
  });

  it("matches the files that are generated from it", () => {
    const args = ["--import", "tsx", "scripts/generate.ts", "--check"];
    expect(() => execFileSync(process.execPath, args, { cwd: packagePath() })).not.toThrow();
  });
});
