import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { Header } from "tar";
import { describe, expect, it, vi } from "vitest";
import * as z from "zod/mini";
import { Settings } from "../../src/kernel/config/settings.js";
import { readArchive } from "../../src/kernel/storage/archive.js";
import { automaticPath, prune, takeBackup } from "../../src/kernel/storage/backups.js";
import { settleFolder } from "../../src/kernel/storage/folder-lock.js";
import { JsonLines } from "../../src/kernel/storage/json-lines.js";
import { snapshot } from "../../src/kernel/storage/snapshot.js";
import { StateFile } from "../../src/kernel/storage/state-file.js";
import { swap } from "../../src/kernel/storage/swap.js";
import { memoryLog, tempFolder } from "../support/basics.js";
import { seeded } from "../support/seeded.js";

/** After `left` more changes the next one fails. If `isDead`, so do all after it, as for a process that was killed. */
const disk = vi.hoisted(() => ({ left: Infinity, isDead: true }));
vi.mock("node:fs", async (original) => {
  const real = await original();
  const mortal =
    (name) =>
    (...args) => {
      if (disk.isDead ? --disk.left < 0 : disk.left-- === 0) throw new Error("cut off");
      return real[name](...args);
    };
  return { ...real, renameSync: mortal("renameSync"), rmSync: mortal("rmSync"), fsyncSync() {} };
});

function put(folder, files) {
  for (const [name, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, name)), { recursive: true });
    fs.writeFileSync(join(folder, name), content);
  }
  return folder;
}

function held(folder) {
  const names = fs.readdirSync(folder, { recursive: true }).filter((name) => !name.startsWith(".restore-draft"));
  const files = names.filter((name) => fs.statSync(join(folder, name)).isFile());
  return Object.fromEntries(files.map((name) => [name, fs.readFileSync(join(folder, name), "latin1")]));
}

async function backupOf(folder) {
  const file = join(tempFolder(), "b.tar.gz");
  return { file, ...(await takeBackup({ folder, models: join(folder, "weights") }, file)) };
}

describe("an archive", () => {
  it("gives back any names and bytes", async () => {
    const random = seeded(11).below;
    const word = () => ["é", "笔记", " a", "x".repeat(90), "@", "-", "a\nb"][random(7)];
    const bytes = () => Buffer.alloc([0, 1, 511, 512, 513, 70_000][random(6)], random(256));
    const files = Array.from({ length: 25 }, (_, n) => [`${word()}/${word()}/${word()}${n}`, bytes()]);
    const [folder, copy] = [put(tempFolder(), Object.fromEntries(files)), tempFolder()];
    await readArchive((await backupOf(folder)).file, copy);
    expect(held(copy)).toEqual(held(folder));
  });

  it("leaves out what is no data, and names the links that it cannot take", async () => {
    const data = { "config.json": "{}", "workspace/index/a.tar.gz": "mine" };
    const rest = { "index/notes.vectors": "", "backups/old": "", "weights/m": "", "m.gguf": "", "a.json.12.tmp": "" };
    const [folder, copy] = [put(tempFolder(), { ...data, ...rest }), tempFolder()];
    fs.symlinkSync(copy, join(folder, "skills"));
    fs.symlinkSync(join(put(tempFolder(), { a: "linked" }), "a"), join(folder, "devices.json"));
    const { file, leftOut } = await backupOf(folder);
    await readArchive(file, copy);
    expect(held(copy)).toEqual({ ...data, "devices.json": "linked" });
    expect([leftOut, fs.statSync(file).mode & 0o777]).toEqual([["skills"], 0o600]);
  });

  it("reads again what changes meanwhile", () => {
    const folder = put(tempFolder(), { a: "1", b: "1" });
    let looks = 0;
    const { items } = snapshot(folder, () => ++looks === 3 && !put(folder, { a: "22", b: "22" }));
    expect(items.map(({ content }) => String([...content()]))).toEqual(["22", "22"]);
  });

  const entry = (fields) => (tar) => {
    const header = new Header({ size: 0, type: "File", ...fields });
    header.encode();
    return Buffer.concat([header.block, tar]);
  };
  const replacing = (from, to) => (tar) => Buffer.from(tar.toString("latin1").replace(from, to), "latin1");
  it.each([
    ["a changed byte", replacing("otter9", "otter8"), /data\/a does not match/],
    ["an added file", entry({ path: "data/b" }), /data\/b does not match/],
    ["a missing file", (tar) => tar.subarray(1024), /data\/a does not match/],
    ["a lost end", (tar) => tar.subarray(0, 1024), /no manifest/],
    ["a path upwards", entry({ path: "data/../b" }), /outside/],
    ["a link", entry({ path: "data/b", type: "SymbolicLink", linkpath: ".." }), /is a link/],
    ["a huge file", entry({ path: "data/b", size: 2 ** 33 }), /too large/],
    ["a newer format", replacing('"version": 1', '"version": 2'), /format 2.*Upgrade Mote/],
    ["a newer Mote", replacing(/"mote": "\d/, '"mote": "9'), /from Mote 9.*Upgrade Mote/],
    ["no tar inside", () => Buffer.alloc(2000, "text"), /no backup/],
  ])("is refused for %s", async (_, change, why) => {
    const { file } = await backupOf(put(tempFolder(), { a: "otter9" }));
    fs.writeFileSync(file, gzipSync(change(gunzipSync(fs.readFileSync(file)))));
    await expect(readArchive(file)).rejects.toThrow(why);
  });
});

it("prunes only its own backups, by their count", async () => {
  const folder = put(tempFolder(), { "backups/mote-1.tar.gz": "" });
  for (let count = 0; count < 11; count++) fs.writeFileSync(automaticPath(folder, "reset"), "");
  await prune(folder, 2);
  const kept = fs.readdirSync(join(folder, "backups")).map((name) => name.slice(0, 7));
  expect(kept).toEqual(["auto-10", "auto-11", "mote-1."]);
});

it("clears away what a killed backup has left, and nothing else", async () => {
  const names = ["mote-20300101-000000_2.tar.gz.part", "auto-1-before-reset-2.tar.gz.part", "mine.tar.gz.part"];
  const folder = put(tempFolder(), Object.fromEntries(names.map((name) => [`backups/${name}`, ""])));
  await takeBackup({ folder, models: join(folder, "weights") }, join(folder, "backups/mote-1.tar.gz"));
  expect(fs.readdirSync(join(folder, "backups"))).toEqual(["mine.tar.gz.part", "mote-1.tar.gz"]);
});

it("spares a newer Mote's backup when it prunes", async () => {
  const folder = put(tempFolder(), { a: "1" });
  const tar = gunzipSync(fs.readFileSync((await backupOf(folder)).file)).toString("latin1");
  fs.mkdirSync(join(folder, "backups"), { recursive: true });
  for (const text of [tar.replace('"version": 1', '"version": 2'), tar, tar]) {
    fs.writeFileSync(automaticPath(folder, "reset"), gzipSync(Buffer.from(text, "latin1")));
  }
  await prune(folder, 1);
  expect(fs.readdirSync(join(folder, "backups")).map((name) => name.slice(0, 6))).toEqual(["auto-1", "auto-3"]);
});

it.each([true, false])(
  "leaves a swap wholly old or new at whatever step it is cut off (killed: %s)",
  async (isDead) => {
    const old = { a: "old", "b/1": "old", gone: "old", other: "stays" };
    const fresh = { a: "new", "b/2": "new", added: "new" };
    const ends = [];
    for (let step = 0, isDone = false; !isDone; step++) {
      const folder = put(tempFolder(), old);
      const start = () => Settings.load({ folder, env: {}, overrides: { BOARD: "generic" } });
      Object.assign(disk, { left: step, isDead });
      await swap(folder, async (into) => put(into, fresh) && ["a", "b", "gone"]).catch(() => {});
      isDone = disk.left >= 0;
      // The start that mends it is cut off too.
      disk.left = step % 4;
      await settleFolder(folder).catch(() => {});
      disk.left = Infinity;
      await start();
      expect([old, { ...fresh, other: "stays" }]).toContainEqual(held(folder));
      ends.push(held(folder).a);
    }
    expect(ends.join()).toMatch(/^(old,){8,}(new,){6,}new$/);
  },
);

describe("a file of an older format, outside any running Mote", () => {
  it("is copied before a state file is first written, and not for a read", () => {
    const before = '{"version":1,"data":"old"}';
    const folder = put(tempFolder(), { "a.json": before });
    const file = new StateFile(join(folder, "a.json"), { version: 2, schema: z.string() }, "", memoryLog()).load();
    expect(held(folder)).toEqual({ "a.json": before });
    disk.left = 0;
    expect(() => file.save("new")).toThrow();
    disk.left = Infinity;
    expect(held(folder)).toEqual({ "a.json": before });
    for (const data of ["new", "newer"]) file.save(data);
    expect(held(folder)).toMatchObject({ "a.json.v1": before, "a.json": expect.stringContaining("newer") });
  });

  it("is copied before a log gets its new header", () => {
    const before = '{"format":"x","version":1}\n1\n';
    const folder = put(tempFolder(), { a: before });
    const log = new JsonLines(join(folder, "a"), { name: "x", version: 2, schema: z.int() });
    log.append(2);
    log.close();
    expect(held(folder)).toEqual({ "a.v1": before, a: '{"format":"x","version":2}\n1\n2\n' });
  });
});
