import { readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, describe, expect, it, vi } from "vitest";
import * as z from "zod/mini";
import { JsonLines, RotatingLog } from "../../src/kernel/storage/json-lines.js";
import { StateFile } from "../../src/kernel/storage/state-file.js";
import { memoryLog, tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";

const disk = vi.hoisted(() => ({ isFull: false, calls: [] }));

/** The real file system, except that it can fill up in the middle of a write, and that writes are noted. */
vi.mock("node:fs", async (original) => {
  const fs = await original();
  const noted =
    (name) =>
    (...args) => {
      disk.calls.push(name);
      return fs[name](...args);
    };
  function writeFileSync(target, content, options) {
    disk.calls.push(options?.flush ? "syncedWrite" : "write");
    fs.writeFileSync(target, disk.isFull ? content.slice(0, 5) : content, options);
    if (disk.isFull) throw Object.assign(new Error("ENOSPC"), { code: "ENOSPC" });
  }
  return { ...fs, writeFileSync, renameSync: noted("renameSync"), fsyncSync: noted("fsyncSync") };
});

let folder;
let path;
beforeEach(() => {
  Object.assign(disk, { isFull: false, calls: [] });
  folder = tempFolder();
  path = join(folder, "file");
});

describe("a state file", () => {
  const open = (log = memoryLog()) => new StateFile(path, { version: 1, schema: z.array(z.string()) }, [], log).load();

  it("is synced, then renamed into place, and private", () => {
    open().save(["a"]);
    expect(disk.calls).toEqual(["syncedWrite", "syncedWrite", "renameSync", "renameSync", "fsyncSync"]);
    expect([open().data, statSync(path).mode & 0o777]).toEqual([["a"], 0o600]);
  });

  it("failure mode 36: cut at any byte, it is kept aside, the last good copy loads and the user is told", () => {
    open().save(["old"]);
    open().save(["né", "new"]);
    const whole = readFileSync(path);
    // Its last byte is only the line ending.
    for (let length = 0; length < whole.length - 1; length++) {
      const log = memoryLog();
      writeFileSync(path, whole.subarray(0, length));
      expect(open(log).data).toEqual(["né", "new"]);
      const aside = `${path}.damaged-${length + 1}`;
      expect(log.lines[0]).toContain(aside);
      expect([readFileSync(aside), readFileSync(path)]).toEqual([whole.subarray(0, length), whole]);
    }
  });

  it("failure mode 37: a full disk keeps the old data and leaves no draft", () => {
    const file = open();
    file.save(["old"]);
    disk.isFull = true;
    expect(() => file.save(["new"])).toThrow(/the disk is full/);
    expect([file.data, open().data, readdirSync(folder)]).toEqual([["old"], ["old"], ["file", "file.bak"]]);
  });

  it("is left untouched if a newer version wrote it", () => {
    writeFileSync(path, '{"version":2,"data":{}}');
    expect(open).toThrow(/Upgrade Mote/);
    expect([readdirSync(folder), readFileSync(path, "utf8")]).toEqual([["file"], '{"version":2,"data":{}}']);
  });
});

describe("a log", () => {
  const FORMAT = { name: "test", version: 1, schema: z.object({ n: z.number() }) };
  const numbers = (log) => log.read().map(({ n }) => n);

  it.each(['{"n":', "\0\0\0\0"])("failure mode 37: a last line torn to %j costs only itself", (tail) => {
    writeFileSync(path, `{"format":"test","version":1}\n{"n":1}\n${tail}`);
    const log = new JsonLines(path, FORMAT);
    log.append({ n: 2 });
    disk.isFull = true;
    expect(() => log.append({ n: 3 })).toThrow(/the disk is full/);
    disk.isFull = false;
    log.append({ n: 4 });
    log.close();
    expect(numbers(log)).toEqual([1, 2, 4]);
  });

  it("gives the whole lines of any tail, and minds the header however far away it is", () => {
    const lines = Array.from({ length: 30 }, (_, n) => `{"n":${n + 10}}\n`).join("");
    const log = new JsonLines(path, FORMAT);
    expect(log.read(10)).toEqual([]);
    writeFileSync(path, `{"format":"test","version":1}\n${lines}`);
    for (let bytes = 9; bytes < 400; bytes += 7)
      expect(log.read(bytes)).toEqual(log.read().slice(-Math.floor(bytes / 9)));
    writeFileSync(path, `{"format":"test","version":2}\n${lines}`);
    expect(() => log.read(9)).toThrow("Upgrade Mote");
  });

  it("stays within its cap when each process writes a single line", () => {
    for (let n = 0; n < 100; n++) {
      const log = new RotatingLog(path, FORMAT, 100);
      log.append({ n });
      log.close();
    }
    expect(readdirSync(folder).map((name) => statSync(join(folder, name)).size < 110)).toEqual([true, true]);
    expect(numbers(new RotatingLog(path, FORMAT, 100)).slice(-3)).toEqual([97, 98, 99]);
  });

  it("starts anew if someone deletes it", async () => {
    const log = new RotatingLog(path, FORMAT, 100);
    log.append({ n: 1 });
    rmSync(path);
    log.append({ n: 2 });
    await log.sync();
    log.close();
    expect(numbers(log)).toEqual([2]);
  });

  it("is neither written to nor rotated if a newer version wrote it", () => {
    const text = '{"format":"test","version":2}\n{"m":1}\n';
    writeFileSync(path, text);
    const log = new RotatingLog(path, FORMAT, 10);
    for (const n of [1, 2]) expect(() => log.append({ n })).toThrow(/Upgrade Mote/);
    expect([readdirSync(folder), readFileSync(path, "utf8")]).toEqual([["file"], text]);
  });
});

describe("the runtime", () => {
  it.each([
    ["empty", () => ""],
    ["filled with NULs", (bytes) => Buffer.alloc(bytes.length)],
    ["torn", (bytes) => bytes.subarray(0, -9)],
  ])("failure mode 37: starts and acts with every file %s", async (_, damage) => {
    const first = await startMote({}, { folder });
    first.add("light", "Lamp");
    await first.say("turn on the lamp");
    first.runtime.registry.setEnabled({ name: "run_shell" }, false);
    await first.runtime.stop();
    const files = readdirSync(folder, { recursive: true }).map((name) => join(folder, name));
    for (const file of files.filter((each) => statSync(each).isFile())) writeFileSync(file, damage(readFileSync(file)));
    const { add, say } = await startMote({}, { folder });
    add("light", "Lamp");
    expect((await say("turn on the lamp")).actions).toMatchObject([{ outcome: "confirmed" }]);
  });

  it("failure mode 37: starts and answers on a full disk, and says so", async () => {
    disk.isFull = true;
    const { add, say, log } = await startMote({}, { folder });
    add("light", "Lamp");
    expect(await say("is the lamp on?")).toMatchObject({ tier: "reflex", content: expect.stringContaining("off") });
    expect(log.join("")).toContain("the disk is full");
  });

  it("failure mode 37: writes nothing under sensor traffic", async () => {
    const { runtime, add } = await startMote({}, { folder });
    const { id, report } = add("sensor", "Thermometer");
    disk.calls = [];
    for (let value = 1; value <= 1000; value++) report({ value });
    await new Promise(setImmediate);
    expect([runtime.home.get(id).state.value, disk.calls]).toEqual([1000, []]);
  });
});
