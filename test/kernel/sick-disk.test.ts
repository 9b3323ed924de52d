import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { Server } from "node:net";
import { basename, join } from "node:path";
import { beforeEach, expect, it, onTestFinished, vi } from "vitest";
import * as z from "zod/mini";
import { Session } from "../../src/agent/session.js";
import { Sessions } from "../../src/agent/sessions.js";
import { Bus } from "../../src/kernel/bus.js";
import { ControlSocket, connectToOwner } from "../../src/kernel/net/control-socket.js";
import { makeFolder, ownedFolders, writeDurably } from "../../src/kernel/storage/durable.js";
import { StateFile } from "../../src/kernel/storage/state-file.js";
import { decodeNotes } from "../../src/memory/notes/encoding.js";
import { NoteFile } from "../../src/memory/notes/note-file.js";
import { TaskLog } from "../../src/tasks/planned/log.js";
import { Marks } from "../../src/tasks/rules/marks.js";
import { fakeClock, memoryLog, tempFolder } from "../support/basics.js";
import { startMote } from "../support/mote.js";

const disk = vi.hoisted(() => ({ writesLeft: Infinity, synced: [] }));

/** The real file system, except that it fills up in the middle of a write, and that syncs are noted. */
vi.mock("node:fs", async (original) => {
  const fs = await original();
  const filling = (write) => (target, content, options) => {
    const isFull = disk.writesLeft-- <= 0;
    write(target, isFull ? content.slice(0, 5) : content, options);
    if (isFull) throw Object.assign(new Error("ENOSPC"), { code: "ENOSPC" });
  };
  const noted =
    (sync) =>
    (fd, ...rest) => {
      disk.synced.push(fs.readlinkSync(`/proc/self/fd/${fd}`));
      return sync(fd, ...rest);
    };
  const [writeFileSync, appendFileSync] = [fs.writeFileSync, fs.appendFileSync].map(filling);
  return { ...fs, writeFileSync, appendFileSync, fsyncSync: noted(fs.fsyncSync), fdatasync: noted(fs.fdatasync) };
});

let folder;
beforeEach(() => {
  Object.assign(disk, { writesLeft: Infinity, synced: [] });
  folder = tempFolder();
});

function whileFull(work) {
  disk.writesLeft = 0;
  return Promise.resolve(work()).finally(() => Object.assign(disk, { writesLeft: Infinity }));
}

it("keeps nothing of a save that had room for only one copy", () => {
  const open = () => new StateFile(join(folder, "file"), { version: 1, schema: z.string() }, "", memoryLog()).load();
  disk.writesLeft = 1;
  expect(() => open().save("refused")).toThrow(/the disk is full/);
  expect([open().data, readdirSync(folder)]).toEqual(["", []]);
});

it("keeps no half of a note that was refused", async () => {
  const file = new NoteFile(folder, "MEMORY.md");
  file.add("- first");
  await whileFull(() => expect(() => file.add("- 4711 is the code")).toThrow(/the disk is full/));
  expect(readFileSync(file.path, "utf8")).toBe("- first\n");
});

it("reads notes whose last line a power cut has torn at any byte, with zeros after it or none", () => {
  const [kept, last] = ["- 钥匙在门口\n", Buffer.from("- Tür 已送达\n")];
  for (let length = 0; length < last.length; length++) {
    for (const zeros of [0, 1, 64]) {
      const text = decodeNotes(Buffer.concat([Buffer.from(kept), last.subarray(0, length), Buffer.alloc(zeros)]), "");
      expect(text).toBe(kept + last.toString("utf8", 0, length).replace("\ufffd", ""));
    }
  }
  expect(decodeNotes(Buffer.from("- café", "latin1"), "")).toBe("- café");
});

it("syncs the name of each folder that it makes", () => {
  makeFolder(join(folder, "a", "b"));
  makeFolder(join(folder, "a", "b"));
  expect(disk.synced.map((path) => basename(path))).toEqual([basename(folder), "a"]);
});

it("removes the drafts of dead processes, but not in the workspace", () => {
  ownedFolders.set(folder, {});
  onTestFinished(() => ownedFolders.delete(folder));
  mkdirSync(join(folder, "workspace"));
  const drafts = ["a.99999999.tmp", `b.${process.ppid}.tmp`, "workspace/a.99999999.tmp"];
  for (const name of drafts) writeFileSync(join(folder, name), "");
  for (const name of ["file", "workspace/file"]) writeDurably(join(folder, name), "");
  expect(drafts.map((name) => existsSync(join(folder, name)))).toEqual([false, true, true]);
});

it("leaves no gap in a chat once the disk has room again", async () => {
  const open = () => new Session(join(folder, "chat", "a.jsonl"), 4096, memoryLog()).load();
  const [session, said] = [open(), (content) => ({ at: 0, message: { role: "user", content } })];
  await whileFull(() => session.append(said("one")));
  session.append(said("two"));
  expect(open().entries).toEqual([said("one"), said("two")]);
});

it("keeps a chat that the disk has refused while something is forgotten, less the forgotten words", async () => {
  const sessions = new Sessions(folder, { SESSION_MAX_KB: 4, SESSIONS_MAX: 4 }, memoryLog());
  const use = (work) => sessions.use({ channel: "cli", sender: "owner", chat: "a" }, async (session) => work(session));
  await whileFull(async () => {
    await use((session) => session.append({ at: 0, message: { role: "user", content: "the code is 4711" } }));
    sessions.scrub((record) => JSON.parse(JSON.stringify(record).replace("4711", "gone")));
  });
  expect(await use(({ entries }) => entries.map(({ message }) => message.content))).toEqual(["the code is gone"]);
});

it("keeps a chat that the disk has refused while others come and memory is freed, up to a bound", async () => {
  const sessions = new Sessions(folder, { SESSION_MAX_KB: 4, SESSIONS_MAX: 100 }, memoryLog());
  const use = (chat, work) => sessions.use({ channel: "cli", sender: "owner", chat }, async (session) => work(session));
  const say = (chat, content) => use(chat, (session) => session.append({ at: 0, message: { role: "user", content } }));
  const heard = () => use("a", ({ entries }) => entries.map(({ message }) => message.content));
  await say("a", "unlock the door");
  await whileFull(() => say("a", "yes"));
  for (let n = 0; n < 40; n++) await say(`stored${n}`, "hello");
  sessions.shrink();
  expect(await heard()).toEqual(["unlock the door", "yes"]);
  for (let n = 0; n < 40; n++) await whileFull(() => say(`refused${n}`, "hello"));
  expect(await heard()).toEqual(["unlock the door"]);
});

it("stores a rule's run and a task's entry by itself once the disk has room again", async () => {
  const parts = { folder, clock: fakeClock(), log: memoryLog(), warn() {}, redact: (text) => text };
  const rule = { epoch: "a" };
  const open = () => [new Marks(parts, () => [rule]), new TaskLog(join(folder, "t1.jsonl"), parts, () => {})];
  const [marks, log] = open();
  await log.append({ kind: "status", status: "running" }).stored;
  const cancel = () => log.append({ kind: "status", status: "cancelled" }).stored;
  await whileFull(() => Promise.all([marks.write(rule, { throughMs: 5 }), cancel()]));
  await parts.clock.advance(2000);
  const [marksNow, logNow] = open();
  expect([marksNow.of(rule).throughMs, logNow.entries.at(-1).status]).toEqual([5, "cancelled"]);
});

it("drops a timer that rang, and keeps its notice, once the disk has room again", async () => {
  const clock = fakeClock();
  const { call, runtime } = await startMote({}, { folder, clock });
  await runtime.agenda.outbox();
  await call("schedule_add", { name: "pasta", when: { in_s: 1 } });
  await whileFull(() => clock.advance(1500));
  await clock.advance(2000);
  const has = (name) => readFileSync(join(folder, name), "utf8").includes("pasta");
  expect([has("jobs.json"), has("notices.json")]).toEqual([false, true]);
});

it("syncs an approval when it is asked for, and its yes before the door opens", async () => {
  const { add, say } = await startMote({}, { folder });
  add("lock", "Door");
  const synced = () => disk.synced.splice(0).flatMap((path) => /(sessions|journal).*jsonl$/.exec(path)?.[1] ?? []);
  await say("unlock the door");
  expect(synced()).toEqual(["sessions"]);
  await say("yes");
  expect(synced().slice(0, 2)).toEqual(["sessions", "journal"]);
});

it("keeps a spent rule that was cut off until its chat has been told", async () => {
  const clock = fakeClock();
  const first = await startMote({}, { folder, clock });
  await first.call("rule_add", { name: "once", trigger: { time: { in_s: 60 } }, steps: [{ say: "Now." }] });
  await first.runtime.stop();
  const read = (name) => readFileSync(join(folder, name), "utf8");
  const [{ epoch }] = JSON.parse(read("rules.json")).data.rules;
  writeFileSync(join(folder, "rule-runs.jsonl"), JSON.stringify({ epoch, ranMs: 1, throughMs: 1, isRunning: true }));
  const held = [];
  const spy = vi.spyOn(Bus.prototype, "notify").mockImplementation(() => new Promise((sent) => held.push(sent)));
  onTestFinished(() => spy.mockRestore());
  await startMote({}, { folder, clock });
  await expect.poll(() => held.length, { interval: 2, timeout: 5000 }).toBe(1);
  expect(read("rules.json")).toContain("once");
  held[0](true);
  await expect.poll(() => read("rules.json"), { interval: 2, timeout: 5000 }).not.toContain("once");
});

it("can be reached though the disk will not take its socket", async () => {
  const { listen } = Server.prototype;
  const spy = vi.spyOn(Server.prototype, "listen").mockImplementation(function (path) {
    if (path === join(folder, "mote.sock")) throw Object.assign(new Error("EROFS"), { code: "EROFS" });
    return listen.call(this, path);
  });
  const socket = new ControlSocket();
  await socket.claim(folder).finally(() => spy.mockRestore());
  socket.serve(() => {});
  expect([(await connectToOwner(folder))?.destroy().destroyed, readdirSync(folder)]).toEqual([true, []]);
  await socket.close();
  expect(await connectToOwner(folder)).toBeUndefined();
});
