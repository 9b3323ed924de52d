import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { beforeEach, describe, expect, it, onTestFinished, vi } from "vitest";
import bundle from "../../src/cli/commands/bundle.js";
import openapi from "../../src/cli/commands/openapi.js";
import service from "../../src/cli/commands/service.js";
import skill from "../../src/cli/commands/skill.js";
import { PACKAGED, RULES_FILE, serviceFiles, UNIT_FILE, unitText } from "../../src/cli/service/unit.js";
import { Settings } from "../../src/kernel/config/settings.js";
import { ModelStore } from "../../src/llm/store/store.js";
import { fetchSpeechModels } from "../../src/voice/models/fetch.js";
import { memoryLog, tempFolder, testConfig } from "../support/basics.js";

vi.mock("../../src/cli/service/programs.js", async (original) => ({ ...(await original()), system: () => "" }));

function write(path: string, content: unknown): void {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === "string" ? content : JSON.stringify(content));
}

function settingsWith(config: object, hardware: object = {}): Promise<Settings> {
  const folder = tempFolder();
  write(join(folder, "boards/mine.json"), { config, hardware });
  return Settings.load({ folder, env: {}, overrides: { BOARD: "mine" } });
}

const grantsIn = (unit: string): string[] =>
  unit.match(/^(SupplementaryGroups|DeviceAllow|PrivateDevices|ReadWritePaths|AmbientCapabilities)=.*/gm) ?? [];

describe("the unit", () => {
  const NONE = ["PrivateDevices=yes"];
  const device = (group: string, name: string): string[] => [`SupplementaryGroups=${group}`, `DeviceAllow=${name} rw`];
  it.each([
    [{}, undefined, NONE],
    [{}, { type: "gpio_in", line: 4 }, device("gpio", "char-gpiochip")],
    [{ HARDWARE: false }, { type: "gpio_in", line: 4 }, NONE],
    [{}, { type: "i2c", address: 72 }, device("i2c", "char-i2c")],
    [{}, { type: "serial", path: "/dev/ttyUSB0" }, device("dialout", "char-ttyUSB")],
    [{}, { type: "serial", path: "/dev/serial0" }, device("dialout", "/dev/serial0")],
    [{}, { type: "w1", device: "28-01" }, NONE],
    [{}, { type: "led", device: "ACT" }, ["SupplementaryGroups=gpio", ...NONE, "ReadWritePaths=-/sys/class/leds/ACT"]],
    [{ VOICE: true }, undefined, device("audio", "char-alsa")],
    [{ VOICE: true, VOICE_INPUT: "file:/run/in", VOICE_OUTPUT: "none" }, undefined, NONE],
    [{ CAMERA: "/dev/video0" }, undefined, device("video", "char-video4linux")],
    [{ CAMERA: "http://camera.local/now.jpg" }, undefined, NONE],
    [{ MQTT_EMBEDDED_PORT: 883 }, undefined, ["AmbientCapabilities=CAP_NET_BIND_SERVICE", ...NONE]],
    [{ WS_PORT: 443 }, undefined, ["AmbientCapabilities=CAP_NET_BIND_SERVICE", ...NONE]],
  ])("grants just what %j and %j need", async (config, part, expected) => {
    expect(grantsIn(unitText(await settingsWith(config, part && { part }), PACKAGED))).toEqual(expected);
  });

  it("makes each group that it names, and gives it the device", async () => {
    const files = serviceFiles(await settingsWith({}, { probe: { type: "i2c", bus: 3, address: 72 } }), PACKAGED);
    expect(files.get("/etc/sysusers.d/mote.conf")).toContain("\ng i2c -\n");
    expect(files.get(RULES_FILE)).toContain('KERNEL=="i2c-3", GROUP="i2c"');
  });

  it("lets no path add a line or a specifier", async () => {
    const settings = await settingsWith({ MODEL_DIR: "/srv/models" });
    const { length } = unitText(settings, PACKAGED).split("\n");
    const name = fc.string({ unit: fc.constantFrom(...'a \n\r"\\%$=') });
    const holds = (text: string): void => {
      Object.assign(settings.config, { MODEL_DIR: `/srv/${text}` });
      const unit = unitText(settings, PACKAGED);
      expect(unit.split(/[\n\r]/)).toHaveLength(length);
      expect(unit.replaceAll("%%", "")).not.toMatch(/%|\\$/m);
    };
    fc.assert(fc.property(name, holds), { seed: 11 });
  });
});

describe("mote service --root", () => {
  beforeEach(() => {
    const umask = process.umask();
    const spies = [process.stdout, process.stderr].map((stream) => vi.spyOn(stream, "write").mockReturnValue(true));
    onTestFinished(() => {
      for (const spy of spies) spy.mockRestore();
      process.umask(umask);
    });
  });
  const run = (verb: string, root: string, home?: string, overrides = {}): Promise<number> =>
    service({ args: [verb], flags: { root }, inputs: { folder: home ?? "", env: { MOTE_HOME: home }, overrides } });
  const read = (...path: string[]): string => readFileSync(join(...path), "utf8");

  it("gives an image the settings and models, and nothing that is one board's own", async () => {
    const [root, home, models] = [tempFolder(), tempFolder(), tempFolder()];
    write(join(home, "config.json"), { BOARD: "pi-4", MODEL_DIR: models, WS_TOKEN: "only-for-this-board" });
    for (const name of ["identity.json", "tls.json", "devices.json"]) write(join(home, name), {});
    for (const name of ["smollm2-360m.gguf", "unused.gguf"]) write(join(models, name), "GGUF");
    await run("install", root, home, { LOG_LEVEL: "warn" });
    expect(readdirSync(join(root, "var/lib/mote"))).toEqual(["config.json", "devices.json"]);
    expect(JSON.parse(read(root, "var/lib/mote/config.json"))).toEqual({ BOARD: "pi-4", LOG_LEVEL: "warn" });
    expect(readdirSync(join(root, "var/cache/mote/models"))).toEqual(["smollm2-360m.gguf"]);
    expect(read(root, UNIT_FILE)).toContain("\nMemoryMax=1024M\n");
    expect(readlinkSync(join(root, "etc/systemd/system/multi-user.target.wants/mote.service"))).toBe(UNIT_FILE);

    const state = (): string[] => [read(root, UNIT_FILE), read(root, "var/lib/mote/config.json")];
    const before = state();
    write(join(home, "config.json"), { BOARD: "pi-5" });
    await run("install", root, home);
    expect(state()).toEqual(before);
    await run("uninstall", root);
    expect(existsSync(join(root, UNIT_FILE))).toBe(false);
    expect(read(root, "var/lib/mote/config.json")).toBe(before[1]);
  });

  it("changes nothing for a wrong setting, or over a unit that is somebody else's", async () => {
    const root = tempFolder();
    await expect(run("install", root, undefined, { BOARD: "pi-6" })).rejects.toThrow(/No such board/);
    expect(readdirSync(root)).toEqual([]);
    write(join(root, UNIT_FILE), "[Service]\n");
    for (const verb of ["install", "uninstall"]) await expect(run(verb, root)).rejects.toThrow(/--yes/);
    expect(read(root, UNIT_FILE)).toBe("[Service]\n");
  });
});

it("names the models that a bundle would lack, and writes nothing", async () => {
  const folder = tempFolder();
  const inputs = { folder, env: {}, overrides: { BOARD: "generic", MODEL_DIR: folder } };
  const bundling = bundle({ args: [join(folder, "b.tar")], flags: {}, inputs });
  await expect(bundling).rejects.toThrow(/lacks smollm2-360m and minilm-l6/);
  expect(readdirSync(folder)).toEqual([]);
});

it("downloads nothing under OFFLINE, and names what is missing", async () => {
  const folder = tempFolder();
  const url = "http://127.0.0.1:1";
  const config = await testConfig({ OFFLINE: true, MODEL_DIR: folder, MODEL_HUB_URL: url });
  const store = new ModelStore({ config, log: memoryLog() });
  await expect(store.pull("minilm-l6").done).rejects.toThrow(/OFFLINE.*minilm-l6\.gguf/);
  const speech = fetchSpeechModels(config, { onStatus() {}, signal: new AbortController().signal });
  await expect(speech).rejects.toThrow(/OFFLINE.*whisper-base and en_US-ljspeech-medium/);
  const rest = { flags: {}, inputs: { folder, env: { MOTE_OFFLINE: "true" } } };
  await expect(skill({ args: ["add", `${url}/a.md`], ...rest })).rejects.toThrow(/OFFLINE/);
  await expect(openapi({ args: ["add", "a", `${url}/a.json`], ...rest })).rejects.toThrow(/OFFLINE/);
  expect(readdirSync(folder)).toEqual([]);
});
